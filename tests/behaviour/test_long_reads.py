"""Long reads run in slices, share the server fairly, and stay within their caps."""

import re
import shlex

import pytest

from tests.behaviour.examples import READS, WRITES, example
from tests.behaviour.reports import Rosters, interrupt, start, wait_until_idle
from tests.harness import wait_for
from tests.support.session import Session
from tests.support.vectors import accepted_back_ends

SLICES = re.compile(r"signin_slices:(\d+)")
SCRIPT = ["EVAL", "return redis.call(unpack(ARGV))", 0]


def test_a_short_read_replies_without_a_job(db, stat):
    db("SETBIT s:2025-01-06 1 1")
    assert db.pipeline(*[example("ACTIVE")] * 100) == [1] * 100
    assert stat("jobs_started") < 50  # A busy machine can stretch any read past one slice.


@pytest.mark.parametrize("threads", [1, 2])
def test_a_long_read_is_sliced_and_right(server, db, rosters, stat, threads):
    db("CONFIG SET signin.threads", threads)
    assert interrupt(server, rosters.report, "PING") == rosters.answer
    assert stat("slices") > stat("jobs_started") == 1
    assert stat("longest_slice_us") > 0
    wait_until_idle(server)


def test_counts_of_full_rosters_on_every_back_end(db):
    size = 3_000_001
    db.pipeline(*(["SET", f"s:2025-01-0{day}", b"\xff" * size] for day in (1, 2, 3)))
    for back_end in accepted_back_ends(db):
        db("CONFIG SET signin.vector", back_end)
        assert db("SIGNIN.ACTIVE s:%F 2025-01-01 2025-01-03") == size * 8
        assert db("SIGNIN.FREQUENCY s:%F 2025-01-01 2025-01-03") == [0, 0, size * 8]
        assert db("SIGNIN.RETENTION s:%F 2025-01-01 2025-01-01 AFTER 1,1+")[0][2] == [size * 8] * 2
        assert db("SIGNIN.STREAKS s:%F DAY 2025-01-03") == [[3, size * 8]]
        assert db("SIGNIN.TOP s:%F 2 DAY 2025-01-03") == [[0, 3], [1, 3]]


@pytest.mark.parametrize("threads", [2, 4])
def test_the_leaders_that_each_thread_finds_are_merged(db, rosters, threads):
    db("CONFIG SET signin.threads", threads)
    leaders = range(6, rosters.size * 8, 8 * 4099)  # Spread over all blocks, and so far never active.
    db.pipeline(*(["SIGNIN.CHECKIN", "s:%F", "DAY", day, "USERS", len(leaders), *leaders] for day in rosters.days))
    db("SIGNIN.CHECKIN s:%F DAY 2019-12-31 USERS", len(leaders), *leaders)
    expected = [[user, 121] for user in leaders] + [[user, 120] for user in (0, 7, 8)]
    for count in (5, len(expected)):
        assert db(f"SIGNIN.TOP s:%F {count} DAY {rosters.days[-1]}") == expected[:count]


def test_many_small_keys_are_sliced_too(server, db):
    db("MSET", *(word for key in db("SIGNIN.KEYS s:%F 1970-01-01 2019-12-31") for word in (key, b"\x80")))
    assert interrupt(server, "SIGNIN.ACTIVE s:%F 1970-01-01 2019-12-31") == 1
    assert interrupt(server, "SIGNIN.TOP s:%F 1 DAY 2019-12-31") == [[0, 18262]]


def test_commands_behind_a_long_read_wait_their_turn(server, rosters):
    db = Session(server)
    assert db.pipeline("ECHO before", rosters.report, "ECHO after") == ["before", rosters.answer, "after"]


def test_a_long_read_keeps_its_database_and_protocol(server):
    db = Session(server, protocol=3)
    db("SELECT 5")
    rosters = Rosters(db)
    tiers = db(f"SIGNIN.TIERS s:%F {rosters.range} LEVELS some:1,all:120")
    assert tiers == {"inactive": None, "some": 5 * rosters.size, "all": 2 * rosters.size}
    assert server.info("signin")["signin_jobs_started"] == 1


def test_a_later_and_shorter_read_finishes_first(server, db, endless, stat):
    start(server, endless.report)
    assert db(f"SIGNIN.ACTIVE s:%F {endless.range}") == 7 * endless.size
    assert (stat("jobs_started"), stat("jobs_running")) == (2, 1)


def test_many_reads_at_once_are_all_right(server, rosters):
    readers = [Session(server) for _ in range(8)]
    for reader in readers:
        reader.send(rosters.report)
    assert [reader.read() for reader in readers] == [rosters.answer] * 8
    wait_until_idle(server)


def test_past_the_job_cap_long_reads_are_refused_and_short_ones_served(server, db, endless, stat):
    db("CONFIG SET signin.max-jobs 2")
    readers = [start(server, endless.report)[0] for _ in range(2)]
    error = db.error(endless.report)
    assert error.startswith("TRYAGAIN")
    assert "signin.max-jobs" in error
    assert (stat("jobs_running"), stat("jobs_refused"), stat("tryagains")) == (2, 1, 1)
    assert db("SIGNIN.CHECKED s:%F USER 0 DAY 2020-01-01") == 1
    for reader in readers:
        reader.close()
    wait_until_idle(server)
    assert db(f"SIGNIN.ACTIVE s:%F {endless.range}") == 7 * endless.size


def test_reports_use_up_none_of_the_limits_of_a_users_request(server, db, endless, stat):
    reader, _ = start(server, endless.report)
    wait_for(lambda: stat("job_memory") > 2 << 20, "the report to take its memory")
    db("CONFIG SET signin.max-jobs 1 signin.max-job-memory-mb 1")
    assert db(f"SIGNIN.RANGECOUNT s:%F {endless.range} USERS 1000" + " 0" * 1000) == [len(endless.days)] * 1000
    assert (stat("jobs_started"), stat("jobs_running"), stat("jobs_refused")) == (2, 1, 0)
    reader.close()


def test_a_users_request_does_not_queue_behind_reports(server, endless, stat):
    """Taking turns with them, the batch would wait through 50 of their slices for each of its own."""
    db = Session(server)
    batch = f"SIGNIN.RANGECOUNT s:%F {endless.range} USERS 1000" + " 0" * 1000

    def slices_during_the_batch():
        before, _, after = db.pipeline("INFO signin", batch, "INFO signin")
        return int(SLICES.search(after)[1]) - int(SLICES.search(before)[1])

    alone = max(slices_during_the_batch() for _ in range(3))
    readers = [start(server, endless.report)[0] for _ in range(50)]
    assert 1 < min(slices_during_the_batch() for _ in range(3)) <= 5 * alone
    assert stat("jobs_running") == len(readers)


def test_a_busy_server_gives_reports_longer_slices(server, db, endless, stat):
    reader, _ = start(server, endless.report)
    for _ in range(3):
        db("DEBUG SLEEP 0.04")
    assert stat("longest_slice_us") >= 10_000
    reader.close()


def test_a_long_read_is_one_use_of_each_key(server, db, rosters, stat):
    db("CONFIG SET maxmemory-policy allkeys-lfu lfu-log-factor 0 lfu-decay-time 0")
    db("SET", rosters.keys[0], db.bytes(rosters.keys[0]))
    before = db("OBJECT FREQ", rosters.keys[0])
    db(rosters.report)
    assert stat("slices") > 2
    assert db("OBJECT FREQ", rosters.keys[0]) == before + 1


def test_past_the_memory_cap_a_read_is_refused(server, db, endless, stat):
    db("CONFIG SET signin.max-job-memory-mb 1")
    error = db.error(endless.report)
    assert error.startswith("ERR")
    assert "signin.max-job-memory-mb" in error
    assert stat("jobs_refused") == 1
    wait_until_idle(server)


def test_reads_that_together_pass_the_memory_cap_are_told_to_retry(server, db, endless, stat):
    reader, _ = start(server, endless.report)
    wait_for(lambda: stat("job_memory") > 1 << 20, "the read to take its memory")
    db("CONFIG SET signin.max-job-memory-mb", stat("job_memory") * 3 // 2 >> 20)
    assert db.error(endless.report).startswith("TRYAGAIN")
    reader.close()
    wait_until_idle(server)


def month_histories(db):
    """The first of each month from 1970 to 2020, for user 1."""
    keys = [f"h:1:{year}{month:02}" for year in range(1970, 2021) for month in range(1, 13)]
    db.pipeline(*(["SETBIT", key, 0, 1] for key in keys))
    return keys


def test_a_user_is_counted_wholly_before_or_after_histories_are_deleted(server, db):
    keys = month_histories(db)
    read = "SIGNIN.RANGECOUNT h:%u:%Y%m 1970-01-01 2020-12-31 USERS 1000" + " 1" * 1000
    counts = interrupt(server, read, ["DEL", *keys])
    assert set(counts) <= {len(keys), 0}
    assert counts[-1] == 0


def test_losing_a_history_that_is_read_beside_rosters_begins_the_batch_again(server, db):
    keys = month_histories(db)
    read = "SIGNIN.STATS h:%u:%Y%m 1970-01-01 2020-12-31 EXCUSE f:%F USERS 1000" + " 1" * 1000
    assert interrupt(server, read, ["DEL", *keys]) == db(read)
    assert server.info("signin")["signin_jobs_restarted"] == 1


def test_days_without_a_roster_are_no_cache_misses(server, db):
    if server.version < (7, 2):
        pytest.skip("Redis 7.0 counts every lookup")
    misses = server.info("stats")["keyspace_misses"]
    db("SIGNIN.LIFECYCLE s:%F 2025-01-06 2025-01-06")
    assert server.info("stats")["keyspace_misses"] == misses


def test_working_memory_is_small(server, db, stat):
    rosters = Rosters(db, days=30, size=12_500_000)
    before = server.info("memory")["used_memory"]
    db(f"SIGNIN.ACTIVE s:%F {rosters.range}")
    assert 0 < stat("job_memory_peak") < 1_000_000
    for command in [
        *(f"{name} s:%F {rosters.range}" for name in ("TIERS", "FREQUENCY", "LIFECYCLE")),
        f"RETENTION s:%F {rosters.range} PERIODS 30",
        f"TREND s:%F {rosters.range} WINDOW 30",
        "STREAKS s:%F DAY 2020-01-30",
        "TOP s:%F 100 DAY 2020-01-30",
        f"SEGMENT s:%F DAYS {rosters.range} 10 20",
    ]:
        db(f"SIGNIN.{command}")
    assert stat("job_memory_peak") < 16_000_000
    assert server.info("memory")["used_memory"] - before < 16_000_000
    wait_until_idle(server)


def test_a_transaction_or_script_reads_in_one_piece(db, rosters, stat):
    command = f"SIGNIN.SEGMENT s:%F DAYS {rosters.range} 120 120"
    replies = db.transaction(command, f"SETBIT {rosters.keys[7]} 0 0", command)
    assert replies == [2 * rosters.size, 1, 2 * rosters.size - 1]
    assert db(SCRIPT, *shlex.split(command)) == replies[-1]
    assert stat("jobs_started") == 0


def test_a_transaction_or_script_may_not_scan_past_a_gigabyte(db, endless):
    assert "1 GB" in db.transaction(endless.report)[0]
    assert "1 GB" in db.error(SCRIPT, *shlex.split(endless.report))


def test_a_script_may_not_build_a_huge_reply(db):
    db("SET h", b"\xff" * 2600)
    read = ["SIGNIN.CALENDAR", "h", "1970-01-01", "2026-12-12", "ORIGIN", "1970-01-01"]
    db("MSET", *(word for user in range(48) for word in (f"h:{user}", b"\xff" * 2600)))
    assert len(db(SCRIPT, *read)) == 20_800
    read[1] = "h:%u"
    assert len(db(SCRIPT, *read, "USERS", 12, *range(12))) == 12
    assert "250,000 values" in db.error(SCRIPT, *read, "USERS", 48, *range(48))
    assert len(db(read, "USERS", 48, *range(48))) == 48


def test_a_replica_serves_every_read_and_no_write(server, db, rosters, closing):
    db("SETBIT s:2025-01-06 1 1")
    replica = closing(server.replica())
    on_replica = Session(replica)
    assert interrupt(replica, rosters.report) == rosters.answer
    for name in READS:
        assert on_replica(example(name)) == db(example(name))
    for name in WRITES:
        assert on_replica.error(example(name)).startswith("READONLY")


def test_a_long_read_is_counted_once_in_command_stats(server, db, rosters):
    db(rosters.report)
    counted = {name.lower(): value for name, value in server.info("commandstats").items()}
    assert counted["cmdstat_signin.retention"]["calls"] == 1
