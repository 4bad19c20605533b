"""After `define`, or any import, `--key` is enough, and an option that contradicts the records changes nothing."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.cli.tool import BAD_FILE, BUCKETED, FIRST_DAY, REFUSED, ROSTER, USAGE, as_file, bits, define, run, table

RANGE = "2025-01-06 2025-01-12"
# 2025-01-06 in Shanghai, and the day before in UTC.
MOMENT = "2025-01-05T16:30:00Z"


def load(server, key, pairs, *options, **settings):
    return run(server.url, "import", "--key", key, *options, stdin=as_file(pairs), **settings)


def described(server, key):
    words = server.call("SIGNIN.DESCRIBE", key)
    return None if words is None else " ".join(words)


def bucket(index):
    return BUCKETED.replace("%b", str(index))


def test_one_definition_serves_every_command(server):
    options = "--ids app:ids --tz Asia/Shanghai --also app:u:%u:%Y --first-bit 1 --excuse ice:%F --rest sun --gap 2"
    assert "Defined 'app:%F'" in define(server.url, "app:%F", options).stdout
    assert described(server, "app:%F") == "IDS app:ids TZ Asia/Shanghai ALSO app:u:%u:%Y EXCUSE ice:%F REST sun GAP 2"
    assert (
        "recorded:  FIRSTBIT 1 IDS app:ids" in load(server, "app:%F", [("ann", MOMENT), ("ann", "2025-01-08")]).stdout
    )
    load(server, "ice:%F", [("ann", "2025-01-07")])
    assert server.call("GETBIT", "app:2025-01-06", 0) == server.call("GETBIT", "app:u:ann:2025", 6) == 1
    assert table(server.url, "app:%F", "TOP 5 DAY 2025-01-08") == [{"user": "ann", "streak": 2}]
    page = run(server.url, "report", "--key", "app:%F", "--output", "-").stdout
    assert "Asia/Shanghai" in page
    assert ">ann<" in page


@pytest.mark.parametrize(
    ("key", "options", "user", "place"),
    [
        (BUCKETED, ["--bucket-size", 100], 742, ("sign:{b7}:20250106", 42)),
        ("s:%u:%Y%m", ["--first-bit", 1], 7, ("s:7:202501", 6)),
        ("s:%u", ["--origin", "2025-01-01"], 7, ("s:7", 5)),
    ],
)
def test_a_guard_from_an_import_is_enough_too(server, key, options, user, place):
    load(server, key, [(555, FIRST_DAY)], *options)
    before = bits(server)
    load(server, key, [(user, FIRST_DAY)])
    assert bits(server) - before == {place}


def test_a_guard_gives_a_query_its_id_map(server):
    load(server, ROSTER, [("ann", FIRST_DAY)], "--ids", "ids")
    assert table(server.url, ROSTER, f"SCAN DAYS {RANGE} 1 inf") == [{"user": "ann"}]


@pytest.mark.parametrize(
    ("key", "first", "second", "recorded"),
    [
        # The second import would put user 742 into a bucket that has no record.
        (BUCKETED, "--bucket-size 100", "--bucket-size 1000", "BUCKET %b 100"),
        (BUCKETED, "--bucket-size 100", "--shards 4 --ids ids:{b%b}", "no IDS"),
        (BUCKETED, "--shards 4 --ids ids:{b%b}", "--shards 8 --ids ids:{b%b}", "SHARD %b 4"),
        (ROSTER, "--ids ids", "--ids other", "IDS ids"),
        ("s:%u:%Y", "--first-bit 1", "--first-bit 0", "FIRSTBIT 1"),
        ("s:%u", "--origin 2025-01-01", "--origin 2024-01-01", "ORIGIN 2025-01-01"),
    ],
)
def test_another_layout_is_refused_before_anything_is_written(server, key, first, second, recorded):
    load(server, key, [(742, FIRST_DAY)], *first.split())
    before = server.call("DEBUG", "DIGEST")
    for dry_run in ([], ["--dry-run"]):
        error = load(server, key, [(742, "2025-01-07")], *second.split(), *dry_run, code=USAGE).stderr
        assert f"is recorded with {recorded}" in error
    assert "--replace" in define(server.url, key, second, code=USAGE).stderr
    assert server.call("DEBUG", "DIGEST") == before


def test_options_may_repeat_a_definition_but_not_contradict_it(server):
    define(server.url, ROSTER, "--tz +08:00 --day-start 4:00 --week-start sun")
    load(server, ROSTER, [(1, FIRST_DAY)], "--tz", "UTC+8", "--day-start", "04:00")
    for option in (["--tz", "UTC"], ["--day-start", "00:00"], ["--ids", "ids"]):
        assert "is recorded with" in load(server, ROSTER, [(2, FIRST_DAY)], *option, code=USAGE).stderr
        assert "is recorded with" in run(server.url, "report", "--key", ROSTER, *option, code=USAGE).stderr
    assert bits(server) == {("sign:20250106", 1)}


def test_define_keeps_what_is_left_out_unless_it_replaces(server):
    define(server.url, BUCKETED, "--bucket-size 100 --tz UTC --also u:{b%b}:%u:%Y --first-bit 1")
    assert "in 3 buckets" in define(server.url, BUCKETED, "--buckets 3 --rest sun").stdout
    assert described(server, bucket(2)) == "BUCKET 2 100 TZ UTC ALSO u:{b2}:%u:%Y REST sun"
    assert described(server, "u:{b2}:%u:%Y") == "FIRSTBIT 1"
    define(server.url, BUCKETED, "--bucket-size 50 --replace")
    assert [described(server, bucket(index)) for index in range(3)] == [f"BUCKET {index} 50" for index in range(3)]


def test_buckets_from_before_there_were_records_are_found_and_defined(server):
    server.call("SETBIT", "sign:{b7}:20250106", 42, 1)
    assert "--bucket-size" in run(server.url, "query", "ACTIVE", BUCKETED, *RANGE.split(), code=USAGE).stderr
    define(server.url, BUCKETED, "--bucket-size 100")
    assert server.call("SIGNIN.CHECKED", bucket(7), "USER", 742, "DAY", str(FIRST_DAY)) == 1
    assert table(server.url, BUCKETED, f"SCAN DAYS {RANGE} 1 inf") == [{"user": "742"}]


@pytest.mark.parametrize("defaults", ["", "--tz Asia/Shanghai --also u:{b%b}:%u:%Y --first-bit 1"])
def test_an_import_gives_a_new_bucket_the_definition_but_not_its_own_options(server, defaults):
    define(server.url, BUCKETED, f"--bucket-size 100 {defaults}")
    load(server, BUCKETED, [(742, FIRST_DAY)], "--day-start", "04:00", "--also", "once:{b%b}:%F")
    assert described(server, bucket(7)) == described(server, bucket(0)).replace("0 100", "7 100").replace("b0", "b7")
    assert server.call("SIGNIN.CHECKED", bucket(7), "USER", 742, "DAY", str(FIRST_DAY)) == 1
    assert server.call("GETBIT", "u:{b7}:742:2025", 6) == bool(defaults)


def test_a_bucket_with_only_a_guard_is_asked_with_the_defaults_of_the_others(server):
    define(server.url, BUCKETED, "--bucket-size 100 --tz Asia/Shanghai --rest tue")
    for user in (1, 742):
        index = user // 100
        days = ["DATES", 2, "2025-01-06", "2025-01-08"]
        server.call("SIGNIN.CHECKIN", bucket(index), "USER", user, *days, "BUCKET", index, 100)
    assert table(server.url, BUCKETED, f"ACTIVE {MOMENT} {MOMENT}") == [{"users": 2}]
    assert table(server.url, BUCKETED, "STREAKS DAY 2025-01-08") == [{"streak": 2, "users": 2}]

    server.call("SIGNIN.DEFINE", bucket(0), "BUCKET", 0, 100, "WEEKSTART", "sun")
    error = run(server.url, "query", "ACTIVE", BUCKETED, "this-week", "this-week", code=REFUSED).stderr
    assert "bucket 7" in error
    define(server.url, BUCKETED, "")
    assert table(server.url, BUCKETED, f"ACTIVE {RANGE}") == [{"users": 2}]


@pytest.mark.parametrize(
    ("other", "repair"),
    [("BUCKET 7 50 TZ UTC", "--bucket-size 100 --replace"), ("BUCKET 7 100 TZ +08:00", "--tz UTC")],
)
def test_records_that_disagree_are_an_error_until_define_repairs_them(server, other, repair):
    define(server.url, BUCKETED, "--bucket-size 100 --tz UTC")
    server.call("SIGNIN.DEFINE", bucket(7), *other.split())
    pairs = [(1, FIRST_DAY), (742, FIRST_DAY)]
    assert "disagree: bucket 0 has" in load(server, BUCKETED, pairs, code=REFUSED).stderr
    assert bits(server) == set()
    assert "disagree" in run(server.url, "query", "ACTIVE", BUCKETED, *RANGE.split(), code=REFUSED).stderr
    define(server.url, BUCKETED, repair)
    load(server, BUCKETED, pairs)
    assert table(server.url, BUCKETED, f"ACTIVE {RANGE}") == [{"users": 2}]


def test_an_import_stops_at_a_definition_that_bucket_0_lacks(server):
    load(server, BUCKETED, [(1, FIRST_DAY)], "--bucket-size", 100)
    server.call("SIGNIN.DEFINE", bucket(7), "BUCKET", 7, 100, "TZ", "Asia/Shanghai")
    assert "only some buckets" in load(server, BUCKETED, [(742, MOMENT)], code=REFUSED).stderr


def test_the_key_of_one_bucket_takes_only_its_users(server):
    define(server.url, BUCKETED, "--bucket-size 100 --buckets 8")
    load(server, bucket(7), [(742, FIRST_DAY)])
    assert "not in bucket 7" in load(server, bucket(7), [(1, FIRST_DAY)], code=REFUSED).stderr
    assert table(server.url, bucket(7), f"SCAN DAYS {RANGE} 1 inf") == [{"user": "742"}]


def test_a_history_without_a_record_does_not_inherit_a_first_bit(server):
    define(server.url, "m:%u:%Y%m", "--first-bit 1")
    assert "--first-bit 1" in load(server, "m:%u:%Y%m", [(1, FIRST_DAY)], "--also", "y:%u:%Y", code=USAGE).stderr


@pytest.mark.parametrize("key", ["r:%F", "r:%u:%Y%m"])
def test_days_past_keep_go_only_to_the_history(server, key):
    today = datetime.now(UTC).date()
    pairs = [("ann", today - timedelta(days)) for days in range(100, 0, -1)]
    map_option = "" if "%u" in key else "--ids ids"
    define(server.url, key, f"--tz UTC --keep 5 {map_option}")
    assert "would expire at once" in load(server, key, pairs, code=BAD_FILE).stderr
    define(server.url, key, "--also u:%u:%Y")
    summary = load(server, key, pairs).stdout
    assert "100 new" in summary
    assert "past KEEP" in summary
    assert server.call("SIGNIN.STREAK", key, "USER", "ann", "DAY", str(pairs[-1][1])) == 100
    assert all(server.call("TTL", name) > 0 for name, _ in bits(server) if name.startswith("r:"))


def test_a_login_that_may_not_read_records_must_name_the_clock(server):
    define(server.url, ROSTER, "--tz Asia/Shanghai")
    server.call("ACL", "SETUSER", "loader", "on", ">pw", "~*", "+signin.checkin", "+setbit", "+config|get")
    words = [f"redis://loader:pw@{server.host}:{server.port}", "import", "--key", ROSTER]
    assert "SIGNIN.DESCRIBE" in run(*words, stdin=as_file([(1, MOMENT)]), code=USAGE).stderr
    run(*words, "--tz", "Asia/Shanghai", "--day-start", "00:00", stdin=as_file([(1, MOMENT)]))
    assert bits(server) == {("sign:20250106", 1)}


@pytest.mark.parametrize(
    ("key", "options", "code", "cause"),
    [
        (BUCKETED, "", USAGE, "--bucket-size or --shards"),
        (BUCKETED, "--shards 4", USAGE, "needs an ID map"),
        (BUCKETED, "--shards 4 --ids ids", USAGE, "same hash tag"),
        (BUCKETED, "--bucket-size 4 --excuse ice:%F", USAGE, "needs %b"),
        (BUCKETED, "--bucket-size 4 --also u:{%b}:%u:%Y", USAGE, "same hash tag"),
        (ROSTER, "--buckets 4", USAGE, "--buckets is for"),
        (ROSTER, "--ids ids:{%b}", USAGE, "the key has none"),
        ("sign:42", "--origin 2025-01-01", REFUSED, "can't be defined"),
    ],
)
def test_definitions_that_make_no_sense(server, key, options, code, cause):
    assert cause in define(server.url, key, options, code=code).stderr
    assert server.call("DBSIZE") == 0
