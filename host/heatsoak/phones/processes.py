"""Find and end our own processes on a phone, by their command lines.

The shell reads those itself, because the `grep` of Android 11 to 13 stops at the NUL after the first word. A pid file
is only a hint: after a reboot its pid is another program's, and a process can outlive it.
"""

from __future__ import annotations

from heatsoak.phones.phone import Phone

# `read` drops the NULs, so the words run together. `remain` cuts $pids down to ours, and fails if there are none.
_FUNCTIONS = """
pattern=$1
remain() {
    ours=
    for pid in $pids; do
        line=
        IFS= read -r line 2>/dev/null <"/proc/$pid/cmdline"
        case $line in $pattern) ours="$ours $pid" ;; esac
    done
    pids=$ours
    [ -n "$pids" ]
}
search() { pids=$(cd /proc && echo [0-9]*) || exit; remain; }
"""
_FIND = _FUNCTIONS + "pids=$2; remain || search; echo $pids"
_END = f"""{_FUNCTIONS}
outlast() {{
    tries=$(($1 * 5))
    while remain; do [ $((tries -= 1)) -ge 0 ] || return 0; sleep 0.2; done
    return 1
}}
search || exit 0
patience=$2
shift 2
for signal; do
    kill -s "$signal" $pids
    outlast 1 || exit 0
done
outlast "$patience" || exit 0
kill -s KILL $pids
outlast 3 || exit 0
echo "process$pids is still running" >&2
exit 1
"""


def pattern(word: str, following: str) -> str:
    """For a command line with these two words in a row. The brackets keep it from matching the search's own."""
    return f"*{word}[{following[0]}]{following[1:]}*"


def find(phone: Phone, command_line: str, likely_pid: int | None = None) -> list[int]:
    """If `likely_pid` matches, no other process is looked at."""
    return [int(pid) for pid in phone.script(_FIND, command_line, str(likely_pid or "")).split()]


def ending(command_line: str, signals: tuple[str, ...], patience_s: int) -> list[str]:
    """A command that sends `signals` a second apart, and SIGKILL after `patience_s` more.

    It succeeds only once it has seen that they are gone.
    """
    return ["sh", "-c", _END, "sh", command_line, str(patience_s), *signals]
