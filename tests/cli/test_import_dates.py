"""Zones, and the order of day and month. The days are Shanghai's."""

from datetime import date

import pytest

from tests.cli.tool import BAD_FILE, USAGE, bits, load, roster_bits


def load_cells(server, cells, *options, **settings):
    """Imports a row for each cell, with users from 0."""
    return load(server.url, enumerate(cells), "--tz", "Asia/Shanghai", *options, **settings)


@pytest.mark.parametrize(
    ("cell", "options"),
    [
        ("2025-03-20 13:00:00 America/Chicago", ["--date-format", "%F %T %Q"]),
        ("2025-03-20 13:00:00 America/Chicago", []),
        ("2025-03-20T16:00:00Z", ["--date-format", "%FT%TZ"]),
        ("20/03/2025 16:00 UTC", ["--date-format", "%d/%m/%Y %H:%M UTC"]),
        ("2025-03-20 16:00:00.5", ["--file-tz", "UTC"]),
        ("2025-03-20 11:00:00", ["--file-tz", "-05:00"]),
        ("2025-03-20 12:00:00 EDT", ["--date-format", "%F %T EDT", "--file-tz", "America/New_York"]),
        ("2025-03-21 23:00:00+08:00", ["--file-tz", "UTC"]),
        ("2025-03-21", ["--file-tz", "+14:00"]),
    ],
)
def test_a_zone_is_never_dropped(server, cell, options):
    assert "assumed" not in load_cells(server, [cell], *options).stdout
    assert bits(server) == roster_bits([(0, date(2025, 3, 21))])


def test_an_abbreviation_needs_its_zone_named(server):
    cells = ["2025-03-20 12:00:00 CST"]
    assert "--file-tz" in load_cells(server, cells, code=BAD_FILE).stderr
    assert "--file-tz" in load_cells(server, cells, "--date-format", "%F %T %Z", code=BAD_FILE).stderr
    assert "--file-tz" in load_cells(server, cells, "--date-format", "%F %T CST", code=USAGE).stderr
    assert bits(server) == set()


def test_the_summary_says_which_zone_was_assumed(server):
    cells = ["2025-03-20 16:00:00"]
    assert "assumed to be in Asia/Shanghai" in load_cells(server, cells).stdout
    assert bits(server) == roster_bits([(0, date(2025, 3, 20))])
    assert "read as UTC" in load_cells(server, cells, "--file-tz", "UTC").stdout
    assert "Shanghai" not in load_cells(server, ["2025-03-20"]).stdout


@pytest.mark.parametrize("options", [[], ["--skip-bad-rows"], ["--dry-run"]])
def test_two_orders_in_one_file_are_refused(server, options):
    error = load_cells(server, ["02/03/2025", "20/03/2025", "03/21/2025"], *options, code=BAD_FILE).stderr
    assert "line 4: '03/21/2025' has the month first, but '20/03/2025' above has the day first" in error
    assert bits(server) == set()


@pytest.mark.parametrize(
    ("spelling", "order"), [("%m/%d/%Y", "month"), ("%d/%m/%Y", "day"), ("%-d-%-m-%Y 10:00", "day")]
)
def test_one_date_settles_the_order_of_those_around_it(server, spelling, order):
    days = [date(2025, 3, 2), date(2025, 3, 20), date(2025, 4, 1)]
    assert f"the {order} first" in load_cells(server, [day.strftime(spelling) for day in days]).stdout
    assert bits(server) == roster_bits(enumerate(days))


def test_the_order_may_be_settled_far_down_a_pipe(server):
    assert "300,001 new" in load_cells(server, ["03/02/2025"] * 300_000 + ["03/13/2025"]).stdout
    assert server.call("BITCOUNT", "sign:20250302") == 300_000


def test_dates_whose_order_is_never_settled_are_bad_rows(server):
    result = load_cells(server, ["03/02/2025", "03/03/2025", "03/04/2025"], "--skip-bad-rows")
    assert [line.split(":")[0] for line in result.stderr.splitlines()] == ["line 2", "line 4"]
    assert bits(server) == roster_bits([(1, date(2025, 3, 3))])
