"""A client that costs next to nothing, so that the server is what gets timed."""

import re
import select
import socket
import time
from collections.abc import Iterable, Sequence
from typing import Self

from tests.harness import Server

Command = Sequence[object]

END = b"end-of-pipeline\r\n"
TIMEOUT = 300


def encode(commands: Iterable[Command]) -> bytes:
    def one(command: Command) -> bytes:
        words = [word if isinstance(word, bytes) else str(word).encode() for word in command]
        return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(word), word) for word in words)

    return b"".join(map(one, commands))


def integers(replies: bytes) -> list[int]:
    """All integers in some replies, however they are nested."""
    return [int(number) for number in re.findall(rb"(?m)^:(-?\d+)\r$", replies)]


class Wire:
    """Sends commands that were encoded beforehand, and collects the replies without parsing them."""

    def __init__(self, server: Server) -> None:
        self.socket = socket.create_connection((server.host, server.port), TIMEOUT)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket.setblocking(False)
        self.replies = bytearray()
        self._unsent = memoryview(b"")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.socket.close()

    def begin(self, payload: bytes) -> None:
        self.replies = bytearray()
        self._unsent = memoryview(payload + encode([("ECHO", END.strip())]))

    def advance(self, timeout: float) -> bool:
        """Send and receive what is possible; return whether the last reply has come."""
        readable, writable, _ = select.select([self.socket], [self.socket] if self._unsent else [], [], timeout)
        if timeout and not readable and not writable:
            raise TimeoutError("the server does not answer")
        if writable:
            self._unsent = self._unsent[self.socket.send(self._unsent[: 1 << 18]) :]
        if readable:
            received = self.socket.recv(1 << 18)
            if not received:
                raise ConnectionError("the server closed the connection")
            self.replies += received
        return self.replies.endswith(END)

    def check(self) -> None:
        if error := re.search(rb"(?m)^-[A-Z]{3,} .*", self.replies):
            raise RuntimeError(error.group().decode())

    def run(self, payload: bytes) -> float:
        """The seconds from the first byte sent to the last one received."""
        self.begin(payload)
        start = time.perf_counter()
        while not self.advance(TIMEOUT):
            pass
        seconds = time.perf_counter() - start
        self.check()
        return seconds
