"""Imports an uploaded file in a process of its own.

Readers count what they read, but they stand on native libraries, which abort when memory runs out. Whatever a file
does to its reader, the host goes on taking readings.
"""

from __future__ import annotations

import multiprocessing
import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from heatsoak.core.import_request import Imported, ImportOptions
from heatsoak.services.imports import import_file
from heatsoak.store import Store, open_store
from heatsoak_agent.errors import HeatsoakError

if sys.platform == "win32":
    _PROCESSES = multiprocessing.get_context("spawn")
else:
    # Each upload is forked from a small process that has loaded the readers once.
    _PROCESSES = multiprocessing.get_context("forkserver")
    _PROCESSES.set_forkserver_preload(
        [__name__, "heatsoak.importers.logs.storing", "heatsoak.importers.streamline", "heatsoak.importers.nx"]
    )


def import_upload(store: Store, path: Path, options: ImportOptions) -> Imported:
    receiver, sender = _PROCESSES.Pipe(duplex=False)
    reader = _PROCESSES.Process(target=_read, args=(sender, store.address, path, options), daemon=True)
    with receiver:
        with sender:
            reader.start()
        try:
            outcome: Imported | HeatsoakError = receiver.recv()
        except EOFError:
            outcome = HeatsoakError(
                f"{path}: its reader was stopped, most likely for want of memory, and nothing was stored; split the "
                "file, or use 'heatsoak import'"
            )
        reader.join()
    if isinstance(outcome, HeatsoakError):
        # The user knows the file by its name, not by the host's temporary folder.
        outcome.args = (str(outcome).replace(str(path), path.name),)
        raise outcome
    return outcome


def _read(sender: Connection, address: str, path: Path, options: ImportOptions) -> None:
    # Ctrl-C is for the host, which ends this process as it exits.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with suppress(OSError):  # Linux alone has this: if memory runs out, end this process before any other
        Path("/proc/self/oom_score_adj").write_text("1000", encoding="ascii")
    try:
        with open_store(address, create=False) as store:
            sender.send(import_file(store, path, options))
    except HeatsoakError as error:
        sender.send(error)
    except OSError as error:
        sender.send(HeatsoakError(f"{path}: {error.strerror or error}"))
    except Exception as error:
        sender.send(HeatsoakError(f"{path}: internal error ({type(error).__name__}); please report it, with the file"))
        raise
