"""`heatsoak deploy`: start the agent on phones, or stop it."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from heatsoak.commands import print_json, stop_requests, wait_for
from heatsoak.commands._phones import add_phone_arguments, agent_options, in_parallel, tell
from heatsoak.core.wording import printable
from heatsoak_agent.defaults import HOST_PORT
from heatsoak_agent.errors import HeatsoakError

if TYPE_CHECKING:
    from heatsoak.phones.adb import Adb
    from heatsoak.phones.assignments import Assignment
    from heatsoak.phones.deploy import Prepared
    from heatsoak.phones.handover import HostLink
    from heatsoak.phones.phone import Phone
    from heatsoak.results.phones import PhoneOutcome

_DEFAULT_HOST = f"http://127.0.0.1:{HOST_PORT}"
_BUILT_LAYER = Path("build/android/libVkLayer_heatsoak.so")


@dataclass
class _Outcome:
    """What happened on one phone. `result` is its JSON, and `lines` its text."""

    result: PhoneOutcome
    lines: list[str] = field(default_factory=list)
    launched: tuple[Prepared, Assignment] | None = None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    ending = parser.add_mutually_exclusive_group()
    ending.add_argument("--stop", action="store_true", help="end the run and undo every changed setting")
    ending.add_argument("--remove", action="store_true", help="do that, and delete heatsoak's files from the phone")
    parser.add_argument("--host", metavar="URL", help=f"default: the host that serves --store, or {_DEFAULT_HOST}")
    parser.add_argument("--token-file", metavar="FILE", help="for a host on another machine (default: HEATSOAK_TOKEN)")
    parser.add_argument("--package", help="the app to watch (default: the one in the foreground)")
    parser.add_argument(
        "--layer",
        nargs="?",
        type=Path,
        const=_BUILT_LAYER,
        metavar="FILE",
        help=f"load the Vulkan layer into that app, which must be debuggable (default: {_BUILT_LAYER})",
    )
    add_phone_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from heatsoak.phones import deploy
    from heatsoak.phones.adb import Adb
    from heatsoak.store import open_store

    adb = Adb()
    if args.remove:
        with open_store(args.store) as store:
            return _end(adb, args, lambda phone: deploy.remove(adb, phone, store))
    return _end(adb, args, lambda phone: deploy.stop(adb, phone)) if args.stop else _deploy(adb, args)


def _end(adb: Adb, args: argparse.Namespace, action: Callable[[Phone], list[str]]) -> int:
    from heatsoak.results.phones import Ended

    def end(phone: Phone) -> _Outcome:
        ended = Ended(id=phone.id, name=phone.name, serial=phone.serial, done=action(phone))
        return _Outcome(ended, [f"{ended.name} ({ended.serial}): {'; '.join(ended.done)}"])

    return _show(_on_each_phone(adb, args.serials, end), args.json)


def _deploy(adb: Adb, args: argparse.Namespace) -> int:
    from heatsoak.phones import assignments, deploy
    from heatsoak.phones.layer import Layer
    from heatsoak.phones.phone import PhoneError

    extras = [Layer(args.layer, args.package).install] if args.layer else []
    options, link = agent_options(args), _host_link(args)
    building_ahead = args.bundle and not args.bundle.exists()
    deployer = deploy.Deployer(adb, tell, deploy.bundle_at(args.bundle, tell) if args.bundle else None)
    if building_ahead and not args.serials and not _has_phones(adb):
        return _show([], args.json)
    host_is_up = link.is_up()

    def start(phone: Phone) -> _Outcome:
        if assignments.is_held(assignments.soaking(phone.id)):
            raise PhoneError(f"{phone.serial}: a soak is using it; wait for it, or end it with Ctrl-C")
        with assignments.changing(phone.id), _progress_bar(phone.name) as progress:
            ready = deployer.prepare(phone, args.package, over_wifi=args.wireless, extras=extras, progress=progress)
            assignment = deploy.launch(ready, link.key, options)
        if args.layer and ready.tethered_because:
            ready.notes.append("The layer has no agent on the phone to report to, so its times will be missing.")
        return _deployed(ready, assignment)

    return _hand_over(_on_each_phone(adb, args.serials, start), link if host_is_up else None, link.url, args.json)


def _deployed(ready: Prepared, assignment: Assignment) -> _Outcome:
    from heatsoak.results.phones import Deployed

    result = Deployed(
        id=assignment.device_id,
        name=assignment.device_name,
        serial=assignment.serial,
        run=assignment.run_id,
        mode=ready.mode,
        tethered_because=ready.tethered_because or None,
        sent_bytes=ready.sent_bytes,
        notes=ready.notes,
        doctor=dict(ready.doctor),
    )
    sent = f"sent {ready.sent_bytes / 1e6:.1f} MB" if ready.sent_bytes else "nothing to send"
    title = f"{result.name} ({result.serial}): run {result.run}, {ready.mode}; {sent}"
    return _Outcome(result, [title, *ready.lines()], (ready, assignment))


def _heard_from(outcome: _Outcome, link: HostLink) -> _Outcome:
    """Waits for the first reading. If none comes from an agent on the phone, the phone is tethered instead."""
    from heatsoak.phones import assignments, deploy

    if outcome.launched is None or link.has_run(outcome.launched[1].run_id) is not False:
        return outcome
    ready, assignment = outcome.launched
    if assignment.tethered:
        outcome.result.error = f"{assignment.serial}: no reading has reached {link.url}; see its messages"
        return outcome
    cause = "its agent started, but no reading of it reached the host (another program may hold the phone's port 8750)"
    try:
        with assignments.changing(assignment.device_id):
            assignment = deploy.relaunch_tethered(ready, cause, link.key, assignment.options)
    except HeatsoakError as error:
        outcome.result.error = str(error)
        return outcome
    return _heard_from(_deployed(ready, assignment), link)


def _hand_over(outcomes: list[_Outcome], link: HostLink | None, url: str, as_json: bool) -> int:
    from heatsoak.phones.rack import Rack

    launched = [outcome.launched[1] for outcome in outcomes if outcome.launched]
    if not (link and launched):
        status = _show(outcomes, as_json)
        if launched:
            waiting = "Tethered phones start" if any(one.tethered for one in launched) else "Readings are sent"
            tell(f"No host is running at {url}. {waiting} when 'heatsoak serve' or 'heatsoak up' runs there.")
        return status
    with ExitStack() as stack:
        relaying = not link.takes_over(launched)
        if relaying:
            link.check_token()
            stack.enter_context(Rack(url, link.connect, tell))
        status = _show([_heard_from(outcome, link) for outcome in outcomes], as_json)
        if relaying:
            tell(f"{url} cannot reach the phones itself, so this command relays for it until Ctrl-C.")
            with stop_requests() as stop:
                wait_for(stop)
    return status


def _host_link(args: argparse.Namespace) -> HostLink:
    from heatsoak.phones.handover import HostLink
    from heatsoak.services.discovery import running_host
    from heatsoak.store import open_store
    from heatsoak.tokens import given_token

    url = args.host
    if url is None:
        with open_store(args.store) as store:
            url = running_host(store) or _DEFAULT_HOST
    return HostLink(url, given_token(args.token_file))


def _has_phones(adb: Adb) -> bool:
    try:
        return bool(adb.listed())
    except HeatsoakError:
        return False


def _on_each_phone(adb: Adb, serials: list[str], job: Callable[[Phone], _Outcome]) -> list[_Outcome]:
    """In parallel; one phone's failure does not hold up the others."""
    from heatsoak.phones.adb import NO_PHONE
    from heatsoak.phones.phone import Phone
    from heatsoak.results.phones import PhoneOutcome

    found = adb.phones(serials)
    if not found:
        raise HeatsoakError(NO_PHONE)
    outcomes = {}

    def attempt(place: int) -> None:
        phone = found[place]
        if not isinstance(phone, Phone):
            outcomes[place] = _Outcome(PhoneOutcome(error=str(phone)))
            return
        try:
            outcomes[place] = job(phone)
        except HeatsoakError as error:
            outcomes[place] = _Outcome(
                PhoneOutcome(id=phone.id, name=phone.name, serial=phone.serial, error=str(error))
            )

    in_parallel(attempt, range(len(found)))
    return [outcomes[place] for place in range(len(found))]


@contextmanager
def _progress_bar(name: str) -> Iterator[Callable[[int, int], None]]:
    from tqdm import tqdm

    tell(f"{name}: deploying")
    with tqdm(desc=printable(name), unit="B", unit_scale=True, leave=False, delay=0.2, disable=None) as bar:

        def show(sent: int, total: int) -> None:
            bar.total = total
            bar.update(sent - bar.n)

        yield show


def _show(outcomes: list[_Outcome], as_json: bool) -> int:
    if as_json:
        print_json([outcome.result.model_dump(mode="json") for outcome in outcomes])
    else:
        for line in (line for outcome in outcomes for line in outcome.lines):
            print(printable(line))
    print(end="", flush=True)
    errors = [outcome.result.error for outcome in outcomes if outcome.result.error]
    for error in errors:
        tell(f"heatsoak: {error}")
    return HeatsoakError.exit_code if errors else 0
