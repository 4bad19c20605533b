"""`signin-cli serve`: its page, its metrics, and how it bears with servers and clients that misbehave."""

import json
import re
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import UTC, date, datetime, timedelta
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest

from tests.cli.serving import Serving
from tests.cli.tool import BUCKETED, FIRST_DAY, ROSTER, USAGE, checkins, define, load, run
from tests.faults.builds import days_later
from tests.harness import ROOT, Cluster, free_port, wait_for
from tests.support.clock import noon_zone

TODAY = datetime.now(UTC).date()
YESTERDAY = TODAY - timedelta(1)
# Fifty days up to today. Users join on the first half of them, and two more on each of the last 32, of whom
# one came back yesterday.
PAIRS = [(user, TODAY - timedelta(49) + (day - FIRST_DAY)) for user, day in checkins(5, users=range(200), days=50)]
PAIRS += [(first + back, TODAY - timedelta(back)) for back in range(32) for first in (200, 250)]
PAIRS += [(250 + back, YESTERDAY) for back in range(2, 32)]
LEVELS = "low:1,regular:9,high:26"


def active(last, days):
    return {user for user, day in PAIRS if last - timedelta(days) < day <= last}


def expected_metrics(users):
    """What plain sets give for those `users`."""
    expected = {}
    for days in (1, 7, 30):
        for until, last in [("today", TODAY), ("yesterday", YESTERDAY)]:
            expected["active_users", str(days), until] = len(active(last, days) & users)
        joined = YESTERDAY - timedelta(days)
        cohort = (active(joined, 1) - active(joined - timedelta(1), 999)) & users
        expected["cohort_users", str(days)] = len(cohort)
        expected["retained_users", str(days)] = len(cohort & active(YESTERDAY, 1))
        expected["retention_ratio", str(days)] = len(cohort & active(YESTERDAY, 1)) / len(cohort)
    daily = [active(YESTERDAY - timedelta(back), 1) for back in range(30)]
    counts = [sum(user in day for day in daily) for user in users]
    for tier, days in [("low", range(1, 9)), ("regular", range(9, 26)), ("high", range(26, 31))]:
        expected["tier_users", tier] = sum(count in days for count in counts)
    return expected


def fill(url, key=ROSTER):
    define(url, key, f"--tz {noon_zone()}" + " --bucket-size 100" * ("%b" in key))
    load(url, PAIRS, key=key)


def midnight(day: date):
    return datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp()


@pytest.fixture
def site(server, closing):
    fill(server.url)
    return closing(Serving(server.url, ROSTER))


@pytest.mark.parametrize("settings", [{}, {"module": None}], ids=["module", "no module"])
def test_the_page_and_the_metrics_follow_the_data_and_write_nothing(spawn, closing, settings):
    server = spawn(**settings)
    fill(server.url)
    server.call("SETRANGE", "bots", 0, b"\xff")
    changes = server.info("persistence")["rdb_changes_since_last_save"]
    options = ["--exclude", "bots", "--levels", LEVELS, "--title", "Ours"]
    site = closing(Serving(server.url, ROSTER, *options))

    page = site.get("/?from=a-bookmark")
    assert (page.status, page.headers["Content-Type"]) == (200, "text/html; charset=utf-8")
    assert page.text == run(server.url, "report", "--key", ROSTER, "-o", "-", *options).stdout
    metrics, expected = site.metrics(), expected_metrics(set(range(8, 400)))
    assert {name: metrics[name] for name in expected} == expected
    assert metrics["today_timestamp_seconds",] == midnight(TODAY)
    assert metrics["module_loaded", f"127.0.0.1:{server.port}"] == (not settings)
    assert server.info("persistence")["rdb_changes_since_last_save"] == changes


def test_every_info_field_of_every_node_is_passed_on(closing):
    cluster = closing(Cluster(2, 1))
    fill(cluster.url, BUCKETED)
    for primary in cluster.primaries:
        primary.sync(cluster.replica_of(primary))
    wait_for(lambda: all(len(shard) == 4 for shard in cluster.nodes[0].call("CLUSTER", "SLOTS")), "listed replicas")
    site = closing(Serving(cluster.url, BUCKETED, "--levels", LEVELS, "--refresh", 1))
    metrics, text = site.metrics(), site.get("/metrics").text
    assert metrics.items() >= expected_metrics(set(range(400))).items()
    for node in cluster.nodes:
        assert metrics["module_checkins_total", f"127.0.0.1:{node.port}"] == node.info("signin")["signin_checkins"]
    assert [field for field in cluster.nodes[0].info("signin") if f"{field} " not in text] == []

    lost = cluster.replicas[0]
    lost.kill()
    wait_for(lambda: site.metrics().get(("node_up", f"127.0.0.1:{lost.port}")) != 1, "the node to be missed")
    assert site.metrics()["active_users", "1", "today"] == len(active(TODAY, 1))


def test_the_manual_has_the_metrics_that_are_served(server, site):
    documented = set(re.findall(r"`(signin_[a-z_]+)`", (ROOT / "docs/cli-serve.md").read_text(encoding="utf-8")))
    served = {f"signin_{name}" for name, *_ in site.metrics()}
    assert documented <= served | server.info("signin").keys()
    assert {name for name in served if not name.startswith("signin_module_")} <= documented


def test_prometheus_accepts_and_scrapes_names_with_any_text(server, closing, tmp_path):
    key, tier = 'a "b"\\c\nd,é}:%F', 'q"\\n'
    fill(server.url, key)
    site = closing(Serving(server.url, key, "--levels", f"{tier}:1"))
    check = subprocess.run(
        ["promtool", "check", "metrics"], input=site.get("/metrics").text, capture_output=True, text=True
    )
    assert (check.returncode, check.stdout + check.stderr) == (0, "")

    job = {"job_name": "signin", "scrape_interval": "1s", "static_configs": [{"targets": [f"127.0.0.1:{site.port}"]}]}
    (tmp_path / "config.yml").write_text(json.dumps({"scrape_configs": [job]}))
    address = f"127.0.0.1:{free_port()}"
    flags = ["--config.file=config.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]

    def scraped():
        with (
            suppress(OSError),
            urlopen(f"http://{address}/api/v1/query?{urlencode({'query': 'signin_tier_users'})}") as reply,
        ):
            return json.load(reply)["data"]["result"]
        return None

    with subprocess.Popen(["prometheus", *flags], cwd=tmp_path, stderr=subprocess.DEVNULL) as prometheus:
        try:
            [series] = wait_for(scraped, "a scrape")
        finally:
            prometheus.kill()
    assert (series["metric"]["key"], series["metric"]["tier"]) == (key, tier)
    assert int(series["value"][1]) == len(active(YESTERDAY, 30))


def test_many_viewers_cost_the_server_no_more_than_one(server, site, closing):
    def calls_for(viewed, viewers):
        server.call("CONFIG", "RESETSTAT")
        with ThreadPoolExecutor(16) as pool:
            assert {answer.status for answer in pool.map(viewed.get, ["/", "/metrics"] * viewers)} == {200}
        return {name: stats["calls"] for name, stats in server.info("commandstats").items() if "signin" in name}

    assert calls_for(closing(Serving(server.url, ROSTER)), 40) == calls_for(site, 1) != {}


def test_a_viewer_who_leaves_does_not_waste_the_reading(server, site):
    def readings():
        return server.info("commandstats").get("cmdstat_signin.retention", {}).get("calls", 0)

    for _ in range(5):
        with site.connect() as impatient:
            impatient.sendall(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n")
    assert site.metrics()
    assert readings() == 1


def test_a_server_that_is_away_is_an_error_until_it_returns(server, closing):
    fill(server.url)
    server.call("SAVE")
    server.stop()
    site = closing(Serving(server.url.replace("//", "//:secret@"), ROSTER, "--refresh", 1))
    server.options["requirepass"] = "secret"
    for _ in range(2):
        for path in ("/", "/metrics"):
            wait_for(lambda: site.get(path).status == 503, "an error")  # noqa: B023
            assert "nothing is listening" in site.get(path).text
            assert "secret" not in site.get(path).text + site.log
        server.start()
        for path in ("/", "/metrics"):
            wait_for(lambda: site.get(path).status == 200, "the figures")  # noqa: B023
        server.kill()
    assert site.log.count("can't read the metrics") == site.log.count("the metrics can be read again") == 2


@pytest.mark.parametrize("settings", [{}, {"module": None}], ids=["module", "no module"])
def test_today_moves_on_with_the_servers_clock(spawn, closing, settings):
    server = spawn(**settings)
    server.call("SETBIT", f"{TODAY:{ROSTER}}", 7, 1)
    server.call("SAVE")
    site = closing(Serving(server.url, ROSTER, "--refresh", 1, "--tz", noon_zone()))

    def figures():
        metrics = site.metrics()
        return metrics["today_timestamp_seconds",], *(
            metrics["active_users", "1", day] for day in ("today", "yesterday")
        )

    assert figures() == (midnight(TODAY), 1, 0)
    server.env = days_later(1)
    server.restart()
    wait_for(lambda: figures() == (midnight(TODAY + timedelta(1)), 0, 1), "the next day")


def test_only_its_own_host_names_are_served(server, site, closing):
    for host in ["localhost", f"LOCALHOST:{site.port}", "127.0.0.1:80", "[::1]:9"]:
        assert site.get("/metrics", host=host).status == 200
    for host in ["evil.example", f"localhost.evil.example:{site.port}", "127.0.0.1.evil.example", "10.0.0.1", "a b"]:
        refusal = site.get("/", host=host)
        assert (refusal.status, "--allow-host" in refusal.text) == (403, True)
    assert site.get("http://evil.example/", host="localhost").status == 403
    proxied = closing(Serving(server.url, ROSTER, "--allow-host", "stats.example"))
    assert [proxied.get("/metrics", host=host).status for host in ("Stats.example:443", "evil.example")] == [200, 403]


def test_only_two_paths_can_be_read_and_nothing_changed(site):
    assert [site.get(path).status for path in ("/metrics/", "/../etc/passwd", "/favicon.ico")] == [404] * 3
    assert [site.get("/", method).status for method in ("POST", "PUT", "DELETE")] == [405] * 3
    head = site.get("/metrics", "HEAD")
    assert (head.status, head.text) == (200, "")


def test_slow_and_silly_clients_hold_nobody_up(site):
    def first_line(request):
        with site.connect() as client, suppress(OSError):
            client.sendall(request)
            client.shutdown(socket.SHUT_WR)
            return client.makefile("rb").readline()
        return b""

    assert b" 400 " in first_line(b"\x16\x03\x01\x02\x00\x01\r\n\r\n")
    assert b" 403 " in first_line(b"GET / HTTP/1.0\r\n\r\n")
    assert b" 200 " not in first_line(b"GET / HTTP/1.1\r\nHost: localhost\r\nX: " + b"x" * 1_000_000 + b"\r\n\r\n")
    assert b" 405 " in first_line(b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999999999\r\n\r\n")
    with ExitStack() as stack:
        # These are more than it keeps open: some silent, some halfway through a request, and some that never read.
        clients = [stack.enter_context(site.connect()) for _ in range(800)]
        for client in clients[-300:]:
            client.sendall(b"GET / HTTP/1.1\r\nHost: loc")
        for client in clients[-20:]:
            client.sendall(b"alhost\r\n\r\n")
        assert site.get("/").status == site.get("/metrics").status == 200
        assert clients[0].recv(1) == b""


def test_mistakes_end_it_at_the_start(server, site):
    def error(*options):
        return run(server.url, "serve", *options, code=USAGE).stderr

    assert "no key matches" in error("--key", "sing:%F", "--listen", "127.0.0.1:0")
    assert "is not a roster" in error("--key", "sign:%u:%Y", "--listen", "127.0.0.1:0")
    assert "can't listen" in error("--key", ROSTER, "--listen", f"127.0.0.1:{site.port}")
    assert "[default: 127.0.0.1:9379]" in run(server.url, "serve", "--help").stdout
