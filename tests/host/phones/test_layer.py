"""`heatsoak deploy --layer` through a real adb to a real adbd. `run-as` and `settings` are stand-ins."""

import pytest

from heatsoak.phones.adb import one_phone
from heatsoak.phones.layer import LIBRARY, NAME, Layer
from heatsoak_agent.errors import HeatsoakError
from support.adbd import ARM32
from support.gpu import succeed
from support.needs import program

GAME = "com.example.game"
EM_ARM = b"\x28\0"
RUN_AS = """#!/bin/sh
cd "/data/apps/$1.home" 2>/dev/null || { echo "run-as: package not debuggable: $1" >&2; exit 1; }
shift
exec "$@"
"""


def library(folder, *flags, name=NAME):
    """With `-nostdlib` it needs no glibc, like one from the NDK."""
    source = f'int puts(const char *); void say(void) {{ puts("{name}"); }}'
    compiler = program("aarch64-linux-gnu-gcc")
    succeed(compiler, "-shared", "-fPIC", "-xc", "-", "-o", folder / "built.so", *flags, input=source)
    return folder / "built.so"


def plug_in(lab, **options):
    handset = lab.plug_in(**options)
    handset.write("/system/bin/run-as", RUN_AS)
    handset.path("/system/bin/run-as").chmod(0o755)
    phone = one_phone(handset.serial)
    phone.shell("mkdir", f"/data/apps/{GAME}.home")
    return handset, phone


def test_it_is_installed_until_stop(lab, heatsoak, tmp_path):
    """A 32-bit phone is tethered, which spares the test an agent under qemu."""
    handset, phone = plug_in(lab, properties=ARM32)
    for key, value in {
        "enable_gpu_debug_layers": "1",
        "gpu_debug_app": GAME,
        "gpu_debug_layers": "VK_LAYER_own",
    }.items():
        phone.shell("settings", "put", "global", key, value)
    before, built = handset.settings(), library(tmp_path, "-nostdlib")
    content = built.read_bytes()
    built.write_bytes(content[:18] + EM_ARM + content[20:])
    installed = handset.path(f"/data/apps/{GAME}.home/{LIBRARY}")

    Layer(built, GAME).install(phone)  # a second install must not forget the first one's originals
    said = heatsoak("deploy", "--package", GAME, "--layer", built).stdout
    assert "Vulkan layer loads" in said and "no agent on the phone" in said
    assert installed.read_bytes() == built.read_bytes()
    assert phone.shell("settings", "get", "global", "gpu_debug_layers").strip() == f"{NAME}:VK_LAYER_own"

    heatsoak("deploy", "--stop")
    assert handset.settings() == before and not installed.exists()


def test_remove_restores_the_settings_after_the_app_has_gone(lab, heatsoak, tmp_path):
    handset, phone = plug_in(lab)
    handset.write("/data/dumps/package", f"Packages:\n  Package [{GAME}] (1a2b):\n")
    assert "INTERNET" in Layer(library(tmp_path, "-nostdlib"), GAME).install(phone)
    assert len(handset.settings()) == 4
    phone.shell("rm", "-rf", f"/data/apps/{GAME}.home")
    heatsoak("deploy", "--remove")
    assert handset.settings() == {}


@pytest.mark.parametrize(
    ("package", "options", "cause"),
    [("com.example.release", {}, "debuggable"), (GAME, {"properties": ARM32}, "built for arm64-v8a")],
)
def test_a_phone_that_cannot_take_it_is_left_alone(lab, tmp_path, package, options, cause):
    handset, phone = plug_in(lab, **options)
    with pytest.raises(HeatsoakError, match=cause):
        Layer(library(tmp_path, "-nostdlib"), package).install(phone)
    assert handset.settings() == {}


def test_a_file_that_would_stop_the_app_from_starting_is_refused(tmp_path):
    def refusal(path, package=GAME):
        with pytest.raises(HeatsoakError) as raised:
            Layer(path, package)
        return str(raised.value)

    built = library(tmp_path)
    assert "built for Linux" in refusal(built)
    assert "--package" in refusal(built, None)
    assert "not heatsoak's" in refusal(library(tmp_path, "-nostdlib", name="VK_LAYER_other"))
    built.write_bytes(built.read_bytes()[:100])
    assert "not a whole shared library" in refusal(built)
    assert "no such file" in refusal(tmp_path / "absent.so")
