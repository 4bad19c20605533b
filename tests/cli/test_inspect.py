"""inspect, on keys that were written with SETBIT, with the module, and for other purposes."""

import gzip
import os
import pickle
import random
import re
import subprocess
import uuid
from datetime import date, timedelta

import pytest

from tests.cli.tool import ENVIRONMENT, REFUSED, checkins, define, load, run, table
from tests.harness import CLI, Cluster

PAIRS = checkins(1, users=range(60))
UUIDS = [str(uuid.UUID(int=random.Random(user).getrandbits(128))) for user in range(60)]
NAMES = [f"{first}_{last}" for first in ("ann", "bo", "cy", "di", "ed", "flo") for last in "abcdefghij"]


def write(client, pattern, pairs=PAIRS, first_bit=0, users=range(60)):
    """Sets the bits as an application without the module does."""
    pipeline = client.pipeline(transaction=False)
    for user, day in pairs:
        key = day.strftime(pattern.replace("%u", str(users[user])).replace("%b", str(user // 40)))
        if "%u" not in pattern:
            bit = user % 40 if "%b" in pattern else user
        elif re.search("%-?m", pattern):
            bit = day.day - 1 + first_bit
        elif "%Y" in pattern:
            bit = day.timetuple().tm_yday - 1 + first_bit
        else:
            bit = (day - date(1970, 1, 1)).days
        pipeline.setbit(key, bit, 1)
    pipeline.execute()


def findings(url, *options, **settings):
    """The printed paragraphs, as {pattern: {label: text}}."""
    found = {}
    for paragraph in run(url, "inspect", *options, **settings).stdout.split("\n\n"):
        pattern, _, details = paragraph.partition("\n")
        if details.startswith("  layout:"):
            lines = re.findall(r"^  (\S[^:]*): +(.*(?:\n {14}.*)*)", details, re.MULTILINE)
            found[pattern] = {label: re.sub(r"\n +", "\n", text) for label, text in lines}
    return found


def follow(steps, directory, **env):
    """Runs the printed commands in a shell."""
    env = {**ENVIRONMENT, "PATH": f"{CLI.parent}{os.pathsep}{os.environ['PATH']}", **env}
    result = subprocess.run(["bash", "-ec", steps], cwd=directory, env=env, capture_output=True, text=True)
    assert result.returncode == 0, steps + result.stderr


def daily_users(url, steps):
    """The users of each day in the rosters that the last of the steps reports on."""
    key = re.findall(r"--key '([^']*)'", steps)[-1]
    return [row["users"] for row in table(url, key, "TREND 2025-01-06 2025-02-14")]


DAILY_USERS = [sum(day == date(2025, 1, 6) + timedelta(number) for _, day in PAIRS) for number in range(40)]


def test_every_usual_pattern_on_one_server(client, server):
    numbered = [
        *("sign:%u:%Y%m", "a:%Y%m:%u", "b:{%u}:%Y-%m", "c:%u:%Y", "d:%Y:%u", "e:user%u:%y%m", "f_%u_%Y_%m"),
        *("g:%u:%Y:%-m", "user:%u:sign:%Y/%m", "%u:h:%Y%m", "v2:i:%u:%Y%m", "checkin:%u", "签到:%u:%Y%m", "50%%:%u:%Y"),
    ]
    rosters = [
        *("dau:%Y%m%d", "dau:ios:%F", "dau:web:%F", "j:%Y:%m:%d", "k%y%m%d", "l:%Y-%-m-%-d", "m:%d.%m.%Y", "n:%Y%j"),
        *("o:{b%b}:%F", "%F:p", "q:{app1}:%Y/%m/%d", "r:%m-%d-%Y"),
    ]
    for pattern in numbered + rosters:
        write(client, pattern)
    with_text = {"s:%u:%Y%m": UUIDS, "t:%u:%Y": NAMES, "u_%u_%Y%m": NAMES}
    with_text["w:{%u}:%Y%m"] = [f"{name}@example.com" for name in NAMES]
    with_text["x:%u:%Y%m"] = range(202490, 202550)
    with_text["y:%u:%Y"] = range(1990, 2050)
    for pattern, users in with_text.items():
        write(client, pattern, users=users)

    found = findings(server.url)
    assert sorted(found) == sorted([*numbered, *rosters, *with_text])
    assert {found[pattern]["days"] for pattern in rosters} == {"2025-01-06 to 2025-02-14"}
    assert "--from-origin 1970-01-01" in found["checkin:%u"]["next"]


def test_the_figures_of_a_small_server_are_exact(client, server):
    write(client, "sign:%u:%Y%m")
    keys = client.keys()
    found = findings(server.url)["sign:%u:%Y%m"]
    assert found["layout"].startswith("month histories")
    assert found["days"] == "2025-01 to 2025-02"
    assert found["keys"] == str(len(keys))
    assert found["users"].startswith(f"{len({user for user, _ in PAIRS})}, with whole numbers")
    assert found["memory"] == f"{sum(map(client.memory_usage, keys)) / 1000:.2f} kB"
    assert found["definition"] == "none"
    assert "time zone" in found["unknown"]


def test_other_keys_are_not_check_ins(client, server):
    chance = random.Random(1)
    pipeline = client.pipeline(transaction=False)
    for number in range(60):
        day = date(2025, 1, 1) + timedelta(number)
        pipeline.set(f"session:{UUIDS[number]}", chance.randbytes(40))
        pipeline.set(f"login:token:{UUIDS[number]}", number)
        pipeline.set(f"views:{day}", chance.randrange(100_000))
        pipeline.set(f"sign:count:{number}:202501", chance.randrange(31))
        pipeline.set(f"sign:flag:{number}:{day:%Y%m%d}", 1)
        pipeline.setbit(f"seen:{number}:{day:%Y%m%d}", 0, 1)
        pipeline.set(f"page:{day}", '{"title": "新闻", "views": 12}')
        pipeline.set(f"packed:{day}", gzip.compress(bytes(number)))
        pipeline.set(f"pickled:{day}", pickle.dumps(list(range(number + 9)), 4))
        pipeline.set(f"sealed:{day}", chance.randbytes(300))
        pipeline.set(f"blob:{number}:202501", chance.randbytes(30))
        pipeline.setbit(f"bloom:{day}", 9000 + number, 1)
        pipeline.pfadd(f"uv:{day}", number)
        pipeline.sadd(f"online:{day}", number)
        pipeline.hset(f"sign:{number}:2025", "days", 3)
        pipeline.setbit(f"flags:{number}", 3, 1)
        pipeline.setbit(f"item:{250101 + number}", 3, 1)
    pipeline.setbit("active:paid", 70, 1)
    pipeline.setbit("app:holidays:2025", 0, 1)
    pipeline.execute()
    output = run(server.url, "inspect").stdout
    assert "Found no check-ins" in output
    assert "session" not in output
    assert "views:%F: they hold numbers or text" in run(server.url, "inspect", "--all").stdout

    write(client, "sign:%u:%Y%m")
    assert list(findings(server.url)) == ["sign:%u:%Y%m"]


@pytest.mark.parametrize(
    ("key", "bits", "verdict"),
    [
        ("sign:1:2024", [5, 366], "FIRSTBIT 1, because 'sign:1:2024' has bit 366 set"),
        ("sign:1:2025", [5, 365], "FIRSTBIT 1"),
        ("sign:1:2024", [5, 365], "not proven"),
        ("sign:1:202501", [5, 31], "FIRSTBIT 1"),
        ("sign:1:202502", [5, 28], "FIRSTBIT 1"),
        ("sign:1:202501", [5, 30], "not proven"),
        ("sign:1:202501", [0, 5], "FIRSTBIT 0, because 'sign:1:202501' has bit 0 set"),
        ("sign:1:202501", [0, 31], "mixed"),
    ],
)
def test_what_the_bits_prove(client, server, key, bits, verdict):
    for bit in bits:
        client.setbit(key, bit, 1)
    (found,) = findings(server.url).values()
    assert found["first bit"].startswith(verdict)
    proven = re.findall(r"^FIRSTBIT (\d)", verdict)
    assert re.findall(r"--from-first-bit (\d)", found["next"]) == (proven or ["0", "1"])


def test_a_record_that_the_bits_contradict(client, server):
    define(server.url, "sign:%u:%Y%m", "")
    write(client, "sign:%u:%Y%m", first_bit=1)
    assert "the record means FIRSTBIT 0, but" in findings(server.url)["sign:%u:%Y%m"]["warning"]


def test_two_spellings_that_fit_equally(client, server):
    write(client, "sign:%d-%m-%Y", [(9, date(2025, 1, day)) for day in range(1, 6)])
    assert "'sign:%m-%d-%Y' fits these keys as well" in findings(server.url)["sign:%d-%m-%Y"]["unknown"]


def test_definitions_on_a_cluster(closing, tmp_path):
    url = closing(Cluster()).url
    define(url, "app:{s%b}:%F", "--ids app:{s%b}:ids --shards 4 --tz Asia/Shanghai --also app:{s%b}:u:%u:%Y")
    run(url, "import", "--key", "app:{s%b}:%F", stdin="user,day\n" + "".join(f"{NAMES[u]},{d}\n" for u, d in PAIRS))
    load(url, checkins(2), key="sign:{b%b}:%Y%m%d")
    define(url, "new:{n}:%F", "")

    found = findings(url)
    assert sorted(found) == ["app:{s%b}:%F", "app:{s%b}:u:%u:%Y", "new:{n}:%F", "sign:{b%b}:%Y%m%d"]
    shards = found["app:{s%b}:%F"]
    assert shards["definition"] == "IDS app:{s%b}:ids SHARD %b 4 TZ Asia/Shanghai ALSO app:{s%b}:u:%u:%Y"
    assert shards["keys"].endswith("in 4 shards")
    assert re.fullmatch(r"'app:\{s%b\}:ids', [\d.]+ kB", shards["ID map"])
    assert "unknown" not in shards
    assert found["app:{s%b}:u:%u:%Y"]["next"].endswith(shards["next"])
    assert found["sign:{b%b}:%Y%m%d"]["definition"].endswith("guard: BUCKET %b 100")
    assert found["new:{n}:%F"]["keys"] == "0"
    for pattern in ("app:{s%b}:%F", "sign:{b%b}:%Y%m%d"):
        follow(found[pattern]["next"], tmp_path)


@pytest.mark.parametrize(
    "pattern", ["dau:%F", "dau:{b%b}:%F", "-it's $(touch x) `touch x`;\\:%F", "a'\x1b[2J\n\u202e\\ $(touch x):%F"]
)
def test_the_next_command_for_rosters_runs(client, server, tmp_path, pattern):
    write(client, pattern)
    assert not re.search("[\x1b\u202e]", run(server.url, "inspect").stdout)
    (found,) = findings(server.url).values()
    follow(found["next"], tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["report.html"]


@pytest.mark.parametrize(
    ("pattern", "first_bit", "users", "has_module"),
    [
        ("sign:%u:%Y%m", 1, range(60), False),
        ("sign:%u:%Y%m", 0, UUIDS, True),
        ("sign:{b%b}:%u:%Y%m", 1, range(60), False),
        ("sign:%u", 0, range(10**12, 10**12 + 60), True),
    ],
)
def test_the_next_commands_lead_from_histories_to_a_report(spawn, tmp_path, pattern, first_bit, users, has_module):
    server = spawn() if has_module else spawn(module=None)
    write(server.client(), pattern, first_bit=first_bit, users=users)
    steps = findings(server.url)[pattern]["next"]
    follow(steps, tmp_path)
    assert (tmp_path / "report.html").exists()
    assert daily_users(server.url, steps) == DAILY_USERS
    assert len(findings(server.url)) == 2


def test_the_next_commands_on_a_cluster_without_the_module(closing, tmp_path):
    cluster = closing(Cluster(module=None))
    write(cluster.client(), "sign:{%u}:%Y%m", first_bit=1)
    steps = findings(cluster.url)["sign:{%u}:%Y%m"]["next"]
    follow(steps, tmp_path)
    assert daily_users(cluster.url, steps) == DAILY_USERS


def test_a_password_is_left_out_of_the_next_command(client, server, tmp_path):
    write(client, "dau:%F")
    server.call("ACL", "SETUSER", "ann", "on", ">hunter2", "~*", "+@all")
    url = server.url.replace("//", "//ann:hunter2@")
    output = run(url, "inspect").stdout
    assert "hunter2" not in output
    assert "REDISCLI_AUTH" in output
    follow(findings(url)["dau:%F"]["next"], tmp_path, REDISCLI_AUTH="hunter2")


def test_a_login_with_few_rights(client, server):
    write(client, "dau:%F")
    url = server.url.replace("//", "//ann:secret@")
    server.call("ACL", "SETUSER", "ann", "on", ">secret", "~*", "+scan", "+getrange")
    assert findings(url)["dau:%F"]["memory"].startswith("unknown")
    server.call("ACL", "SETUSER", "ann", "-getrange")
    assert "may not read the keys of 1 pattern" in run(url, "inspect").stdout
    server.call("ACL", "SETUSER", "ann", "-scan")
    assert "inspect needs SCAN" in run(url, "inspect", code=REFUSED).stderr


def test_a_scan_that_is_cut_short_gives_estimates(client, server):
    # With no time to scan, it takes one page of 500 names, which is a quarter of these.
    pairs = [(user, date(2025, 1, 9)) for user in range(1400)]
    write(client, "sign:%u:%Y%m", pairs, users=range(1400))
    write(client, "dau:%F", [(40, date(2023, 1, 1) + timedelta(days)) for days in range(600)])
    define(server.url, "dau:%F", "--tz UTC")
    assert "may have been missed" in run(server.url, "inspect", "--seconds", 0).stdout

    found = findings(server.url, "--seconds", 0)
    assert re.fullmatch(r"about 1,[1-7]00", found["sign:%u:%Y%m"]["keys"])
    assert found["sign:%u:%Y%m"]["memory"].startswith("about")
    assert found["sign:%u:%Y%m"]["days"] == "at least 2025-01"
    rosters = found["dau:%F"]
    assert (rosters["keys"], rosters["days"], rosters["definition"]) == ("600", "2023-01-01 to 2024-08-22", "TZ UTC")


def test_a_few_rosters_among_many_other_keys(client, server):
    server.call("DEBUG", "POPULATE", 150_000, "cache")
    write(client, "dau:%F", [(9, date(2025, 1, 6))])
    server.call("CONFIG", "RESETSTAT")
    assert list(findings(server.url)) == ["dau:%F"]
    used = {name.removeprefix("cmdstat_").split("|")[0] for name in server.info("commandstats")}
    assert used <= {"config", "client", "hello", "dbsize", "scan", "hget", "getrange", "strlen", "memory"}
    assert findings(server.url, "--match", "cache*") == {}
    define(server.url, "dau:%F", "--tz UTC")
    assert findings(server.url, "--match", "dau:2*")["dau:%F"]["definition"] == "TZ UTC"
