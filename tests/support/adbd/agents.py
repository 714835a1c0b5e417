"""Agents for tests that are about the host's steps, and need not wait for Python to start under qemu."""

from heatsoak.phones.bundle import INTERPRETER, LOADER, Bundle
from heatsoak.phones.phone import HOME

STATE = f"{HOME}/private/state"
#: What a real agent does before it samples, and then for as long as it runs.
RUNS = f"""mkdir -p {STATE}; echo $$ >{STATE}/agent.pid; echo ready >{STATE}/ready.json
    while sleep 0.1; do true; done"""


def scripted_bundle(*, selftest=f"mkdir -p -m 700 {HOME}/unpacked", run=RUNS):
    """Its interpreter is a shell script."""
    loader = f"""#!/bin/sh
case "$*" in
*selftest.py*) {selftest} ;;
*" doctor "*) echo '{{"findings": [], "answers": []}}' ;;
*" run "*) {run} ;;
esac
"""
    return Bundle({LOADER: loader.encode(), INTERPRETER: b""}, [])


def install_as_the_first_release_did(phone, *, running=False):
    """Under adbd's umask, so that any app could have planted the bytecode that is there."""
    script = f"""
umask 0
mkdir -p {HOME}/python/lib/python3.13/__pycache__ {HOME}/agent {HOME}/unpacked {STATE}
chmod 700 {HOME}/private {STATE}
cd {HOME}
for file in python/lib/python3.13/__pycache__/planted.pyc agent/heatsoak-agent unpacked/planted.py unpacked/sha256; do
    echo planted >$file
done
[ -n "$1" ] || exit 0
echo "$1" >python/{LOADER}
sh {HOME}/python/{LOADER} --library-path {HOME}/python/lib {HOME}/python/bin/python -I {HOME}/unpacked run --hz=1 \\
    </dev/null >/dev/null 2>&1 &
until [ -s {STATE}/ready.json ]; do sleep 0.1; done
"""
    phone.script(script, RUNS if running else "")
