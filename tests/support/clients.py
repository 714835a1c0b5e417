"""Compiles the app clients in deploy/clients."""

import subprocess

from support.needs import ROOT, program

CLIENTS = ROOT / "deploy" / "clients"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror", "-pthread", f"-I{CLIENTS / 'c'}"]


def build(*command):
    subprocess.run([program(command[0]), *command[1:]], check=True)
