"""The types of what sources report beside series. Import it only under TYPE_CHECKING, since `typing` costs memory."""

from __future__ import annotations

from typing import Literal, NotRequired, TypedDict

State = Literal["working", "absent", "denied", "slow", "broken"]
Route = Literal["termux", "android root", "adb shell", "other"]


class Health(TypedDict):
    state: State
    #: Both are empty while the source works.
    reason: str
    remedy: str
    cost_ms: float | None


class Event(TypedDict):
    """Something that a source noticed. The recorder adds `t_s`."""

    kind: Literal["state", "warning", "note"]
    text: str
    data: NotRequired[dict[str, str | float | bool]]


class Threshold(TypedDict):
    #: One of Android's statuses, or a trip point's type.
    name: str
    c: float


class Limit(TypedDict, total=False):
    """What a device publishes about one sensor."""

    limit_c: float
    thresholds: list[Threshold]


class BudgetPoint(TypedDict):
    c: float
    w: float


class Policy(TypedDict, total=False):
    """How the device says that it throttles. The temperatures are those of `sensor`."""

    #: A "thermal-engine" file does not say which of its modes is in force, so it is only a hint.
    kind: Literal["pixel", "trips", "thermal-engine"]
    file: str
    sensor: str
    first_cap_c: float
    first_cpu_cap_c: float
    first_gpu_cap_c: float
    #: Where a heavy load is held.
    target_c: float
    #: The watts that the CPU and GPU may draw for good at each temperature, as the corners of a line.
    budget: list[BudgetPoint]
    #: The sensor's status thresholds, by which a running phone shows whether it loaded this file.
    thresholds: list[Threshold]


class OperatingPoint(TypedDict):
    mhz: float
    v: float


class Mali(TypedDict):
    product: str
    gpu_id: str
    cores: int
    core_mask: str
    l2_slices: int
    bus_bytes: int | None
    nx_count: int
    driver: str
    backend: str


class Facts(Limit, total=False):
    """What holds for a whole run. Each source gives the keys that it knows."""

    model: str
    maker: str
    soc: str
    hardware: str
    android: str
    sdk: int | None
    fingerprint: str
    serial: str
    kernel: str
    boot_id: str
    route: Route
    gpu: str
    gpu_steps_mhz: list[float]
    gpu_volts: list[OperatingPoint]
    mali: Mali
    #: The app that was in front first, the layer that is measured, and which dump gives its rate.
    foreground: str
    layer: str
    frame_source: Literal["timestats", "latency"]
    #: The series that `temp_c` follows. `limit_c` and `thresholds` are that sensor's.
    temp_source: str
    policy: Policy
    #: Why a policy that was found is not used.
    policy_note: str
    #: The series whose values are estimates.
    estimated: list[str]
