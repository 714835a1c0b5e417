import errno
import socket
import struct
import uuid

import pytest

from heatsoak_agent.annotate import Annotator

S = 10**9
HANDSHAKE = len(b"ANNOTATE 5\n") + 9


@pytest.fixture
def address():
    return f"\0heatsoak-test-{uuid.uuid4()}"


def listening(address):
    gatord = socket.socket(socket.AF_UNIX)
    gatord.bind(address)
    gatord.listen()
    gatord.setblocking(False)
    return gatord


def waiting_bytes(connection):
    connection.setblocking(False)
    data = b""
    try:
        while piece := connection.recv(1 << 20):
            data += piece
    except BlockingIOError:
        pass
    return data


def codes(data):
    """Fails unless `data` is a handshake and then whole messages."""
    assert data.startswith(b"ANNOTATE 5\n")
    found, position = [], HANDSHAKE
    while position < len(data):
        code, length = struct.unpack_from("<BI", data, position)
        found.append(code)
        position += 5 + length
    assert position == len(data)
    return found


def test_a_marker_is_encoded_as_arms_library_encodes_it(address):
    with listening(address) as gatord:
        annotator = Annotator(address)
        annotator.publish(0, {})
        annotator.mark(1083872724919, "soak begin")
        annotator.close()
        with gatord.accept()[0] as connection:
            assert waiting_bytes(connection)[HANDSHAKE:] == bytes.fromhex("0610000000b78fe5dec51f") + b"soak begin"


def test_it_looks_for_gatord_only_once_a_second(address):
    annotator = Annotator(address)
    annotator.publish(0, {"temp_c": 30})
    annotator.mark(0, "unheard")
    with listening(address) as gatord:
        annotator.publish(S - 1, {"temp_c": 30})
        with pytest.raises(BlockingIOError):
            gatord.accept()
        annotator.publish(S, {"temp_c": 30})
        annotator.close()
        with gatord.accept()[0] as connection:
            assert codes(waiting_bytes(connection)) == [8, 9]


def test_each_capture_gets_the_handshake_and_definitions(address):
    annotator = Annotator(address)
    for start in (0, 10 * S):
        with listening(address) as gatord:
            annotator.publish(start, {"t_s": 1, "temp_c": 30})
            annotator.publish(start + 1, {"t_s": 2, "temp_c": 31})
            with gatord.accept()[0] as connection:
                assert codes(waiting_bytes(connection)) == [6, 8, 9, 9]
        annotator.publish(start + 2, {"temp_c": 32})


def test_a_gatord_that_stops_reading_loses_whole_messages_and_blocks_nothing(address):
    with listening(address) as gatord:
        annotator = Annotator(address)
        annotator.publish(0, {})
        for _ in range(5000):
            annotator.mark(0, "x" * 997)
        with gatord.accept()[0] as connection:
            data = waiting_bytes(connection)
            annotator.publish(1, {})
            data += waiting_bytes(connection)
        annotator.close()
    assert 10 < len(codes(data)) < 5000


@pytest.mark.parametrize("refusal", [errno.EACCES, errno.ECONNREFUSED])
def test_tcp_is_tried_only_when_a_gatord_is_there_but_forbidden(monkeypatch, refusal):
    connect = socket.socket.connect_ex
    monkeypatch.setattr(
        socket.socket, "connect_ex", lambda self, to: refusal if self.family == socket.AF_UNIX else connect(self, to)
    )
    with socket.create_server(("127.0.0.1", 0)) as gatord:
        gatord.settimeout(0.2)
        annotator = Annotator(port=gatord.getsockname()[1])
        annotator.publish(0, {"temp_c": 30})
        if refusal == errno.EACCES:
            with gatord.accept()[0] as connection:
                annotator.publish(1, {})
                assert connection.recv(11) == b"ANNOTATE 5\n"
        else:
            with pytest.raises(TimeoutError):
                gatord.accept()
        annotator.close()
