"""`heatsoak serve` forked from a process that has done the imports, so that it can be killed hundreds of times."""

import multiprocessing
import os
import sys
import threading
import time
from contextlib import closing
from http.client import HTTPConnection

from heatsoak.api import routes
from heatsoak.cli import main
from support.host import free_port

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    ["httpx", "fastapi.testclient", "psycopg", "heatsoak.api.server", "heatsoak.phones.rack"]
    + [module.__name__ for module in routes.modules()]
)


def _serve(arguments, data_folder):
    os.environ["XDG_DATA_HOME"] = data_folder
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(main(arguments))


class ForkedHost:
    def __init__(self, location, data_folder):
        self.port = free_port()
        #: Held while it is being harmed.
        self.lock = threading.Lock()
        self._arguments = (["serve", "--store", str(location), "--port", str(self.port)], str(data_folder))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        """Returns once it answers. Like a service manager, starts it again if it finds its store away and exits."""
        deadline = time.monotonic() + 180
        while time.monotonic() < deadline:
            self.process = FORKS.Process(target=_serve, args=self._arguments)
            self.process.start()
            while self.process.is_alive() and time.monotonic() < deadline:
                if self._answers():
                    return
                time.sleep(0.1)
            self.kill()
            time.sleep(0.5)
        raise TimeoutError("the host did not start")

    def kill(self):
        self.process.kill()
        self.process.join()

    def _answers(self):
        try:
            with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
                connection.request("GET", "/healthz")
                return bool(connection.getresponse())
        except OSError:
            return False
