"""The model's keys and settings."""

import time
from dataclasses import dataclass, field


@dataclass
class Bitmap:
    bits: set = field(default_factory=set)
    size: int = 0
    expires_ms: int = -1

    def add(self, bit):
        self.bits.add(bit)
        self.size = max(self.size, bit // 8 + 1)

    def to_bytes(self):
        value = bytearray(self.size)
        for bit in self.bits:
            value[bit // 8] |= 0x80 >> bit % 8
        return bytes(value)


class Forgotten:
    """Takes the place of a forgotten user's text in an ID map, so that their bit stays taken."""


class Database:
    def __init__(self):
        self.bitmaps = {}
        self.id_maps = {}
        self.records = {}
        self.streams = {}
        # Every day that may have a bit in a roster, a month or a year.
        self.days = set()
        self.now = time.time()
        self.settings = {
            "timezone": "UTC",
            "day-start": "00:00",
            "week-start": "mon",
            "tiers": "low:1,regular:2,high:6",
        }

    def bits(self, key):
        return self.bitmaps[key].bits if key in self.bitmaps else set()

    def set_bit(self, key, bit):
        self.bitmaps.setdefault(key, Bitmap()).add(bit)
