"""Each layout, worked out apart from the tool: its options, and where it keeps a check-in."""

import csv
import io
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from tests.cli.tool import run

ORIGIN = date(2023, 11, 1)
Pair = tuple[str, date]


@dataclass(frozen=True)
class Layout:
    """In its texts, `@` stands for the prefix of the keys."""

    pattern: str
    # The key and the bit of a user's day. With an ID map, the bit is the map's to choose.
    place: Callable[[str, date], tuple[str, int]]
    settings: dict[str, object] = field(default_factory=dict)

    def options(self, prefix: str, spelling: str = "--") -> list[str]:
        settings = {"key": self.pattern, **self.settings}
        return [word for name, value in settings.items() for word in (spelling + name, str(value).replace("@", prefix))]

    def numbering(self, prefix: str, user: str) -> list[Any]:
        """The pattern and the options with which the module finds a user of an ID map."""
        index = shard(user)
        words = [self.pattern, "IDS", str(self.settings["ids"])]
        words = [word.replace("@", prefix).replace("%b", str(index)) for word in words]
        return [*words, "SHARD", index, SHARDS] if "shards" in self.settings else words

    def write(self, client: Any, prefix: str, pairs: Iterable[Pair]) -> None:
        commands = client.pipeline(transaction=False)
        for user, day in sorted(pairs):
            if "ids" in self.settings:
                commands.execute_command("SIGNIN.CHECKIN", *self.numbering(prefix, user), "USER", user, "DAY", str(day))
            else:
                key, bit = self.place(user, day)
                commands.setbit(key.replace("@", prefix, 1), bit, 1)
        commands.execute()


SHARDS = 3


def shard(user: str) -> int:
    return zlib.crc32(user.encode()) % SHARDS


def day_of_year(day: date) -> int:
    return day.timetuple().tm_yday


LAYOUTS = {
    "months": Layout("@:%u:%Y%m", lambda user, day: (f"@:{user}:{day:%Y%m}", day.day - 1)),
    "months from bit 1": Layout("@:%u:%Y%m", lambda user, day: (f"@:{user}:{day:%Y%m}", day.day), {"first-bit": 1}),
    "tagged years": Layout(
        "@:{%u}:%y", lambda user, day: (f"@:{{{user}}}:{day:%y}", day_of_year(day)), {"first-bit": 1}
    ),
    "days": Layout("@:%u", lambda user, day: (f"@:{user}", (day - ORIGIN).days), {"origin": ORIGIN}),
    "rosters": Layout("@:%F", lambda user, day: (f"@:{day}", int(user))),
    "buckets": Layout(
        "@:{b%b}:%F", lambda user, day: (f"@:{{b{int(user) // 100}}}:{day}", int(user) % 100), {"bucket-size": 100}
    ),
    "map": Layout("@:%F", lambda user, day: (f"@:{day}", -1), {"ids": "@:ids"}),
    "shards": Layout(
        "@:{s%b}:%F", lambda user, day: (f"@:{{s{shard(user)}}}:{day}", -1), {"ids": "@:{s%b}:ids", "shards": SHARDS}
    ),
}


def stored(client: Any, layout: Layout, prefix: str, pairs: set[Pair]) -> bool:
    """Whether the keys with this prefix have the bits of `pairs`, and no others."""
    given_bits = {}
    if "ids" in layout.settings:
        for user in {user for user, _ in pairs}:
            [given_bits[user]] = client.execute_command("SIGNIN.ID", layout.numbering(prefix, user)[2], user)
    wanted = set()
    for user, day in pairs:
        key, bit = layout.place(user, day)
        wanted.add((key.replace("@", prefix, 1), given_bits.get(user, bit)))
    keys = [key for key in client.scan_iter(f"{prefix}:*", count=10_000, _type="string") if "@idpart" not in key]
    reads = client.pipeline(transaction=False)
    for key in keys:
        reads.execute_command("GET", key, NEVER_DECODE=True)
    found = set()
    for key, data in zip(keys, reads.execute(), strict=True):
        text = f"{int.from_bytes(data):0{len(data) * 8}b}"
        found |= {(key, offset) for offset, bit in enumerate(text) if bit == "1"}
    return found == wanted


def exported(url: str, *options: object) -> set[Pair]:
    """The rows of an export, of which none may come twice."""
    text = run(url, "export", "--format", "raw-csv", *options).stdout
    rows = [(row["user"], date.fromisoformat(row["day"])) for row in csv.DictReader(io.StringIO(text, newline=""))]
    assert len(rows) == len(set(rows))
    return set(rows)
