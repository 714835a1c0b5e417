import json
import socketserver
import threading

import pytest

from heatsoak.phones.adb import Adb, one_phone, parse_devices
from heatsoak.phones.phone import PhoneError
from support.needs import shared


def test_real_listings_give_their_serials_and_states():
    index = json.loads(shared("corpus/samples/index.json").read_text(encoding="utf-8"))
    samples = [sample for sample in index if sample["kind"] == "adb_devices"]
    assert len(samples) >= 6
    for sample in samples:
        (row,) = parse_devices(shared(f"corpus/samples/{sample['file']}").read_text(encoding="utf-8"))
        (expected,) = sample["expect"]["devices"]
        assert (row.serial, row.state) == (expected["serial"], expected["state"])
        assert (row.model, row.transport_id) == (expected.get("model", ""), expected.get("transport_id"))


def test_a_serial_may_hold_a_state_word():
    rows = parse_devices("List of devices attached\r\nmy device 2\toffline\r\n\r\n")
    assert [(row.serial, row.state) for row in rows] == [("my device 2", "offline")]


@pytest.fixture
def adb_server(monkeypatch):
    """Lists the rows given to it, and refuses and records every other request."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            if length := self.rfile.read(4):
                request = self.rfile.read(int(length, 16)).decode()
                server.requests.append(request)
                status, text = ("OKAY", server.listing) if request == "host:devices-l" else ("FAIL", "closed")
                self.wfile.write(f"{status}{len(text):04x}{text}".encode())

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.listing = [], ""
        monkeypatch.setenv("ANDROID_ADB_SERVER_PORT", str(server.server_address[1]))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_each_unusable_phone_gets_a_cause_and_a_remedy(adb_server, heatsoak):
    adb_server.listing = "A unauthorized usb:1\nB offline\nC no permissions (udev rules?); see [url]\nD recovery\n"
    lines = heatsoak("deploy", "--stop", status=2).stderr.splitlines()
    expected = [("A: unauthorized", "Allow USB"), ("B: offline", "cable"), ("C: no perm", "udev"), ("D: rec", "reboot")]
    for line, (cause, remedy) in zip(lines, expected, strict=True):
        assert cause in line and remedy in line


def test_a_serial_is_sent_to_adb_with_its_spaces(adb_server):
    adb_server.listing = " GS 01        device usb:1 transport_id:4\nother device transport_id:5\n"
    with pytest.raises(PhoneError, match="lost the phone"):
        one_phone("GS 01")
    assert adb_server.requests[-1] == "host-serial: GS 01:features"


def test_phones_with_one_serial_are_addressed_apart(adb_server):
    adb_server.listing = "0123456789ABCDEF device transport_id:4\n0123456789ABCDEF device transport_id:5\n"
    assert len(Adb().phones()) == 2
    assert adb_server.requests[1:] == ["host-transport-id:4:features", "host-transport-id:5:features"]


def test_an_unknown_serial_is_answered_with_the_known_ones(adb_server):
    adb_server.listing = "abc device\n"
    with pytest.raises(PhoneError, match="no phone has the serial 'abd'; adb has 'abc'"):
        one_phone("abd")


def test_no_phone_is_explained(adb_server):
    with pytest.raises(PhoneError, match="turn on USB debugging"):
        one_phone()
