"""Builds, games and a receiver of notifications, for soaks on stand-in phones."""

import json
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

GAME = "com.example.game"
OWN_SETTINGS = {"system.screen_brightness": "17", "system.screen_brightness_mode": "1"}


def with_game(handset, behaviour=""):
    handset.write(f"/data/apps/{GAME}", behaviour + "\nsleep 600\n")
    for name, value in OWN_SETTINGS.items():
        handset.write(f"/data/settings/{name}", value + "\n")
    return handset


def assert_left_as_found(handset):
    assert handset.settings() == OWN_SETTINGS
    assert not handset.processes(GAME)


def write_apk(path, name="1.0", code=1, package=GAME):
    """The stand-in's `pm` reads this manifest."""
    path.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("AndroidManifest.xml", f"manifest {package} {name} {code} {path.name}\n")
    return path


@contextmanager
def receiver(status=200, answer=None):
    """An Apprise URL on loopback, and the list of what it is sent. With `answer`, each reply waits for that event."""
    messages = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            if answer:
                answer.wait(10)
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"json://127.0.0.1:{server.server_port}/secret", messages
        finally:
            server.shutdown()
