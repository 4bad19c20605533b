"""How long a server keeps another client waiting, and which commands were running meanwhile."""

import multiprocessing
import socket
import time
from contextlib import contextmanager

STALL = 0.005


def ping_until_told(address, pipe):
    stalls, longest = [], 0
    with socket.create_connection(address) as link:
        pipe.send("ready")
        while not pipe.poll(0.001):
            began = time.monotonic()
            link.sendall(b"PING\r\n")
            link.recv(64)
            ended = time.monotonic()
            longest = max(longest, ended - began)
            if ended - began > STALL:
                stalls.append((began, ended))
    pipe.send((longest, stalls))


class Stopwatch:
    """Pings from a process of its own for the length of a `with` block, and then prints what it saw."""

    def __init__(self, server):
        context = multiprocessing.get_context("fork")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=ping_until_told, args=((server.host, server.port), theirs), daemon=True)
        self.server, self.slow = server, []

    def __enter__(self):
        self.process.start()
        self.pipe.recv()
        return self

    @contextmanager
    def timing(self, words):
        began = time.monotonic()
        yield
        if time.monotonic() - began > STALL / 2:
            self.slow.append((began, time.monotonic(), words))

    def __exit__(self, failure, *_):
        if failure:
            self.process.kill()
            return
        self.pipe.send("stop")
        longest, stalls = self.pipe.recv()
        self.process.join()
        slice_us = self.server.info("signin")["signin_longest_slice_us"]
        print(f"longest PING {longest * 1000:.1f} ms, {len(stalls)} over 5 ms; longest slice {slice_us / 1000:.1f} ms")
        for began, ended in sorted(stalls, key=lambda stall: stall[0] - stall[1])[:10]:
            overlaps = [(min(ended, end) - max(began, start), words) for start, end, words in self.slow]
            overlap, words = max(overlaps, default=(0, []))
            print(f"{(ended - began) * 1000:8.1f} ms during", shown(words) if overlap > 0 else "no slow command")


def shown(words):
    if len(words) > 24:
        return f"{shown(words[:14])} ({len(words) - 22} more) {shown(words[-8:])}"
    return " ".join(repr(word[:30])[2:-1] + ("..." if len(word) > 30 else "") for word in words)
