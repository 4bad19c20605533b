"""KEYS, BUCKET, SHARD and ID."""

import zlib

from redis.crc import key_slot

from tests.model.patterns import key_name


def keys(request):
    names = dict.fromkeys(key_name(request.key, day, request.value("USER")) for day in request.days)
    return [name for name in names if name is not None]


def bucket(request):
    index, offset = divmod(*map(int, request.arguments))
    key = request.key.replace("%b", str(index))
    return ["key", key, "bucket", index, "offset", offset, "slot", key_slot(key.encode())]


def shard(request):
    user, count = request.arguments
    index = zlib.crc32(user.encode()) % int(count)
    key = request.key.replace("%b", str(index))
    return ["key", key, "shard", index, "slot", key_slot(key.encode())]


def bits(request):
    return [request.database.id_maps.get(request.key, {}).get(user) for user in request.arguments]


COMMANDS = {"KEYS": keys, "BUCKET": bucket, "SHARD": shard, "ID": bits}
