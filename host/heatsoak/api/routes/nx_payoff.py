"""Whether NX pays."""

from fastapi import APIRouter

from heatsoak.api.deps import StoreDep
from heatsoak.nx.payoff import payoff
from heatsoak.results.payoff import Payoff

router = APIRouter(tags=["analysis"])


@router.get("/v1/nx/payoff")
def nx_payoff(store: StoreDep, on: str, off: str, run: str | None = None) -> Payoff:
    """`on` and `off` are runs or KEY=VALUE tags. With `run`, they are the markers that begin two stretches of it."""
    return payoff(store, on, off, store.run(run) if run else None)
