"""Logins, databases and TLS; plain words when a server can't be used; and never a password in the output."""

import itertools
import socket
import subprocess
from datetime import timedelta

import pytest

from tests.cli.tool import BAD_FILE, BUCKETED, FIRST_DAY, REFUSED, UNREACHABLE, USAGE, ask, load, rows, run
from tests.harness import SERVER, free_port, wait_for

SECRET = "hunter2xyz"
ACTIVE = f"ACTIVE {FIRST_DAY} {FIRST_DAY}"
ROWS = [(1, FIRST_DAY), (202, FIRST_DAY)]


@pytest.fixture
def dead_port():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def test_a_server_that_is_down(dead_port):
    url = f"redis://:{SECRET}@127.0.0.1:{dead_port}"
    error = load(url, ROWS, code=UNREACHABLE).stderr
    assert f"127.0.0.1:{dead_port}: nothing is listening" in error
    assert SECRET not in error
    assert "Checked 2 rows" in load(url, ROWS, "--dry-run").stdout


def test_a_server_that_does_not_answer():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"redis://127.0.0.1:{silent.getsockname()[1]}"
        assert "in time" in ask(url, ACTIVE, "--timeout", 1, code=UNREACHABLE).stderr


def test_a_sentinel_is_not_told_to_load_the_module(tmp_path):
    port, log = free_port(), tmp_path / "log"
    log.touch()
    (tmp_path / "sentinel.conf").write_text(f'bind 127.0.0.1\nport {port}\ndir "{tmp_path}"\nlogfile "{log}"\n')
    with subprocess.Popen([SERVER, tmp_path / "sentinel.conf", "--sentinel"]) as sentinel:
        try:
            wait_for(lambda: "Sentinel ID" in log.read_text(), "the Sentinel to start")
            error = ask(f"redis://127.0.0.1:{port}", ACTIVE, code=USAGE).stderr
        finally:
            sentinel.kill()
    assert "is a Sentinel" in error
    assert "--loadmodule" not in error


def test_many_buckets_that_block_are_asked_on_several_connections(server):
    """Valkey 9.0 and 9.1 hang if part of a command waits behind one that blocks, as in a pipeline of over 16 KB."""
    prefix, days = "long" * 50, [FIRST_DAY + timedelta(day) for day in range(30)]
    with server.client().pipeline(transaction=False) as pipeline:
        for bucket, day in itertools.product(range(200), days):
            pipeline.setbit(f"{prefix}:{{b{bucket}}}:{day}", 0, 1)
        pipeline.execute()
    query = ["query", "--bucket-size", 100, "--timeout", 20, "--retry-for", 0, "--format", "csv"]
    connections = server.info("stats")["total_connections_received"]
    answer = run(server.url, *query, "ACTIVE", prefix + ":{b%b}:%F", "2000-01-01", "2025-12-31")
    assert answer.stdout.split() == ["users", "200"]
    assert server.info("signin")["signin_jobs_started"] >= 100
    assert server.info("stats")["total_connections_received"] - connections == 8


def test_a_server_with_room_for_one_connection(server):
    load(server.url, [(bucket * 100, FIRST_DAY) for bucket in range(40)], key=BUCKETED)
    server.call("CONFIG", "SET", "maxclients", 2)
    assert rows(server.url, ACTIVE, key=BUCKETED) == [{"users": 40}]
    assert server.info("stats")["rejected_connections"]


def test_user_password_and_database(server):
    server.call("ACL", "SETUSER", "ann", "on", f">{SECRET}/@", "~*", "+@all")
    server.call("CONFIG", "SET", "requirepass", SECRET)
    address = f"127.0.0.1:{server.port}"
    load(f"redis://ann:{SECRET}%2F%40@{address}/3", ROWS)
    assert rows(f"redis://:{SECRET}@{address}", ACTIVE, "--allow-missing") == [{"users": 0}]
    assert rows(f"redis://{address}/3", ACTIVE, env={"REDISCLI_AUTH": SECRET}) == [{"users": 2}]
    assert "needs a password" in ask(server.url, ACTIVE, code=UNREACHABLE).stderr
    error = ask(f"redis://ann:{SECRET}@{address}", ACTIVE, code=UNREACHABLE).stderr
    assert "refused the login" in error
    assert SECRET not in error


def test_no_mistake_shows_the_password(dead_port):
    address = f"127.0.0.1:{dead_port}"
    url = f"redis://:{SECRET}@{address}"
    results = [
        ask(f"redis://:{SECRET}#1@{address}", ACTIVE, code=USAGE),
        ask(f"{url}/notadatabase", ACTIVE, code=USAGE),
        ask(f"ftp://:{SECRET}@{address}", ACTIVE, code=USAGE),
        run(url, url, code=USAGE),
        run(url, "import", url, "--key", "s:%F", code=BAD_FILE),
        run(url, "query", "--help", env={"SIGNIN_URL": url}),
    ]
    for result in results:
        assert SECRET not in result.stdout + result.stderr


def test_limited_logins(server):
    server.call("ACL", "SETUSER", "reader", "on", ">pw", "~sign:*", "+@read", "+signin.keys", "+signin.active")
    server.call("ACL", "SETUSER", "writer", "on", ">pw", "~sign:*", "+setbit", "+signin.checkin")
    reader, writer = (f"redis://{name}:pw@127.0.0.1:{server.port}" for name in ("reader", "writer"))
    days = ["--tz", "UTC", "--day-start", "00:00"]
    assert "give --tz and --day-start" in load(writer, ROWS, key=BUCKETED, code=USAGE).stderr
    assert "NOPERM" in load(reader, ROWS, *days, key=BUCKETED, code=REFUSED).stderr
    load(writer, ROWS, *days, key=BUCKETED)
    assert rows(reader, ACTIVE, key=BUCKETED) == [{"users": 2}]


def test_tls_with_a_private_authority_and_a_client_certificate(spawn, tmp_path):
    def certificate(name, *options):
        files = ["-keyout", tmp_path / f"{name}.key", "-out", tmp_path / f"{name}.crt", "-subj", f"/CN={name}"]
        curve = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
        subprocess.run(["openssl", "req", "-x509", "-nodes", *curve, *files, *options], check=True, capture_output=True)
        return tmp_path / f"{name}.crt", tmp_path / f"{name}.key"

    authority, authority_key = certificate("authority")
    extensions = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    cert, key = certificate("node", "-CA", authority, "-CAkey", authority_key, *extensions)
    port = free_port()
    spawn({"tls-port": port, "tls-cert-file": cert, "tls-key-file": key, "tls-ca-cert-file": authority})
    url, trust, identity = f"rediss://127.0.0.1:{port}", ["--cacert", authority], ["--cert", cert, "--cert-key", key]

    load(url, [(user, FIRST_DAY) for user in range(200_000)], *trust, *identity)
    assert rows(url, ACTIVE, *trust, *identity) == [{"users": 200_000}]
    assert "--cacert" in ask(url, ACTIVE, *identity, code=UNREACHABLE).stderr
    assert "--cert" in ask(url, ACTIVE, *trust, code=UNREACHABLE).stderr
    assert "rediss://" in ask(f"redis://127.0.0.1:{port}", ACTIVE, code=UNREACHABLE).stderr


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completions_need_no_server(dead_port, shell):
    assert "date-format" in run(f"redis://127.0.0.1:{dead_port}", "completions", shell).stdout
