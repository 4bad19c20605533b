"""What teams run today in Lua. The client passes keys and offsets ready-made, so no script spends time on dates."""

# KEYS[1] is a history; ARGV is the first and the last offset.
COUNT_LOOP = """
local days = 0
for offset = tonumber(ARGV[1]), tonumber(ARGV[2]) do days = days + redis.call('GETBIT', KEYS[1], offset) end
"""

# The same with one GETRANGE, for up to 32 days: shift them into a word, and count its bits in parallel.
COUNT_BEST = """
local band, rshift, lshift = bit.band, bit.rshift, bit.lshift
local first, last = tonumber(ARGV[1]), tonumber(ARGV[2])
local a, b, c, d, e = string.byte(redis.call('GETRANGE', KEYS[1], rshift(first, 3), rshift(last, 3)), 1, 5)
local skip = band(first, 7)
local word = bit.bor(lshift(a or 0, 24), lshift(b or 0, 16), lshift(c or 0, 8), d or 0)
word = rshift(bit.bor(lshift(word, skip), rshift(e or 0, 8 - skip)), 31 - last + first)
word = word - band(rshift(word, 1), 0x55555555)
word = band(word, 0x33333333) + band(rshift(word, 2), 0x33333333)
local days = band(word + rshift(word, 4), 0x0f0f0f0f) % 255
"""

# ARGV[1] is the last offset.
STREAK_LOOP = """
local days = 0
for offset = tonumber(ARGV[1]), 0, -1 do
  if redis.call('GETBIT', KEYS[1], offset) == 0 then break end
  days = days + 1
end
"""

# The same with one GETRANGE: whole bytes of days are skipped by the string matcher, in C.
STREAK_BEST = """
local last = tonumber(ARGV[1])
local final, unused = bit.rshift(last, 3), 7 - bit.band(last, 7)
local bytes = redis.call('GETRANGE', KEYS[1], 0, final)
local days, byte = 0, bit.rshift(string.byte(bytes, final + 1) or 0, unused)
if byte == bit.rshift(255, unused) then
  local full = #string.match(string.reverse(bytes), '^\\255*', 2)
  days, byte = 8 - unused + 8 * full, full < final and string.byte(bytes, final - full) or 0
end
while byte % 2 == 1 do days, byte = days + 1, (byte - 1) / 2 end
"""

# KEYS are rosters, the latest first; ARGV[1] is the user.
ROSTER_COUNT = """
local days = 0
for i = 1, #KEYS do days = days + redis.call('GETBIT', KEYS[i], ARGV[1]) end
"""

ROSTER_STREAK = """
local days = 0
while days < #KEYS and redis.call('GETBIT', KEYS[days + 1], ARGV[1]) == 1 do days = days + 1 end
"""

CHECK_IN = "local new = 1 - redis.call('SETBIT', KEYS[1], ARGV[1], 1)\n"
# KEYS are a hash of IDs and a roster.
MAPPED_CHECK = "return redis.call('GETBIT', KEYS[2], redis.call('HGET', KEYS[1], ARGV[1]))"
MAPPED_CHECK_IN = "return 1 - redis.call('SETBIT', KEYS[2], redis.call('HGET', KEYS[1], ARGV[1]), 1)"

DAYS = "return days"
NEW_AND_DAYS = "return {new, days}"
TIER = "return {days >= 26 and 'high' or days >= 9 and 'regular' or days >= 1 and 'low' or 'inactive', days}"


def for_each_user(script: str, result: str) -> str:
    """A roster script as one call for all the users in ARGV."""
    body = script.replace("ARGV[1]", "user") + result.replace("return", "all[n] =")
    return f"local all = {{}}\nfor n, user in ipairs(ARGV) do {body} end\nreturn all"
