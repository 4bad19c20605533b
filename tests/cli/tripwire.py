"""A way to change a server at an exact moment of the tool's work."""

import contextlib
import socket
import socketserver
import threading
from collections.abc import Callable
from typing import Self

from tests.harness import Server


class Tripwire(socketserver.ThreadingTCPServer):
    """A proxy for `server`, which runs `action` once, just before it passes on the `nth` command called `name`."""

    daemon_threads = True

    def __init__(self, server: Server, name: str, nth: int, action: Callable[[], object]) -> None:
        super().__init__((server.host, 0), Relay)
        self.target = server.host, server.port
        self.word = f"\r\n{name}\r\n".encode()
        self.left = nth
        self.action = action
        self.tripped = False
        self.port = self.server_address[1]
        self.url = f"redis://{server.host}:{self.port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def inspect(self, data: bytes) -> None:
        self.left -= data.count(self.word)
        if self.left <= 0 and not self.tripped:
            self.action()
            self.tripped = True


class Relay(socketserver.BaseRequestHandler):
    server: Tripwire

    def handle(self) -> None:
        with socket.create_connection(self.server.target) as upstream:
            for end in (upstream, self.request):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=copy, args=[upstream, self.request, lambda _: None], daemon=True).start()
            copy(self.request, upstream, self.server.inspect)


def copy(source: socket.socket, sink: socket.socket, inspect: Callable[[bytes], None]) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 20):
            inspect(data)
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)
