"""A client's socket: messages in, up to a size, and bytes out, through a buffer."""

import socket
import ssl
import struct
import time
from contextlib import suppress

from pg_mimic.errors import PgError

from stpme_db.server.errors import PAST_LIMIT

BUFFER_BYTES = 1 << 16


class Disconnected(Exception):  # noqa: N818
    """The client has gone, has stopped reading, or does not speak the protocol."""


class Wire:
    def __init__(self, plain: socket.socket) -> None:
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        plain.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
        self._socket = plain.dup()  # TLS takes over its socket, and the listener keeps `plain` to hang up with
        self._incoming, self._outgoing = bytearray(), bytearray()
        self.is_encrypted = False
        self.sending_since: float | None = None
        self.waiting_since: float | None = None  # for the client to send more

    def encrypt(self, tls: ssl.SSLContext) -> None:
        if self._incoming:  # these bytes came unencrypted, and must not be taken as sent over TLS
            raise Disconnected
        self._socket, self.is_encrypted = tls.wrap_socket(self._socket, server_side=True), True

    def read(self, most_bytes: int, *, tagged: bool = True) -> tuple[bytes, bytes | PgError]:
        """A message's type and its body. One that is too long is skipped, and an error takes its body's place."""
        tag, length = struct.unpack("!cI" if tagged else "!0sI", self._take(4 + tagged))
        if length < 4 or (length > most_bytes and not tagged):
            raise Disconnected
        if length <= most_bytes:
            return tag, self._take(length - 4)
        for done in range(4, length, BUFFER_BYTES):
            self._take(min(BUFFER_BYTES, length - done))
        return tag, PgError(PAST_LIMIT, f"a message can have at most {most_bytes:,} bytes, and this one has {length:,}")

    def write(self, data: bytes) -> None:
        self._outgoing.extend(memoryview(data))
        if len(self._outgoing) > BUFFER_BYTES:
            self.flush()

    def flush(self) -> None:
        outgoing, self._outgoing, self.sending_since = self._outgoing, bytearray(), time.monotonic()
        try:
            self._socket.sendall(outgoing)
        except OSError:
            raise Disconnected from None
        self.sending_since = None

    def close(self) -> None:
        if isinstance(self._socket, ssl.SSLSocket):
            with suppress(OSError):
                self._socket.setblocking(False)
                self._socket.unwrap()  # sends TLS's close_notify, and waits for no reply
        self._socket.close()

    def _take(self, count: int) -> bytes:
        while len(self._incoming) < count:
            self.waiting_since = time.monotonic()
            data, self.waiting_since = self._socket.recv(BUFFER_BYTES), None
            if not data:
                raise Disconnected
            self._incoming += data
        taken = bytes(self._incoming[:count])
        del self._incoming[:count]
        return taken
