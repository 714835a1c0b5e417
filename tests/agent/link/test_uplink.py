import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager

import pytest

from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.link import uplink as uplinking
from heatsoak_agent.link.connection import Address, Connection
from heatsoak_agent.link.spool import Spool
from heatsoak_agent.link.uplink import Uplink
from support.agents import ScriptedDevice, ScriptedHost, events_of, numbered_batch, rows_of
from support.needs import program
from support.waiting import eventually


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(uplinking, "FIRST_RETRY_S", 0.001)
    monkeypatch.setattr(uplinking, "LONGEST_RETRY_S", 0.005)


@pytest.fixture
def host():
    with ScriptedHost() as host:
        yield host


@pytest.fixture
def send(tmp_path):
    """Spools `count` batches and drains them. Returns what the uplink said, and whether anything is left."""

    def send(url, count, until=None, recorder=None, **options):
        said = []
        spool = Spool(str(tmp_path / "spool"), said.append)
        for seq in range(count):
            spool.append(numbered_batch(seq))
        uplink = Uplink(Connection(url, **options), spool, recorder or ScriptedDevice().recorder(), said.append)
        uplink.start()
        if until:
            eventually(lambda: until(said))
        uplink.drain(0 if until else 30, threading.Event())
        return said, spool.close()[0] > 0

    return send


@contextmanager
def raw_server(reply):
    def serve():
        connection, _ = listener.accept()
        with connection:
            connection.recv(1 << 16)
            for start in range(0, len(reply), 7 if len(reply) < 500 else 1 << 16):
                connection.send(reply[start : start + (7 if len(reply) < 500 else 1 << 16)])

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=serve)
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.join()


def test_a_backlog_goes_in_few_deflated_requests(host, send):
    assert send(host.url + "/lab/", 3000, token="secret") == ([], False)
    assert host.batches == [numbered_batch(seq) for seq in range(3000)]
    assert len(host.requests) <= 2
    first = host.requests[0]
    assert (first["path"], first["headers"]["Authorization"]) == ("/lab/v1/ingest", "Bearer secret")
    assert first["headers"]["Content-Encoding"] == "deflate"


def test_a_lost_reply_is_repeated_and_the_cause_is_said_once(host, send):
    def fail_after_storing(batches):
        if len(host.requests) <= 3:
            host.store(batches)
            raise ConnectionError

    host.script = fail_after_storing
    said, left = send(host.url, 5)
    assert ([batch["seq"] for batch in host.batches], left) == ([0, 1, 2, 3, 4], False)
    assert [line.split()[0] for line in said] == ["cannot", "sending"]


def test_only_what_was_acknowledged_leaves_the_spool(host, send):
    host.script = lambda batches: host.store(batches[:2])
    send(host.url, 5)
    assert [request["batches"][0]["seq"] for request in host.requests] == [0, 2, 4]


def test_retry_after_is_obeyed(host, send):
    host.script = lambda batches: (429, {}, {"Retry-After": 0.3}) if len(host.requests) == 1 else None
    send(host.url, 1)
    first, second = host.requests
    assert second["at_s"] - first["at_s"] >= 0.3


@pytest.mark.parametrize("status", [400, 413, 422])
def test_one_rejected_batch_becomes_a_gap_and_blocks_nothing(host, send, status):
    host.script = lambda batches: (status, {"detail": "no"}, {}) if numbered_batch(13) in batches else None
    said, left = send(host.url, 40)
    assert [row["t_s"] for row in rows_of(host.batches)] == [seq for seq in range(40) if seq != 13]
    [gap] = events_of(host.batches, "gap")
    assert (gap["t_s"], gap["data"], left) == (13, {"cause": "refused", "samples": 1}, False)
    assert "dropped batch 13" in said[-1]


def test_a_passing_rejection_costs_nothing(host, send):
    host.script = lambda batches: (400, {}, {}) if len(host.requests) <= 2 else None
    send(host.url, 1)
    assert host.batches == [numbered_batch(0)]


@pytest.mark.parametrize(
    ("status", "document", "cause"),
    [
        (400, {"detail": "bad \x1b[2J secret"}, "HTTP 400: bad  [2J …"),
        (401, {}, "--token-file"),
        (404, {}, "not a heatsoak host"),
        (426, {}, "older than this agent"),
        (500, [], "HTTP 500"),
        (507, {}, "out of disk space"),
        (200, "a sign-in page", "does not answer as a heatsoak host"),
        (200, {"acked": {"run": "all"}}, "acknowledged nothing"),
    ],
)
def test_a_host_that_takes_nothing_costs_nothing(host, send, status, document, cause):
    host.script = lambda batches: (status, document, {})
    [line], left = send(host.url, 3, until=lambda said: len(host.requests) > 10, token="secret")
    assert cause in line
    assert left
    host.script = lambda batches: None
    send(host.url, 0)
    assert host.batches == [numbered_batch(seq) for seq in range(3)]


def test_refusals_in_a_reply_are_said_once(host, send):
    host.extra = {"refused": [{"run": "run", "seq": 0, "reason": "this run was deleted"}], "unknown": 1}
    host.script = lambda batches: host.store(batches[:1])
    assert send(host.url, 3) == (["the host refused readings of run run: this run was deleted"], False)


def test_the_profile_revision_goes_back_to_the_host(host, send):
    recorder = ScriptedDevice().recorder()
    host.extra = {"profile": {"revision": 7, "document": recorder.profile()}}
    host.script = lambda batches: host.store(batches[:1])
    send(host.url, 2, recorder=recorder)
    assert [request["headers"]["X-Heatsoak-Profile"] for request in host.requests] == [None, "7"]


@pytest.mark.parametrize(
    "reply",
    [
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2;x=y\r\nhe\r\n3\r\nllo\r\n0\r\nTrailer: 1\r\n\r\n",
        b"HTTP/1.0 200 OK\r\n\r\nhello",
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200\r\ncontent-length: 5\r\n\r\nhello",
    ],
)
def test_replies_as_proxies_frame_them(reply):
    with raw_server(reply) as url:
        connection = Connection(url)
        answer = connection.post("/", "", b"")
        connection.close()
    assert (answer.status, answer.body) == (200, b"hello")


@pytest.mark.parametrize(
    "reply",
    [
        b"",
        b"SSH-2.0-OpenSSH\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Length: 50\r\n\r\nshort",
        b"HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n-5\r\n",
        b"x" * 9000,
    ],
    ids=range(6),
)
def test_a_broken_reply_is_a_connection_error(reply):
    with raw_server(reply) as url, pytest.raises(ConnectionError):
        Connection(url).post("/", "", b"")


def test_https_needs_a_trusted_certificate(tmp_path, send):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lab -days 1"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([program("openssl"), *request.split(), *files], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with ScriptedHost(tls) as host:
        said, _ = send(host.url, 2, until=bool)
        assert "not trusted" in said[0]
        assert host.requests == []
        send(host.url, 0, ca_file=str(certificate))
    assert len(host.batches) == 2


@pytest.mark.parametrize(
    ("given", "url"),
    [
        ("lab", "http://lab:8750"),
        ("10.0.0.2:9000/", "http://10.0.0.2:9000"),
        ("HTTPS://lab/heat/", "https://lab:443/heat"),
        ("http://[::1]:81", "http://[::1]:81"),
    ],
)
def test_addresses(given, url):
    assert Address(given).url == url


@pytest.mark.parametrize("given", ["", "ftp://lab", "lab:99999", "lab/a b", "me:secret@lab", "lab/?token=secret"])
def test_bad_addresses_are_refused_without_echoing_a_secret(given):
    with pytest.raises(HeatsoakError) as refusal:
        Address(given)
    assert "secret" not in str(refusal.value)


def test_a_token_cannot_add_a_header():
    with pytest.raises(HeatsoakError, match="one word"):
        Connection("lab", token="a\r\nX: y")
