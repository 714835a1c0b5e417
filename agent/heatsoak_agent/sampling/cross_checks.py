"""Checks one source's readings against another's. What fails is corrected where the truth is known, else withheld."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.sources.base import Hints, Reading

#: A rate from counts is a few frames out, since the moment of a dump is not exactly known.
_RATE_SLACK = 1.1
#: Drivers round their clocks differently from file to file.
_CLOCK_SLACK = 1.05
#: Adaptive panels signal at 240 Hz or more, which hardly any phone refreshes at.
_TEAR_HZ = 230
_TEAR = (
    "the vsync rate may be an adaptive panel's tear signal, and the display's mode is unknown. Look it up in the"
    " phone's display settings."
)
_NOT_ON_SCREEN = "the app is not in front, or the screen is off. Bring it back."
_TOO_FAST = "SurfaceFlinger counted more frames than the screen can show. Have the app report its own frames."
_STALE_REFRESH = "it was last read as lower than the frame rate is now. Wait for its next reading."
_OUTRUN = "the GPU's clock has been above the top of its driver's table. Take the top clock from a cool, busy run."


class CrossChecks:
    def __init__(self, hints: Hints) -> None:
        self._hints = hints
        self._table_outrun = False

    def apply(self, reading: Reading, now_s: float) -> None:
        values, hints = reading.values, self._hints
        hints.gpu_load_known = "gpu_util" in values
        if values.get("app.foreground") != 1 or values.get("screen.on") == 0:
            hints.on_screen_since_s = None
        elif hints.on_screen_since_s is None:
            hints.on_screen_since_s = now_s
        if values.get("fps") == 0 and hints.on_screen_since_s is None:
            _withhold(reading, "fps", _NOT_ON_SCREEN)
        self._check_rates(reading)
        if (top_mhz := values.get("gpu_max_mhz")) and "gpu.estimated_mhz" not in values:
            self._table_outrun = self._table_outrun or values.get("gpu_mhz", 0) > top_mhz * _CLOCK_SLACK
            if self._table_outrun:
                _withhold(reading, "gpu_max_mhz", _OUTRUN)

    def _check_rates(self, reading: Reading) -> None:
        values, panel = reading.values, self._hints.panel
        hz, fps = values.get("screen.refresh_hz"), values.get("fps", 0)
        # The panel is remembered from its last dump, so it stands in for the rate only while those dumps still come.
        if panel and (hz or "screen.on" in values):
            hz = values["screen.refresh_hz"] = panel.refresh_hz(hz)
            reading.missing.pop("screen.refresh_hz", None)
        if panel and fps > panel.top_hz * _RATE_SLACK:
            _withhold(reading, "fps", _TOO_FAST)
        elif hz and not panel and hz > _TEAR_HZ and fps < hz / _RATE_SLACK:
            _withhold(reading, "screen.refresh_hz", _TEAR)
        elif hz and fps > hz * _RATE_SLACK:
            _withhold(reading, "screen.refresh_hz", _STALE_REFRESH)


def _withhold(reading: Reading, series: str, reason: str) -> None:
    del reading.values[series]
    reading.missing[series] = reason
