"""Uses all that the sample does not, and prints every field of the first advice as NAME=VALUE."""

import sys
import time

from heatsoak_client import Advice, Estimate, Heatsoak, Level

with Heatsoak([Level(30), Level(nx=True), Level(59.5, nx=True), Level()], 60) as client:
    client.set_state("loading")
    client.set_scene(sys.argv[2])
    while not (advice := client.get_advice()).fresh:
        time.sleep(0.02)
    for name in (*Advice._fields, *Advice.__annotations__):
        value = getattr(advice, name)
        print(f"{name}={' '.join(map(str, value)) if isinstance(value, Estimate) else value}")
