"""Input past a limit, sent to a real host whose memory and CPU time are capped."""

import itertools
import socket
import zlib
from contextlib import ExitStack

import httpx
import msgpack
import psutil
import pytest

from heatsoak.core import limits
from heatsoak_agent.link import wire
from support.batches import batch, body
from support.host import HostProcess, running_host

MIB = 1 << 20
SPARE_MEMORY, CPU_S = 500 * MIB, 2


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    env = {"MALLOC_ARENA_MAX": "1", "HEATSOAK_TOKEN": ""}
    with HostProcess(tmp_path_factory.mktemp("store"), env=env) as started:
        process = psutil.Process(started.process.pid)
        process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + SPARE_MEMORY,) * 2)
        yield started


@pytest.fixture
def api(host):
    process = psutil.Process(host.process.pid)
    spent = sum(process.cpu_times()[:2])
    with httpx.Client(base_url=host.url, timeout=120) as client:
        yield client
        assert client.post("/v1/ingest", content=body(batch(0))).status_code == 200
    assert sum(process.cpu_times()[:2]) - spent < CPU_S


def array_of(item, count):
    return b"\xdd" + count.to_bytes(4) + item * count


BODIES = {
    "too long": (lambda: bytes(wire.MAX_BODY_BYTES + 1), 413, "at most 8 MiB"),
    "too long, undeclared": (lambda: itertools.repeat(bytes(MIB), 12), 413, "at most 8 MiB"),
    "one huge batch": (lambda: msgpack.packb({"a": bytes(5 * MIB)}), 413, "at most 4 MiB"),
    "promises four billion items": (lambda: b"\xdd\xff\xff\xff\xff" * 1000, 400, "cut short"),
    "nested without end": (lambda: b"\x91" * MIB + b"\x00", 400, "nested too deep"),
    "millions of empty lists": (lambda: array_of(b"\x90", 4_000_000), 413, "lists and maps"),
    "millions of batches": (lambda: b"\x00" * 8_000_000, 413, "4096 batches"),
    "empty": (lambda: b"", 400, "empty"),
    "JSON": (lambda: b'{"v": 1}', 400, "must be msgpack"),
}


@pytest.mark.parametrize("case", BODIES)
def test_a_body_past_a_limit_is_refused(api, case):
    make, status, cause = BODIES[case]
    reply = api.post("/v1/ingest", content=make())
    assert (reply.status_code, cause in reply.json()["detail"]) == (status, True), reply.text


def test_a_deflate_bomb_is_refused(api):
    stream = zlib.compressobj()
    first, more = (stream.compress(bytes(MIB)) + stream.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    reply = api.post("/v1/ingest", content=first + more * 4000, headers={"Content-Encoding": "deflate"})
    assert (reply.status_code, "inflate to at most 16 MiB" in reply.text) == (413, True)


def test_too_many_values_or_a_deep_document_cost_only_their_batch(api):
    wide = batch(1, "wide", names=[f"s{n}" for n in range(999)], rows=[[0] * 1000] * 2001)
    deep = {}
    for _ in range(200):
        deep = {"a": deep}
    ack = api.post("/v1/ingest", content=body(wide, batch(0, "deep", advice=deep))).json()
    assert [(each["run"], "at most 2000000 values" in each["reason"]) for each in ack["refused"]] == [("wide", True)]
    assert "nested more than 16" in api.get("/v1/runs/deep/events").json()[0]["text"]


@pytest.mark.parametrize(("content", "status"), [(b"[" * 500_000, 400), (b" " * (MIB + 1), 413)], ids=["deep", "long"])
def test_json_past_a_limit_is_refused(api, content, status):
    for method, path in (("PATCH", "/v1/runs/run-1"), ("POST", "/v1/session")):
        reply = api.request(method, path, content=content, headers={"Content-Type": "application/json"})
        assert reply.status_code == status


def connect(host):
    return socket.create_connection(("127.0.0.1", host.port), timeout=60)


def test_an_upload_may_be_large_but_not_endless(host):
    for length, status in ((limits.UPLOAD_BODY_BYTES + 1, b"413"), (100 * MIB, b"100")):
        with connect(host) as client:
            head = f"POST /v1/imports?filename=a.zip HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: {length}"
            client.sendall(head.encode() + b"\r\n\r\n")
            assert client.recv(12).endswith(status)


def test_endless_headers_are_cut_off(host):
    with connect(host) as client:
        client.sendall(b"GET /healthz HTTP/1.1\r\nX: " + b"a" * limits.HEADER_BYTES)
        assert client.recv(12).endswith(b"431")


def test_connections_are_limited_and_silent_ones_are_dropped(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "CONNECTIONS", 3)
    monkeypatch.setattr(limits, "SILENCE_S", 2)
    with running_host(tmp_path) as host, ExitStack() as stack:
        silent, halfway, stalled, one_too_many = (stack.enter_context(connect(host)) for _ in range(4))
        assert one_too_many.recv(12).endswith(b"503")
        halfway.sendall(b"GET /healthz HTTP/1.1\r\nHost: loc")
        stalled.sendall(b"POST /v1/ingest HTTP/1.1\r\nContent-Length: 10\r\n\r\n12345")
        assert (silent.recv(1), halfway.recv(1), stalled.recv(12)[-3:]) == (b"", b"", b"408")
        assert httpx.get(f"{host.url}/healthz").status_code == 200
