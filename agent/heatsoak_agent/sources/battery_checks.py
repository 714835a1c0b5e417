"""Checks a battery's voltage and current against its other figures, since power is their product."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.sources.base import Reading

#: No cell keeps its voltage to the millivolt while this much of its charge comes or goes.
_LEVEL_CHANGE = 0.045
#: A cell at 3 V is empty, so with more charge than this the figure has been cut.
_EMPTY_V, _EMPTY_LEVEL = 3, 0.2
#: No single cell reaches this.
_TWO_CELLS_V = 5.5
#: Counters move in steps of up to 1% of the battery, so they are compared from step to step, and over this long.
_COMPARED_S = 600.0
#: A longer wait between readings, as in a suspend, hides an unknown current.
_LONGEST_STEP_S = 90.0
#: The current is read now and then, and a gauge corrects its count as it goes, so they agree only this well.
_AGREEMENT = 1.5
#: A phone's battery holds thousands of mAh. A smaller count is in mAh, not in the specified µAh.
_MAH_BELOW = 30_000


class VoltageCheck:
    """Some kernels give mV where Android expects µV, and its division then leaves whole volts: 3.99 V reads 3."""

    def __init__(self) -> None:
        self._first_level: float | None = None
        self._exact = self._cut = False

    def is_cut(self, raw: float | None, volts: float, level: float | None) -> bool:
        self._exact = self._exact or volts % 1 != 0
        if self._exact:
            return False
        # Multiplied back up to mV, it only gives itself away by never showing a fraction.
        self._first_level = level if self._first_level is None else self._first_level
        moved = level is not None and abs(level - (self._first_level or 0)) >= _LEVEL_CHANGE
        self._cut = self._cut or raw == volts or moved or (volts <= _EMPTY_V and (level or 0) > _EMPTY_LEVEL)
        return self._cut


class ChargeCheck:
    """A phone with two cells in series may give one cell's voltage and their shared current: half its real power.

    Its charge counter then falls twice as fast as the current accounts for. A current in the wrong unit shows too.
    """

    def __init__(self) -> None:
        self._doubt = ""
        self._last: tuple[float, float] | None = None
        #: The time and the count at the step of the counter that the comparison starts from.
        self._start: tuple[float, float] | None = None
        self._drawn_mah = 0.0

    def doubt(
        self, amps: float | None, volts: float | None, charge: float | None, now_s: float, reading: Reading
    ) -> str:
        """Why the current gives no power, or nothing. `amps` is None unless the device runs on its battery."""
        last, self._last = self._last, None
        if amps is None or not charge or charge < 0:
            self._start = None
            return self._doubt
        mah = charge if charge < _MAH_BELOW else charge / 1000
        self._last = now_s, mah
        if last is None or now_s - last[0] > _LONGEST_STEP_S or mah > last[1]:
            self._start = None
            return self._doubt
        self._drawn_mah += abs(amps) * (now_s - last[0]) / 3.6
        if mah < last[1] and (self._start is None or now_s - self._start[0] >= _COMPARED_S):
            if self._start is not None and self._drawn_mah:
                self._judge((self._start[1] - mah) / self._drawn_mah, volts, reading)
            self._start, self._drawn_mah = (now_s, mah), 0.0
        return self._doubt

    def _judge(self, ratio: float, volts: float | None, reading: Reading) -> None:
        # The voltage of both cells times their current is right, even if the counter adds up the two cells' charge.
        counted_cells = 2 if (volts or 0) > _TWO_CELLS_V else 1
        if 1 / _AGREEMENT <= ratio <= _AGREEMENT * counted_cells:
            self._doubt = ""
        elif not self._doubt:
            cells = ", as on a phone with two cells" if _AGREEMENT < ratio < 2.5 else ""
            cause = f"the charge counter falls {ratio:.2g} times as fast as the battery's current accounts for{cells}"
            self._doubt = f"{cause}. Measure power with an external meter."
            text = f"power_w is withheld from here on, and was probably wrong until now: {cause}."
            reading.events.append({"kind": "warning", "text": text})
