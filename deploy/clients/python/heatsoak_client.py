"""heatsoak client for Python. Copy this file; it needs only the standard library. Apache-2.0.

A background thread does all the talking. Every method but `close` only copies memory and is safe from any thread.
"""

from __future__ import annotations

import json
import os
import threading
import time
from collections.abc import Sequence
from http.client import HTTPConnection, HTTPException
from typing import Any, Literal, NamedTuple
from urllib.parse import urlencode

POLL_S = 0.5
TIMEOUT_S = 1.0
STALE_S = 5.0
_MAX_LEVELS = 1000
_MAX_FRAMES = 1000
_MAX_MARKERS = 32
_ESTIMATES = {"forecast_c": "forecast_{}_c", "sustainable": "sustainable_{}", "settles_at": "settles_at_{}"}


class Level(NamedTuple):
    """With no frame rate target it has the client's own. `nx`: it runs on the neural accelerator."""

    target_fps: float | None = None
    nx: bool = False


class Estimate(NamedTuple):
    """A value with its 90% interval."""

    value: float
    low: float
    high: float


class _Brief(NamedTuple):
    fresh: bool = False
    level: int | None = None
    load_scale: float = 1.0
    throttling: bool = False
    calibrating: bool = False
    time_to_throttle_s: float | None = None
    gpu_cycles_per_frame: float | None = None
    reason: str = ""


class Advice(_Brief):
    """When `fresh` is false the rest is neutral. None is "not known". It unpacks to the fields of `_Brief` alone."""

    steady_level: int | None = None
    #: That of `level`.
    target_fps: float | None = None
    nx_load_scale: float = 1.0
    margin: float | None = None
    cause: str | None = None
    basis: str | None = None
    limit_c: float | None = None
    limit_source: str | None = None
    ambient_c: float | None = None
    age_s: float | None = None
    simulated: bool = False
    forecast_30_c: Estimate | None = None
    forecast_60_c: Estimate | None = None
    forecast_300_c: Estimate | None = None
    sustainable_gpu_mhz: Estimate | None = None
    sustainable_power_w: Estimate | None = None
    sustainable_fps: Estimate | None = None
    sustainable_throughput: Estimate | None = None
    settles_at_fps: Estimate | None = None
    settles_at_throughput: Estimate | None = None
    settles_at_gpu_mhz: Estimate | None = None
    settles_at_cpu_mhz: Estimate | None = None


class Heatsoak:
    """`levels` is their number, or a description of each, lightest first.

    What is not given is left to the agent. The port is HEATSOAK_AGENT_PORT, or else 8751.
    """

    def __init__(
        self,
        levels: int | Sequence[Level] | None = None,
        target_fps: float | None = None,
        horizon_s: float | None = None,
        port: int | None = None,
    ) -> None:
        each, count = (levels, len(levels)) if isinstance(levels, Sequence) else ((), levels)
        rates = [level.target_fps or target_fps for level in each]
        query = {
            "levels": count,
            "target_fps": target_fps,
            "horizon_s": horizon_s,
            "level_fps": all(rates) and ",".join(map(str, rates)),
            "nx_levels": ",".join(str(index) for index, level in enumerate(each) if level.nx),
        }
        self._levels = count or _MAX_LEVELS
        self._port = port or int(os.environ.get("HEATSOAK_AGENT_PORT") or 8751)
        self._query = urlencode({name: value for name, value in query.items() if value}, safe=",")
        self._latest = (Advice(), 0.0)
        self._lock = threading.Lock()
        self._frames: list[tuple[float, bool]] = []
        self._markers: list[tuple[float, str]] = []
        self._once: dict[str, Any] = {}
        self._standing: dict[str, str] = {}
        self._level: int | None = None
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._talk, name="heatsoak", daemon=True)
        self._thread.start()

    def __enter__(self) -> Heatsoak:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def get_advice(self) -> Advice:
        advice, stale_at_s = self._latest
        return advice if time.monotonic() < stale_at_s else Advice()

    def get_level(self, fallback: int) -> int:
        """The advised level, or `fallback` when the agent is absent, its advice is stale, or it has none yet."""
        level = self.get_advice().level
        return fallback if level is None else level

    def frame(self, frame_ms: float, generated: bool = False) -> None:
        """Once for each frame presented. `generated` is true for one that frame generation made."""
        with self._lock:
            if len(self._frames) < _MAX_FRAMES and 0.01 <= frame_ms <= 60_000:
                self._frames.append((float(frame_ms), generated))

    def set_level(self, level: int) -> None:
        self._level = int(level) if 0 <= level < _MAX_LEVELS else None

    def set_throughput(self, per_second: float) -> None:
        with self._lock:
            if 0 <= per_second < 1e18:
                self._once["throughput"] = float(per_second)

    def set_state(self, state: Literal["playing", "menu", "loading"]) -> None:
        if state not in ("playing", "menu", "loading"):  # the agent would refuse every report from here on
            raise ValueError(f"state must be playing, menu or loading, not {state!r}")
        with self._lock:
            self._standing["state"] = state

    def set_scene(self, name: str) -> None:
        """The scene being played, or while loading the one to come."""
        with self._lock:
            if name:
                self._standing["scene"] = str(name)[:200]

    def mark(self, text: str) -> None:
        with self._lock:
            if text and len(self._markers) < _MAX_MARKERS:
                self._markers.append((time.monotonic(), str(text)[:200]))

    def calibrate(self) -> None:
        """Ask for advice that steps through the levels for a few minutes."""
        with self._lock:
            self._once["calibrate"] = True

    def close(self) -> None:
        """Send what is pending. It waits for the agent, so it is not for the render thread."""
        self._stop.set()
        self._thread.join(4 * TIMEOUT_S)

    def _talk(self) -> None:
        stopping = False
        while not stopping:
            try:
                self._take_advice(json.loads(self._exchange("GET", f"/v1/budget?{self._query}")))
            except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
                pass  # no agent, or not an agent: the last advice runs out by itself
            stopping = self._stop.wait(POLL_S)
            self._exchange("POST", "/v1/app", json.dumps(self._take_report()).encode())

    def _take_advice(self, reply: dict[str, Any]) -> None:
        budget = reply["budget"]
        scale, nx_scale = budget.get("load_scale") or 1.0, budget.get("nx_load_scale")
        advice = Advice(
            fresh=True,
            level=self._level_in(budget, "level"),
            load_scale=scale if 0 < scale <= 100 else 1.0,
            throttling=bool(reply.get("throttling")),
            calibrating=bool(budget.get("calibrating")),
            time_to_throttle_s=reply.get("time_to_throttle_s"),
            gpu_cycles_per_frame=budget.get("gpu_cycles_per_frame"),
            reason=str(budget.get("reason") or ""),
        )
        advice.steady_level = self._level_in(budget, "steady_level")
        advice.nx_load_scale = nx_scale if nx_scale is not None and 0 <= nx_scale <= 100 else 1.0
        advice.target_fps, advice.margin = budget.get("target_fps"), budget.get("margin")
        advice.simulated = bool(reply.get("simulated"))
        for name in ("cause", "basis", "limit_c", "limit_source", "ambient_c", "age_s"):
            setattr(advice, name, reply.get(name))
        for group, pattern in _ESTIMATES.items():
            for name, ends in reply.get(group, {}).items():
                setattr(advice, pattern.format(name), ends and Estimate(ends["value"], ends["low"], ends["high"]))
        self._latest = (advice, time.monotonic() + STALE_S - reply["age_s"])

    def _level_in(self, budget: dict[str, Any], name: str) -> int | None:
        """Any app may have taken the port, and a level is likely to index a list."""
        level = budget.get(name)
        return level if type(level) is int and 0 <= level < self._levels else None

    def _take_report(self) -> dict[str, Any]:
        with self._lock:
            frames, markers, once = self._frames, self._markers, {**self._once, **self._standing}
            self._frames, self._markers, self._once = [], [], {}
        return {
            "frames_ms": [ms for ms, _ in frames],
            "rendered_frames": sum(not generated for _, generated in frames) if frames else None,
            "markers": [{"text": text, "age_ms": 1000 * (time.monotonic() - at_s)} for at_s, text in markers],
            "level": self._level,
            **once,
        }

    def _exchange(self, method: str, path: str, body: bytes | None = None) -> bytes:
        """The body of a reply with status 200, or else nothing."""
        connection = HTTPConnection("127.0.0.1", self._port, timeout=TIMEOUT_S)
        try:
            connection.request(method, path, body)
            reply = connection.getresponse()
            return reply.read(1 << 16) if reply.status == 200 else b""
        except (OSError, HTTPException):
            return b""
        finally:
            connection.close()
