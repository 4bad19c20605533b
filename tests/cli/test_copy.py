"""`copy` and `export` keep every check-in, from any layout to any other."""

import csv
import io
import json
import os
import pty
import re
import shlex
import subprocess
import threading
from datetime import UTC, date, datetime, timedelta

import pytest

from tests.cli.layouts import LAYOUTS, Layout, exported, stored
from tests.cli.tool import (
    BAD_FILE,
    FIRST_DAY,
    NO_MODULE,
    REFUSED,
    UNREACHABLE,
    USAGE,
    as_file,
    bits,
    checkins,
    define,
    load,
    run,
    start,
)
from tests.harness import CLI, Cluster, wait_for
from tests.harness.moves import node_id

DIFFERS = 6
# The days reach over the end of a year and over a leap day.
PAIRS = {(str(user), day - timedelta(400 - user % 5 * 20)) for user, day in checkins(3, range(0, 400, 7), days=24)}
MONTHS, ROSTERS, MAPPED = LAYOUTS["months"], LAYOUTS["rosters"], LAYOUTS["map"]


def copy(url, source: Layout, destination: Layout, *options, **settings):
    words = [*source.options("a", "--from-"), *destination.options("b")]
    return run(url, "copy", *words, *options, **settings)


@pytest.fixture(scope="module")
def cluster():
    with Cluster() as cluster:
        yield cluster


@pytest.fixture
def empty_cluster(cluster):
    for node in cluster.primaries:
        node.call("FLUSHALL")
    return cluster


@pytest.mark.parametrize("source", LAYOUTS)
def test_any_layout_becomes_any_other(server, source):
    LAYOUTS[source].write(server.client(), "a", PAIRS)
    assert exported(server.url, *LAYOUTS[source].options("a")) == PAIRS
    for name, destination in LAYOUTS.items():
        words = [*LAYOUTS[source].options("a", "--from-"), *destination.options(f"to-{name}")]
        summary = run(server.url, "copy", *words).stdout
        assert f"{len(PAIRS):,} new, 0 already there" in summary
        assert f"hold the same {len(PAIRS):,} check-ins" in summary
        assert stored(server.client(), destination, f"to-{name}", PAIRS)


@pytest.mark.parametrize("source", ["months", "tagged years", "rosters", "buckets", "shards"])
def test_on_a_cluster(empty_cluster, source):
    client = empty_cluster.client()
    LAYOUTS[source].write(client, "a", PAIRS)
    assert exported(empty_cluster.url, *LAYOUTS[source].options("a")) == PAIRS
    for name in ["tagged years", "buckets", "shards"]:
        words = [*LAYOUTS[source].options("a", "--from-"), *LAYOUTS[name].options(f"to-{name}")]
        assert "hold the same" in run(empty_cluster.url, "copy", *words).stdout
        assert stored(client, LAYOUTS[name], f"to-{name}", PAIRS)


@pytest.mark.parametrize("on_cluster", [False, True])
def test_without_the_module(closing, spawn, on_cluster):
    servers = closing(Cluster(module=None)) if on_cluster else spawn(module=None)
    client = servers.client()
    MONTHS.write(client, "a", PAIRS)
    source = MONTHS.options("a", "--from-")
    for name in ["buckets", "tagged years", *([] if on_cluster else ["rosters", "days"])]:
        assert "hold the same" in run(servers.url, "copy", *source, *LAYOUTS[name].options(name)).stdout
        assert stored(client, LAYOUTS[name], name, PAIRS)
        assert exported(servers.url, *LAYOUTS[name].options(name)) == PAIRS
        source = LAYOUTS[name].options(name, "--from-")
    assert "ID map" in copy(servers.url, MONTHS, LAYOUTS["shards"], code=NO_MODULE).stderr


def test_a_long_id_map_with_forgotten_users_is_read_alike_without_the_module(server):
    pairs = {(f"u{user}", FIRST_DAY + timedelta(user % 2)) for user in range(40_000)}
    load(server.url, sorted(pairs), "--ids", "a:ids", key="a:%F")
    server.call("SIGNIN.FORGET", "a:%F", "USER", "u7", "IDS", "a:ids")
    with server.replica(module=None) as replica:
        server.sync(replica)
        for url in (server.url, replica.url):
            assert exported(url, "--key", "a:%F") == {pair for pair in pairs if pair[0] != "u7"}
        server.call("SETBIT", f"a:{FIRST_DAY}", 40_001, 1)
        server.sync(replica)
        for url in (server.url, replica.url):
            assert "the ID map 'a:ids' lacks" in run(url, "export", "--key", "a:%F", code=REFUSED).stderr


def test_an_id_map_is_read_from_a_replica_without_the_module(server):
    replica = server.replica(module=None)
    with replica:
        LAYOUTS["shards"].write(server.client(), "a", PAIRS)
        server.sync(replica)
        assert exported(replica.url, "--key", "a:{s%b}:%F") == PAIRS
        run(server.url, "copy", "--from-url", replica.url, "--from-key", "a:{s%b}:%F", "--key", "b:%F")
    assert stored(server.client(), ROSTERS, "b", PAIRS)


def test_between_two_servers_with_passwords_of_their_own(spawn, empty_cluster):
    old = spawn()
    MONTHS.write(old.client(), "a", PAIRS)
    copy(empty_cluster.url, MONTHS, LAYOUTS["buckets"], "--from-url", old.url)
    assert stored(empty_cluster.client(), LAYOUTS["buckets"], "b", PAIRS)

    new = spawn()
    new.call("CONFIG", "SET", "requirepass", "secret")
    words = ["copy", "--from-url", old.url, "--from-key", "a:%u:%Y%m", "--key", "a:%u:%Y%m"]
    assert "hold the same" in run(new.url, *words, env={"REDISCLI_AUTH": "secret"}).stdout
    assert "cmdstat_auth" not in old.info("commandstats")
    old.call("CONFIG", "SET", "requirepass", "other")
    assert "--from-url" in run(new.url, *words, env={"REDISCLI_AUTH": "secret"}, code=UNREACHABLE).stderr


def test_definitions_say_the_layouts_and_also_is_compared(server):
    define(server.url, "a:%u:%Y", "--first-bit 1")
    load(server.url, sorted(PAIRS), key="a:%u:%Y")
    define(server.url, "b:%F", "--ids b:ids --also c:%u:%Y%m")
    summary = run(server.url, "copy", "--from-key", "a:%u:%Y", "--key", "b:%F").stdout
    assert "'a:%u:%Y' with FIRSTBIT 1" in summary
    assert summary.count("hold the same") == 2
    assert exported(server.url, "--key", "b:%F") == PAIRS
    assert stored(server.client(), MONTHS, "c", PAIRS)
    refusal = run(server.url, "copy", "--from-key", "a:%u:%Y", "--from-first-bit", 0, "--key", "d:%F", code=USAGE)
    assert "recorded with FIRSTBIT 1" in refusal.stderr


def test_rosters_may_keep_recent_days_and_name_their_source_as_also(server):
    recent = {("1", datetime.now(UTC).date() - timedelta(2))}
    MONTHS.write(server.client(), "a", PAIRS | recent)
    define(server.url, "b:%F", "--tz UTC --keep 30 --also a:%u:%Y%m")
    summary = copy(server.url, MONTHS, ROSTERS).stdout
    assert "hold the same 1 check-in" in summary
    assert stored(server.client(), ROSTERS, "b", recent)
    assert stored(server.client(), MONTHS, "a", PAIRS | recent)
    assert "older ones are in a:%u:%Y%m" in run(server.url, "export", "--key", "b:%F").stderr


def test_a_slot_that_is_moving_stops_the_search(empty_cluster):
    MONTHS.write(empty_cluster.client(), "a", PAIRS)
    owner, other = empty_cluster.owner(0), empty_cluster.owner(16_383)
    owner.call("CLUSTER", "SETSLOT", 0, "MIGRATING", node_id(other))
    result = run(empty_cluster.url, "export", *MONTHS.options("a"), "--retry-for", 0, code=UNREACHABLE)
    owner.call("CLUSTER", "SETSLOT", 0, "STABLE")
    assert "slots keep moving" in result.stderr


def test_a_terminal_shows_each_step(server):
    MONTHS.write(server.client(), "a", PAIRS)
    screen, terminal = pty.openpty()
    words = [CLI, "--url", server.url, "copy", *MONTHS.options("a", "--from-"), *ROSTERS.options("b")]
    subprocess.run(words, stdout=subprocess.DEVNULL, stderr=terminal, env={"TERM": "xterm"}, check=True)
    shown = os.read(screen, 1 << 16).decode(errors="replace")
    os.close(screen)
    os.close(terminal)
    assert "copying" in shown
    assert "comparing the source" in shown


def test_a_second_run_catches_up_and_tells_what_only_the_destination_has(server):
    MONTHS.write(server.client(), "a", PAIRS)
    copy(server.url, MONTHS, ROSTERS)
    first, last = min(day for _, day in PAIRS), max(day for _, day in PAIRS)
    MONTHS.write(server.client(), "a", {("1", first), ("1", last)})
    ROSTERS.write(server.client(), "b", {("2", first), ("2", FIRST_DAY), ("2", datetime.now(UTC).date())})
    summary = copy(server.url, MONTHS, ROSTERS).stdout
    assert f"2 new, {len(PAIRS):,} already there" in summary
    assert f"share {len(PAIRS) + 2:,} check-ins" in summary
    assert f"3 check-ins that only the destination has, on 3 days from {first}" in summary
    assert "missing" not in summary


def test_a_source_that_changes_meanwhile_is_noticed(server):
    """The day has as many users on both sides, so only the users themselves can tell."""
    MONTHS.write(server.client(), "a", {("1", FIRST_DAY), ("2", FIRST_DAY)})
    words = [*MONTHS.options("a", "--from-"), *ROSTERS.options("b")]
    server.call("CLIENT", "PAUSE", 60_000, "WRITE")
    process = start(server.url, "copy", *words)
    wait_for(lambda: server.info("clients")["blocked_clients"] == 1, "the copy's first write")
    change = threading.Thread(target=server.client().rename, args=("a:2:202501", "a:3:202501"))
    change.start()
    wait_for(lambda: server.info("clients")["blocked_clients"] == 2, "the change to the source")
    server.call("CLIENT", "UNPAUSE")
    change.join()
    summary, error = process.communicate()
    assert process.returncode == DIFFERS, summary + error
    assert f"1 check-in that only the source has, on {FIRST_DAY}" in summary
    assert f"1 check-in that only the destination has, on {FIRST_DAY}" in summary
    assert "run the copy again" in error


@pytest.mark.parametrize("layout", ["months", "days", "buckets", "map"])
def test_a_range(server, layout):
    LAYOUTS[layout].write(server.client(), "a", PAIRS)
    wanted = {(user, day) for user, day in PAIRS if date(2023, 12, 30) <= day <= date(2024, 2, 29)}
    days = ["--from", "2023-12-30", "--to", "2024-02"]
    assert exported(server.url, *LAYOUTS[layout].options("a"), *days) == wanted
    assert f"the same {len(wanted):,} check-ins" in copy(server.url, LAYOUTS[layout], ROSTERS, *days).stdout
    assert stored(server.client(), ROSTERS, "b", wanted)
    assert run(server.url, "export", *LAYOUTS[layout].options("a"), "--from", "today").stdout == "user,day\n"


def test_many_pages_and_blocks(server):
    pairs = {(str(user), FIRST_DAY + timedelta(user % 3)) for user in [*range(5000), *range(2_097_100, 2_097_200)]}
    load(server.url, sorted(pairs), key="r:%F")
    for source, destination in [("r:%F", "h:%u:%Y"), ("h:%u:%Y", "m:%F --ids ids"), ("m:%F", "s:%F")]:
        run(server.url, "copy", "--from-key", source, "--key", *destination.split())
    assert exported(server.url, "--key", "s:%F") == pairs


def test_bits_that_stand_for_no_day_stop_the_copy_before_it_writes(server):
    LAYOUTS["months from bit 1"].write(server.client(), "a", PAIRS)
    before = bits(server)
    error = copy(server.url, MONTHS, ROSTERS, code=BAD_FILE).stderr
    assert "give --from-first-bit 1" in error
    assert "Nothing was written" in error
    assert "give --first-bit 1" in run(server.url, "export", *MONTHS.options("a"), code=BAD_FILE).stderr
    assert "bad rows" in copy(server.url, MONTHS, ROSTERS, "--from-first-bit", 0, "--dry-run", code=BAD_FILE).stderr
    assert bits(server) == before


def many_months(server):
    """Sets bits 1, 3… 29 for so many users that a copy writes before it has read all. Returns the last key."""
    client = server.client()
    client.eval("for user = 1, 60000 do redis.call('SET', 'a:' .. user .. ':202501', 'UUUT') end", 0)
    return list(client.scan_iter(count=500))[-1]


def test_the_last_key_can_prove_the_first_bit_before_anything_is_written(server):
    last = many_months(server)
    server.call("SETBIT", last, 31, 1)
    for options in [[], ["--skip-bad-rows"]]:
        error = copy(server.url, MONTHS, ROSTERS, *options, code=BAD_FILE).stderr
        assert f"'{last}' has bit 31 set" in error
        assert "give --from-first-bit 1\nNothing was written" in error
    assert server.call("DBSIZE") == 60_000
    assert run(server.url, "export", *MONTHS.options("a"), code=BAD_FILE).stdout == ""


def test_rows_that_were_written_before_a_stray_bit_are_not_called_harmless(server):
    server.call("SETBIT", many_months(server), 31, 1)
    error = copy(server.url, MONTHS, ROSTERS, "--from-first-bit", 0, code=BAD_FILE).stderr
    assert server.call("EXISTS", "b:2025-01-02")
    assert "may be on the wrong days" in error
    assert "delete the keys of 'b:%F' for 2025-01-02 to 2025-01-30" in error
    assert "harmless" not in error


@pytest.mark.parametrize(
    ("pattern", "proof", "bit", "other"), [("a:%u:%Y%m", "202401", 31, "202502"), ("a:%u:%Y", "2024", 366, "2025")]
)
def test_a_key_outside_the_range_proves_the_first_bit(server, pattern, proof, bit, other):
    server.call("SETBIT", f"a:1:{proof}", bit, 1)
    server.call("SETBIT", f"a:1:{other}", 6, 1)
    for words in [["export", "--key", pattern], ["copy", "--from-key", pattern, "--key", "b:%F"]]:
        assert f"'a:1:{proof}' has bit {bit} set" in run(server.url, *words, "--from", "2025-01", code=BAD_FILE).stderr
    assert server.call("DBSIZE") == 2


def test_without_proof_the_first_bit_is_0_and_that_is_said(server):
    MONTHS.write(server.client(), "a", {("1", FIRST_DAY)})
    words = ["export", *MONTHS.options("a")]
    result = run(server.url, *words)
    assert result.stdout == f"user,day\n1,{FIRST_DAY}\n"
    assert re.search("assuming .* bit 0.* give --first-bit 1", result.stderr)
    assert re.search("assuming .* bit 0.* give --from-first-bit 1", copy(server.url, MONTHS, ROSTERS).stderr)
    assert run(server.url, *words, "--first-bit", 0).stderr == ""
    server.call("SETBIT", "a:2:202501", 0, 1)
    assert run(server.url, *words).stderr == ""
    server.call("SETBIT", "a:2:202501", 31, 1)
    assert "count in two ways" in run(server.url, *words, code=BAD_FILE).stderr


def offered(option, text):
    """The option with the value that a message or a printed command gives it."""
    return shlex.split(re.search(f"{option} '[^']*'", text)[0])


@pytest.mark.parametrize("counter", ["sign:count:{}:202501", "sign:{}:count:202501"])
def test_counters_between_the_histories_are_no_users(server, counter):
    pairs = {(str(user), FIRST_DAY) for user in range(39)}
    MONTHS.write(server.client(), "sign", pairs)
    # The text 1001 has bit 31 set, which must prove nothing.
    server.client().mset({counter.format(user): 1001 if user else 1 for user in range(39)})
    words = ["copy", *MONTHS.options("sign", "--from-"), *MAPPED.options("b")]
    error = run(server.url, *words, code=BAD_FILE).stderr
    assert re.search(f"the key '{counter.format('[0-9]+')}' holds a number or text", error)
    skip = offered("--skip-keys", error)
    assert offered("--skip-keys", run(server.url, "inspect").stdout) == skip
    assert "hold the same 39 check-ins" in run(server.url, *words, *skip).stdout
    assert stored(server.client(), MAPPED, "b", pairs)
    assert exported(server.url, *MONTHS.options("sign"), *skip) == pairs


def test_a_colon_or_a_bitmap_that_spells_a_digit_is_still_a_user(server):
    def spelling_1(user):
        return {(user, date(2025, 1, day)) for day in (3, 4, 8)}

    pairs = {("org:1", FIRST_DAY), *spelling_1("ann"), *spelling_1("7")}
    MONTHS.write(server.client(), "sign", pairs)
    assert server.call("GET", "sign:7:202501") == "1"
    assert exported(server.url, *MONTHS.options("sign")) == pairs

    MONTHS.write(server.client(), "sign", spelling_1("org:2"))
    assert "--skip-keys" not in run(server.url, "inspect").stdout
    words = ["copy", *MONTHS.options("sign", "--from-"), *MONTHS.options("b")]
    keep = offered("--keep-keys", run(server.url, *words, code=BAD_FILE).stderr)
    assert "hold the same 10 check-ins" in run(server.url, *words, *keep).stdout
    assert stored(server.client(), MONTHS, "b", pairs | spelling_1("org:2"))


@pytest.mark.parametrize("dated", ["sign:%Y%m%d", "sign:%F", "sign:%u:%Y%m", "sign:%Y:%u"])
def test_dated_keys_are_no_users_of_a_plain_history(server, dated):
    pairs = {("1", FIRST_DAY), ("2025", FIRST_DAY)}
    load(server.url, [(1, FIRST_DAY)], "--also", "sign:%u", "--origin", "2025-01-01", key=dated)
    server.call("SETBIT", "sign:2025", 5, 1)
    error = run(server.url, "export", "--key", "sign:%u", code=BAD_FILE).stderr
    assert "has a date where its user should be" in error
    assert exported(server.url, "--key", "sign:%u", *offered("--skip-keys", error)) == pairs


def test_a_number_that_spells_a_date_is_a_user_among_its_like(server):
    pairs = {("20250106", FIRST_DAY), ("20250147", FIRST_DAY)}
    LAYOUTS["days"].write(server.client(), "a", pairs)
    assert exported(server.url, *LAYOUTS["days"].options("a")) == pairs


@pytest.mark.parametrize("layout", ["months", "days", "rosters", "map"])
def test_a_row_without_a_place_names_its_key(server, layout):
    pairs = {("7", date(2024, 3, 1)), ("7", FIRST_DAY)}
    LAYOUTS[layout].write(server.client(), "a", pairs)
    words = ["copy", *LAYOUTS[layout].options("a", "--from-"), "--key", "b:%u", "--origin", "2025-01-01"]
    key = LAYOUTS[layout].place(*min(pairs))[0].replace("@", "a")
    assert f"the key '{key}' has '7' on 2024-03-01" in run(server.url, *words, code=BAD_FILE).stderr


@pytest.mark.parametrize("layout", ["months", "days", "rosters"])
def test_a_day_that_has_begun_nowhere_is_not_exported(server, layout):
    later = datetime.now(UTC).date() + timedelta(3)
    LAYOUTS[layout].write(server.client(), "a", {("7", FIRST_DAY), ("7", later)})
    options = LAYOUTS[layout].options("a")
    key = LAYOUTS[layout].place("7", later)[0].replace("@", "a")
    error = run(server.url, "export", *options, code=BAD_FILE).stderr
    assert re.search(f"the key '{key}' has a check-in on {later}.* give --to today", error)
    for way in [["--to", "today"], ["--skip-bad-rows"]]:
        assert exported(server.url, *options, *way) == {("7", FIRST_DAY)}


def test_a_year_that_is_a_month_gets_a_hint(server):
    server.call("SETBIT", "a:42:2501", 5, 1)
    result = run(server.url, "export", "--key", "a:%u:%Y", code=BAD_FILE)
    assert "write %y%m in place of %Y" in result.stderr
    assert result.stdout == ""
    assert exported(server.url, "--key", "a:%u:%y%m") == {("42", FIRST_DAY)}


@pytest.mark.parametrize(
    ("refused", "working"),
    [
        ("e:%F", "{all}:e:%F"),
        ("e:{%F}", "{all}:e:%F"),
        ("h:%u:%Y", "h:{%u}:%Y"),
        ("h:%u --origin 2025-01-01", "h:{%u} --origin 2025-01-01"),
        ("{e}:%F --also h:%u:%Y", "{e}:%F --also {e}:h:%u:%Y"),
        ("{e}:%F --ids ids", "{e}:%F --ids {e}:ids"),
        ("h:{%u}:%Y --also m:%u:%Y%m", "h:{%u}:%Y --also {%u}:m:%u:%Y%m"),
    ],
)
def test_keys_in_many_slots_are_refused_with_a_form_that_works(empty_cluster, refused, working):
    MONTHS.write(empty_cluster.client(), "a", {("1", FIRST_DAY)})
    [suggested] = set(working.split()) - set(refused.split())
    commands = [["copy", *MONTHS.options("a", "--from-")], ["import"]]
    file = as_file([(1, FIRST_DAY)])
    for words in commands:
        error = run(empty_cluster.url, *words, "--key", *refused.split(), stdin=file, code=USAGE).stderr
        assert f"as in '{suggested}'" in error
        assert "again" not in error
    for words in commands:
        run(empty_cluster.url, *words, "--key", *working.split(), stdin=file)


@pytest.mark.parametrize(
    ("destination", "misfits"),
    [
        ("b:%u:%Y", ["%u", "a%u"]),
        ("b:%u --origin 2025-01-01", ["%u", "%F", "x@idpart"]),
        ("b:%F --ids b:ids --also b:%u --origin 2025-01-01", ["ids", "2025-01-06"]),
    ],
)
def test_a_user_whose_key_would_be_something_else_is_a_bad_row(server, destination, misfits):
    good = {("ann", FIRST_DAY), ("50%", FIRST_DAY)}
    pairs = good | {(user, FIRST_DAY) for user in misfits}
    MAPPED.write(server.client(), "a", pairs)
    for words in [["copy", *MAPPED.options("a", "--from-")], ["import"]]:
        words = [*words, "--key", *destination.split()]
        file = as_file(sorted(pairs))
        run(server.url, *words, stdin=file, code=BAD_FILE)
        assert f"{len(misfits)} bad rows" in run(server.url, *words, "--skip-bad-rows", stdin=file).stdout
        assert exported(server.url, "--key", destination.split()[0]) == good


def test_rows_without_a_place_can_be_left_out(server):
    later = datetime.now(UTC).date() + timedelta(3)
    good = {("7", FIRST_DAY), ("7", later - timedelta(4))}
    LAYOUTS["days"].write(server.client(), "a", {*good, ("007", FIRST_DAY), ("ann", FIRST_DAY), ("7", later)})
    server.call("SET", "a:blob", "x" * 5000)
    server.call("HSET", "a:profile", "name", "ann")
    copy(server.url, LAYOUTS["days"], ROSTERS, code=BAD_FILE)
    result = copy(server.url, LAYOUTS["days"], ROSTERS, "--skip-bad-rows")
    for cause in ["'007' is not a whole number", "give --ids", "after today", "'a:blob' is too long"]:
        assert cause in result.stderr
    assert "4 bad rows" in result.stdout
    assert "hold the same 2 check-ins" in result.stdout
    assert stored(server.client(), ROSTERS, "b", good)


def test_a_wrong_bucket_size_or_pattern_is_refused(server):
    LAYOUTS["buckets"].write(server.client(), "a", PAIRS)
    words = ["copy", "--key", "b:%F", "--from-key"]
    assert "--from-bucket-size" in run(server.url, *words, "a:{b%b}:%F", code=USAGE).stderr
    refusal = run(server.url, *words, "a:{b%b}:%F", "--from-bucket-size", 50, code=BAD_FILE)
    assert "is --from-bucket-size right?" in refusal.stderr
    assert "--from-origin" in run(server.url, *words, "a:%u", code=USAGE).stderr
    for pattern in ["x:%F", "x:%u:%Y"]:
        assert "no key matches" in run(server.url, *words, pattern, code=USAGE).stderr
        assert run(server.url, "export", "--key", pattern, code=USAGE).stdout == ""


def test_a_copy_never_writes_into_its_source(server):
    MONTHS.write(server.client(), "a", PAIRS)
    before = bits(server)
    words = ["copy", "--from-key", "a:%u:%Y%m", "--key", "a:%u:%Y%m", "--first-bit", 1]
    for url in [[], ["--from-url", server.url], ["--from-url", server.url.replace("127.0.0.1", "localhost")]]:
        assert "names keys of the source" in run(server.url, *words, *url, code=USAGE).stderr
    assert bits(server) == before
    assert "hold the same" in run(f"{server.url}/1", *words, "--from-url", server.url).stdout


def test_keys_of_a_narrower_pattern_are_not_taken_for_users(server):
    MONTHS.write(server.client(), "a", PAIRS)
    for _ in range(2):
        summary = run(server.url, "copy", "--from-key", "a:%u:%Y%m", "--key", "a:{%u}:%Y%m").stdout
        assert f"hold the same {len(PAIRS):,} check-ins" in summary


ODD_USERS = [
    *["=1+1", "+1", "@a", "x;=1", "x;'=1", "007", "1.10", "42.0", "1.02E+16", "12345678901234567890", "NULL"],
    *["'a", "'007", " a ", 'a"b', "a,b", "a\nb", "a\r\n=b", "a\tb", "a\0", '="7"', "张三", "user", "%d{x}*"],
]


@pytest.mark.parametrize("layout", ["map", "months"])
def test_importing_an_export_gives_the_same_users(server, layout):
    pairs = {(user, FIRST_DAY + timedelta(days)) for user in ODD_USERS for days in (0, 40)}
    LAYOUTS[layout].write(server.client(), "a", pairs)
    options = LAYOUTS[layout].options("a")
    text = run(server.url, "export", *options).stdout
    cells = {row["user"] for row in csv.DictReader(io.StringIO(text, newline=""))}
    assert {"'=1+1", "'007", "'12345678901234567890", "x;'=1", "张三"} <= cells
    run(server.url, "import", *MAPPED.options("b"), stdin=text)
    assert stored(server.client(), MAPPED, "b", pairs)

    assert exported(server.url, *options) == pairs
    text = run(server.url, "export", *options, "--format", "jsonl").stdout
    run(server.url, "import", *MAPPED.options("c"), stdin=text)
    assert stored(server.client(), MAPPED, "c", pairs)
    lines = text.split("\n")[:-1]
    assert sorted((row["user"], date.fromisoformat(row["day"])) for row in map(json.loads, lines)) == sorted(pairs)


def test_a_user_who_is_not_text_is_copied_but_not_mangled(server):
    server.client(decode_responses=False).setbit(b"a:\xff:202501", 0, 1)
    assert "not UTF-8" in run(server.url, "export", *MONTHS.options("a"), code=BAD_FILE).stderr
    assert "hold the same 1 check-in" in copy(server.url, MONTHS, MAPPED).stdout


def test_a_failed_export_leaves_the_earlier_file(server, tmp_path):
    ROSTERS.write(server.client(), "a", {("1", FIRST_DAY)})
    path = tmp_path / "out.csv"
    assert "Wrote 1 row" in run(server.url, "export", "--key", "a:%F", "--output", path).stdout
    run(server.url, "export", "--key", "misspelt:%F", "--output", path, code=USAGE)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == f"user,day\n1,{FIRST_DAY}\n"


@pytest.mark.parametrize("event", ["shrinking", "lost connection"])
def test_a_scan_neither_repeats_nor_misses_keys(server, event):
    """The export waits for its reader, and so stands in the middle of its scan."""
    client = server.client()
    client.eval("for user = 1, 5000 do redis.call('SET', 'a:' .. user .. ':202501', '\\255\\255\\255') end", 0)
    client.execute_command("DEBUG", "POPULATE", 300_000, "other")
    process = start(server.url, "export", *MONTHS.options("a"))
    header = process.stdout.readline()
    if event == "shrinking":
        client.eval("for key = 0, 299999 do redis.call('DEL', 'other:' .. key) end", 0)
        table = lambda: client.memory_stats()["db.0"]["overhead.hashtable.main"]  # noqa: E731
        wait_for(lambda: table() < 1_000_000, "the table to shrink")
    else:
        client.client_kill_filter(_type="normal", skipme=True)
    rows = (header + process.stdout.read()).splitlines()[1:]
    if event == "shrinking":
        assert process.wait() == 0
        assert len(rows) == len(set(rows)) == 5000 * 24
    else:
        assert process.wait() == UNREACHABLE
        assert "if the server restarted" in process.stderr.read()
