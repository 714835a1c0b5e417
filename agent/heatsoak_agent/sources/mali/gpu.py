"""The handshake that every newly opened /dev/mali0 needs, and what it tells about the GPU and its driver."""

from __future__ import annotations

import errno

from heatsoak_agent.device import COUNTER_DRIVER
from heatsoak_agent.device.mali import abi
from heatsoak_agent.device.mali.port import BadReply
from heatsoak_agent.sources.base import Unavailable
from heatsoak_agent.sources.mali.table import products
from heatsoak_agent.sources.probing import SNAPSHOT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from heatsoak_agent.device import Device
    from heatsoak_agent.device.mali.port import Port
    from heatsoak_agent.sources.mali.table import Product

JOB_MANAGER, CSF = 11, 1
_FIRST_ARCHITECTURE = 6
_LARGEST_PROPERTIES = 1 << 16
_MOST_L2_SLICES = 64
REPORT_IT = f"Attach {SNAPSHOT} to a bug report: it holds the driver's replies."
FILTERED = (
    "Android 16 QPR2 and later can limit the GPU's profiling calls to the shell and debuggable apps. "
    "Start the agent through adb (`heatsoak deploy`), not from Termux."
)


class Gpu:
    def __init__(self, version: tuple[int, int], properties: dict[int, int]) -> None:
        #: The driver interface: 11.x is Job Manager, 1.x is Command Stream Frontend.
        self.version = version
        if abi.PROPERTY_GPU_ID not in properties:
            raise BadReply("its properties have no GPU id")
        self.id = properties[abi.PROPERTY_GPU_ID]
        self.product = _identify(self.id, self.driver)
        # Kirin drivers spread cores over more groups than they report, so take them all.
        self.core_mask = 0
        for group in abi.PROPERTY_CORE_GROUPS:
            self.core_mask |= properties.get(group, 0)
        self.core_mask = self.core_mask or properties.get(abi.PROPERTY_CORES_PRESENT, 0)
        self.l2_slices = properties.get(abi.PROPERTY_L2_SLICES, 0)
        if not self.core_mask or not 0 < self.l2_slices <= _MOST_L2_SLICES:
            raise BadReply(f"its properties give {self.cores} shader cores and {self.l2_slices} L2 slices")
        log2_bus_bits = properties.get(abi.PROPERTY_L2_FEATURES, 0) >> 24 & 0xFF
        self.bus_bytes = (1 << log2_bus_bits) // 8 if 3 <= log2_bus_bits <= 12 else None

    @property
    def cores(self) -> int:
        return self.core_mask.bit_count()

    @property
    def driver(self) -> str:
        return "{} {}.{}".format("CSF" if self.version[0] == CSF else "Job Manager", *self.version)


def open_port(device: Device) -> Port:
    try:
        return device.counter_driver()
    except FileNotFoundError:
        raise Unavailable(
            "absent",
            f"there is no {COUNTER_DRIVER}: the GPU is not a Mali, or its driver is Panfrost or Panthor",
            "Hardware counters need a Mali GPU with Arm's kbase driver. Everything else works without them.",
        ) from None
    except PermissionError:
        raise Unavailable(
            "denied",
            f"cannot open {COUNTER_DRIVER} (permission denied)",
            "On Android, start the agent through adb (`heatsoak deploy`). "
            f"On Linux, join the group that owns {COUNTER_DRIVER}, usually video.",
        ) from None
    except OSError as error:
        raise Unavailable("broken", f"cannot open {COUNTER_DRIVER}: {cause(error)}", REPORT_IT) from None


def shake_hands(port: Port) -> Gpu:
    try:
        version = _check_version(port)
        try:
            port.ioctl(abi.SET_FLAGS, bytearray(abi.U32.pack(abi.MONITOR_ONLY)))
        except OSError as error:
            # Some drivers refuse the flag and serve counters all the same.
            if error.errno not in (errno.EPERM, errno.EINVAL):
                raise
        return Gpu(version, _read_properties(port))
    except OSError as error:
        if error.errno == errno.EACCES:
            raise Unavailable("denied", "the Mali driver's handshake was denied", FILTERED) from None
        raise Unavailable("broken", f"the Mali driver's handshake failed: {cause(error)}", REPORT_IT) from None


def cause(error: OSError) -> str:
    return error.strerror or str(error)


def _check_version(port: Port) -> tuple[int, int]:
    checks = (
        (abi.VERSION_CHECK_JM, abi.VERSION, JOB_MANAGER),
        (abi.VERSION_CHECK_CSF, abi.VERSION, CSF),
        (abi.VERSION_CHECK_LEGACY, abi.LEGACY_VERSION, None),
    )
    found = "that answers no known version check"
    denial = None
    for request, layout, supported in checks:
        # Offering 0.0 stops the driver from lowering its version to ours.
        argument = bytearray(layout.size)
        try:
            port.ioctl(request, argument)
        except OSError as error:
            denial = error if error.errno == errno.EACCES else denial
            continue
        major, minor = layout.unpack(argument)
        if major == supported:
            return major, minor
        if major:
            found = f"with interface {major}.{minor}"
    raise denial or Unavailable(
        "absent",
        f"unsupported Mali driver {found}",
        "Counters need driver interface 11.x or 1.x. Only a newer kernel from the device's maker can supply it.",
    )


def _read_properties(port: Port) -> dict[int, int]:
    length = port.ioctl(abi.GET_GPUPROPS, bytearray(abi.GPUPROPS.size))
    if not 0 < length <= _LARGEST_PROPERTIES:
        raise BadReply(f"its properties take {length} bytes")
    blob = bytearray(length)
    port.ioctl(abi.GET_GPUPROPS, bytearray(abi.GPUPROPS.pack(length)), (0, blob))
    properties = {}
    at = 0
    while at + 4 < length:
        (key,) = abi.U32.unpack_from(blob, at)
        start, at = at + 4, at + 4 + (1 << (key & 3))
        if at <= length:
            properties[key >> 2] = int.from_bytes(blob[start:at], "little")
    return properties


def _identify(gpu_id: int, driver: str) -> Product:
    if gpu_id >> 28 & 0xF == 0xF:
        architecture, number = gpu_id >> 56 & 0xFF, gpu_id >> 32 & 0xFF
    else:
        architecture, number = gpu_id >> 28 & 0xF, gpu_id >> 16 & 0xF
    for product in products():
        if product.architecture == architecture and number in product.numbers:
            return product
    if architecture < _FIRST_ARCHITECTURE:
        raise Unavailable(
            "absent",
            f"unsupported GPU: id {gpu_id:#x} (driver {driver}) is older than Mali-G71",
            "Counters need Mali-G71 or later. Everything else works without them.",
        )
    # Indices move between products, so a neighbour's table would give wrong numbers under right names.
    raise Unavailable(
        "absent",
        f"unknown GPU: no counter table for id {gpu_id:#x} "
        f"(architecture {architecture}, product {number}, driver {driver})",
        "Try a newer heatsoak. " + REPORT_IT,
    )
