import json
import random
import socket
import subprocess
from contextlib import ExitStack
from http.client import HTTPConnection

import pytest

from heatsoak_agent.app import endpoint as serving
from heatsoak_agent.app.endpoint import Endpoint
from heatsoak_agent.app.routes import MAX_BODY_BYTES
from heatsoak_agent.errors import HeatsoakError
from support.agents import ScriptedDevice, direct, events_of, rows_of
from support.needs import program

GET = b"GET /v1/budget HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n"


@pytest.fixture
def agent():
    endpoint = Endpoint(0)
    endpoint.device = ScriptedDevice()
    endpoint.recorder = endpoint.device.recorder()
    endpoint.recorder.tick()
    endpoint.recorder.take_batch()
    endpoint.serve(endpoint.recorder)
    yield endpoint
    endpoint.close()


def connect(agent):
    return socket.create_connection(("127.0.0.1", agent.port), timeout=20)


def exchange(agent, *pieces):
    with connect(agent) as client:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for piece in pieces:
            client.sendall(piece)
        client.shutdown(socket.SHUT_WR)
        with client.makefile("rb") as reply:
            return reply.read()


def ask(agent, method, path, body=None, **headers):
    connection = HTTPConnection("127.0.0.1", agent.port, timeout=20)
    connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
    reply = connection.getresponse()
    document = json.load(reply)
    connection.close()
    return reply.status, document


def post(body):
    return b"POST /v1/app HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)


def test_urllib_gets_the_advice_with_its_age(agent):
    agent.device.advance(0.25)
    with direct.open(f"http://localhost:{agent.port}/v1/budget?target_fps=60&levels=10&level=&horizon_s=") as reply:
        advice = json.load(reply)
    assert advice["age_s"] == 0.25
    assert advice.keys() >= {"forecast_c", "throttling", "time_to_throttle_s", "sustainable", "basis", "budget"}


def test_curl_reports(agent):
    body = json.dumps({"markers": ["boss fight"], "colour": "x" * 2000})
    curl = [program("curl"), "-sSf", "--noproxy", "*", "-H", "Expect: 100-continue", "-d", body]
    output = subprocess.run([*curl, f"127.0.0.1:{agent.port}/v1/app"], check=True, capture_output=True).stdout
    assert json.loads(output) == {"ignored": ["colour"]}
    assert events_of([agent.recorder.take_batch()], "marker")[0]["text"] == "boss fight"


def test_the_query_is_percent_decoded(agent):
    assert ask(agent, "GET", "/v1/budget?target%5Ffps=59%2E94")[0] == 200
    agent.recorder.tick()
    assert agent.recorder.take_batch()["meta"]["target_fps"] == 59.94


def test_a_level_in_the_query_is_recorded(agent):
    assert ask(agent, "GET", "/v1/budget?levels=10&level=4")[0] == 200
    assert agent.recorder.tick()["level"] == 4


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://example.com"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site"},
        {"Referer": "https://example.com/"},
        {"Host": "example.com:8751"},
        {"Host": "127.0.0.1.example.com"},
    ],
    ids=str,
)
def test_web_pages_can_neither_read_nor_report(agent, headers):
    assert ask(agent, "GET", "/v1/budget", **headers)[0] == 403
    assert ask(agent, "POST", "/v1/app", '{"markers": ["x"]}', **headers)[0] == 403
    assert agent.recorder.take_batch() is None


def test_an_address_typed_into_a_browser_or_forwarded_by_adb_works(agent):
    assert ask(agent, "GET", "/v1/budget", Sec_Fetch_Site="none", Host="localhost:1234")[0] == 200


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause"),
    [
        ("GET", "/v1/stop", None, 404, "/v1/budget"),
        ("OPTIONS", "/v1/app", None, 405, "takes POST"),
        ("GET", "/v1/budget?levels=many", None, 400, "levels"),
        ("GET", "/v1/budget?target_fps=nan", None, 400, "target_fps"),
        ("GET", "/v1/budget?levels=3&level=3", None, 400, "level"),
        ("POST", "/v1/app", "", 400, "not JSON"),
        ("POST", "/v1/app", "[" * 100_000, 400, "not JSON"),
        ("POST", "/v1/app", '{"stop": true}', 400, "frames_ms"),
        ("POST", "/v1/app", " " * (8 * MAX_BODY_BYTES), 413, "at most"),
    ],
    ids=range(9),
)
def test_a_bad_request_gets_its_cause(agent, method, path, body, status, cause):
    answered, document = ask(agent, method, path, body)
    assert answered == status
    assert cause in document["detail"]


def test_requests_may_be_split_anywhere_or_share_a_connection(agent):
    request = post(b'{"level": 2}') + GET
    assert exchange(agent, *(bytes([byte]) for byte in request)).count(b"200 OK") == 2
    assert exchange(agent, request).count(b"200 OK") == 2


def test_a_flood_of_reports_is_pushed_back_and_advice_is_not(agent):
    body = '{"level": 1}'.ljust(MAX_BODY_BYTES)
    assert 429 in (ask(agent, "POST", "/v1/app", body)[0] for _ in range(500))
    assert ask(agent, "GET", "/v1/budget")[0] == 200


def test_stalled_clients_cannot_lock_the_app_out(agent):
    with ExitStack() as stack:
        stalled = [stack.enter_context(connect(agent)) for _ in range(3 * serving.MAX_CONNECTIONS)]
        for client in stalled[-10:]:
            client.send(GET[:20])
        assert ask(agent, "GET", "/v1/budget")[0] == 200
        assert stalled[0].recv(1) == b""


def test_a_request_that_never_ends_is_dropped(agent, monkeypatch):
    monkeypatch.setattr(serving, "REQUEST_TIMEOUT_S", 0.1)
    with connect(agent) as client:
        client.send(GET[:-2])
        assert client.recv(1) == b""


def test_a_client_that_never_reads_is_dropped(agent):
    with connect(agent) as client:
        client.sendall(GET * 1000)
        assert ask(agent, "GET", "/v1/budget")[0] == 200
        with client.makefile("rb") as replies:
            assert replies.read().count(b"200 OK") < 1000


def test_a_port_in_use_is_named(agent):
    with pytest.raises(HeatsoakError, match=f"port {agent.port}: it is in use"):
        Endpoint(agent.port)


def test_mangled_requests_never_break_the_endpoint_or_the_run(agent):
    chance, now_ns = random.Random(1), agent.device.now.mono_ns
    work = {"label": "nss", "submit_ns": now_ns, "start_ns": now_ns, "end_ns": now_ns + 5, "queue": 1}
    report = {"frames_ms": [16.6, 17], "level": 3, "markers": [{"text": "a", "age_ms": 1}], "dispatches": [work]}
    seeds = [GET, GET.replace(b"t H", b"t?levels=4&level=1&horizon_s=60 H"), post(json.dumps(report).encode())]
    splices = [b"", b"\r\n", b"\x00", b"\xff", b"-", b"e999", b"9" * 30, b"null", b"[", b'"', b":", b" ", b"\\ud800"]
    statuses = set()
    for _ in range(1200):
        request = bytearray(chance.choice(seeds))
        for _ in range(chance.randint(1, 3)):
            at, splice = chance.randrange(len(request)), chance.choice(splices)
            request[at : at + chance.choice((len(splice), len(splice), 1))] = splice
        statuses.add(exchange(agent, request)[9:12])
    assert {b"200", b"400", b"404"} <= statuses
    assert b"500" not in statuses
    agent.recorder.tick()
    assert len(rows_of([agent.recorder.take_batch()])) == 1
