"""Every layout gets exactly the right bits, through the module and its guards."""

from datetime import UTC, date, datetime, timedelta

import pytest

from tests.cli.tool import (
    BAD_FILE,
    BUCKETED,
    FIRST_DAY,
    REFUSED,
    ROSTER,
    USAGE,
    bits,
    checkins,
    load,
    roster_bits,
    rows,
)
from tests.harness import Cluster

PAIRS = checkins(1, range(250), days=30)


def year_bit(day):
    return day.timetuple().tm_yday - 1


@pytest.mark.parametrize(
    ("key", "options", "place"),
    [
        (ROSTER, [], lambda user, day: (f"sign:{day:%Y%m%d}", user)),
        (BUCKETED, [], lambda user, day: (f"sign:{{b{user // 100}}}:{day:%Y%m%d}", user % 100)),
        ("s:%u:%Y%m", ["--first-bit", 1], lambda user, day: (f"s:{user}:{day:%Y%m}", day.day)),
        ("s:{%u}:%Y", [], lambda user, day: (f"s:{{{user}}}:2025", year_bit(day))),
        ("s:{b%b}:%u:%Y", [], lambda user, day: (f"s:{{b{user // 100}}}:{user}:2025", year_bit(day))),
        ("s:%u", ["--origin", FIRST_DAY], lambda user, day: (f"s:{user}", (day - FIRST_DAY).days)),
    ],
)
def test_layouts_and_running_twice(server, key, options, place):
    assert f"{len(PAIRS):,} new, 5 already there" in load(server.url, PAIRS + PAIRS[:5], *options, key=key).stdout
    assert bits(server) == {place(user, day) for user, day in PAIRS}
    changes = server.info("persistence")["rdb_changes_since_last_save"]
    assert f" 0 new, {len(PAIRS):,} already there" in load(server.url, PAIRS, *options, key=key).stdout
    assert server.info("persistence")["rdb_changes_since_last_save"] == changes


@pytest.mark.parametrize(("history", "name"), [("u:%u:%Y", "u:{}:2025"), ("u:{%u}:%Y", "u:{{{}}}:2025")])
def test_also(server, history, name):
    load(server.url, PAIRS, "--also", history)
    assert bits(server) == roster_bits(PAIRS) | {(name.format(user), year_bit(day)) for user, day in PAIRS}


@pytest.mark.parametrize("key", ["s:%u:%Y%m", "s:{b%b}:%u:%Y%m"])
def test_a_users_rows_that_lie_together_share_a_call(server, key):
    long_run = [(1, FIRST_DAY + timedelta(days)) for days in range(300)]
    short_runs = [(user, FIRST_DAY + timedelta(days)) for user in range(2, 50) for days in range(2)]
    pairs = [*long_run, *short_runs, *[(150, FIRST_DAY)] * 3]
    assert "397 new, 2 already there" in load(server.url, pairs, key=key).stdout
    names = {user: key.replace("%b", str(user // 100)).replace("%u", str(user)) for user, _ in pairs}
    assert bits(server) == {(day.strftime(names[user]), day.day - 1) for user, day in pairs}
    # Two calls take the long run, one each day of the short runs, and one the last user.
    assert server.info("commandstats")["cmdstat_signin.checkin"]["calls"] == 5


def test_a_large_file_takes_many_calls_and_batches(server):
    pairs = [(user, FIRST_DAY + timedelta(user % 3)) for user in range(1_500_000)]
    assert "1,500,000 new" in load(server.url, pairs).stdout
    assert [server.call("BITCOUNT", f"sign:2025010{day}") for day in (6, 7, 8)] == [500_000] * 3
    assert server.info("commandstats")["cmdstat_signin.checkin"]["calls"] == 750


def test_rows_scattered_over_many_buckets_and_days_all_arrive(server):
    pairs = [(bucket * 100, FIRST_DAY + timedelta(day)) for day in range(300) for bucket in range(500)]
    assert "150,000 new" in load(server.url, pairs, key=BUCKETED).stdout
    # Each bucket has a guard record too.
    assert server.call("DBSIZE") == 150_000 + 500


def test_ids_keep_any_text(server):
    users = ["007", "7", "18446744073709551615", "张三", "a%u{b}"]
    load(server.url, [(user, FIRST_DAY) for user in users], "--ids", "ids")
    assert [row["user"] for row in rows(server.url, f"SCAN DAYS {FIRST_DAY} {FIRST_DAY} 1 1 IDS ids")] == users


def test_moments_follow_the_servers_settings_unless_options_are_given(server):
    server.call("CONFIG", "SET", "signin.timezone", "Asia/Shanghai", "signin.day-start", "04:00")
    moments = [(1, "2025-01-31T19:59:59Z"), (2, "2025-01-31T20:00:00Z"), (3, "2025-02-01 03:00:00")]
    load(server.url, moments, key="a:%F")
    load(server.url, moments, "--tz", "-05:00", "--day-start", "00:00", key="b:%F")
    assert bits(server) == {
        *[("a:2025-01-31", 1), ("a:2025-02-01", 2), ("a:2025-01-31", 3)],
        *[("b:2025-01-31", 1), ("b:2025-01-31", 2), ("b:2025-02-01", 3)],
    }


def test_today_is_that_of_the_given_zone(server):
    server.call("CONFIG", "SET", "signin.timezone", "-12:00")
    ahead = (datetime.now(UTC) + timedelta(hours=14)).date()
    load(server.url, [(1, ahead)], "--tz", "+14:00")
    assert bits(server) == roster_bits([(1, ahead)])


def test_the_modules_guards_hold(server):
    error = load(server.url, [(1, FIRST_DAY), (9_999_999_999, FIRST_DAY), (2, FIRST_DAY)], code=REFUSED).stderr
    assert "line 3" in error
    assert "signin.max-user-offset" in error
    server.call("HSET", "sign:20250106", "a", "b")
    assert "WRONGTYPE" in load(server.url, [(1, FIRST_DAY)], code=REFUSED).stderr
    assert bits(server) == set()


@pytest.mark.parametrize(
    ("key", "options", "cause"),
    [
        ("sign:%Y", [], "all users in one history"),
        ("sign:%u", [], "--origin"),
        ("sign:{%u}:%F", [], "can't have %u"),
        ("sign:%b:%F", [], "inside its hash tag"),
        (ROSTER, ["--bucket-size", 5], "needs %b"),
        (ROSTER, ["--also", "u:{b%b}:%u:%Y"], "needs --bucket-size"),
        ("u:%u:%Y", ["--ids", "ids"], "for rosters"),
        (ROSTER, ["--tz", "Mars"], "not a time zone"),
    ],
)
def test_keys_that_make_no_sense(server, key, options, cause):
    assert cause in load(server.url, PAIRS[:3], *options, key=key, code=USAGE).stderr
    assert server.call("DBSIZE") == 0


@pytest.mark.parametrize("user", ["a}b", "%Y"])
def test_a_user_cannot_change_the_pattern(server, user):
    load(server.url, [(user, date(2025, 1, 1))], key="u:{%u}:%Y")
    assert bits(server) == {(f"u:{{{user}}}:2025", 0)}


def test_on_a_cluster_the_tool_fills_in_the_users_tag(closing):
    cluster = closing(Cluster(2))
    for user in ["a}b", "%Y"]:
        assert "hash tag" in load(cluster.url, [(user, FIRST_DAY)], key="u:{%u}:%Y", code=BAD_FILE).stderr
    assert f"{len(PAIRS):,} new" in load(cluster.url, PAIRS, key="u:{%u}:%Y").stdout
    assert bits(*cluster.nodes) == {(f"u:{{{user}}}:2025", year_bit(day)) for user, day in PAIRS}


def test_a_day_that_the_pattern_cannot_name_is_a_bad_row(server):
    assert "line 2: 1999-12-31 has no key" in load(server.url, [(1, "1999-12-31")], key="s:%y%j", code=BAD_FILE).stderr
