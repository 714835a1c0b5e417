"""Choosing runs in SQL."""

from dataclasses import replace
from random import Random

import pytest

from heatsoak.core.records import DeviceRecord, Run
from heatsoak.store import RunQuery
from heatsoak_agent.errors import HeatsoakError

PHONES = ("Pixel 7", "Pixel 8", "Pixel 8 Pro", "Pixel 9")


def put(store, id, device="phone", **fields):
    with store.new_run(Run(id, device, "log", **fields)):
        pass


def ids(store, **conditions):
    return sorted(run.id for run in store.find_runs(RunQuery(**conditions)))


def test_every_query_gives_what_filtering_the_whole_store_would(store):
    random = Random(1)
    for number, model in enumerate(["A", "A", "B", ""]):
        store.put_device(DeviceRecord(f"d{number}", f"unit {number}", model))
    for number in range(60):
        tags = {"build": str(random.randrange(3)), "scene": random.choice(["", "boss"])}
        fields = {"started_at": random.randrange(20), "state": random.choice(["finished", "lost"])}
        put(store, f"r{number:02}", f"d{random.randrange(5)}", tags=tags, meta={"package": "app"}, **fields)
    store.delete_run("r00")
    store.update_run("r01", tags={"build": "2"}, started_at=7)
    everything = sorted(map(store.run, (f"r{n:02}" for n in range(1, 60))), key=lambda r: (r.started_at, r.id))[::-1]
    models = {"d0": "A", "d1": "A", "d2": "B", "d3": "unit 3", "d4": "d4"}
    choices = {
        "tags": ([("build", "2"), ("scene", "boss")], lambda run, tags: set(tags) <= run.tags.items()),
        "model": (None, lambda run, model: models[run.device] == model),
        "workload": ("app", lambda run, workload: run.workload == workload),
        "states": (["lost"], lambda run, states: run.state in states),
        "since": (5, lambda run, since: run.started_at >= since),
        "before": (15, lambda run, before: run.started_at < before),
    }
    for _ in range(40):
        names = random.sample(list(choices), random.randrange(4))
        asked = {name: choices[name][0] or random.choice(list(models.values())) for name in names}
        expected = [run for run in everything if all(choices[name][1](run, asked[name]) for name in asked)]
        query = RunQuery(**asked)
        assert store.find_runs(query, 5, 2) == expected[2:7]
        assert list(store.each_run(query)) == expected
        assert store.find_runs(replace(query, descending=False)) == expected[::-1]
        assert store.count_runs(query) == sum(store.count_by_workload(query).values()) == len(expected)


def test_tags_are_joined_by_commas_and_a_stored_comma_still_matches(store):
    put(store, "both", tags={"build": "7", "scene": "boss"})
    put(store, "comma", tags={"build": "7", "note": "hot, night"})
    put(store, "odd", tags={"flags": "a=1,b=2", "build": "8", "long": "温" * 2000})
    for text, expected in {
        "build=7": ["both", "comma"],
        "build=7,scene=boss": ["both"],
        "note=hot, night,build=7": ["comma"],
        "flags=a=1,b=2": ["odd"],
        "build=8,flags=a=1,b=2": ["odd"],
        "build=7,build=8": [],
        "long=" + "温" * 2000: ["odd"],
    }.items():
        assert ids(store, tags=store.parse_tags(text)) == expected, text
    with pytest.raises(HeatsoakError, match="not KEY=VALUE"):
        store.parse_tags("build")


def test_a_search_finds_that_phone_and_that_build_and_no_other(store):
    for phone in PHONES:
        store.put_device(DeviceRecord(id := phone[6:].replace(" ", ""), phone, phone))
        for build in ("1438", "1.4", "1.40"):
            put(store, f"{id}-{build}", id, name="Nächtlich 100%", tags={"build": build})
    put(store, "c8c44dc1", "gone", tags={"room": "lab two"}, meta={"package": "com.studio.racer"})
    for text, expected in {
        "Pixel 8 build=1438": ["8-1438"],
        "build=1438 pixel  8 pro": ["8Pro-1438"],
        '"Pixel 8" build=1.4': ["8-1.4"],
        "device=Pixel 8 build=1.40": ["8-1.40"],
        'model="pixel 9" 1438': ["9-1438"],
        "NÄCHT pro 1438": ["8Pro-1438"],
        'room="lab two"': ["c8c44dc1"],
        "racer": ["c8c44dc1"],
        "c8c4": ["c8c44dc1"],
        **{nothing: [] for nothing in ("438", "%", "_", "'; --", "\0", "device=Pixel")},
    }.items():
        assert ids(store, text=text) == expected, text
    by_phone = store.find_runs(RunQuery([("build", "1438")], order="device", descending=False))
    assert [run.device for run in by_phone] == ["7", "8", "8Pro", "9"]


def test_a_log_dated_in_the_future_is_not_the_latest(store):
    put(store, "future", started_at=8e9)
    assert store.run("latest").id == "future"
    put(store, "past", started_at=1e9)
    assert store.run("latest").id == "past"
