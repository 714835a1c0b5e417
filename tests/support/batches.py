"""Wire batches made by hand, for tests of the host that need no agent."""

import msgpack

STARTED_AT = 1_700_000_000


def batch(seq=0, run="run-1", device="phone-1", rows=None, names=("temp_c",), t_s=None, **more):
    """By default one reading at `t_s` = `seq`, whose `temp_c` is 30 + `seq`."""
    rows = [[float(seq), 30.0 + seq]] if rows is None else rows
    t_s = (rows[-1][0] if rows else float(seq)) if t_s is None else t_s
    now_ns = round(t_s * 1e9)
    clocks = dict.fromkeys(("raw_ns", "mono_ns", "boot_ns"), 10**12 + now_ns)
    return {
        "v": 1,
        "run": run,
        "seq": seq,
        "device": {"id": device, "name": device, "model": "Test phone", "simulated": False},
        "clock": {"t_s": t_s, "boot_id": "boot-1", "wall_ns": STARTED_AT * 10**9 + now_ns, **clocks},
        "blocks": [{"names": ["t_s", *names], "rows": rows}],
        **more,
    }


def body(*batches):
    return b"".join(map(msgpack.packb, batches))
