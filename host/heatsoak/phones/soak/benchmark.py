"""Puts a command's files on a phone. Its agent then runs the command, so that the run is the phone's own."""

from __future__ import annotations

from collections.abc import Callable

from heatsoak.phones.phone import HOME, Phone, PhoneError
from heatsoak.phones.soak import checksums
from heatsoak.phones.soak.fields import local_file, split_flag
from heatsoak.phones.soak.recipe import Recipe

FOLDER = f"{HOME}/benchmark"
_IN_FOLDER = f'cd {FOLDER} && export LD_LIBRARY_PATH={FOLDER} && exec "$@"'
# A library that an earlier command left would be loaded in place of the phone's own.
_CLEAR_LIBRARIES = """
cd "$1" || exit
shift
for file in *.so *.so.*; do
    for wanted; do [ "$file" = "$wanted" ] && continue 2; done
    rm -f "./$file"
done
"""


def check(phone: Phone, recipe: Recipe) -> None:
    """That a program which is not to be pushed is on the phone. Changes nothing."""
    program = recipe.command[0]
    pushed = local_file(program) or (program.startswith(".") and recipe.push)
    if not pushed and phone.run(["sh", "-c", '[ -x "$1" ] || command -v "$1"', "sh", program]).status:
        raise PhoneError(f"{phone.serial}: {program} is neither a file here nor a program on the phone")


def stage(phone: Phone, recipe: Recipe, say: Callable[[str], object]) -> list[str]:
    """Pushes what differs. Returns the command as the phone's agent is to run it."""
    phone.make_private_folder(FOLDER)
    targets = {path: f"{FOLDER}/{path.name}" for path in recipe.files}
    phone.script(_CLEAR_LIBRARIES, FOLDER, *(path.name for path in targets))
    found = checksums.on_phone(phone, list(targets.values()))
    for path, target in targets.items():
        if found.get(target) != checksums.checksum(path):
            say(f"pushing {path.name} ({path.stat().st_size / 1e6:.1f} MB)")
            phone.push(path, target, 0o755)
    words = [split_flag(word)[0] + targets[file] if (file := local_file(word)) else word for word in recipe.command]
    return ["sh", "-c", _IN_FOLDER, "sh", *words]
