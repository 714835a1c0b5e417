"""One kept-alive HTTP connection to the host, on a plain socket. TLS is loaded only for an https address."""

from __future__ import annotations

import re
import socket
import time

from heatsoak_agent import __version__
from heatsoak_agent.defaults import HOST_PORT
from heatsoak_agent.errors import HeatsoakError
from heatsoak_agent.http1 import find_head

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ssl import SSLContext

    from heatsoak_agent.http1 import Head

CONNECT_TIMEOUT_S = 5.0
REPLY_TIMEOUT_S = 20.0
MAX_REPLY_BYTES = 4 << 20
_URL = r"(?:(https?)://)?(\[[0-9a-f:.]+\]|[a-z0-9._-]+)(?::(\d{1,5}))?((?:/[!-~]*)?)"


class Address:
    def __init__(self, url: str) -> None:
        if any(sign in url for sign in "@?#"):  # not echoed, since it may hold a secret
            raise HeatsoakError("--host takes a plain address; give a token through --token-file or HEATSOAK_TOKEN")
        match = re.fullmatch(_URL, url.strip(), re.IGNORECASE | re.ASCII)
        if not match or not 0 < int(match[3] or 1) < 1 << 16:
            raise HeatsoakError(f"--host {url!r} is not an address such as http://192.168.1.20:8750")
        scheme = (match[1] or "http").lower()
        self.secure = scheme == "https"
        self.name = match[2].strip("[]")
        self.port = int(match[3] or (443 if self.secure else 80 if match[1] else HOST_PORT))
        self.authority = f"{match[2]}:{self.port}"
        self.path = match[4].rstrip("/")
        self.url = f"{scheme}://{self.authority}{self.path}"


class Reply:
    __slots__ = ("body", "headers", "status")

    def __init__(self, status: int, headers: dict[str, str], body: bytes) -> None:
        self.status = status
        self.headers = headers
        self.body = body


class Connection:
    def __init__(self, url: str, token: str | None = None, ca_file: str | None = None) -> None:
        self.address = Address(url)
        if token and not re.fullmatch(r"[!-~]{1,4096}", token):
            raise HeatsoakError("the token must be one word of printable ASCII")
        if ca_file and not self.address.secure:
            raise HeatsoakError("--ca-file needs an https:// address in --host")
        self._token = token
        self._tls = _tls_context(ca_file) if self.address.secure else None
        self._headers = f"Host: {self.address.authority}\r\nUser-Agent: heatsoak-agent/{__version__}\r\n"
        if token:
            self._headers += f"Authorization: Bearer {token}\r\n"
        self._socket: socket.socket | None = None
        self._data = bytearray()
        self._deadline_s = 0.0

    def without_token(self, text: str) -> str:
        return text.replace(self._token, "…") if self._token else text

    def post(self, path: str, headers: str, body: bytes) -> Reply:
        """Only for requests that are safe to repeat. Any failure is an `OSError`."""
        head = f"POST {self.address.path}{path} HTTP/1.1\r\n{self._headers}{headers}Content-Length: {len(body)}\r\n\r\n"
        request = head.encode() + body
        if self._socket:
            try:
                return self._exchange(self._socket, request)
            except TimeoutError:
                raise
            except OSError:
                pass  # servers close connections that have been idle
        return self._exchange(self._connect(), request)

    def close(self) -> None:
        connection, self._socket = self._socket, None
        if connection:
            connection.close()

    def interrupt(self) -> None:
        """Make an exchange on another thread fail now."""
        try:
            if connection := self._socket:
                connection.shutdown(socket.SHUT_RDWR)
        except OSError:
            pass

    def _connect(self) -> socket.socket:
        name = self.address.name
        # The pushed interpreter has no resolver, even for localhost. A name in bytes spares loading the IDNA tables.
        target = (b"127.0.0.1" if name.lower() == "localhost" else name.encode(), self.address.port)
        connection = socket.create_connection(target, CONNECT_TIMEOUT_S)  # type: ignore[arg-type]
        self._socket = connection
        try:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._tls:
                self._socket = connection = self._tls.wrap_socket(connection, server_hostname=name)
        except OSError:
            self.close()
            raise
        return connection

    def _exchange(self, connection: socket.socket, request: bytes) -> Reply:
        self._data.clear()
        self._deadline_s = time.monotonic() + REPLY_TIMEOUT_S
        try:
            connection.settimeout(REPLY_TIMEOUT_S)
            try:
                connection.sendall(request)
            except ConnectionError:
                pass  # a server may refuse a request before it has read it all; its answer says why
            return self._read_reply(connection)
        except ValueError as error:
            self.close()
            raise ConnectionError(f"its answer is not valid HTTP: {error}") from None
        except OSError:
            self.close()
            raise

    def _read_reply(self, connection: socket.socket) -> Reply:
        while True:
            while (head := find_head(self._data)) is None:
                self._read_more(connection)
            del self._data[: head.size]
            if len(head.words) < 2 or not head.words[0].startswith("HTTP/1.") or not head.words[1].isdecimal():
                raise ValueError("it has no status line")
            if (status := int(head.words[1])) >= 200:
                break
        body = b"" if status in (204, 304) else self._read_body(connection, head)
        if self._data or not head.keeps_alive(head.words[0]):
            self.close()
        return Reply(status, head.headers, body)

    def _read_body(self, connection: socket.socket, head: Head) -> bytes:
        if "chunked" in head.headers.get("transfer-encoding", "").lower():
            body = bytearray()
            while size := int(self._read_line(connection).partition(b";")[0], 16):
                body += self._read(connection, size + 2, MAX_REPLY_BYTES - len(body))[:-2]
            while self._read_line(connection):
                pass
            return bytes(body)
        length = head.content_length()
        if length is None:
            while self._read_more(connection, may_end=True):
                pass
            self.close()
        return self._read(connection, len(self._data) if length is None else length)

    def _read_line(self, connection: socket.socket) -> bytes:
        while (end := self._data.find(b"\n")) < 0:
            self._read_more(connection)
        return self._read(connection, end + 1).strip()

    def _read(self, connection: socket.socket, size: int, most: int = MAX_REPLY_BYTES) -> bytes:
        if not 0 <= size <= most:
            raise ValueError("it is too long")
        while len(self._data) < size:
            self._read_more(connection)
        data = bytes(self._data[:size])
        del self._data[:size]
        return data

    def _read_more(self, connection: socket.socket, may_end: bool = False) -> bool:
        if time.monotonic() > self._deadline_s:
            raise TimeoutError("timed out")
        if len(self._data) > MAX_REPLY_BYTES:
            raise ValueError("it is too long")
        data = connection.recv(1 << 14)
        if not data and not may_end:
            raise ConnectionError("it closed the connection without an answer")
        self._data += data
        return bool(data)


def _tls_context(ca_file: str | None) -> SSLContext:
    try:
        import ssl
    except ImportError:
        raise HeatsoakError("this Python has no TLS, so --host must be an http:// address") from None
    try:
        return ssl.create_default_context(cafile=ca_file)
    except ssl.SSLError:
        raise HeatsoakError(f"--ca-file {ca_file} holds no certificate in PEM form") from None
    except OSError as error:
        raise HeatsoakError(f"--ca-file {ca_file}: {error.strerror}") from None
