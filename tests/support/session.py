"""A connection that takes commands as redis-cli would, and gives replies as the server sent them."""

import shlex

import redis


class Error(str):
    """An error reply, with its code in front."""


class Session:
    """A command is a line of text, or a list of words."""

    def __init__(self, server, **settings):
        self.connection = server.client(encoding_errors="surrogateescape", **settings).connection_pool.get_connection()

    def __call__(self, command, *more):
        """The reply to a command that must succeed. `more` are further words, taken as they are."""
        reply = self.ask(command, *more)
        assert not isinstance(reply, Error), f"{command} failed: {reply}"
        return reply

    def error(self, command, *more):
        """The reply to a command that must fail."""
        reply = self.ask(command, *more)
        assert isinstance(reply, Error), f"{command} succeeded: {reply}"
        return reply

    def ask(self, command, *more):
        self.send([*words(command), *more])
        return self.read()

    def send(self, *commands):
        """Send commands in one write, without waiting for replies."""
        packed = self.connection.pack_commands([words(command) for command in commands])
        self.connection.send_packed_command([b"".join(packed)])

    def read(self):
        try:
            return with_errors(self.connection.read_response())
        except redis.ResponseError as error:
            return with_errors(error)

    def pipeline(self, *commands):
        self.send(*commands)
        return [self.read() for _ in commands]

    def transaction(self, *commands):
        return self.pipeline("MULTI", *commands, "EXEC")[-1]

    def bytes(self, key):
        value = self(["GET", key])
        return None if value is None else value.encode(errors="surrogateescape")

    def snapshot(self):
        """Every key with its value and expiry time."""
        return {key: self.pipeline(["DUMP", key], ["PEXPIRETIME", key]) for key in self("KEYS *")}

    def close(self):
        self.connection.disconnect()


def words(command):
    return shlex.split(command) if isinstance(command, str) else command


def with_errors(reply):
    if isinstance(reply, redis.RedisError):
        code = f"{reply.status_code} " if reply.status_code else ""  # redis-py cuts some codes off the message.
        return Error(code + str(reply).removeprefix(code))
    return [with_errors(item) for item in reply] if isinstance(reply, list) else reply


def fields(reply):
    """A RESP2 map as a dict."""
    return dict(zip(reply[::2], reply[1::2], strict=True))
