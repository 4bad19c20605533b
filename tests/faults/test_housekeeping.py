"""The server's own work goes on around the module, also in the middle of a report."""

from datetime import date, timedelta

import pytest
import redis

from tests.behaviour.reports import Rosters, start
from tests.faults.builds import SteppingClock
from tests.faults.checks import assert_healthy, code
from tests.harness import wait_for
from tests.support.session import Session

CHECKIN = "SIGNIN.CHECKIN s:%F DAY 2020-01-01 USER 9000000"
STILL_RUNNING = "signin_jobs_running:1\r"


@pytest.mark.parametrize("command", ["BGSAVE", "BGREWRITEAOF"])
def test_a_fork_during_a_report(spawn, command):
    server = spawn({"appendonly": "yes" if "AOF" in command else "no", "auto-aof-rewrite-percentage": 0})
    db = Session(server)
    rosters = Rosters(db)
    db("CONFIG SET signin.threads 3")
    reader, (_, stats) = start(server, rosters.report, command, "INFO stats")
    assert "total_forks:1\r" in stats
    assert reader.read() == rosters.answer
    wait_for(lambda: not forked(server), "the child to end")
    assert_healthy(server)
    server.kill()
    server.start()
    assert Session(server)(rosters.report) == rosters.answer


def forked(server):
    persistence = server.info("persistence")
    return persistence["rdb_bgsave_in_progress"] or persistence["aof_rewrite_in_progress"]


def test_a_snapshot_does_not_see_later_check_ins(server, db):
    db("SIGNIN.CHECKIN s:%F DAY 2025-01-06 USER 1")
    checkin = "SIGNIN.CHECKIN s:%F DAY 2025-01-06 USER 2"
    *_, new, persistence = db.pipeline("CONFIG SET rdb-key-save-delay 100000", "BGSAVE", checkin, "INFO persistence")
    assert new == 1
    assert "rdb_bgsave_in_progress:1" in persistence
    wait_for(lambda: not forked(server), "the snapshot")
    server.kill()
    server.start()
    assert Session(server)("SIGNIN.CHECKED s:%F DAY 2025-01-06 USERS 2 1 2") == [1, 0]


def test_a_shutdown_during_a_report_saves_and_exits_cleanly(server, db, endless):
    db("CONFIG SET signin.threads 3")
    reader, _ = start(server, endless.report)
    db.send("SHUTDOWN SAVE")
    assert server.process.wait() == 0
    with pytest.raises(redis.ConnectionError):
        reader.read()
    server.start()
    assert server.call("DBSIZE") == len(endless.keys)


def test_watch_on_the_names_from_keys_guards_a_reward(server, db):
    keys, other = db("SIGNIN.KEYS s:%F 2019-12-30 2020-01-02"), Session(server)
    for meanwhile, outcome in [
        (CHECKIN, None),
        (CHECKIN, [1]),
        ("SIGNIN.CHECKIN s:%F DAY 2020-01-03 USER 1", [2]),
        ("SIGNIN.TREND s:%F 1970-01-01 2020-01-02", [3]),
        ("SIGNIN.CLEAR s:%F 2020-01-01 2020-01-01 USER 9000000", None),
    ]:
        db(["WATCH", *keys])
        other(meanwhile)
        assert db.transaction("INCR rewards") == outcome


def test_watch_and_tracking_know_each_pattern_that_changed(server, db):
    other, checkin = Session(server), "SIGNIN.CHECKIN s:%F DAY 2020-01-01 USER 1 ALSO h:%u:%Y ALSO t:%F"
    other("SETBIT t:2020-01-01 1 1")
    for pattern, outcome in [("s:%F", None), ("h:%u:%Y", None), ("t:%F", ["PONG"])]:
        other("DEL s:2020-01-01 h:1:2020")
        db("WATCH", pattern)
        other(checkin)
        assert db.transaction("PING") == outcome


def test_long_reads_go_on_after_the_clock_steps_back(spawn, tmp_path):
    clock = SteppingClock(tmp_path)
    server = spawn({"signin.threads": 1, "signin.vector": "portable"}, env=clock.environment)
    db = Session(server)
    endless = Rosters(db, days=900, size=256 * 1024)
    reader, _ = start(server, endless.report)

    def slices():
        return server.info("signin")["signin_slices"]

    with clock.running_backward():
        wait_for(lambda: len({slices() for _ in range(100)}) == 1, "the timer to get stuck")
    stuck_at = slices()
    wait_for(lambda: slices() > stuck_at, "the read to go on")
    assert db(f"SIGNIN.ACTIVE s:%F {endless.range}") == 7 * endless.size
    reader.close()


@pytest.mark.parametrize("policy", ["allkeys-lru", "volatile-ttl"])
def test_the_log_and_info_say_when_keys_may_be_evicted(spawn, server, db, stat, policy):
    db("CONFIG SET maxmemory 1gb")
    assert (stat("keys_may_be_evicted"), "is told 1" in server.log) == (0, False)
    db("CONFIG SET maxmemory-policy", policy)
    assert (stat("keys_may_be_evicted"), "is told 1" in server.log) == (1, True)
    db("CONFIG SET maxmemory-policy noeviction")
    assert stat("keys_may_be_evicted") == 0
    assert "is told 1" in spawn({"maxmemory": "1gb", "maxmemory-policy": policy}).log


def test_a_long_store_aborts_a_watch_and_sends_events_like_set(server, db, rosters):
    listener, watcher = Session(server), Session(server)
    db("CONFIG SET notify-keyspace-events KA")
    listener("PSUBSCRIBE __keyspace@0__:*")
    watcher(["WATCH", *rosters.keys])
    db(f"{rosters.store} EX 1000")
    assert watcher.transaction("PING") == ["PONG"]
    watcher("WATCH dest")
    db(rosters.store)
    assert watcher.transaction("PING") is None
    assert server.info("signin")["signin_jobs_started"] == 2, "the stores were too short to be sliced"
    db("PUBLISH __keyspace@0__:dest end")
    assert [listener.read()[2:] for _ in range(4)] == [
        ["__keyspace@0__:dest", event] for event in ("set", "expire", "set", "end")
    ]


def test_transactions_and_scripts_run_during_a_report(server, rosters):
    read = f"SIGNIN.SEGMENT s:%F DAYS {rosters.range} {len(rosters.days)} inf"
    script = ["EVAL", "return redis.call(unpack(ARGV))", 0, *read.split()]
    write = "SIGNIN.CHECKIN other:%F DAY 2020-01-01 USER 1"
    meanwhile = ["MULTI", write, read, "EXEC", script, "INFO signin"]
    reader, (*_, executed, scripted, info) = start(server, rosters.report, *meanwhile)
    assert STILL_RUNNING in info
    assert (executed, scripted) == ([1, 2 * rosters.size], 2 * rosters.size)
    assert reader.read() == rosters.answer


def test_a_slow_script_is_not_disturbed_by_a_report(server, db, rosters):
    """Past busy-reply-threshold the server runs its event loop from inside the script, which must still be atomic."""
    script = """
        local function seconds() local now = redis.call('TIME') return now[1] + now[2] / 1e6 end
        local began, seen = seconds(), 0
        while seconds() < began + 1 do seen = math.max(seen, redis.call('EXISTS', 'dest')) end
        return seen"""
    db("CONFIG SET busy-reply-threshold 1")
    reader, (seen,) = start(server, rosters.store, ["EVAL", script, 0])
    assert "Slow script detected" in server.log
    assert (seen, reader.read()) == (0, 2 * rosters.size)


def test_a_day_that_expires_during_a_report_is_left_out(server, db, rosters):
    db("DEBUG SET-ACTIVE-EXPIRE 0")
    meanwhile = [f"PEXPIRE {rosters.keys[5]} 2", "DEBUG SLEEP 0.01", "INFO signin"]
    reader, (*_, info) = start(server, rosters.report, *meanwhile)
    assert STILL_RUNNING in info
    assert reader.read() == db(rosters.report) != rosters.answer


def test_a_replica_hides_an_expired_day_that_the_primary_has_not_deleted(server, db, closing):
    replica, read = Session(closing(copy := server.replica())), "SIGNIN.ACTIVE s:%F 2020-01-01 2020-01-01"
    db.pipeline("DEBUG SET-ACTIVE-EXPIRE 0", CHECKIN)
    server.sync(copy)
    assert replica(read) == 1
    db("PEXPIRE s:2020-01-01 50")
    wait_for(lambda: replica("EXISTS s:2020-01-01") == 0, "the key to expire")
    assert (replica(read), replica("DBSIZE")) == (0, 1)


def test_active_defrag_moves_rosters_during_reports(server, db):
    if code(db.ask("CONFIG SET activedefrag yes")):
        pytest.skip("this server was built without active defragmentation")
    db("CONFIG SET activedefrag no hz 100 active-defrag-ignore-bytes 1 active-defrag-threshold-lower 1")
    # Only small values are moved, and only out of pages that are mostly free.
    size, days = 1500, [date(2010, 1, 1) + timedelta(index) for index in range(3000)]
    for index, day in enumerate(days):
        roster = bytes([1 + index % 255]) * size
        db.pipeline(["SET", f"s:{day}", roster], *(["SET", f"gap:{index}:{gap}", roster] for gap in range(3)))
    db(["DEL", *db("KEYS gap:*")])
    report, readers = f"SIGNIN.TREND s:%F {days[0]} {days[-1]} WINDOW 2", [Session(server) for _ in range(8)]
    patterns = [1 + index % 255 for index in range(len(days))]
    answer = [
        [str(day), (byte | before).bit_count() * size]
        for day, byte, before in zip(days, patterns, [0, *patterns], strict=False)
    ]

    def moves_during_reports():
        """Runs the reports once, and counts the rosters that were moved between two moments when some were running."""
        for reader in readers:
            reader.send(report)
        moved = []
        while (info := server.admin.info("stats", "signin"))["signin_jobs_running"]:
            moved.append(info["active_defrag_key_hits"])
        assert [reader.read() for reader in readers] == [answer] * len(readers)
        return moved[-1] - moved[0] if moved else 0

    def enough_were_moved():
        rounds.append(moves_during_reports())
        return server.info("stats")["active_defrag_key_hits"] >= len(days) // 3

    rounds = []
    db("CONFIG SET activedefrag yes active-defrag-cycle-min 10 active-defrag-cycle-max 10")
    wait_for(enough_were_moved, "rosters to be moved")
    assert any(rounds), "no roster was moved while a report ran"
