"""Opens the host's port and TLS files before anything starts, so that a mistake gets one plain line."""

from __future__ import annotations

import errno
import socket
import ssl
import sys

from heatsoak.api.access import is_loopback
from heatsoak.core import limits
from heatsoak_agent.errors import HeatsoakError


def listen(address: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(address, port, type=socket.SOCK_STREAM)
        family, *_, target = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        listener = socket.create_server(target, family=family, backlog=limits.CONNECTIONS)
    except (socket.gaierror, UnicodeError):
        raise HeatsoakError(f"--bind {address!r} is not an address or a known name") from None
    except OSError as error:
        cause = {
            errno.EADDRINUSE: "it is in use, perhaps by another heatsoak; stop that or choose another with --port",
            errno.EADDRNOTAVAIL: "this machine has no such address; see --bind",
            errno.EACCES: "permission denied; choose another with --port",
        }.get(error.errno or 0, error.strerror)
        raise HeatsoakError(f"cannot listen on port {port} of {address}: {cause}") from None
    # Accepted sockets inherit this. Without it a reply's body waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def is_private(listener: socket.socket) -> bool:
    return is_loopback(listener.getsockname()[0])


def local_url(listener: socket.socket, tls: bool) -> str:
    """How a program on this machine reaches the listener."""
    address, port = listener.getsockname()[:2]
    address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    return f"{'https' if tls else 'http'}://{f'[{address}]' if ':' in address else address}:{port}"


def check_tls(certificate: str | None, key: str | None) -> None:
    if certificate is None:
        if key is not None:
            raise HeatsoakError("--tls-key needs --tls-cert")
        return
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except ssl.SSLError:
        raise HeatsoakError("--tls-cert and --tls-key must be a PEM certificate and its unencrypted key") from None
    except OSError as error:
        raise HeatsoakError(f"cannot read --tls-cert or --tls-key: {error.strerror}") from None


def allow_enough_files() -> None:
    """Each connection is an open file, and the usual allowance is 256 (macOS) or 1024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 4 * limits.CONNECTIONS
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 <= hard < wanted else wanted, hard))
