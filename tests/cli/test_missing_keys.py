"""A misspelt key is an error that names it, and never an answer about nobody."""

from datetime import date

import pytest

from tests.cli.tool import BUCKETED, FIRST_DAY, ROSTER, USAGE, ask, load, rows, run
from tests.harness import Server

RANGE = "2025-01-06 2025-01-12"
# The options that find each layout's buckets, its roster, and what the names of its other keys end in.
LAYOUTS = {
    "one roster": ([], ROSTER, ""),
    "buckets found": ([], BUCKETED, ":{b%b}"),
    "buckets counted": (["--buckets", 3], BUCKETED, ":{b%b}"),
}


@pytest.fixture(scope="module")
def server():
    """Users 1 and 250. Only the last bucket has the bitmap `paid`, and a sign-up from long ago."""
    with Server() as server:
        for _, roster, tag in list(LAYOUTS.values())[:2]:
            load(server.url, [(1, FIRST_DAY), (250, FIRST_DAY)], key=roster)
            load(server.url, [(250, date(1997, 1, 1))], key=f"signup{tag}:%F")
        server.call("SETBIT", "paid", 250, 1)
        server.call("SETBIT", "paid:{b2}", 50, 1)
        server.call("SETBIT", "nobody", 0, 0)
        server.call("SETBIT", f"holidays:{date.today().year + 1}", 0, 1)
        yield server


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("command", "option", "name"),
    [
        (f"ACTIVE {RANGE} FILTER paid#", "FILTER", "piad#"),
        (f"ACTIVE {RANGE} FILTER paid#", "EXCLUDE", "bost#"),
        (f"RETENTION {RANGE}", "COHORT", "singup#:%F"),
        (f"FUNNEL {RANGE} STEP signup#:%F", "STEP", "singup#:%F"),
        (f"ACTIVE {RANGE}", "ANYOF 2 paid#", "piad#"),
        (f"ACTIVE {RANGE}", "SPLIT 2 paid#", "piad#"),
        ("STREAKS", "EXCUSE", "freez#:%F"),
        ("STREAKS", "EXCUSE", "holidasy:%Y"),
    ],
)
def test_a_query_names_the_option_that_has_no_key(server, layout, command, option, name):
    options, roster, tag = LAYOUTS[layout]
    query = f"{command} {option} {name}".replace("#", tag)
    result = ask(server.url, query, *options, key=roster, code=USAGE)
    assert f"no key matches {option.split()[0]} '{name.replace('#', tag)}'" in result.stderr
    assert result.stdout == ""
    assert ask(server.url, query, *options, "--allow-missing", key=roster).stdout


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_misspelt_roster_is_named_and_stores_nothing(server, layout):
    options, roster, tag = LAYOUTS[layout]
    misspelt = roster.replace("sign", "sing")
    result = ask(server.url, f"STORE paid{tag} DAYS {RANGE} 1 inf", *options, key=misspelt, code=USAGE)
    assert f"no key matches '{misspelt}'" in result.stderr
    assert server.call("EXISTS", "paid", "paid:{b2}") == 2
    assert rows(server.url, f"ACTIVE {RANGE}", *options, "--allow-missing", key=misspelt) == [{"users": 0}]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_one_key_on_any_day_in_any_bucket_is_enough(server, layout):
    options, roster, tag = LAYOUTS[layout]
    query = f"TOP 5 DAY {FIRST_DAY} FILTER paid{tag} EXCUSE signup{tag}:%F EXCUSE holidays:%Y"
    assert rows(server.url, query, *options, key=roster) == [{"user": "250", "streak": 1}]


@pytest.mark.parametrize("days", [[], ["--from", "2025-01-06", "--to", "2025-01-12"]], ids=["fitted", "given"])
@pytest.mark.parametrize(
    ("flag", "name"),
    [("--key", "sing:%F"), ("--filter", "piad"), ("--exclude", "bost"), ("--cohort", "singup:%F"), ("--ids", "dis")],
)
def test_a_report_names_the_key_that_is_missing(server, days, flag, name):
    options = [word for pair in {"--key": ROSTER, flag: name}.items() for word in pair]
    result = run(server.url, "report", "--output", "-", *days, *options, code=USAGE)
    assert f"'{name}'" in result.stderr
    assert ROSTER not in result.stderr
    assert result.stdout == ""


def test_a_filter_that_leaves_nobody_is_blamed_for_an_empty_report(server):
    assert rows(server.url, f"ACTIVE {RANGE} FILTER nobody") == [{"users": 0}]
    assert "--filter" in run(server.url, "report", "--key", ROSTER, "--filter", "nobody", code=USAGE).stderr


def test_a_login_that_may_not_check_is_warned(server):
    server.call("ACL", "SETUSER", "reader", "on", ">pw", "~*", "+signin.keys", "+signin.active")
    result = ask(f"redis://reader:pw@{server.host}:{server.port}", f"ACTIVE {RANGE} EXCLUDE bost")
    assert result.stdout.split() == ["users", "2"]
    assert "warning: can't tell whether 'bost' is misspelt" in result.stderr
