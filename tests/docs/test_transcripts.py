"""Every transcript in the manual is what the server's own command-line client prints.

A transcript is a fenced block marked `redis`, or `redis json` for the output of `redis-cli --json`. A line that starts
with `> ` is a command, and the lines after it are its reply, in which `…` matches any text within a line. A page runs
from top to bottom on one new server.
"""

import re
import subprocess

import pytest

from tests.docs.pages import PAGES, blocks, load_functions, matches, name, read

# The client adds this line after a reply that took half a second.
ELAPSED = re.compile(r"\(\d+\.\d+s\)")


def replay(server, style, transcript):
    """The replies that the transcript shows, and those that the client prints, as lines."""
    lines = [line.rstrip() for line in transcript.splitlines() if line.strip()]
    commands = [line.removeprefix("> ") for line in lines if line.startswith("> ")]
    assert commands, f"no commands in:\n{transcript}"
    client = server.binary.with_name(f"{server.flavour}-cli")
    flag = {(): "--no-raw", ("json",): "--json"}[tuple(style)]
    output = subprocess.check_output(
        [client, "-h", server.host, "-p", str(server.port), flag], input="\n".join([*commands, ""]), encoding="utf-8"
    )
    printed = [line.rstrip() for line in output.splitlines() if line.strip() and not ELAPSED.fullmatch(line)]
    shown = [line for line in lines if not line.startswith("> ")]
    for index, (expected, actual) in enumerate(zip(shown, printed, strict=False)):
        if matches(expected, actual):
            shown[index] = actual
    return shown, printed


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(read(page), "redis")], ids=name)
def test_transcripts(server, page):
    load_functions(server, page)
    for style, transcript in blocks(read(page), "redis"):
        shown, printed = replay(server, style, transcript)
        assert printed == shown, transcript


@pytest.mark.parametrize(
    ("reply", "right"),
    [('"abc"', True), ('"a…"', True), ('"abd"', False), ('"b…"', False), ('"a.c"', False), ("", False)],
)
def test_only_the_right_reply_passes(server, reply, right):
    shown, printed = replay(server, [], f"> ECHO abc\n{reply}\n")
    assert (shown == printed) == right
