"""How the model says that a command gets an error."""


class Refused(Exception):
    """The command is well formed, but this data, a record or today's date rules it out."""
