"""The example backends answer as their README says, and their workers pay each check-in once."""

import re
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from http.client import HTTPConnection

import pytest

from tests.docs.pages import DOCS, blocks, matches, read
from tests.harness import free_port, wait_for
from tests.harness.ports import HOST

EXAMPLES = DOCS / "examples"
PATTERN = "example:{app}:%F"
STREAM = "example:{app}:rewards"


@pytest.fixture(scope="module", params=["python", "node"])
def program(request, tmp_path_factory):
    if request.param == "python":
        return [sys.executable, EXAMPLES / "python/checkin.py"]
    assert shutil.which("npm"), "this test needs Node.js 18.19 or later, with npm"
    project = tmp_path_factory.mktemp("example") / "node"
    shutil.copytree(EXAMPLES / "node", project, ignore=shutil.ignore_patterns("node_modules"))
    subprocess.run(["npm", "ci", "--prefer-offline", "--no-audit", "--no-fund"], cwd=project, check=True)
    return ["node", project / "checkin.js"]


@pytest.fixture
def start(program, server):
    """`start(role, ...)` runs the program until the test ends."""
    with ExitStack() as stack:

        def run(*arguments):
            process = stack.enter_context(subprocess.Popen([*program, server.url, *arguments]))
            stack.callback(process.kill)

        yield run


@pytest.fixture
def ask(start):
    """`ask(method, path, user)` gives the status and the body of a running backend's reply."""
    port = free_port()
    start("serve", str(port))
    wait_for(lambda: is_listening(port), "the backend to listen")

    def request(method, path, user):
        connection = HTTPConnection(HOST, port)
        connection.request(method, path, headers={"X-User": user} if user else {})
        with connection.getresponse() as response:
            return response.status, response.read().decode()

    return request


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def wait_until_paid(client):
    wait_for(lambda: client.xlen(STREAM) == 0, "the worker to pay")


def test_the_readmes_session(client, start, ask):
    start("work")
    ((_, session),) = blocks(read(EXAMPLES / "README.md"), "console")
    exchanges = re.findall(r"^\$ curl -X (\w+) -H 'X-User: (\w+)' localhost:8080(\S+)\n(.*)", session, re.MULTILINE)
    assert len(exchanges) == session.count("$ ")
    for method, user, path, shown in exchanges:
        status, body = ask(method, path, user)
        assert status == 200
        assert matches(shown, body), body
        wait_until_paid(client)


def test_bad_requests_write_nothing_and_leave_the_backend_running(client, ask):
    assert ask("POST", "/checkin", None)[0] == 401
    assert ask("GET", "/checkin", "ann")[0] == 404
    assert ask("POST", "/checkin", "a" * 2000)[0] == 503
    assert client.xlen(STREAM) == 0
    assert ask("POST", "/checkin", "ann")[0] == 200


def test_a_worker_finishes_what_a_dead_one_began(client, db, start, ask):
    # Six days, a gap, five days, and the make-up that earns the seventh rung.
    for ago in [*range(11, 5, -1), *range(4, -1, -1), 5]:
        db("SIGNIN.CHECKIN", PATTERN, "USER", "ann", "DAY", f"today-{ago}", "WITHSTREAK", "LOG", STREAM)
    # The dead worker took two entries over a minute ago, paid one, and acknowledged neither.
    client.xgroup_create(STREAM, "payers", "0")
    ((_, taken),) = client.xreadgroup("payers", "dead", {STREAM: ">"}, count=2)
    client.xclaim(STREAM, "payers", "dead", 0, [entry_id for entry_id, _ in taken], idle=61_000)
    client.hset("example:ledger:ann", taken[0][1]["day"], 10)

    start("work")
    wait_until_paid(client)
    assert client.xpending(STREAM, "payers")["pending"] == 0
    assert ask("GET", "/calendar", "ann")[1].endswith('"streak":12,"coins":460}')


@pytest.mark.parametrize("file", ["python/checkin.py", "node/checkin.js"])
def test_a_backend_has_under_100_lines(file):
    assert len(read(EXAMPLES / file).splitlines()) < 100
