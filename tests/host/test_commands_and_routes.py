"""A command and its route call one service, so on equal stores they give equal answers and leave equal stores."""

import json

import pytest

from heatsoak import cli
from heatsoak.store import open_store
from support.host import api_client
from support.released import released_store

LOG = "time,skin_c,fps\n" + "".join(f"{t},{31 + t / 50},55\n" for t in range(0, 200, 4))
QUESTIONS = {
    "runs": "/v1/runs",
    "runs --tag build=1044": "/v1/runs?tag=build=1044",
    "report nightly": "/v1/runs/nightly/report?format=json",
    "report build=1044 --baseline run-0": "/v1/builds/report?runs=build=1044&baseline=run-0",
    "explain nightly --from-s 20 --to-s 90": "/v1/runs/nightly/explain?from_s=20&to_s=90",
    "compare run-0 nightly": "/v1/compare?runs=run-0,nightly",
    "compare Cool Hot": "/v1/captures/compare?a=Cool&b=Hot",
    "nx on --group-by graph": "/v1/runs/on/nx?group_by=graph",
    "nx --on on --off off": "/v1/nx/payoff?on=on&off=off",
    "profile show demo-staircase": "/v1/devices/demo-staircase/profile",
    "profile export --simulated": "/v1/budgets?simulated=true",
    "what-if nightly --warmer-c 3": "/v1/runs/nightly/what-if?warmer_c=3",
    "tokens": "/v1/tokens",
}
#: Each with the route's request, and the question that shows what was changed.
CHANGES = {
    "runs rename off Plain": ("PATCH", "/v1/runs/off", {"json": {"name": "Plain"}}, "/v1/runs/off"),
    "runs tag off rig=2": ("PATCH", "/v1/runs/off", {"json": {"set_tags": {"rig": "2"}}}, "/v1/runs/off"),
    "runs pin off": ("PATCH", "/v1/runs/off", {"json": {"pinned": True}}, "/v1/runs/off"),
    "runs unpin nightly": ("PATCH", "/v1/runs/nightly", {"json": {"pinned": False}}, "/v1/runs/nightly"),
    "runs delete off": ("DELETE", "/v1/runs/off?unless_pinned=true", {}, "/v1/runs?device=demo-nx"),
    "profile exclude run-0": ("PUT", "/v1/runs/run-0/profile", {"json": {"included": False}}, "/v1/devices/a/profile"),
    "profile reset a": ("DELETE", "/v1/devices/a/profile", {}, "/v1/devices/a/profile"),
    "place Cool --run on --offset-s 9": (
        *("PUT", "/v1/runs/Cool/placement", {"json": {"run": "on", "offset_s": 9}}),
        "/v1/runs/on/captures",
    ),
    "import new.csv --name new --device c --tag rig=3 --date 2025-03-01": (
        *("POST", "/v1/imports?filename=new.csv&name=new&device=c&tag=rig=3&date=2025-03-01", {"content": LOG}),
        "/v1/runs/new/summary",
    ),
}
#: When an answer was worked out, which no two calls share; and the facts that only the route leaves out of a list.
_LEFT_OUT = ("facts", "made_at", "generated_at", "fitted_at", "reset_at", "stamp")


def comparable(value):
    if isinstance(value, dict):
        return {key: comparable(item) for key, item in value.items() if key not in _LEFT_OUT}
    return list(map(comparable, value)) if isinstance(value, list) else value


def printed(words, location, capsys):
    cli.main([*words.split(), "--json", "--store", str(location)])
    shown = capsys.readouterr()
    assert shown.out, shown.err
    return comparable(json.loads(shown.out))


@pytest.fixture(scope="module")
def shared_store(tmp_path_factory):
    with open_store(released_store(tmp_path_factory.mktemp("questions") / "store")) as store:
        store.issue_token("a")
        yield store, api_client(store)


@pytest.mark.parametrize(("words", "route"), QUESTIONS.items(), ids=list(QUESTIONS))
def test_a_question_has_one_answer(shared_store, words, route, capsys):
    store, api = shared_store
    assert printed(words, store.folder, capsys) == comparable(api.get(route).json())


@pytest.mark.parametrize("words", CHANGES)
def test_a_change_has_one_effect(words, tmp_path, monkeypatch, capsys):
    method, route, body, question = CHANGES[words]
    monkeypatch.chdir(tmp_path)
    (tmp_path / "new.csv").write_text(LOG)
    with open_store(released_store(tmp_path / "a")) as first, open_store(released_store(tmp_path / "b")) as second:
        by_command, by_route = api_client(first), api_client(second)
        before = comparable(by_route.get(question).json())
        printed(words, first.folder, capsys)
        assert by_route.request(method, route, **body).status_code < 300
        assert comparable(by_command.get(question).json()) == comparable(by_route.get(question).json()) != before


def test_every_json_reply_has_its_fields_in_the_schema(shared_store):
    def has_fields(schema):
        inner = [*schema.get("anyOf", ()), *([schema["items"]] if "items" in schema else ())]
        return "$ref" in schema or any(map(has_fields, inner))

    def is_described(reply):
        json_reply = reply.get("content", {}).get("application/json")
        return json_reply is None or has_fields(json_reply["schema"])

    paths = shared_store[1].get("/openapi.json").json()["paths"]
    replies = {
        f"{method} {path}": reply
        for path, operations in paths.items()
        for method, operation in operations.items()
        for status, reply in operation["responses"].items()
        if status.startswith("2")
    }
    assert len(replies) > 40
    assert [name for name, reply in replies.items() if not is_described(reply)] == []
