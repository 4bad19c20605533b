"""Running signin-cli, and the made-up check-ins that its tests share."""

import json
import os
import random
import subprocess
from datetime import date, timedelta

from tests.harness import CLI

ROSTER = "sign:%Y%m%d"
BUCKETED = "sign:{b%b}:%Y%m%d"
BUCKET_SIZE = 100
FIRST_DAY = date(2025, 1, 6)
REFUSED, USAGE, BAD_FILE, UNREACHABLE, NO_MODULE = range(1, 6)
ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in ("SIGNIN_URL", "REDISCLI_AUTH")}


def run(url, *words, stdin=b"", code=0, env=None, program=CLI):
    """The finished process, with its output as text. It must have ended with `code`."""
    result = subprocess.run(
        [str(word) for word in (program, "--url", url, *words)],
        input=stdin.encode() if isinstance(stdin, str) else stdin,
        capture_output=True,
        env={**ENVIRONMENT, **(env or {})},
    )
    result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
    assert result.returncode == code, result.stdout + result.stderr
    return result


def start(url, *words, **streams):
    """A running process, whose standard streams are pipes of text unless `streams` say otherwise."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [str(word) for word in (CLI, "--url", url, *words)]
    return subprocess.Popen(command, text=True, env=ENVIRONMENT, **{**pipes, **streams})


def as_file(pairs):
    return "user,day\n" + "".join(f"{user},{day}\n" for user, day in pairs)


def define(url, key, options, **settings):
    return run(url, "define", "--key", key, *options.split(), **settings)


def table(url, key, command, *options):
    """The rows of a query that is told nothing of the key's layout."""
    name, *arguments = command.split()
    return json.loads(run(url, "query", "--format", "json", *options, name, key, *arguments).stdout)


def load(url, rows, *options, key=ROSTER, **settings):
    """Imports (user, day) pairs, or the text of a file."""
    text = rows if isinstance(rows, str | bytes) else as_file(rows)
    size = ["--bucket-size", BUCKET_SIZE] if "%b" in key else []
    return run(url, "import", "--key", key, *size, *options, stdin=text, **settings)


def ask(url, command, *options, key=ROSTER, **settings):
    """Runs a query such as "ACTIVE today today", with the key after its first word."""
    name, *arguments = command.split()
    size = ["--bucket-size", BUCKET_SIZE] if "%b" in key else []
    return run(url, "query", *size, *options, name, key, *arguments, **settings)


def rows(url, command, *options, **settings):
    return json.loads(ask(url, command, "--format", "json", *options, **settings).stdout)


def checkins(seed, users=range(700), days=40):
    """Shuffled (user, day) pairs. Users join on different days and are keen to different degrees."""
    chance = random.Random(seed)
    habits = {user: (chance.randrange(days // 2), chance.choice([0.1, 0.5, 0.97])) for user in users}
    pairs = [
        (user, FIRST_DAY + timedelta(day))
        for user, (joined, keenness) in habits.items()
        for day in range(joined, days)
        if chance.random() < keenness
    ]
    chance.shuffle(pairs)
    return pairs


def bits(*servers):
    """Every set bit of every string, as (key, offset)."""
    found = set()
    for server in servers:
        client = server.client(decode_responses=False)
        for key in client.scan_iter(count=1000, _type="string"):
            data = client.get(key)
            text = f"{int.from_bytes(data):0{len(data) * 8}b}"
            found |= {(key.decode(), offset) for offset, bit in enumerate(text) if bit == "1"}
    return found


def roster_bits(pairs):
    return {(day.strftime(ROSTER), user) for user, day in pairs}


def bucket_bits(pairs):
    return {(f"sign:{{b{user // BUCKET_SIZE}}}:{day:%Y%m%d}", user % BUCKET_SIZE) for user, day in pairs}
