"""The bitmaps of `import --split`: which keys are its own, and how `query`, `report` and `serve` meet them."""

import pytest

from tests.cli.test_import_split import users
from tests.cli.tool import BAD_FILE, REFUSED, USAGE, bits, run, table
from tests.harness import Cluster

DAY = "2025-01-06"
ACTIVE = f"ACTIVE {DAY} {DAY}"
COUNTRIES = [(500, "DE"), (1, "FR"), (2, "XX"), (0, "XX")]


def check_in(url, key, *options):
    run(url, "import", "--key", key, *options, stdin=f"user,day\n500,{DAY}\n1,{DAY}\n")


def dump(server):
    client = server.client(decode_responses=False)
    return {key: client.dump(key) for key in client.scan_iter()}


def query(url, key, command, **settings):
    name, *arguments = command.split()
    return run(url, "query", name, key, *arguments, **settings)


def counts(url, key, split):
    return {row["split"]: row["users"] for row in table(url, key, f"{ACTIVE} SPLIT {split}")}


@pytest.mark.parametrize("options", ["", "--ids ids", "--dry-run", "--ids ids --dry-run", "--allow-sparse"])
@pytest.mark.parametrize("value", ["vip", "count", "empty", "names", DAY])
def test_a_key_that_no_import_made_is_refused(server, value, options):
    server.call("SETBIT", "app:vip", 1, 1)
    server.client().mset({"app:count": "hello", "app:empty": ""})
    server.call("HSET", "app:names", "DE", "Germany")
    check_in(server.url, "app:%F")
    before = dump(server)
    assert (
        f"'app:{value}'" in users(server.url, [(1, "DE"), (3, value)], "app:%v", *options.split(), code=REFUSED).stderr
    )
    assert dump(server) == before


@pytest.mark.parametrize(
    ("key", "options", "layout"),
    [
        ("c:%v", "", "[[],[],[]]"),
        ("c:%v", "--ids ids", '[[],["ids"],[]]'),
        ("c:{b%b}:%v", "--bucket-size 100", '[["%b","100"],[],[]]'),
    ],
)
def test_the_stored_format_of_the_list_of_values(server, key, options, layout):
    users(server.url, [(1, "DE"), (2, "50%")], key, *options.split())
    assert server.call("HGETALL", key.replace("%b", "0")) == {"layout": layout, "value:DE": "", "value:50~25": ""}


def test_a_value_is_its_own_in_each_bucket_apart(server):
    users(server.url, [(1, "vip")], "seg:{b%b}:%v", "--bucket-size", 100)
    server.call("SETBIT", "seg:{b1}:vip", 1, 1)
    assert "'seg:{b1}:vip'" in users(server.url, [(102, "vip")], "seg:{b%b}:%v", code=REFUSED).stderr


def test_adopted_bitmaps_are_changed_from_then_on(server):
    server.call("BITFIELD", "seg:vip", "SET", "u1", 1, 1, "SET", "u1", 2, 1)
    assert "--adopt" in users(server.url, [(1, "DE"), (3, "vip")], "seg:%v", code=REFUSED).stderr
    users(server.url, [(1, "DE"), (3, "vip")], "seg:%v", "--adopt")
    users(server.url, [(4, "vip")], "seg:%v")
    assert bits(server) == {("seg:DE", 1), ("seg:vip", 2), ("seg:vip", 3), ("seg:vip", 4)}


def test_the_id_map_is_never_adopted(server):
    result = users(server.url, [("ann", "ids")], "app:%v", "--ids", "app:ids", "--adopt", code=REFUSED)
    assert "'app:ids'" in result.stderr
    users(server.url, [("ann", "DE")], "app:%v", "--ids", "app:ids")
    assert server.call("BITCOUNT", "app:DE") == 1


def test_an_import_that_broke_off_can_be_run_again(server):
    server.call("ACL", "SETUSER", "half", "on", ">pw", "+@all", "~country:%v", "~country:DE", "%R~country:FR")
    users(f"redis://half:pw@{server.host}:{server.port}", [(1, "DE"), (2, "FR")], code=REFUSED)
    assert bits(server) == {("country:DE", 1)}
    users(server.url, [(1, "DE"), (2, "FR")])
    assert bits(server) == {("country:DE", 1), ("country:FR", 2)}


def test_a_row_that_is_cut_short_takes_nobody_out(server):
    users(server.url, [(2, "FR")])
    words = ["import", "--split", "country", "--key", "country:%v"]
    text = "id,name,country\n1,ann,DE\n2,b"
    assert "line 3: the row ends before column 3" in run(server.url, *words, stdin=text, code=BAD_FILE).stderr
    run(server.url, *words, "--skip-bad-rows", stdin=text)
    assert bits(server) == {("country:DE", 1), ("country:FR", 2)}
    run(server.url, *words, stdin=text + ",")
    assert bits(server) == {("country:DE", 1)}


def test_values_are_trimmed_like_users(server):
    users(server.url, enumerate(["pro", "pro\t", "\xa0pro", "\u3000", "NULL\t"]), "plan:%v")
    assert bits(server) == {("plan:pro", user) for user in range(3)}
    text = '{"id": "ann", "plan": "pro "}\n'
    run(server.url, "import", "--split", "plan", "--key", "p:%v", "--ids", "ids", stdin=text)
    assert server.call("BITCOUNT", "p:pro") == 1


@pytest.mark.parametrize("pattern", ["country:%v", "is%vuser", "users_who_live_in_the_country_%v_today:all"])
def test_bitmaps_with_another_numbering_are_refused(server, tmp_path, pattern):
    check_in(server.url, "app:%F", "--ids", "app:ids")
    users(server.url, COUNTRIES, pattern)
    key = pattern.replace("%v", "DE")
    cause = f"'{key}' was imported with no IDS, but the rosters have IDS app:ids"
    for option in ["FILTER", "EXCLUDE", "ANYOF 1", "SPLIT 1"]:
        assert cause in query(server.url, "app:%F", f"{ACTIVE} {option} {key}", code=USAGE).stderr
    for command in [["report", "--output", tmp_path / "r.html"], ["serve", "--listen", "127.0.0.1:0"]]:
        for option in ["--filter", "--exclude", "--split"]:
            assert cause in run(server.url, *command, "--key", "app:%F", option, key, code=USAGE).stderr


def test_mapped_bitmaps_do_not_suit_plain_rosters(server):
    check_in(server.url, "app:%F")
    users(server.url, COUNTRIES, "country:%v", "--ids", "ids")
    assert "the rosters have no IDS" in query(server.url, "app:%F", f"{ACTIVE} FILTER country:DE", code=USAGE).stderr


def test_mapped_rosters_without_a_record_can_name_their_map(server):
    check_in(server.url, "app:%F", "--ids", "ids")
    users(server.url, COUNTRIES, "country:%v", "--ids", "ids")
    assert server.call("DEL", "app:%F") == 1
    assert counts(server.url, "app:%F", "1 country:DE IDS ids") == {"country:DE": 1}


def test_bitmaps_that_are_not_listed_or_whose_list_is_denied_are_taken_as_they_are(server):
    check_in(server.url, "app:%F", "--ids", "app:ids")
    users(server.url, COUNTRIES)
    server.call("SETBIT", "country:mine", 0, 1)
    assert counts(server.url, "app:%F", "1 country:mine") == {"country:mine": 1}
    server.call("ACL", "SETUSER", "reader", "on", ">pw", "~*", "+@all", "-hget")
    assert counts(f"redis://reader:pw@{server.host}:{server.port}", "app:%F", "1 country:FR") == {"country:FR": 1}


def test_buckets_must_be_of_one_size(closing):
    url = closing(Cluster()).url
    check_in(url, "app:{b%b}:%F", "--bucket-size", 100)
    users(url, COUNTRIES, "wide:{b%b}:%v", "--bucket-size", 1000)
    assert "BUCKET %b 1000" in query(url, "app:{b%b}:%F", ACTIVE + " FILTER wide:{b%b}:DE", code=USAGE).stderr
    users(url, COUNTRIES, "c:{b%b}:%v", "--bucket-size", 100)
    assert counts(url, "app:{b%b}:%F", "1 c:{b%b}:%v") == {"c:{b%b}:DE": 1, "c:{b%b}:FR": 1, "c:{b%b}:XX": 0}
    assert counts(url, "app:{b0}:%F", "1 c:{b0}:FR") == {"c:{b0}:FR": 1}


def test_a_split_by_the_pattern_compares_all_values(server):
    check_in(server.url, "app:%F", "--ids", "app:ids")
    users(server.url, COUNTRIES, "c:%v", "--ids", "app:ids")
    assert counts(server.url, "app:%F", "1 c:%v") == {"c:DE": 1, "c:FR": 1, "c:XX": 0}
    report = ["report", "--key", "app:%F", "--output", "-", "--split"]
    page = run(server.url, *report, "c:%v").stdout
    assert "c:XX" in page
    assert page == run(server.url, *report, "c:DE", "c:FR", "c:XX").stdout
    assert "no bitmaps of 'cc:%v'" in run(server.url, *report, "cc:%v", code=USAGE).stderr
    assert "put one value in its place" in query(server.url, "app:%F", f"{ACTIVE} FILTER c:%v", code=USAGE).stderr
    users(server.url, enumerate(range(257)), "n:%v", "--ids", "app:ids")
    assert "257 bitmaps" in run(server.url, *report, "n:%v", code=USAGE).stderr
