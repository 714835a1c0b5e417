"""Gives a stand-in phone the behaviour of an older Android's tools. Its own are Android 14's (toybox 0.8.9).

Each difference was found in that release's source, and seen in a build of it.
"""

SDK = {8: 26, 9: 28, 10: 29, 11: 30, 12: 31, 13: 33}
#: What heatsoak may run of toybox. docs/phones.md has the same list, with the flags.
TOOLS = (
    *("cat", "chmod", "df", "find", "id", "ifconfig", "kill", "mkdir", "mv", "pidof", "printf", "rm", "sha256sum"),
    *("sleep", "tail", "timeout", "true"),
)
#: What the stand-ins for Android's services and apps need besides.
_FOR_STAND_INS = ("cp", "nc", "nohup", "setsid", "touch")
_TOYBOX = "/tools/bin/toybox"

_TAR = f"""{_TOYBOX} tar "$@" || exit
case $1 in *o*) ;; *x*) echo "tar: chown 0:0 'file': Operation not permitted" >&2; exit 1 ;; esac"""
_GREP = f"""for word; do wanted=$file file=$word; done
IFS= read -r -d '' first <"$file"
print -r -- "$first" | {_TOYBOX} grep -qF -- "$wanted\""""
_TIMEOUT = f'{_TOYBOX} timeout "$@"; status=$?; exit $((status > 128 ? {{}} : status))'
#: The releases that have a behaviour, the tool, and a script that has it.
_DIFFERENCES = (
    ((8, 9, 10), "tar", _TAR),  # changes each file's owner, whoever runs it
    ((8, 9), "timeout", _TIMEOUT.format("status - 1")),  # adds 127 to the number of a fatal signal
    ((10,), "timeout", _TIMEOUT.format("(status == 137 ? 137 : 124)")),  # takes any fatal signal for a time-out
    ((11, 12, 13), "grep", _GREP),  # a search for a fixed string ends at the first NUL
    ((11, 12), "setsid", f'{_TOYBOX} setsid "$@" <&0 &'),  # always forks, so the caller's child ends at once
)


def age(handset, release):
    for tool in handset.path("/system/bin").iterdir():
        if tool.is_symlink() and str(tool.readlink()) == _TOYBOX and tool.name not in (*TOOLS, *_FOR_STAND_INS):
            tool.unlink()
    for releases, name, script in _DIFFERENCES:
        if release in releases:
            handset.add_command(name, script)
    handset.write("/data/props/ro.build.version.release", f"{release}\n")
    handset.write("/data/props/ro.build.version.sdk", f"{SDK[release]}\n")
