"""`heatsoak tokens`: list, make or revoke the tokens of single devices."""

from __future__ import annotations

import argparse
from datetime import datetime

from heatsoak.commands import add_json_option, add_store_option, print_json, print_table
from heatsoak.commands._options import add_optional_action


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_store_option(parser)
    add_json_option(parser)
    actions = parser.add_subparsers(dest="action", metavar="ACTION", title="actions (with none, tokens are listed)")
    new = add_optional_action(actions, "new", "print a new token for an agent that is started by hand")
    new.add_argument("device", metavar="DEVICE_ID", help="the agent's --device-id")
    revoke = add_optional_action(actions, "revoke", "revoke one token, or all of a device's")
    revoke.add_argument("which", metavar="ID|DEVICE")


def run(args: argparse.Namespace) -> int:
    from heatsoak.services import fleet
    from heatsoak.store import open_store

    with open_store(args.store) as store:
        if args.action == "new":
            issued = fleet.issue_token(store, args.device)
            if args.json:
                print_json(issued.model_dump(mode="json"))
            else:
                print(issued.token)
            return 0
        found = fleet.revoke_tokens(store, args.which) if args.action else fleet.tokens(store)
    if args.json:
        print_json([token.model_dump(mode="json") for token in found])
    elif found:
        rows = [(one.id, one.device_name, f"{datetime.fromtimestamp(one.created_at):%Y-%m-%d %H:%M}") for one in found]
        print_table(["revoked" if args.action else "id", "device", "made"], rows)
    else:
        print("No device has a token of its own; 'heatsoak deploy' gives each phone one.")
    return 0
