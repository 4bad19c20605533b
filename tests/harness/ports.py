"""Loopback ports that no other test is using, or about to use."""

import itertools
import os
import random
import socket

HOST = "127.0.0.1"
# These lie below the ephemeral range, so that no outgoing connection takes a server's port while it restarts.
PORTS = range(10_000, 32_000)


def own_ports() -> list[int]:
    """This process's share of the ports, in random order. No two workers of a parallel pytest run share one."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    share = PORTS[worker :: int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))]
    return random.SystemRandom().sample(share, len(share))


# Going round in a fixed order keeps a port from being handed out again while its server is starting or stopped.
CANDIDATES = itertools.cycle(own_ports())


def free_port() -> int:
    """A port on which nothing listens."""
    while True:
        port = next(CANDIDATES)
        with socket.socket() as probe:
            try:
                probe.bind((HOST, port))
            except OSError:
                continue
        return port
