import re
from functools import cache

import pytest

from heatsoak.api import access
from heatsoak.api.access import Access
from heatsoak.api.app import create_app
from heatsoak.store import open_store
from support.batches import batch, body
from support.host import api_client, bearer

TOKEN = "the-token-of-this-test"
AGENT_TOKEN = Access(TOKEN).agent_token


@pytest.fixture
def store(tmp_path):
    with open_store(tmp_path) as opened:
        opened.ingest([batch(0)])
        yield opened


@pytest.fixture
def locked(store):
    return api_client(store, TOKEN, follow_redirects=False)


@pytest.fixture
def unlocked(store):
    return api_client(store)


@cache
def paths_in_schema():
    """Every app has the same, and they take a second to work out."""
    return create_app(None).openapi()["paths"]


def let_in(api, headers):
    """Of every route in the schema, and some that are not, those that the guard lets through."""
    routes = {(method.upper(), path) for path, methods in paths_in_schema().items() for method in methods}
    routes |= {("GET", "/"), ("GET", "/openapi.json"), ("GET", "/metrics"), ("PUT", "/v1/ingest"), ("GET", "/absent")}
    replies = {route: api.request(route[0], re.sub("{.*?}", "run-1", route[1]), headers=headers) for route in routes}
    return {route for route, reply in replies.items() if reply.status_code not in (401, 403)}


OPEN = {("GET", "/healthz"), ("POST", "/v1/session"), ("DELETE", "/v1/session")}


@pytest.mark.parametrize("headers", [{}, bearer(""), bearer(TOKEN[:-1]), {"Authorization": f"Basic {TOKEN}"}])
def test_a_stranger_gets_only_health_and_sign_in(locked, headers):
    assert let_in(locked, headers) == OPEN


def test_an_agents_token_only_sends_data_and_fetches_the_agent(locked):
    allowed = {
        ("POST", "/v1/ingest"),
        ("GET", "/agent.pyz"),
        ("GET", "/termux.sh"),
        ("POST", "/v1/devices/{id}/tokens"),
    }
    assert let_in(locked, bearer(AGENT_TOKEN)) == OPEN | allowed
    assert locked.post("/v1/ingest", content=body(batch(1)), headers=bearer(AGENT_TOKEN)).status_code == 200
    assert locked.post("/v1/session", json={"token": AGENT_TOKEN}).status_code == 401
    assert TOKEN not in locked.get("/termux.sh", headers=bearer(AGENT_TOKEN)).text


@pytest.mark.parametrize("path", ["/static/%2e%2e/v1/runs", "/static/..%2fapi/access.py", f"/v1/runs?token={TOKEN}"])
def test_the_open_paths_and_the_query_are_no_way_in(locked, path):
    assert locked.get(path).status_code in (401, 404)


def test_a_browser_signs_in_with_a_form_and_out_again(locked):
    page = locked.get("/")
    assert (page.status_code, "v1/session" in page.text) == (401, True)
    assert "set-cookie" not in locked.post("/v1/session", data={"token": "wrong"}).headers
    reply = locked.post("/v1/session", data={"token": TOKEN})
    cookie = reply.headers["set-cookie"]
    assert (reply.status_code, reply.headers["location"]) == (303, "../")
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and TOKEN not in cookie
    assert locked.get("/v1/runs").status_code == 200
    locked.delete("/v1/session")
    assert locked.get("/v1/runs").status_code == 401


def test_a_session_cannot_be_extended_outlive_its_time_or_outlive_the_token(monkeypatch):
    def role(session, token=TOKEN):
        return Access(token).role({"cookie": f"{Access(token).cookie_name}={session}"})

    session = Access(TOKEN).new_session()
    assert role(session) == access.Role.USER
    assert role("9" + session) == role(session, "a-new-token") == role("é.") == access.Role.STRANGER
    monkeypatch.setattr(access, "SESSION_S", -1)
    assert role(Access(TOKEN).new_session()) == access.Role.STRANGER


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
        {"Host": "rebound.example:8750", "Origin": "http://rebound.example:8750"},
        {"Host": "127.0.0.1.rebound.example"},
        {"Host": "localhost:1@rebound.example"},
    ],
)
def test_another_sites_page_reaches_nothing(unlocked, headers):
    assert let_in(unlocked, headers) == set()


def test_a_cookie_does_not_help_a_page_on_another_port(locked):
    locked.post("/v1/session", json={"token": TOKEN})
    assert locked.delete("/v1/runs/run-1", headers={"Origin": "http://127.0.0.1:3000"}).status_code == 403
    assert locked.delete("/v1/runs/run-1", headers={"Origin": "http://127.0.0.1"}).status_code == 204


def test_a_link_from_elsewhere_opens_but_a_form_does_not_post(unlocked):
    navigation = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert unlocked.get("/v1/runs", headers=navigation).status_code == 200
    assert unlocked.post("/v1/ingest", content=body(batch(1)), headers=navigation).status_code == 403


@pytest.mark.parametrize("name", ["localhost:8750", "LOCALHOST", "127.0.0.1:1", "[::1]:8750", "[::1]"])
def test_every_loopback_name_works(unlocked, name):
    assert unlocked.get("/v1/runs", headers={"Host": name}).status_code == 200


def test_replies_and_refusals_carry_the_safety_headers(locked):
    for headers in ({}, bearer(TOKEN)):
        reply = locked.get("/v1/runs", headers=headers)
        assert "frame-ancestors 'none'" in reply.headers["content-security-policy"]
        assert reply.headers["x-content-type-options"] == "nosniff"
        assert "access-control-allow-origin" not in reply.headers


def own_token(api, device="phone-2"):
    issued = api.post(f"/v1/devices/{device}/tokens", headers=bearer(AGENT_TOKEN)).json()
    return issued["id"], bearer(issued["token"])


@pytest.mark.parametrize("host", ["locked", "unlocked"])
def test_a_devices_token_writes_only_its_own_open_runs_until_it_is_revoked(request, store, host):
    api = request.getfixturevalue(host)
    id, own = own_token(api)

    def send(*batches, headers=own):
        return api.post("/v1/ingest", content=body(*batches), headers=headers)

    assert let_in(api, own) == OPEN | {("POST", "/v1/ingest"), ("GET", "/agent.pyz"), ("GET", "/termux.sh")}
    assert send(batch(0, "mine", "phone-2"), batch(1)).status_code == 403
    assert [run.samples for run in store.runs()] == [1]
    assert send(batch(0, "mine", "phone-2"), batch(1, "mine", "phone-2", end="done")).json()["refused"] == []
    assert send(batch(2, "mine", "phone-2")).json()["refused"][0]["stop"] == "finished"
    assert "another device" in send(batch(1, "run-1", "phone-2")).json()["refused"][0]["reason"]
    listed = api.get("/v1/tokens", headers=bearer(TOKEN))
    assert [(each["id"], each["device"]) for each in listed.json()] == [(id, "phone-2")]
    assert own["Authorization"].split()[1] not in listed.text
    assert api.delete(f"/v1/tokens/{id}", headers=own).status_code == 204
    assert send(batch(0, "later", "phone-2")).status_code == api.get("/agent.pyz", headers=own).status_code == 401


def test_the_shared_token_cannot_write_a_run_that_began_under_a_devices_own(locked, store):
    locked.post("/v1/ingest", content=body(batch(0, "mine", "phone-2")), headers=own_token(locked)[1])
    locked.post("/v1/ingest", content=body(batch(1, "mine", "phone-2", end="x")), headers=bearer(AGENT_TOKEN))
    assert (store.run("mine").samples, store.run("mine").state) == (1, "live")


@pytest.mark.parametrize(
    ("asked", "page"),
    [
        ("#/runs/a%20b?from=1&to=2", "#/runs/a%20b?from=1&to=2"),
        ("#/runs?q=温\r\nSet-Cookie: a", "#/runs?q=%E6%B8%A9%0D%0ASet-Cookie:%20a"),
        ("//other.example/#/trends", ""),
    ],
)
def test_signing_in_returns_to_the_page_that_was_asked_for(locked, asked, page):
    for token, place in ((TOKEN, "../"), ("wrong", "../?refused")):
        assert locked.post("/v1/session", data={"token": token, "next": asked}).headers["location"] == place + page
