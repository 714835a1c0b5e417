"""Whether NX pays."""

from typing import Any

from fastapi import APIRouter

from heatsoak.api.deps import StoreDep
from heatsoak.nx.payoff import payoff

router = APIRouter(tags=["analysis"])


@router.get("/v1/nx/payoff")
def nx_payoff(store: StoreDep, on: str, off: str, run: str | None = None) -> dict[str, Any]:
    """`on` and `off` are runs or KEY=VALUE tags. With `run`, they are the markers that begin two stretches of it."""
    return payoff(store, on, off, store.run(run) if run else None)
