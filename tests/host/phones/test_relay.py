import socket

import httpx
import pytest

from heatsoak.phones.assignments import Assignment
from heatsoak.phones.host_token import HostToken
from heatsoak.phones.relay import Relay
from heatsoak_agent.link import wire

PHONE = {"Authorization": "Bearer phone-token"}


@pytest.fixture
def forwarded():
    return []


@pytest.fixture
def relay(forwarded):
    def host(request):
        if request.url.path.endswith("/tokens"):
            return httpx.Response(403)  # as a host from before device tokens answers
        forwarded.append(request)
        if request.content == b"down":
            raise httpx.ConnectError("refused")
        return httpx.Response(429, json={"detail": "busy"}, headers={"Retry-After": "3", "Set-Cookie": "session"})

    headers = {"Authorization": "Bearer host-token"}
    with Relay(httpx.Client(base_url="http://host", headers=headers, transport=httpx.MockTransport(host))) as relay:
        relay.admit(
            "phone", "phone-token", HostToken(Assignment("phone", "", "", "host", "run", {}), relay.host, print)
        )
        yield relay


@pytest.fixture
def client(relay):
    with httpx.Client(base_url=f"http://127.0.0.1:{relay.port}", trust_env=False, verify=False) as client:
        yield client


def test_a_batch_and_its_reply_pass_with_only_their_own_headers(client, forwarded):
    headers = {**PHONE, "Content-Encoding": "deflate", wire.PROFILE_HEADER: "7", "Cookie": "a=b"}
    reply = client.post("/v1/ingest", content=b"\x00batch", headers=headers)
    (request,) = forwarded
    assert (request.content, request.headers[wire.PROFILE_HEADER]) == (b"\x00batch", "7")
    assert request.headers["Authorization"] == "Bearer host-token"
    assert "Cookie" not in request.headers and "Set-Cookie" not in reply.headers
    assert (reply.status_code, reply.headers["Retry-After"], reply.json()) == (429, "3", {"detail": "busy"})
    assert client.post("/v1/ingest", content=b"down", headers=PHONE).status_code == 503


@pytest.mark.parametrize(
    ("method", "path", "headers", "status"),
    [
        ("POST", "/v1/ingest", {}, 401),
        ("POST", "/v1/ingest", {"Authorization": "Bearer"}, 401),
        ("POST", "/v1/ingest", {"Authorization": "Bearer host-token"}, 401),
        ("GET", "/v1/runs", {}, 401),
        ("GET", "/v1/runs", PHONE, 404),
        ("DELETE", "/v1/runs/x", PHONE, 404),
        ("GET", "/v1/ingest", PHONE, 404),
        ("POST", "/v1/ingest?x=/../imports", PHONE, 404),
    ],
)
def test_nothing_else_reaches_the_host(client, forwarded, method, path, headers, status):
    assert client.request(method, path, headers=headers).status_code == status
    assert not forwarded


def test_a_dismissed_phone_is_refused(relay, client):
    relay.dismiss("phone")
    assert client.post("/v1/ingest", headers=PHONE).status_code == 401


@pytest.mark.parametrize(
    ("length", "reply"), [(wire.MAX_BODY_BYTES + 1, b"HTTP/1.1 413"), (-1, b"HTTP/1.1 411"), (9, b"")]
)
def test_an_oversized_or_cut_body_is_not_forwarded(relay, forwarded, length, reply):
    with socket.create_connection(("127.0.0.1", relay.port), timeout=10) as connection:
        head = f"POST /v1/ingest HTTP/1.1\r\nAuthorization: Bearer phone-token\r\nContent-Length: {length}\r\n\r\n"
        connection.sendall(head.encode() + b"cut")
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(12) == reply
    assert not forwarded
