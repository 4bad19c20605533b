"""A check-in backend: `checkin.py REDIS_URL serve PORT` answers requests, and `checkin.py REDIS_URL work` pays."""

import json
import sys
import uuid
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import redis

PATTERN = "example:{app}:%F"
STREAM = "example:{app}:rewards"
LADDER = [10, 20, 30, 40, 50, 60, 100]

client: Any = redis.Redis.from_url(sys.argv[1], protocol=3, decode_responses=True)


def signin(command: str, *arguments: str | int) -> Any:
    return client.execute_command(f"SIGNIN.{command}", PATTERN, *arguments)


ROUTES: dict[str, Callable[[str], Any]] = {
    "POST /checkin": lambda user: signin("CHECKIN", "USER", user, "WITHSTREAK", "WITHORDER", "LOG", STREAM),
    "GET /calendar": lambda user: {
        "days": signin("CALENDAR", "this-month", "this-month", "USER", user),
        "streak": signin("STREAK", "USER", user, "GRACE"),
        "coins": sum(map(int, client.hvals(f"example:ledger:{user}"))),
    },
    "GET /board": lambda user: {
        "top": signin("TOP", 10, "RANGE", "this-month", "this-month"),
        "you": signin("RANK", "USER", user, "RANGE", "this-month", "this-month"),
    },
}


class Handler(BaseHTTPRequestHandler):
    def answer(self) -> None:
        route = ROUTES.get(f"{self.command} {self.path}")
        # This stands for your login. Never let a request choose its user or its day.
        user = self.headers["X-User"]
        if not route or not user:
            return self.send_error(401 if route else 404)
        try:
            body = json.dumps(route(user), separators=(",", ":"))
        except redis.RedisError as error:
            self.log_error("%s", error)
            return self.send_error(503)
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body.encode())

    do_GET = do_POST = answer


def worth(streak: int) -> int:
    """The coins that a run of this length earns in all."""
    laps, rungs = divmod(streak, len(LADDER))
    return laps * sum(LADDER) + sum(LADDER[:rungs])


def pay(entry: dict[str, str]) -> None:
    """Pays for the joined run, less what its two parts have earned. The ledger takes each day only once."""
    streak = int(entry["streak"])
    before = int(entry["before"])
    coins = worth(streak) - worth(before) - worth(streak - before - 1)
    client.hsetnx(f"example:ledger:{entry['user']}", entry["day"], coins)


def work() -> None:
    try:
        client.xgroup_create(STREAM, "payers", "0", mkstream=True)
    except redis.ResponseError as error:
        if "BUSYGROUP" not in str(error):
            raise
    worker = str(uuid.uuid4())
    while True:
        # Entries that another worker took a minute ago and never acknowledged come first.
        entries = client.xautoclaim(STREAM, "payers", worker, 60_000, count=100)[1]
        if not entries and (streams := client.xreadgroup("payers", worker, {STREAM: ">"}, count=100, block=1000)):
            entries = streams[STREAM][0]
        for entry_id, entry in entries:
            pay(entry)
            client.pipeline().xack(STREAM, "payers", entry_id).xdel(STREAM, entry_id).execute()


# Say once what the keys mean. Saying the same again changes nothing, so this can run at every start.
signin("DEFINE", "IDS", "example:{app}:ids", "TZ", "Asia/Shanghai")
if sys.argv[2] == "work":
    work()
else:
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[3])), Handler).serve_forever()
