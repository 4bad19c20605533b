"""A reader written from docs/id-map.md alone finds every user in the keys that the module stores."""

import binascii
import itertools
import string
import struct
import uuid

from tests.support.id_maps import user

MASK = 2**64 - 1


def siphash_1_3(seed, message):
    def rotate(word, bits):
        return (word << bits | word >> 64 - bits) & MASK

    def mix(v, rounds):
        for _ in range(rounds):
            for a, b, c, d, first, second in [(0, 1, 2, 3, 13, 16), (2, 1, 0, 3, 17, 21)]:
                v[a], v[c] = v[a] + v[b] & MASK, v[c] + v[d] & MASK
                v[b], v[d] = rotate(v[b], first) ^ v[a], rotate(v[d], second) ^ v[c]
                v[a] = rotate(v[a], 32)

    constants = struct.unpack(">4Q", b"somepseudorandomlygeneratedbytes")
    v = [constant ^ key for constant, key in zip(constants, struct.unpack("<2Q", seed) * 2, strict=True)]
    for (word,) in struct.iter_unpack("<Q", message + bytes(7 - len(message) % 8) + bytes([len(message) % 256])):
        v[3] ^= word
        mix(v, 1)
        v[0] ^= word
    v[2] ^= 0xFF
    mix(v, 3)
    return v[0] ^ v[1] ^ v[2] ^ v[3]


def read_entry(part, at):
    """The text of the entry at `at`, or None for a forgotten user, and where the entry ends."""
    kind = part[at]
    if kind >= 0xF0:
        return None, at + 1 + 8 * (kind - 0xF0)
    if kind >= 0x84:
        text = str(uuid.UUID(bytes=part[at + 1 : at + 17]))
        text = text.upper() if kind in (0x85, 0x87) else text
        return text.replace("-", "") if kind >= 0x86 else text, at + 17
    if kind >= 0x81:
        return ["", "-", "+"][kind - 0x81] + str(int.from_bytes(part[at + 1 : at + 9])), at + 9
    start, length = (at + 3, int.from_bytes(part[at + 1 : at + 3])) if kind == 0x80 else (at + 1, kind)
    return part[start : start + length].decode(), start + length


class StoredMap:
    def __init__(self, db, name):
        slot = binascii.crc_hqx(name.encode(), 0) % 16384
        tags = map("".join, itertools.product(string.ascii_lowercase, repeat=4))
        tag = next(tag for tag in tags if binascii.crc_hqx(tag.encode(), 0) % 16384 == slot)
        self.read = lambda part: db.bytes(f"{name}@{{{tag}}}{part}@idpart")
        head = self.read("head")
        magic, self.seed, _, self.users, _, _, _, text_parts, seats = struct.unpack_from(">8s16sQ6I", head)
        assert magic == b"IDMAP\0\0\2"
        index_parts = -(-self.users // 13_000)
        tables = struct.unpack(f">{index_parts + 2 * text_parts}I", head[56 + 16 * seats :])
        self.index = [self.sealed("index", number, revision) for number, revision in enumerate(tables[:index_parts])]
        self.texts = [self.sealed("texts", number, revision) for number, revision in enumerate(tables[index_parts::2])]
        self.first_bits = tables[index_parts + 1 :: 2]

    def sealed(self, kind, number, revision):
        part = self.read(f"{kind}{number}")
        assert struct.unpack_from(">QII", part) == (siphash_1_3(self.seed, b""), ord(kind[0]) << 24 | number, revision)
        return part

    def entries(self):
        """The bit, text and entry of each user."""
        for part, first_bit in zip(self.texts, self.first_bits, strict=True):
            count, last_end, common_length = struct.unpack_from(">3I", part, 16)
            at = 28
            for place in range(count):
                if place % 16 == 0:
                    assert struct.unpack_from(">I", part, len(part) - 4 - place // 4) == (at,)
                text, end = read_entry(part, at)
                assert common_length in (0, end - at)
                yield first_bit + place, text, part[at:end]
                at = end
            assert at == last_end

    def candidates(self, entry):
        """The bits that the index has for an entry."""
        even = siphash_1_3(self.seed, entry)
        path = 2**33 + ((even - (even - (even * even >> 64)) // 3) >> 31)
        rest_bits = next(bits for bits in range(34) if path >> bits < 2 * len(self.index))
        node, rest = divmod(path, 2**rest_bits)
        while node % 2 == 0:
            node //= 2
        part = self.index[node // 2]
        slots = (len(part) - 16) // 6
        for place in itertools.count(rest * slots >> rest_bits):
            if not (slot := int.from_bytes(part[16 + place % slots * 6 :][:6])):
                return
            if slot >> 48 - rest_bits == rest:
                yield slot % 2 ** (48 - rest_bits) - 1


def test_the_documented_format_is_the_stored_one(db):
    spellings = [user(1).upper(), user(1).replace("-", ""), user(1).replace("-", "").upper(), "-5", "+5", "x" * 200]
    users = [*spellings, *map(user, range(27_000))]
    for first in range(0, len(users), 4000):
        batch = users[first : first + 4000]
        db("SIGNIN.CHECKIN s:%F IDS app:ids TOTAL USERS", len(batch), *batch)
    for bit in (6, 7, 8):
        db("SIGNIN.FORGET s:%F IDS app:ids USER", users[bit])
        users[bit] = None

    assert db("HGETALL app:ids") == ["format", "2"]
    stored = StoredMap(db, "app:ids")
    entries = list(stored.entries())
    assert [(bit, text) for bit, text, _ in entries] == list(enumerate(users))
    assert len(stored.index) == 3
    assert all(bit in stored.candidates(entry) for bit, text, entry in [*entries[:20], *entries[::50]] if text)
    assert stored.read("forgotten") == b"\x03\x80"
