"""Users of every kind, the keys of an ID map, and a database that release 0.1.0 wrote."""

import shutil
import uuid
from pathlib import Path

# Redis 7.0.15 saved this after `fill_released` had run on the module at commit ac8d4dc, which wrote format 1.
RELEASED_DUMP = Path(__file__).with_name("data") / "id-map-format-1.rdb"
RELEASED_USERS = 600
ROSTERS, HISTORIES, MAP = "{app}:%F", "{app}:u:%u:%Y", "{app}:ids"


def number(index: int) -> str:
    return str((index + 1) * 0x9E3779B97F4A7C15 % 2**64)


def identifier(index: int) -> str:
    return str(uuid.UUID(int=(index + 1) * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128))


def user(index: int) -> str:
    """A 64-bit ID, a UUID and an e-mail address in turn."""
    return [number(index), identifier(index), f"user{index}@example.com"][index % 3]


def released_days(index: int) -> list[str]:
    """The days of a user in the dump, whose bit is `index`."""
    return ["2025-01-06", *["2025-01-07"] * (index % 2 == 0), *["2025-01-08"] * (index % 5 == 0)]


def fill_released(db) -> None:  # type: ignore[no-untyped-def]
    for index in range(RELEASED_USERS):
        for day in released_days(index):
            also = ["ALSO", HISTORIES] * (index < 6)
            db("SIGNIN.CHECKIN", ROSTERS, "USER", user(index), "DAY", day, "IDS", MAP, *also)


def load_released(server) -> None:  # type: ignore[no-untyped-def]
    """Restart `server` on that dump."""
    server.kill()
    shutil.copy(RELEASED_DUMP, server.dir / "dump.rdb")
    server.start()


def parts_pattern(name: str) -> str:
    """What SCAN MATCH and KEYS need to find the parts of a map."""
    return f"{name}@*@idpart"
