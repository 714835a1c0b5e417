"""What the host accepts, beyond the limits that it shares with the agent in `wire`."""

from heatsoak_agent.link import wire

MIB = 1 << 20

JSON_BODY_BYTES = MIB
UPLOAD_BODY_BYTES = 4096 * MIB
HEADER_BYTES = 64 * 1024
#: A client gets this long for a request's headers, and between any two pieces of its body.
SILENCE_S = 30
CONNECTIONS = 1000
#: Agents are told to come back later when this much waits to be stored, or when anything has waited this long.
INGEST_BACKLOG_BYTES = 64 * MIB
INGEST_WAIT_S = 5

#: Lists and maps in one request. An empty one is a byte on the wire and sixty in memory.
CONTAINERS_PER_REQUEST = 200_000
VALUES_PER_BATCH = 2_000_000
#: One request's share of the one ingest thread. An agent's request has one run, and half a megabyte of batches.
RUNS_PER_REQUEST = 256
VALUES_PER_REQUEST = VALUES_PER_BATCH
#: Series in all of its runs together, and series' names in all of its blocks.
SERIES_PER_REQUEST = wire.MAX_SERIES
COLUMNS_PER_REQUEST = 250_000
#: An agent's batch has at most a block for each reading of one second.
BLOCKS_PER_REQUEST = 10_000
#: All of the above together; see `store.work`.
WORK_PER_REQUEST_S = 2
META_KEYS = 100
ITEMS_PER_DOCUMENT = 100_000
NAME_CHARACTERS = 256
TEXT_CHARACTERS = wire.MAX_TEXT_CHARS
TAGS_PER_RUN = 64
SERIES_PER_RUN = wire.MAX_SERIES
#: Microseconds up to this are exact in a double.
LATEST_T_S = 9e9
#: The Unix time, in the year 2096, after which no run begins.
LATEST_START = 4e9
#: Sums of values this large still fit a double.
LARGEST_VALUE = 1e290

SERIES_PER_QUERY = 128
POINTS_PER_SERIES = 20_000
POINTS_PER_QUERY = 500_000
RUNS_PER_QUERY = 5000
SEARCH_WORDS = 32
EVENTS_PER_QUERY = 100_000
