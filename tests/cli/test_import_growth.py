"""Rosters don't grow far beyond what the rows justify, and honest imports are not refused for it."""

from datetime import timedelta

import pytest

from tests.cli.tool import BAD_FILE, FIRST_DAY, load, run

HUGE = 268_000_000


def days(count):
    return [FIRST_DAY + timedelta(day) for day in range(count)]


def assert_stopped(server, pairs, *options, **settings):
    error = load(server.url, pairs, *options, code=BAD_FILE, **settings).stderr
    assert "--ids" in error
    assert "--bucket-size" in error
    assert server.info("memory")["used_memory_peak"] < 20e6
    return error


@pytest.mark.parametrize("options", [[], ["--skip-bad-rows"], ["--dry-run"]])
def test_a_few_rows_with_a_large_id(server, options):
    error = assert_stopped(server, [(HUGE, day) for day in days(60)], *options)
    assert "60 rows would make the rosters grow by 2.01 GB" in error
    assert f"{HUGE} on line 2" in error
    assert server.call("DBSIZE") == 0


def test_one_large_id_among_many_honest_rows(server):
    """There are rows enough for 200 MB, but only one user is anywhere near the end of the rosters."""
    assert_stopped(server, [(user, day) for day in days(6) for user in [*range(40_000), HUGE]])


def test_every_roster_counts(server):
    assert_stopped(server, [(HUGE, day) for day in days(3)], "--also", "copy:%F")
    rows = "".join(f"{bucket * 10**8 - 1},{FIRST_DAY}\n" for bucket in range(1, 20))
    run(server.url, "import", "--key", "s:{%b}:%F", "--bucket-size", 10**8, stdin=rows, code=BAD_FILE)
    assert server.call("DBSIZE") == 0


def test_the_remedies_work(server):
    pairs = [(HUGE, day) for day in days(5)]
    assert_stopped(server, pairs)
    assert "5 new" in load(server.url, pairs, "--ids", "ids", key="a:%F").stdout
    assert "5 new" in load(server.url, pairs, key="b:{%b}:%F").stdout
    assert "5 new" in load(server.url, pairs, "--allow-sparse").stdout


def test_a_few_rows_for_rosters_that_are_long_already(server):
    for day in days(5):
        server.call("SETBIT", f"sign:{day:%Y%m%d}", HUGE + 1, 1)
    assert "5 new" in load(server.url, [(HUGE, day) for day in days(5)]).stdout


def test_the_rows_that_justify_the_growth_may_come_last(server):
    """The first batch of this pipe has only 2,000 users, who alone would not justify their rosters."""
    first = [(HUGE - user, day) for _ in range(40) for day in days(5) for user in range(2000)]
    rest = [(user, FIRST_DAY) for user in range(0, HUGE, 5000)]
    assert_stopped(server, first)
    assert f"Imported {len(first + rest):,} rows" in load(server.url, first + rest).stdout
    assert server.call("BITCOUNT", f"sign:{FIRST_DAY:%Y%m%d}") == 2000 + len(rest)


def test_ids_that_are_counted_from_ten_million(server):
    pairs = [(10_000_000 + user, day) for day in days(365) for user in range(1000)]
    assert "Checked 365,000 rows" in load(server.url, pairs, "--dry-run").stdout
