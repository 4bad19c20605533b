"""The report's figures, against plain sets; and that it is one inert file."""

import re
from datetime import UTC, date, datetime, timedelta

import pytest

from tests.cli.report_page import Report
from tests.cli.tool import BUCKETED, FIRST_DAY, ROSTER, USAGE, as_file, checkins, load, run
from tests.support.clock import noon_zone


def test_figures_follow_the_data(server):
    pairs = checkins(5, days=70)
    last = FIRST_DAY + timedelta(69)
    load(server.url, pairs)
    report = Report(server.url)

    def active(days):
        return len({user for user, day in pairs if (last - day).days < days})

    assert f"{active(70)} users checked in from 6 January 2025 to 16 March 2025" in report.text
    for name, days in [("Daily", 1), ("Weekly", 7), ("Monthly", 30)]:
        assert f"{name} active {active(days)} " in report.text
    stickiness = sum((last - day).days < 30 for _, day in pairs) / 30 / active(30)
    assert f"Stickiness {stickiness:.1%}" in report.text

    weeks = [{user for user, day in pairs if (day - FIRST_DAY).days // 7 == week} for week in range(10)]
    assert [row[1] for row in report.tables["lifecycle"][1:]] == [str(len(week)) for week in weeks]
    assert [row[0] for row in report.tables["tiers"]] == ["low 1–8 days", "regular 9–25 days", "high 26–30 days"]
    assert sum(int(row[2]) for row in report.tables["tiers"]) == active(30)
    assert sum(int(row[2]) for row in report.tables["streaks"]) == active(1)
    seen = set(pairs)
    streaks = {user: next(n for n in range(99) if (user, last - timedelta(n)) not in seen) for user, _ in pairs}
    best = sorted(streaks, key=lambda user: (-streaks[user], user))[:10]
    assert [(row[1], row[3]) for row in report.tables["top"]] == [(f"User {u}", f"{streaks[u]} days") for u in best]

    load(server.url, pairs, key=BUCKETED)
    assert Report(server.url, "--bucket-size", 100, key=BUCKETED).tables == report.tables


def test_the_mean_is_weighted_keeps_zeros_and_leaves_out_unfinished_periods(server):
    months = {1: range(10), 2: [*range(5), *range(100, 130)], 3: [0, 200], 4: [0, 1, 100, 200]}
    load(server.url, [(user, date(2025, month, 10)) for month, users in months.items() for user in users])
    assert Report(server.url, "--by", "month").tables["retention"] == [
        ["Cohort", "Users", "Month 1", "Month 2", "Month 3"],
        ["Jan 2025", "10", "50.0% 5", "10.0% 1", "20.0%* 2"],
        ["Feb 2025", "30", "0.0% 0", "3.3%* 1", ""],
        ["Mar 2025", "1", "100.0%* 1", "", ""],
        ["Mean", "", "12.5% 5 of 40", "10.0% 1 of 10", ""],
    ]


def test_the_lifecycle_stops_at_the_last_day(server):
    load(server.url, [(1, date(2025, 2, 3)), (1, date(2025, 3, 20)), (2, date(2025, 3, 5)), (3, date(2025, 3, 11))])
    assert Report(server.url, "--by", "month", "--to", "2025-03-10").tables["lifecycle"][1:] == [
        ["Feb 2025", "1", "1", "0", "0", "0"],
        ["Mar 2025*", "1", "1", "0", "0", "1"],
    ]


def test_users_below_the_first_level_have_a_row(server):
    days = {1: 2, 2: 4, 3: 5, 4: 10}
    load(server.url, [(user, FIRST_DAY + timedelta(day)) for user in days for day in range(days[user])])
    assert Report(server.url, "--levels", "a:5,b:10").tables["tiers"] == [
        ["below a 1–4 days", "", "2", "50.0%"],
        ["a 5–9 days", "", "1", "25.0%"],
        ["b 10–30 days", "", "1", "25.0%"],
    ]


def test_users_of_a_filter_who_had_not_come_yet_are_in_no_tier(server):
    load(server.url, [(1, FIRST_DAY), (2, FIRST_DAY + timedelta(9))])
    server.call("SET", "paid", b"\xff")
    tiers = Report(server.url, "--filter", "paid", "--to", FIRST_DAY).tables["tiers"]
    assert [row[2:] for row in tiers] == [["1", "100.0%"], ["0", "0.0%"], ["0", "0.0%"]]


@pytest.mark.parametrize("first", [0, 20, 39, 45])
def test_stickiness_after_a_gap_does_not_depend_on_the_first_day(server, first):
    load(server.url, [(1, FIRST_DAY + timedelta(day)) for day in [*range(10), *range(31, 46)]])
    assert "Stickiness 50.0%" in Report(server.url, "--from", FIRST_DAY + timedelta(first)).text


def test_a_period_with_check_ins_from_before_the_report_is_left_out(server):
    load(server.url, [(day, FIRST_DAY + timedelta(day)) for day in range(14)])
    report = Report(server.url, "--by", "week", "--from", "2025-01-10")
    assert "10 users checked in from 10 January 2025" in report.text
    assert "The week of 10 January 2025 is left out" in report.text
    assert report.tables["retention"][1][:2] == report.tables["lifecycle"][1][:2] == ["13 Jan 2025", "7"]
    assert "lifecycle" not in Report(server.url, "--by", "month", "--from", "2025-01-10").tables


def test_the_ends_may_be_periods(server):
    today = datetime.now(UTC).date()
    server.call("CONFIG", "SET", "signin.timezone", noon_zone())
    load(server.url, [(1, date(2025, 1, 31)), (2, date(2025, 2, 1))])
    january = Report(server.url, "--from", "2025-01", "--to", "2025-01")
    assert "1 user checked in from 1 January 2025 to 31 January 2025" in january.text
    for first in (today - timedelta(back) for back in range(7, 14)):
        report = Report(server.url, "--from", "last-week", "--to", "last-week", "--week-start", f"{first:%a}")
        assert f"from {first:%-d %B %Y} to {first + timedelta(6):%-d %B %Y}" in report.text


def test_today_is_left_out_unless_asked_for(server):
    today = datetime.now(UTC).date()
    server.call("CONFIG", "SET", "signin.timezone", noon_zone())
    load(server.url, [(1, today - timedelta(1)), (2, today)])
    assert "1 user checked in" in Report(server.url).text
    report = Report(server.url, "--to", "today")
    assert "still under way" in report.text
    assert [row[1] for row in report.tables["top"]] == ["User 1", "User 2"]


def test_a_moment_is_read_in_the_zone_of_the_server(server):
    server.call("CONFIG", "SET", "signin.timezone", "Asia/Shanghai")
    load(server.url, [(1, date(2025, 1, 6)), (2, date(2025, 1, 7))])
    assert "2 users checked in" in Report(server.url, "--to", "2025-01-06T16:30:00Z").text


def test_names_stay_text_and_nothing_is_fetched(server):
    markup = "<script>x</script><img src=x>"
    key = markup + ":%F"
    load(server.url, [(markup, FIRST_DAY)], "--ids", "ids", key=key)
    server.call("SET", markup, b"\xff")
    names = ["--title", markup, "--levels", f"{markup}:1", "--filter", markup, "--split", markup, "--funnel", key]
    report = Report(server.url, "--ids", "ids", *names, key=key)
    assert report.tables["groups"][1][0] == report.tables["group-activity"][0][1] == markup
    assert report.tables["top"][0][1] == f"User {markup}"
    assert report.tables["tiers"][0][0].startswith(markup)
    assert report.files["top-streaks.csv"][1][1] == report.files["tiers.csv"][1][0] == markup
    assert key in report.text
    assert "svg" in report.tags
    assert not report.tags & {"script", "img", "link", "iframe"}
    assert "src" not in report.attributes
    assert report.html.count("href=") == report.html.count('href="data:text/csv;') == len(report.files)
    assert "url(" not in report.html


def test_the_heading_names_the_audience(server):
    load(server.url, [(1, FIRST_DAY)])
    server.call("MSET", "paid", b"\xff", "cn", b"\xff", "bots", b"\x01")
    assert Report(server.url).text.startswith(f"Check-in report All users of “{ROSTER}” 1 user")
    report = Report(server.url, "--title", "Fans", "--filter", "paid", "--filter", "cn", "--exclude", "bots")
    assert report.text.startswith(f"Fans Users of “{ROSTER}” who are in “paid” and in “cn” and not in “bots” 1 user")


def on_days(days, users=(1,)):
    return [(user, FIRST_DAY + timedelta(day)) for day in days for user in users]


def test_gaps_are_stated(server):
    load(server.url, on_days(set(range(70)) - {3, 4, 5, 20}))
    both = "no check-ins at all on 4 days: 9 January 2025 to 11 January 2025, 26 January 2025."
    assert both in Report(server.url).text
    # The last day's MAU counts the 26th, which is before this report.
    assert "on 1 day: 26 January 2025." in Report(server.url, "--from", "2025-02-10", "--to", "2025-02-15").text
    assert "Gap" not in Report(server.url, "--from", "2025-02").text
    assert "Gap" not in Report(server.url, "--to", "2025-01-08").text, "the days before the first check-in"


def test_only_the_longest_of_many_gaps_are_named(server):
    load(server.url, on_days([0, 2, 4, 6, 8, 10, 12, 16]))
    longest = "7 January 2025, 9 January 2025, 11 January 2025, 13 January 2025, 19 January 2025 to 21 January 2025"
    assert f"at all on 9 days. The longest gaps: {longest}." in Report(server.url).text


def test_a_day_on_which_only_others_came_is_no_gap(server):
    load(server.url, on_days([0, 3]) + on_days([1], users=[9]))
    server.call("SET", "paid", b"\xff")
    assert "at all on 1 day: 8 January 2025." in Report(server.url, "--filter", "paid").text


def test_data_that_has_stopped_is_stated(server):
    today = datetime.now(UTC).date()
    server.call("CONFIG", "SET", "signin.timezone", noon_zone())
    load(server.url, [(1, today - timedelta(4))])
    assert "none of its users checked in on the 3 days after it" in Report(server.url).text
    assert "ends early" not in Report(server.url, "--to", "today-4").text
    assert "at all on 3 days" in Report(server.url, "--to", "today").text, "today's check-ins may still come"
    load(server.url, [(1, today - timedelta(1))])
    assert "ends early" not in Report(server.url).text


def changes(report):
    return re.findall(r"(No change|[▲▼] \S+)(?: pts)? in 4 weeks", report.text)


def test_an_unchanged_figure_has_no_arrow(server):
    load(server.url, on_days(range(60), users=range(4000)))
    assert changes(Report(server.url)) == ["No change"] * 4
    load(server.url, on_days([59], users=[4000]))
    assert changes(Report(server.url)) == ["▲ <0.1%"] * 3 + ["▼ <0.1"]


@pytest.mark.parametrize("days", [1, 7, 28, 29, 60])
def test_the_change_does_not_depend_on_the_first_day(server, days):
    load(server.url, on_days(range(60)) + on_days([31], users=[2]) + on_days([58], users=[3, 4]))
    report = Report(server.url, "--from", FIRST_DAY + timedelta(60 - days))
    assert changes(report) == ["▼ 50.0%", "▲ 50.0%", "▲ 100.0%", "▼ 24.2"]
    assert len(report.tables["activity"][1:]) == days


def test_nothing_is_compared_with_the_time_before_the_data(server):
    load(server.url, on_days(range(30)))
    assert changes(Report(server.url, "--to", FIRST_DAY + timedelta(27))) == []
    assert changes(Report(server.url)) == ["No change"] * 3, "stickiness needs a whole month"


def test_a_file_has_one_value_a_cell(server):
    months = {1: range(3000), 2: [*range(1500), 5000], 3: [0, 1, 2]}
    load(server.url, [(user, date(2025, month, 10)) for month, users in months.items() for user in users])
    files = Report(server.url, "--by", "month").files
    assert files["retention.csv"] == [
        ["Cohort", "Users", "Month 1 share", "Month 2 share", "Month 1 users", "Month 2 users", "Finished months"],
        ["2025-01-01", "3000", "0.500000", "0.001000", "1500", "3", "1"],
        ["2025-02-01", "1", "0.000000", "", "0", "", "0"],
        ["Mean", "", "0.500000", "", "1500", "", "1"],
    ]
    assert files["lifecycle.csv"][::3] == [
        ["Month", "Active", "New", "Returning", "Resurrected", "Dormant", "Finished"],
        ["2025-03-01", "3", "0", "3", "0", "1498", "no"],
    ]
    assert files["activity.csv"][1] == ["2025-01-10", "3000", "3000", "3000"]
    assert files["tiers.csv"][1] == ["low", "1–8 days", "1501", "1.000000"]
    assert files["streaks.csv"][1:] == [["1 day", "3", "1.000000"]]


def test_names_stay_text_in_a_file(server):
    load(server.url, on_days([0], users=["=1+1", "007", '"a,""b""#%41"', "张三"]), "--ids", "ids")
    server.call("SET", "+1", b"\xff")
    files = Report(server.url, "--ids", "ids", "--levels", "@top:1", "--split", "+1").files
    assert files["groups.csv"][1][0] == files["group-activity.csv"][0][1] == "'+1"
    assert sorted(row[1] for row in files["top-streaks.csv"][1:]) == ["'007", "'=1+1", 'a,"b"#%41', "张三"]
    assert files["tiers.csv"][1][0] == "'@top"


def test_all_of_many_groups_are_in_the_table_and_the_largest_are_drawn(server):
    """So many groups of so many days are more than the module counts in one call."""
    load(server.url, on_days([0, 1, 99], users=range(256)))
    keys = [f"first:{size}" for size in range(1, 257)]
    server.client().mset({key: (2**256 - 2 ** (255 - index)).to_bytes(32) for index, key in enumerate(keys)})
    report = Report(server.url, "--by", "day", "--split", *keys)
    assert [row[:2] for row in report.tables["groups"][1:-1]] == [[key, key.removeprefix("first:")] for key in keys]
    assert report.tables["group-activity"][0][1:] == keys[-8:]
    assert "The chart has the 8 largest groups" in report.text


def test_groups_and_funnels_of_shards(server):
    shards = ["--ids", "ids:{s%b}", "--shards", 3]
    for event, users in {"visit": "abcdef", "buy": "fed"}.items():
        run(server.url, "import", "--key", event + ":{s%b}:%F", *shards, stdin=as_file(on_days([0], users)))
    run(server.url, "query", "STORE", "buy:{s%b}:%F", "buyers:{s%b}", "DAYS", FIRST_DAY, FIRST_DAY, 1, 1)
    report = Report(server.url, "--funnel", "buy:{s%b}:%F", "--split", "buyers:{s%b}", key="visit:{s%b}:%F")
    assert [row[3] for row in report.tables["funnel"][1:]] == ["6", "3", "3", "3"]
    assert "the last within 7 days of the first" in report.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--split", "paid", "piad"], "no key matches SPLIT 'piad'"),
        (["--split", *["paid"] * 257], "at most 256"),
        (["--funnel", "by:%F"], "no key matches STEP 'by:%F'"),
        (["--funnel", *[ROSTER] * 8], "at most 7"),
        (["--funnel", ROSTER, "--within", 366], "--within"),
        (["--within", 3], "--funnel"),
        (["--lang", "fr"], "en, zh"),
    ],
)
def test_wrong_options_are_refused(server, options, message):
    load(server.url, [(1, FIRST_DAY)])
    server.call("SET", "paid", b"\xff")
    assert message in run(server.url, "report", "--key", ROSTER, "--output", "-", *options, code=USAGE).stderr


def test_groups_and_funnels_need_no_module(server, spawn):
    reports = []
    for each in (server, spawn(module=None)):
        load(each.url, checkins(2, users=range(80)))
        load(each.url, checkins(3, users=range(80))[::9], key="buy:%F")
        each.call("MSET", "test:a", b"\x55" * 10, "test:b", b"\xaa" * 10)
        reports.append(Report(each.url, "--funnel", "buy:%F", "--split", "test:a", "test:b"))
    assert len(reports[0].files["funnel.csv"][1:]) == 6
    assert reports[0].files == reports[1].files


def test_a_chart_of_many_years_has_fewer_points_than_its_table_has_rows(server):
    load(server.url, on_days([-3299, 0]))
    report = Report(server.url, "--from", FIRST_DAY - timedelta(3299))
    points = re.findall(r'name="activity"><span class="tip"><b>(.*?)</b>', report.html)
    assert len(points) == 1100
    assert points == [row[0] for row in report.tables["activity"][1:]][2::3]


def test_empty_days(server, tmp_path):
    output = tmp_path / "report.html"
    command = ["report", "--key", ROSTER, "--output", output, "--allow-missing"]
    assert "no check-ins" in run(server.url, *command, code=USAGE).stderr
    assert not output.exists()
    run(server.url, *command, "--from", "1970-01-01", "--to", "1970-03-01")
    assert "Nobody joined" in output.read_text()
    assert "NaN" not in output.read_text()
