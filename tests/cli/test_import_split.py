"""`import --split` gives each value keys of its own: rosters for events, and bitmaps for a file of users."""

import csv
import io
import random
from datetime import timedelta

import pytest

from tests.cli.layouts import exported, shard
from tests.cli.tool import BAD_FILE, FIRST_DAY, NO_MODULE, REFUSED, USAGE, bits, checkins, define, run
from tests.harness import Cluster
from tests.harness.cluster import slot_of

EVENTS = [
    (user, day, event)
    for seed, event in enumerate(["login", "lesson", "buy"])
    for user, day in checkins(seed, range(0, 250, seed + 1), days=8)
]
random.Random(1).shuffle(EVENTS)
# Each with the way that it is written in a key.
ODD_VALUES = {
    "{a}": "~7Ba~7D",
    "~7Ba~7D": "~7E7Ba~7E7D",
    "%d": "~25d",
    "%v": "~25v",
    "a*?[b]\\": "a~2A~3F~5Bb~5D~5C",
    "a\nb": "a~0Ab",
    "a:b": "a~3Ab",
    "x@idpart": "x~40idpart",
    "United States": "United States",
    "中国": "中国",
    "NA": "NA",
    "na": "na",
}


def as_csv(header, rows):
    text = io.StringIO()
    csv.writer(text).writerows([header.split(","), *rows])
    return text.getvalue()


def events(url, rows, key, *options, **settings):
    text = as_csv("user,day,event", rows)
    return run(url, "import", "--split", "event", "--key", key, *options, stdin=text, **settings)


def users(url, rows, key="country:%v", *options, **settings):
    text = as_csv("id,country", rows)
    return run(url, "import", "--split", "country", "--key", key, *options, stdin=text, **settings)


@pytest.mark.parametrize(
    ("key", "options", "place"),
    [
        ("ev:%v:%F", [], lambda user, day, event: [(f"ev:{event}:{day}", user)]),
        (
            "ev:{b%b}:%v:%F",
            ["--bucket-size", 100],
            lambda user, day, event: [(f"ev:{{b{user // 100}}}:{event}:{day}", user % 100)],
        ),
        ("ev:%v:%u:%Y%m", [], lambda user, day, event: [(f"ev:{event}:{user}:{day:%Y%m}", day.day - 1)]),
        (
            "ev:%v:%F",
            ["--also", "any:%F", "--also", "h:%v:%u:%Y%m"],
            lambda user, day, event: [
                (f"ev:{event}:{day}", user),
                (f"any:{day}", user),
                (f"h:{event}:{user}:{day:%Y%m}", day.day - 1),
            ],
        ),
    ],
)
def test_each_event_gets_its_own_keys(server, key, options, place):
    assert "values:    buy, lesson, login" in events(server.url, EVENTS, key, *options).stdout
    assert bits(server) == {bit for row in EVENTS for bit in place(*row)}
    assert f" 0 new, {len(EVENTS):,} already there" in events(server.url, sorted(EVENTS), key, *options).stdout


def test_without_the_module(spawn):
    server = spawn(module=None)
    events(server.url, EVENTS, "ev:%v:%F", "--tz", "UTC")
    users(server.url, [(1, "DE"), (2, "DE")])
    users(server.url, [(1, "FR")])
    rosters = {(f"ev:{event}:{day}", user) for user, day, event in EVENTS}
    assert bits(server) == rosters | {("country:FR", 1), ("country:DE", 2)}
    assert "ID map" in users(server.url, [("ann", "pro")], "plan:%v", "--ids", "ids", code=NO_MODULE).stderr


def test_a_value_stays_text_and_keeps_its_slot(closing):
    cluster = closing(Cluster())
    rows = [(user, FIRST_DAY, value) for user, value in enumerate(ODD_VALUES)]
    events(cluster.url, rows, "ev:%v:{app}:%F")
    users(cluster.url, enumerate(ODD_VALUES), "is:%v:{app}")
    names = list(enumerate(ODD_VALUES.values()))
    rosters = {(f"ev:{name}:{{app}}:{FIRST_DAY}", user) for user, name in names}
    assert bits(cluster.owner(slot_of("app"))) == rosters | {(f"is:{name}:{{app}}", user) for user, name in names}
    for name in ODD_VALUES.values():
        words = [f"ev:{name}:{{app}}:%F", "DAYS", *[str(FIRST_DAY)] * 2, 1, 1, "FILTER", f"is:{name}:{{app}}"]
        assert cluster.owner(slot_of("app")).call("SIGNIN.SEGMENT", *words) == 1


@pytest.mark.parametrize(
    ("key", "options"), [("ev:%v:%F", "--ids ids"), ("ev:%v:{s%b}:%F", "--ids ids:{s%b} --shards 3")]
)
def test_a_new_event_follows_the_definitions_of_the_others(server, key, options):
    define(server.url, key.replace("%v", "login"), f"{options} --tz Asia/Shanghai --also h:%u:%Y")
    rows = [("ann", "2025-01-05T16:30:00Z", "buy"), ("bob", "2025-01-06T16:30:00Z", "login")]
    assert "TZ Asia/Shanghai" in events(server.url, rows, key).stdout
    assert exported(server.url, "--key", key.replace("%v", "buy")) == {("ann", FIRST_DAY)}
    assert exported(server.url, "--key", "h:%u:%Y") == {("bob", FIRST_DAY + timedelta(1))}


def test_events_that_are_recorded_differently_are_refused(server):
    define(server.url, "ev:login:%F", "--ids ids")
    define(server.url, "ev:buy:%F", "")
    assert "'ev:login:%F' is recorded with IDS ids" in events(server.url, EVENTS, "ev:%v:%F", code=USAGE).stderr
    assert bits(server) == set()


def test_rows_that_wait_for_the_order_of_dates_keep_their_values(server):
    events(server.url, [(1, "01/06/2025", "a"), (2, "01/13/2025", "b")], "ev:%v:%F")
    assert bits(server) == {("ev:a:2025-01-06", 1), ("ev:b:2025-01-13", 2)}


def test_an_event_needs_a_value(server):
    assert "line 2: the value of --split" in events(server.url, [(1, FIRST_DAY, "")], "e:%v:%F", code=BAD_FILE).stderr
    assert "the limit is 256" in events(server.url, [(1, FIRST_DAY, "x" * 257)], "e:%v:%F", code=BAD_FILE).stderr


def test_a_thousand_values_and_no_more(server):
    rows = [(user, FIRST_DAY, f"v{user}") for user in range(1001)]
    table = [(user, value) for user, _, value in rows]
    for refusal in [
        events(server.url, rows, "ev:%v:%F", "--skip-bad-rows", code=BAD_FILE),
        users(server.url, table, code=BAD_FILE),
    ]:
        assert "over 1,000 distinct values" in refusal.stderr
    assert server.call("DBSIZE") == 0
    events(server.url, rows[:1000], "ev:%v:%F")
    users(server.url, table[:1000])
    assert len(bits(server)) == 2000


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--key ev:%v:%F", "--split COLUMN"),
        ("--key ev:%F --split event", "--split needs %v"),
        ("--key ev:%v-%u:%Y --split event", "put a : between"),
        ("--key ev:%v --split event --day day", "--day needs date fields"),
        ("--key ev:{b%b}:%v --split event", "'ev:{b%b}:%v' has %b, so it needs --bucket-size"),
        ("--key ev:%v:%F --split user", "the same column"),
    ],
)
def test_wrong_arguments(server, words, cause):
    assert cause in run(server.url, "import", *words.split(), stdin=as_csv("user,day,event", EVENTS), code=USAGE).stderr


@pytest.mark.parametrize("bucket_size", [None, 200_000])
def test_a_user_has_only_their_latest_value(server, bucket_size):
    chance = random.Random(2)
    key = "country:{b%b}:%v" if bucket_size else "country:%v"
    everyone = chance.sample(range(500_000), 3000)
    latest = {}
    for run_number, values in enumerate([["DE", "FR", "CN"], ["DE", "US", ""], ["JP", "NULL"], ["FR"]]):
        rows = [(chance.choice(everyone), chance.choice(values)) for _ in range(2500)]
        # Only the first import is told the layout.
        users(server.url, rows, key, *(["--bucket-size", bucket_size] if bucket_size and not run_number else []))
        latest.update(rows)
        size = bucket_size or 10**9
        assert bits(server) == {
            (key.replace("%b", str(user // size)).replace("%v", value), user % size)
            for user, value in latest.items()
            if value not in ("", "NULL")
        }


def test_the_summary_and_a_second_run(server):
    users(server.url, [(1, "DE"), (2, "DE")])
    rows = [(1, "US"), (1, "FR"), (2, "DE"), (3, "FR")]
    summary = users(server.url, rows).stdout
    assert "2 added, 1 already there, 1 taken out of another value" in summary
    assert "1 row, replaced by a later one" in summary
    changes = server.info("persistence")["rdb_changes_since_last_save"]
    assert "0 added, 3 already there" in users(server.url, rows).stdout
    assert server.info("persistence")["rdb_changes_since_last_save"] == changes


def test_other_keys_with_the_same_beginning_are_not_touched(server):
    others = {"country:names": "\x7f\x7f", "country:DE:2025-01-06": "\x7f", "country:": "\x7f"}
    server.client().mset(others)
    users(server.url, [(1, "DE"), (2, "*")])
    users(server.url, [(1, "FR"), (2, "FR")])
    assert server.client().mget(others) == list(others.values())
    assert [server.call("BITCOUNT", f"country:{name}") for name in ("DE", "~2A", "FR")] == [0, 0, 2]


def test_a_value_whose_key_is_no_string_spoils_no_later_import(server):
    server.call("HSET", "country:names", "DE", "Germany")
    assert "'country:names'" in users(server.url, [(1, "names")], "country:%v", "--allow-sparse", code=REFUSED).stderr
    users(server.url, [(1, "DE")])
    assert bits(server) == {("country:DE", 1)}


def test_a_bad_file_or_a_dry_run_changes_no_bitmap(server):
    assert "Nothing was written" in users(server.url, [(1, "DE"), ("ann", "DE")], code=BAD_FILE).stderr
    assert "past bit" in users(server.url, [(2**40, "DE")], code=BAD_FILE).stderr
    sparse = [(268_000_000 + value, value) for value in range(5)]
    assert "--allow-sparse" in users(server.url, sparse, code=BAD_FILE).stderr
    assert "Checked 1 row" in users(server.url, [("ann", "DE")], "country:%v", "--ids", "ids", "--dry-run").stdout
    assert server.call("DBSIZE") == 0


@pytest.mark.parametrize("shards", [False, True])
def test_values_go_through_the_id_map_and_wait_for_users_who_come_later(closing, spawn, shards):
    servers = closing(Cluster()) if shards else spawn()
    client = servers.client()
    tag = "{s%b}:" if shards else ""
    layout = ["--ids", f"{tag}ids", *(["--shards", 3] if shards else [])]
    define(servers.url, f"{tag}app:%F", " ".join(map(str, layout)))
    names = [f"user-{number}" for number in range(1300)]

    def check_in(names):
        run(servers.url, "import", "--key", f"{tag}app:%F", stdin=as_csv("user,day", [(u, FIRST_DAY) for u in names]))

    check_in(names[:100])
    summary = users(servers.url, [(name, "DE") for name in reversed(names)], f"{tag}country:%v", *layout).stdout
    assert "1,200 users had no bit yet" in summary
    users(servers.url, [*[(name, "FR") for name in names[::3]], ("nobody", "")], f"{tag}country:%v")
    check_in(names[100:])
    for value, wanted in [("FR", set(names[::3])), ("DE", set(names) - set(names[::3]))]:
        words = ["SCAN", f"{tag}app:%F", "DAYS", FIRST_DAY, FIRST_DAY, 1, 1, "FILTER", f"{tag}country:{value}"]
        assert set(run(servers.url, "query", "--format", "raw-csv", *words).stdout.split()[1:]) == wanted
    assert list(client.scan_iter("*~new*")) == []
    map_name = f"{tag}ids".replace("%b", str(shard("nobody")))
    assert client.execute_command("SIGNIN.ID", map_name, "nobody") == [None]
    refusal = users(servers.url, [(1, "DE")], f"{tag}country:%v", "--ids", f"{tag}other", code=USAGE)
    assert "were written with IDS" in refusal.stderr
