"""Archives, JSON, further delimiters, names and dates; --where and --user-id; and what is said of a file."""

import bz2
import gzip
import io
import json
import lzma
import tarfile

import pytest

from tests.cli.tool import BAD_FILE, USAGE, bits, load, table

EXPECTED = {("sign:20250131", 7), ("sign:20250220", 1200)}
PLAIN = "user,day\n7,2025-01-31\n1200,2025-02-20\n"
# What `zstd -19` makes of PLAIN with each row 20 times. It ends in a checksum.
ZSTD = bytes.fromhex(
    "28b52ffd0468550100e8757365722c6461790a372c323032352d30312d333131323030322d323003002e4091992e59076a3201793d6f64"
)
ZSTD_FRAME_WITHOUT_DATA = b"\x50\x2a\x4d\x18\x02\0\0\0ab"
OBJECTS = [{"userId": "7", "ts": 1738281600000, "tags": [{"userId": 1}]}, {"ts": "2025-02-20", "userId": 1200}]


def lines(*objects):
    return "".join(json.dumps(one) + "\n" for one in objects)


def tar_of(text):
    archive, entry = io.BytesIO(), tarfile.TarInfo("export.csv")
    entry.size = len(text)
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        tar.addfile(entry, io.BytesIO(text.encode()))
    return archive.getvalue()


def load_in_shanghai(server, text, options="", **settings):
    return load(server.url, text, "--tz", "Asia/Shanghai", *options.split(), **settings)


READABLE = {
    "gzip": (gzip.compress(PLAIN.encode()), ""),
    "gzip of UTF-16": (gzip.compress(PLAIN.encode("utf-16")), ""),
    "two gzip members": (gzip.compress(PLAIN[:15].encode()) + gzip.compress(PLAIN[15:].encode()), ""),
    "zstd": (ZSTD, ""),
    "zstd frames": (ZSTD_FRAME_WITHOUT_DATA + ZSTD + ZSTD_FRAME_WITHOUT_DATA + ZSTD, ""),
    "JSON lines": (lines(*OBJECTS), ""),
    "JSON lines from Windows": ("\ufeff" + lines(*OBJECTS).replace("\n", "\r\n\r\n"), ""),
    "gzipped JSON lines": (gzip.compress(lines(*OBJECTS).encode()), ""),
    "JSON with comments": ("// Exported today\n" + lines(OBJECTS[0]) + "# Page 2\n" + lines(OBJECTS[1]), ""),
    "JSON list": (json.dumps(OBJECTS), ""),
    "indented JSON list": (json.dumps(OBJECTS, indent=2), ""),
    "indented JSON objects": ("".join(json.dumps(one, indent=2) + "\n" for one in OBJECTS), ""),
    "JSON objects without line breaks": ("".join(map(json.dumps, OBJECTS)), ""),
    "nested fields by their usual names": (lines(*({"event": "a", "properties": one} for one in OBJECTS)), ""),
    "nested fields by path": (
        lines({"a": {"b": {"c": 7}, "c": 1}, "t": "2025-01-31"}, {"t": "2025-02-20", "a.b": {"c": "1200"}}),
        "--user a.b.c --day t",
    ),
    "escapes": ('{"us\\u0065r":"\\u0037","day":"2025\\/01\\/31"}\n{"user":1200.0,"day":20250220}', ""),
    "mongoexport": (
        lines(
            {"uid": {"$numberLong": "7"}, "createdAt": {"$date": "2025-01-30T16:00:00Z"}},
            {"uid": 1200, "createdAt": {"$date": {"$numberLong": "1740009600000"}}},
        ),
        "",
    ),
    "aligned": (" customer_id  date     items\n 00007 20250131  1\n  1200 20250220 12 \n", ""),
    "spaces without a header": ("7 2025-01-31\n1200 2025-02-20\n", ""),
    "spaces and times": ("day user\n2025-01-30 16:00:00 +0000 7\n2025-02-20 1200\n", ""),
    "spaces and times without a header": ("2025-01-30 16:00 UTC 7\n2025-02-19 23:00 UTC 1200\n", ""),
    "spaces, numbered as in awk": ("2025-01-30 16:00 UTC a 7\n2025-02-19 23:00 UTC b 1200\n", "--user 5 --day 1"),
    "spaces and quotes": ('"user" "note" "day"\n7 "a b" "Jan 31, 2025"\n1200 c 2025-02-20\n', ""),
    "two colons": ("7::a, b::::1738281600\n1200::c: d::5::1740009600\n", "--user 1 --day 4"),
    "two colons and times": ("day::user\n2025-01-30 16:00:00+00:00::7\n2025-02-20::1200\n", ""),
    "only the user by number": ("7,3,2025-01-31\n1200,4,2025-02-20\n", "--user 1"),
    "OrderDate": ("OrderID,OrderDate,CustomerID\n1,2025-01-31,7\n2,2025-02-20,1200\n", ""),
    "only one of the names holds days": (
        "Buyer No,LEADTIME,wait_time,VISITDATE\n7,1,2,31.1.2025\n1200,1,2,20.2.2025",
        "",
    ),
    "a birthday": ("cust_id,birth_date,date_of_visit\n7,1990-01-01,2025-01-31\n1200,1991-01-01,2025-02-20\n", ""),
    "Chinese names": ("客户编号,下单时间\n7,2025/1/31 8:00\n1200,2025/2/20 9:00\n", ""),
    "Hive's names": ("t.id\tt.user_id\tt.dt\n1\t7\t20250131\n2\t1200\t20250220\n", ""),
    "a name that says UTC": ("user,Time (UTC)\n7,2025-01-30 16:00\n1200,2025-02-19 16:00\n", ""),
    "a title with similar names": ("Account,Report date\n\n" + PLAIN, ""),
    "a title with the names as words": ("user day\nExported 2025-03-01\n" + PLAIN, ""),
    "C and JavaScript": ("7,Fri Jan 31 08:00:00 2025\n1200,Wed Feb 19 2025 22:30:00 GMT-0500 (EST)\n", ""),
    "Go and Java": ("7,2025-01-30 10:00:00.5 -0600 CST\n1200,2025-02-19T17:00+01:00[Europe/Paris]\n", ""),
    "Java's Date": ("7,Fri Jan 31 01:00:00 CST 2025\n1200,Thu Feb 20 23:00:00 CST 2025\n", "--file-tz Asia/Shanghai"),
    "where": ("user,day,done\n7,2025-01-31, 1\n8,2025-01-31,0\nx,never,\n1200,2025-02-20,1\n", "--where done=1"),
    "where not": (
        "user,day,ok\n7,2025-01-31,y\n8,2025-01-31,n\n9,2025-01-31,\n1200,2025-02-20,?",
        "--where ok!=n --where ok!=",
    ),
    "where either, and": (
        "7,2025-01-31,a,x\n8,2025-01-31,c,x\n9,2025-01-31,a,y\n1200,2025-02-20,b,x\n",
        "--where 3=a --where 3=b --where 4=x",
    ),
    "where in JSON": (
        lines(*({**one, "p": {"ok": True}} for one in OBJECTS), {"p": {"ok": False}}, {"p": None}, {"p": [1]}, {}),
        "--where p.ok=true",
    ),
}


def test_each_kind_of_file_gives_the_same_check_ins(server):
    for name, (text, options) in READABLE.items():
        server.call("FLUSHALL")
        load_in_shanghai(server, text, options)
        assert bits(server) == EXPECTED, name


REFUSED = [
    (gzip.compress(PLAIN.encode())[:-9], "", "the gzip data is cut short"),
    (gzip.compress(PLAIN.encode())[:-1], "", "the gzip data is cut short"),
    (ZSTD[:-7], "", "the zstd data is cut short"),
    (ZSTD[:-1], "", "the zstd data is cut short"),
    (ZSTD + ZSTD[:3], "", "the zstd data is cut short"),
    (ZSTD + ZSTD_FRAME_WITHOUT_DATA[:-1], "", "the zstd data is cut short"),
    (ZSTD[:-4] + bytes(4), "", "checksum"),
    (bz2.compress(PLAIN.encode()), "", "bzcat"),
    (lzma.compress(PLAIN.encode()), "", "xzcat"),
    (tar_of(PLAIN), "", "tar archive"),
    (PLAIN.encode("utf-16le"), "", "--encoding utf-16le"),
    ("用户ID,签到日期\n7,2025-01-31\n".encode("gbk"), "", "the header is not UTF-8"),
    ("INSERT INTO t VALUES (7,'2025-01-31');", "", "SQL dump"),
    ("<html><body>Please log in</body></html>", "", "HTML"),
    ("user~day\n7~2025-01-31\n", "--user user --day day", "no comma, tab, semicolon, bar, :: or space"),
    ("Report\nwho,when\n7,2025-01-31\n", "--user who --day date", "line 2: there is no column 'date' for --day. The"),
    (PLAIN, "--where event=login", "there is no column 'event' for --where. The columns are 'user', 'day'"),
    (PLAIN, "--user 1 --day 3", "--day 3 is past the last column, which is 2"),
    ("7,a,2025-01-31\n", "--user uid", "the file has no header, so --user needs a number"),
    ("7,a,2025-01-31\n", "", "no header, so choose by number with --user and --day. Column 1 is '7', 2 is 'a'"),
    ("user,birthday\n7,2025-01-31\n", "", "no column has a usual name for days; choose one with --day"),
    ("Customer Name,Purchase Date\nAnn Lee,2025-01-31\n", "", "no column has a usual name for users"),
    ("Date\n2025-01-31\n", "", "--user-id"),
    ("uid,OrderDate,ShipDate\n7,2025-01-30,2025-01-31\n", "", "both 'OrderDate' (column 2) and 'ShipDate'"),
    ("user note day\n7 a 2025-01-31\n8 2025-01-31\n", "", "line 3: the row has 2 cells"),
    ("user,day,e\n7,2025-01-31,Login\n", "--where e=login", "no row has 'login' in the column 'e', whose values"),
    (lines(*OBJECTS), "--user a.b", "there is no field 'a.b' for --user. The fields are 'userId', 'ts', 'tags'"),
    (json.dumps({"data": OBJECTS}), "", "jq -c '.data[]'"),
    (json.dumps(OBJECTS)[:-1], "", "ends inside its list"),
    (json.dumps(OBJECTS, indent=1).replace("1200", "12 00"), "", "line 13: it is not valid JSON"),
    (lines(*OBJECTS)[:-3], "", "line 2: the JSON object is cut short"),
    (lines(*OBJECTS, {"score": float("nan")}), "", "NaN or Infinity"),
    (lines(*OBJECTS, [1]), "", "line 3: '[1]' is not a JSON object"),
    (lines(*OBJECTS, {}), "", "line 3: the user is missing"),
    (lines(*OBJECTS, {"userId": None, "ts": 20250131}), "--ids ids", "line 3: the user is missing"),
    (lines(*OBJECTS, {"userId": {"a": 1}, "ts": 20250131}), "--ids ids", "neither a string nor a number"),
    (lines(*OBJECTS, {"userId": 1.02e18, "ts": 20250131}), "--ids ids", "its last digits are lost"),
    (lines(*OBJECTS, {"note": "x" * 5_000_000}), "", "line 3: the object has over 4 MB"),
]


def test_a_refusal_names_its_cause(server):
    for text, options, cause in REFUSED:
        assert cause in load_in_shanghai(server, text, options, code=BAD_FILE).stderr
        assert server.call("DBSIZE") == 0, cause


def test_the_cut_off_row_of_a_long_archive_is_not_written(server):
    rows = "day,user\n" + "".join(f"2025-01-31,{user}\n" for user in range(100_000, 160_000))
    assert "cut short" in load(server.url, gzip.compress(rows.encode(), 1)[:-999], code=BAD_FILE).stderr
    assert server.call("BITCOUNT", "sign:20250131", 0, 99_999, "BIT") == 0


@pytest.mark.parametrize("spell", [lambda objects: lines(*objects), json.dumps], ids=["lines", "list"])
def test_json_that_is_longer_than_a_buffer(server, spell):
    early = [{"event": "view", "day": "2025-01-30", "size": -1.5e-7}] * 6000
    late = [{"event": "login", "day": "2025-01-31", "by": {"who": user}} for user in range(6000)]
    load(server.url, spell(early + late), "--user", "by.who", "--where", "event=login")
    assert bits(server) == {("sign:20250131", user) for user in range(6000)}


def test_json_users_keep_every_digit_and_character(server):
    users = [2**64 + 1, 2**53 + 1, " ann ", "NULL", "'=1", "张\n三", "42.0"]
    load(server.url, lines(*({"user": user, "day": "2025-01-31"} for user in users)), "--ids", "ids")
    found = table(server.url, "sign:%Y%m%d", "TOP 10 DAY 2025-01-31")
    assert {row["user"] for row in found} == set(map(str, users))


def test_a_damaged_json_line_is_only_a_bad_row(server):
    text = '{"userId": 9, "ts":\n' + lines(*OBJECTS)
    assert "line 1: the JSON object is cut short" in load(server.url, text, "--skip-bad-rows").stderr
    assert bits(server) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        "Date,Notes\n2025-01-31,\nDate,Notes\n02/20/2025,rain\n",
        "2025-01-31 10:00\n2025-02-20 10:00\n",
        "Order Date\n2025-01-31 10:00\n2025-02-20 10:00\n",
        "date notes\n2025-01-31 rain\n2025-02-20 sun\n",
        "3,2025-01-31\n4,2025-02-20\n",
        lines({"date": "2025-01-31"}, {"date": "2025-02-20"}),
    ],
)
def test_a_file_of_one_user(server, text):
    assert "user '7' from --user-id" in load(server.url, text, "--user-id", 7).stdout
    assert bits(server) == {("sign:20250131", 7), ("sign:20250220", 7)}


@pytest.mark.parametrize("options", ["--user-id ann", "--user-id 7 --user 1", "--where done", "--where n>=1"])
def test_wrong_options(server, options):
    assert options.split()[0] in load(server.url, PLAIN, *options.split(), code=USAGE).stderr


def test_the_summary_names_what_was_not_read(server):
    text = "id,user,event,day,note,\n1,7,login,2025-01-31,a,\n2,8,buy,2025-01-31,b,\n"
    summary = load(server.url, text, "--where", "event!=buy", "--where", "event!=veiw").stdout
    assert "ignored:   'id', 'note'\n" in summary
    assert "filtered:  1 row left out by --where; no row has 'veiw'" in summary
    assert "not data" not in summary
    assert "ignored:   'p.os'\n" in load(server.url, lines({"p": {"uid": 7, "os": "a"}, "day": 20250131})).stdout
    assert "ignored" not in load(server.url, PLAIN).stdout


@pytest.mark.parametrize(
    ("value", "cell"), [("login", "Login"), ("login", "ｌｏｇｉｎ"), ("sign_in", "sign in."), ("1", "1.0")]
)
def test_a_near_miss_of_a_condition_is_told(server, value, cell):
    text = f"user,day,e\n7,2025-01-31,{value}\n8,2025-01-31,{cell}\n9,2025-01-31,-1\n"
    warning = load(server.url, text, "--where", f"e={value}").stderr
    assert f"1 row in the column 'e' nearly matched '{value}', such as '{cell}' on line 3" in warning
    assert bits(server) == {("sign:20250131", 7)}
    assert load(server.url, text, "--where", f"e={value}", "--where", f"e={cell}").stderr == ""


@pytest.mark.parametrize(("option", "code"), [("--skip-bad-rows", 0), ("--dry-run", BAD_FILE)])
def test_like_bad_rows_are_grouped(server, option, code):
    text = PLAIN + "".join(f"u{n},2025-01-01\n9,{2100 + n}-01-01\n" for n in range(500)) + "9,\n"
    result = load(server.url, text, option, code=code)
    told = [line for line in result.stderr.splitlines() if not line.startswith("error")]
    assert [line.split(":")[0] for line in told[:-2]] == [f"line {n}" for n in [*range(4, 10), 1004]]
    assert told[-2] == "497 more rows like line 4: lines 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, ... 1002"
    assert "1,001 bad rows" in result.stdout


def test_no_date_with_two_readings_is_written_before_the_whole_file_agrees(server):
    rows = [(0, "13/01/2025"), *((user, "02/03/2025") for user in range(400_000)), (0, "01/14/2025")]
    assert "has the month first" in load(server.url, rows, code=BAD_FILE).stderr
    assert set(server.call("KEYS", "*")) <= {"sign:20250113"}


def test_a_row_that_is_left_out_can_settle_the_order(server):
    load(server.url, "user,day,e\n7,02/01/2025,a\n8,31/01/2025,b\n", "--where", "e=a")
    assert bits(server) == {("sign:20250102", 7)}


@pytest.mark.parametrize(
    "text",
    [
        gzip.compress(lines({"id": 7, "p": {"plan": "paid"}}, {"id": 8, "p": {"plan": "free"}}, {"id": 9}).encode()),
        "id  plan\n7   paid\n8   free\n",
        "plan::id\npaid::7\nfree::8\n",
    ],
    ids=["JSON", "spaces", "two colons"],
)
def test_a_file_without_days_is_split(server, text):
    load(server.url, text, "--split", "plan", key="plan:%v")
    assert bits(server) == {("plan:paid", 7), ("plan:free", 8)}


def test_a_row_that_ends_like_the_header_is_data(server):
    assert (
        "Imported 1 row"
        in load(server.url, "id,plan\ndavid,myplan\n", "--split", "plan", "--ids", "ids", key="p:%v").stdout
    )


def test_json_events_are_split(server):
    events = [{"event": name, "p": {"uid": user, "ts": 20250131}} for user, name in enumerate(["view", 404, "buy"])]
    load(server.url, lines(*events), "--split", "event", "--where", "event!=buy", key="ev:%v:%F")
    assert bits(server) == {("ev:view:2025-01-31", 0), ("ev:404:2025-01-31", 1)}


def test_a_doubtful_column_is_never_guessed(server):
    customer = {"id": 7, "created_at": "2020-03-01T10:00:00Z"}
    order = {"customer": customer, "order_date": "2025-01-31"}
    for text, names in [
        (lines(order), ["'customer.created_at'", "'order_date'", "--day"]),
        (lines({**order, "order_date": None}, order), ["'customer.created_at'", "'order_date'"]),
        (lines({"buyer_id": 7, "seller": {"user_id": 9}, "date": 20250131}), ["'buyer_id'", "'seller.user_id'"]),
        (lines({"a": {"email": "7"}, "b": {"uid": 9}, "date": 20250131}), ["'a.email'", "'b.uid'"]),
        ("name,zip,customer_country_code,date\nann,1,49,2025-01-31\n", ["--user"]),
        ("id,visitor,user_agent_id,date\n1,7,3,2025-01-31\n", ["--user"]),
        ("用户设备ID,日期,备注\n3,2025-01-31,a\n", ["--user"]),
    ]:
        error = load(server.url, text, code=BAD_FILE).stderr
        assert all(name in error for name in names), error
    load(server.url, lines(order), "--day", "order_date")
    load(server.url, "user_agent_id,visitor_no,date\n3,1200,2025-02-20\n")
    assert bits(server) == EXPECTED


@pytest.mark.parametrize("condition", ["status!=failed", "status=ok"])
def test_a_row_that_ends_before_a_conditions_column_is_bad(server, condition):
    text = "user,day,status,note\n7,2025-01-31,ok\n8,2025-01-31"
    error = load(server.url, text, "--where", condition, "--skip-bad-rows").stderr
    assert "line 3: the row ends before column 3, which --where reads" in error
    assert bits(server) == {("sign:20250131", 7)}


def test_a_condition_ignores_the_spaces_of_any_script(server):
    load(server.url, "user,day,status\n7,2025-01-31,ok\n8,2025-01-31,\xa0failed\n", "--where", "status!=failed")
    assert bits(server) == {("sign:20250131", 7)}


def test_a_rare_field_can_choose_rows_and_a_misspelt_one_is_noticed(server):
    start = lines({"user": 7, "day": 20250131}) * 10_000
    text = start + lines({"user": 8, "day": 20250131, "test": True})
    load(server.url, text, "--where", "test!=true")
    load(server.url, start + lines({"user": 7, "day": 20250131, "test": None}), "--where", "test!=true")
    assert bits(server) == {("sign:20250131", 7)}
    load(server.url, text, "--where", "test=true", key="tests:%F")
    load(server.url, text, "--split", "test", key="is:%v")
    assert bits(server) == {("sign:20250131", 7), ("tests:2025-01-31", 8), ("is:true", 8)}
    assert "no field 'tset' for --split" in load(server.url, text, "--split", "tset", key="is:%v", code=BAD_FILE).stderr
    assert server.call("BITCOUNT", "is:true") == 1
    for options in ["tset!=true", "tset=true", "tset!=true --dry-run", "tset!=true --skip-bad-rows"]:
        assert (
            "no field 'tset' for --where" in load(server.url, text, "--where", *options.split(), code=BAD_FILE).stderr
        )
