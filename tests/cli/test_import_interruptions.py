"""An import that a restart, a failover, a signal or a closed pipe interrupts is whole, or says that it isn't."""

import re
import signal

import pytest

from tests.cli.tool import FIRST_DAY, UNREACHABLE, start
from tests.harness import Cluster, wait_for
from tests.harness.cluster import slot_of

KEY, ROSTER = "sign:{a}:%F", f"sign:{{a}}:{FIRST_DAY}"
# Each half fills one batch and part of the next.
HALF = 500_000


def lines(users):
    return "".join(f"{user},{FIRST_DAY}\n" for user in users)


@pytest.fixture
def half_done(closing):
    """Starts an import, and returns it once the first batch is written and it waits for more rows."""

    def begin(url, primary, *options):
        process = closing(start(url, "import", "--key", KEY, *options))
        process.stdin.write(lines(range(HALF)))
        process.stdin.flush()
        wait_for(lambda: primary.call("BITCOUNT", ROSTER) and is_idle(primary), "the first batch")
        return process

    return begin


def is_idle(primary):
    """Whether an import has confirmed its batch, which ends with INFO, or with HELLO if that is denied."""
    own = str(primary.call("CLIENT", "ID"))
    others = [client for client in primary.admin.client_list() if client["id"] != own and client["flags"] == "N"]
    return any(client["cmd"] in ("info", "hello") for client in others)


def finish(process, code=0):
    """Gives an import its second half, and returns all that it prints."""
    output = "".join(process.communicate(lines(range(HALF, 2 * HALF))))
    assert process.returncode == code, output
    return output


def without_info(server):
    """The URL of a login that may not run INFO."""
    server.options["user"] = "writer on >pw ~* +@all -info"
    server.restart()
    return f"redis://writer:pw@{server.host}:{server.port}"


@pytest.mark.parametrize("login", [lambda server: server.url, without_info], ids=["INFO", "no INFO"])
def test_a_restart_that_loses_writes_is_an_error(server, half_done, login):
    process = half_done(login(server), server)
    server.kill()
    server.start()
    output = finish(process, UNREACHABLE)
    assert "lost check-ins that it had acknowledged" in output
    assert "Imported" not in output


def test_a_connection_that_breaks_between_batches_loses_nothing(server, half_done):
    process = half_done(server.url, server)
    assert server.call("CLIENT", "KILL", "TYPE", "normal") == 1
    assert "1,000,000 new, 0 already there" in finish(process)
    assert server.call("BITCOUNT", ROSTER) == 2 * HALF


def hold_up_second_half(process, primary):
    """Returns when the import's next write waits behind CLIENT PAUSE."""
    primary.call("CLIENT", "PAUSE", 120_000, "WRITE")
    process.stdin.write(lines(range(HALF, 2 * HALF)))
    process.stdin.close()
    wait_for(lambda: primary.info("clients")["blocked_clients"], "a write to wait")


def test_rows_that_were_sent_twice_are_not_called_old(server, half_done):
    process = half_done(server.url, server)
    hold_up_second_half(process, server)
    assert server.call("CLIENT", "KILL", "TYPE", "normal") == 1
    server.call("CLIENT", "UNPAUSE")
    counts = re.search(r"([\d,]+) new, 0 already there, ([\d,]+) sent twice", process.stdout.read())
    assert sum(int(count.replace(",", "")) for count in counts.groups()) == 2 * HALF
    assert process.wait() == 0
    assert server.call("BITCOUNT", ROSTER) == 2 * HALF


def test_a_pause_of_writes_is_waited_out(server, half_done):
    """A planned failover begins with such a pause. It must not hang the pipeline, as a blocked read does on Valkey."""
    process = half_done(server.url, server, "--timeout", 20)
    hold_up_second_half(process, server)
    server.call("CLIENT", "UNPAUSE")
    assert "1,000,000 new, 0 already there\n" in process.stdout.read()


@pytest.fixture
def shard(closing):
    """A cluster, the primary of the roster, and that primary's replica."""
    cluster = closing(Cluster(2, 1, {"cluster-node-timeout": 60_000}))
    primary = cluster.owner(slot_of(ROSTER))
    return cluster, primary, cluster.replica_of(primary)


def test_a_planned_failover_loses_nothing(shard, half_done):
    cluster, primary, replica = shard
    process = half_done(cluster.url, primary)
    replica.call("CLUSTER", "FAILOVER")
    wait_for(lambda: cluster.owner(slot_of(ROSTER)) is replica, "the failover")
    assert "1,000,000 new, 0 already there" in finish(process)
    assert replica.call("BITCOUNT", ROSTER) == 2 * HALF


def test_a_failover_to_a_replica_that_lags_is_an_error(shard, half_done):
    cluster, primary, replica = shard
    primary.call("ACL", "SETUSER", "default", "-psync", "-sync")
    primary.call("CLIENT", "KILL", "TYPE", "replica")
    process = half_done(cluster.url, primary)
    primary.kill()
    replica.call("CLUSTER", "FAILOVER", "TAKEOVER")
    assert "lost check-ins that it had acknowledged" in finish(process, UNREACHABLE)
    assert replica.call("BITCOUNT", ROSTER) < HALF


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_says_what_was_written(server, half_done, how):
    process = half_done(server.url, server)
    process.send_signal(how)
    assert process.wait() == -how
    [written] = re.findall(r"Interrupted.*acknowledged ([\d,]+) rows", process.stderr.read(), re.DOTALL)
    assert int(written.replace(",", "")) == server.call("BITCOUNT", ROSTER)


@pytest.mark.parametrize(("option", "code", "written"), [("--skip-bad-rows", 0, 10), ("--dry-run", 3, 0)])
def test_a_closed_pipe_changes_neither_the_import_nor_its_exit_code(server, closing, option, code, written):
    process = closing(start(server.url, "import", "--key", KEY, option))
    process.stdout.close()
    process.stderr.close()
    process.stdin.write(lines([1, "x", "y", *range(10)]))
    process.stdin.close()
    assert process.wait() == code
    assert server.call("BITCOUNT", ROSTER) == written
