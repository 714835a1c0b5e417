"""The lines have the shapes of real phones' logs, from Android 7 to 15."""

import pytest

from heatsoak.phones.soak import logcat

GAME = "com.example.game"


def dump(*lines):
    """Each is its age in seconds, its process, its thread, and the rest."""
    rows = (f"{1_800_000_000 - age:19.3f} {pid:5} {thread:5} {rest}" for age, pid, thread, rest in lines)
    return logcat.parse("\n".join(["1800000000.000000", "--------- beginning of main", *rows]))


@pytest.mark.parametrize(
    ("text", "detail"),
    [
        (f"am_crash: [42,0,{GAME},952647237,java.lang.Error,one, two,Game.java,780]", "java.lang.Error,one, two"),
        (f"am_crash: [42,0,{GAME},952647237,java.lang.Error,NULL,SourceFile,195,0]", "java.lang.Error,NULL"),
        (f"am_crash: [42,0,{GAME}:remote,-1,Native crash,Aborted,unknown,0]", "Native crash,Aborted"),
        (
            f"am_crash: [42,0,{GAME},1,java.lang.Error,the first of several lines",
            "java.lang.Error,the first of several lines",
        ),
        (
            f"am_anr  : [0,42,{GAME},-1060618555,Input dispatching timed out (a, b)]",
            "Input dispatching timed out (a, b)",
        ),
        (f"am_kill : [0,42,{GAME},0,stop {GAME} due to from pid 4846,164364]", f"stop {GAME} due to from pid 4846"),
        (f"am_kill : [10,42,{GAME},-10000,remove task]", "remove task"),
    ],
)
def test_the_activity_managers_events(text, detail):
    (line,) = dump((2.5, 900, 901, "I " + text))
    event = logcat.process_event(line, GAME)
    assert (event.pid, event.age_s, event.detail) == (42, 2.5, detail)
    assert logcat.process_event(line, "com.example") is None


def test_a_native_crash_keeps_its_backtrace_and_no_other_apps_lines():
    lines = dump(
        (500, 900, 900, f"I ActivityManager: Start proc 41:{GAME}/u0a123"),
        (9, 42, 50, "I Unity   : loading the boss"),
        (8, 77, 77, f"I Mail    : a private word, and {GAME}.demo"),
        (3, 42, 50, "F libc    : Fatal signal 11 (SIGSEGV), code 1, fault addr 0x0 in tid 50 (RenderThread)"),
        (2.9, 60, 60, f"F DEBUG   : pid: 42, tid: 50, name: RenderThread  >>> {GAME} <<<"),
        (2.8, 60, 60, "F DEBUG   :       #00 pc 0001a2b4  /vendor/lib64/egl/libGLES_mali.so"),
        (2.7, 61, 61, "F DEBUG   : pid: 77, tid: 77, name: mail  >>> com.example.mail <<<"),
    )
    kept = logcat.about(lines, GAME, 42, 3)
    assert kept == [lines[number] for number in (1, 3, 4, 5)]
    assert logcat.cause_of_death(kept, 42).detail == "signal 11 (SIGSEGV)"
    assert logcat.cause_of_death(kept, 43) is None


def test_a_kill_for_memory_is_told_from_a_crash():
    lines = dump(
        (1, 500, 500, f"I lowmemorykiller: Kill '{GAME}' (42), uid 10123, oom_score_adj 0 to free 102868kB rss")
    )
    assert logcat.cause_of_death(logcat.about(lines, GAME, 42, 1), 42).cause == "low_memory"


def test_what_is_printed_after_an_anr_crowds_out_neither_its_report_nor_what_led_to_it():
    before = [(20, 42, 42, f"D Game: {number}") for number in range(1000)]
    report = [(15, 900, 901, f"E ActivityManager: {text}") for text in (f"ANR in {GAME}", "Reason: input")]
    after = [(4, 42, 42, "D Game: later"), (4, 900, 902, f"W InputDispatcher: {GAME} is slow")] * 1000
    kept = [line.message for line in logcat.about(dump(*before, *report, *after), GAME, 42, 19, lives_on=True)]
    assert kept[logcat.KEPT_LINES - 1 :][:3] == ["999", f"ANR in {GAME}", "Reason: input"]
    assert len(kept) == 2 * logcat.KEPT_LINES and "later" not in kept
