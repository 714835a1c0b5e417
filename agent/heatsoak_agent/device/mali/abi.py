"""The kbase driver's requests and structures. All are little-endian, and a pointer takes 8 bytes in any process."""

from struct import Struct

# Requests to the device.
VERSION_CHECK_JM = 0xC0048000
VERSION_CHECK_CSF = 0xC0048034
VERSION_CHECK_LEGACY = 0xC0108000
SET_FLAGS = 0x40048001
GET_GPUPROPS = 0x40108003
VINSTR_SETUP = 0x40148008
KINSTR_ENUM_INFO = 0xC0108038
KINSTR_SETUP = 0xC0108039

# Requests to a vinstr reader.
GET_API_VERSION_WITH_FEATURES = 0x4008BEFF
GET_BUFFER_SIZE = 0x8004BE01
DUMP = 0x4004BE10
CLEAR = 0x4004BE11
SET_INTERVAL = 0x4004BE30
GET_BUFFER = 0x8010BE20
GET_BUFFER_WITH_CYCLES = 0x8020BE20
PUT_BUFFER = 0x4010BE21

# Requests to a kinstr_prfcnt reader.
COMMAND = 0x4010BF00
GET_SAMPLE = 0x8010BF01
PUT_SAMPLE = 0x4010BF10

U32 = Struct("<I")
VERSION = Struct("<HH")
LEGACY_VERSION = Struct("<8xHH4x")
GPUPROPS = Struct("<8xI4x")  # pointer, size
MONITOR_ONLY = 2

PROPERTY_L2_SLICES = 15
PROPERTY_CORES_PRESENT = 25
PROPERTY_L2_FEATURES = 29
PROPERTY_GPU_ID = 55
PROPERTY_CORE_GROUPS = range(64, 80)

FRONT_END, TILER, MEMORY, CORE, NEURAL = 0, 1, 2, 3, 6

VINSTR_REQUEST = Struct("<5I")  # buffer count, then enable masks: front end, core, tiler, memory
VINSTR_VERSION = Struct("<II")  # version, features
VINSTR_BUFFER = Struct("<QIIQQ")  # end time, event, buffer index, top cycles, shader cycles
VINSTR_VALUES = 64
VINSTR_BLOCK_BYTES = 256

LIST_QUERY = Struct("<II8x")  # ENUM_INFO: item size, item count. SETUP: count, size in; item size, ring bytes out
ENUM_BLOCK = Struct("<H6xBB2xHH16x")  # item type, block, set, instances, values
REQUEST_MODE = Struct("<H6xB7xQ8x")  # item type, periodic, period
REQUEST_ENABLE = Struct("<H6xBB6x16s")  # item type, block, set, enable mask
CONTROL = Struct("<H14x")
SAMPLE_ACCESS = Struct("<QQ")  # sequence, offset
SAMPLE_ITEM = Struct("<H6xQQ16xI4x")  # item type, start, end, flags
CLOCK_ITEM = Struct("<H6xI4x4Q")  # item type, domains, cycles of each
BLOCK_ITEM = Struct("<H6xBB2xII28x")  # item type, block, index, state, offset of the values in the ring
ITEM_MODE, ITEM_ENABLE = 0x1000, 0x1001
ITEM_SAMPLE, ITEM_CLOCK, ITEM_BLOCK = 0x2000, 0x2001, 0x2002
START, SAMPLE_NOW = 1, 3
FLAG_OVERFLOW, FLAG_ERROR = 1, 1 << 30
# Each state means "for part of the sample". Drivers before 11.42 and 1.24 leave them all clear.
STATE_ON, STATE_OFF, STATE_NORMAL, STATE_PROTECTED = 1, 2, 16, 32
