"""What every command should answer, worked out slowly with Python sets. It shares no code with the module."""

from tests.model import definitions, everyone, helpers, one_user
from tests.model.request import Request


def answer(database, words):
    """Apply a well-formed command to `database`, and return its RESP2 reply or raise `Refused`."""
    request = Request(database, words)
    if request.has("SPLIT"):
        (keys,) = request.options["SPLIT"]
        at = [str(word).upper() for word in words].index("SPLIT")
        return [answer(database, [*words[:at], "FILTER", key, *words[at + 2 + len(keys) :]]) for key in keys]
    family = next(family for family in (one_user, everyone, helpers, definitions) if request.name in family.COMMANDS)
    return family.COMMANDS[request.name](request)
