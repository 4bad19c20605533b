"""What every command should answer, worked out slowly with Python sets. It shares no code with the module."""

from tests.model import definitions, everyone, helpers, one_user
from tests.model.request import Request


def answer(database, words):
    """Apply a well-formed command to `database`, and return its RESP2 reply or raise `Refused`."""
    request = Request(database, words)
    family = next(family for family in (one_user, everyone, helpers, definitions) if request.name in family.COMMANDS)
    return family.COMMANDS[request.name](request)
