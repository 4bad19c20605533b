"""What a server sends to its replicas."""

import socket

from tests.support.session import Session

END = [b"PUBLISH", b"stream", b"end"]


class ReplicationStream:
    """Attaches to a server as a replica, skips the snapshot, and reads the commands that follow it."""

    def __init__(self, server):
        self.db = Session(server)
        self.socket = socket.create_connection((server.host, server.port), timeout=120)
        self.file = self.socket.makefile("rb")
        self.socket.sendall(b"SYNC\r\n")
        self.file.read(self.length())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.file.close()
        self.socket.close()

    def length(self):
        """The number in the next header, such as `*3` or `$6`. A bare newline only keeps the link alive."""
        return int(next(line for line in self.file if line != b"\n")[1:])

    def read(self):
        """The commands since the last call, without SELECT and PING."""
        self.db(END)
        commands = []
        while (command := [self.file.read(self.length() + 2)[:-2] for _ in range(self.length())]) != END:
            name, *arguments = (word.decode(errors="surrogateescape") for word in command)
            if name.upper() not in ("SELECT", "PING"):
                commands.append([name.upper(), *arguments])
        return commands

    def names(self):
        return [command[0] for command in self.read()]
