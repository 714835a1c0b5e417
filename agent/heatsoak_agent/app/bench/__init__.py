"""The built-in load: a WebGL 2 page, and the agent's side of it. Nothing here is imported without `--bench`.

Raise `VERSION` with any change to the work in a unit (loads.js, cpu.js), since only equal versions are compared.
"""

VERSION = 1
LOADS = ("arithmetic", "bandwidth", "mixed")
#: The top level runs flat out, and level N at N + 1 tenths of that speed.
LEVELS = 10
#: For this long the page takes the advised level: the top one for `HEATING_S`, then the lowest. Then it runs flat out.
STEPPED_S = 180.0
HEATING_S = 140.0


def workload_name(load: str, version: int = VERSION) -> str:
    return f"bench-{version}-{load}"


def is_workload(app: str) -> bool:
    """No Android package has a dash in its name."""
    return app.startswith("bench-")
