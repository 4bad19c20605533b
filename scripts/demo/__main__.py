"""Load sample data into an empty server that has the module, and show queries with their answers."""

import argparse
import json
import sys
from datetime import date

import redis

from scripts.demo.population import DAYS, USERS, Population, bitmap
from scripts.demo.tour import KEY, QUESTIONS


def load(client: redis.Redis) -> None:
    population = Population(date.fromisoformat(client.info("signin")["signin_today"]))
    client.set("plan:paid", bitmap(population.paid))
    for day in population.days():
        client.set(day.date.strftime(KEY), bitmap(day.active))
        client.set(f"signup:{day.date:%Y%m%d}", bitmap(day.signed_up))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.demo", description=__doc__)
    parser.add_argument("url", help="the server, as redis://HOST:PORT")
    client = redis.Redis.from_url(parser.parse_args().url, protocol=3, decode_responses=True)
    if client.dbsize():
        sys.exit("error: the demo needs an empty database, so that it overwrites nothing")

    print(f"Generating {DAYS} days of {USERS:,} made-up users, as plain bitmaps in {KEY}", flush=True)
    load(client)
    for question, command in QUESTIONS.items():
        reply = client.execute_command(*command.split())  # type: ignore[no-untyped-call]
        print(f"\n# {question}\n> {command}\n{json.dumps(reply)}")
    print()


if __name__ == "__main__":
    main()
