"""A running `signin-cli serve`, and what it answers."""

import http.client
import re
import socket
import tempfile
from dataclasses import dataclass
from typing import Self

from tests.cli.tool import start

SAMPLE = re.compile(r"(\w+)\{(.*)\} (\S+)")


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    text: str


class Serving:
    """Serves the server at `url` on a free port of loopback, for the length of a `with` block."""

    def __init__(self, url: str, key: str, *options: object) -> None:
        self._errors = tempfile.TemporaryFile("a+")  # noqa: SIM115
        self.process = start(url, "serve", "--key", key, "--listen", "127.0.0.1:0", *options, stderr=self._errors)
        announced = re.search(r"http://127\.0\.0\.1:(\d+)/", self.process.stdout.readline())
        assert announced, self.log
        self.port = int(announced[1])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        log = self.log
        with self.process, self._errors:
            self.process.kill()
        assert "panicked" not in log, log

    @property
    def log(self) -> str:
        """Its standard error so far."""
        self._errors.seek(0)
        return self._errors.read()

    def connect(self) -> socket.socket:
        return socket.create_connection(("127.0.0.1", self.port), timeout=60)

    def get(self, path: str, method: str = "GET", host: str | None = None) -> Answer:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, path, headers={"Host": host} if host else {})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())
        finally:
            connection.close()

    def metrics(self) -> dict[tuple[str, ...], float]:
        """Each sample, by its name without `signin_` and the values of its labels other than `key`."""
        answer = self.get("/metrics")
        assert answer.status == 200, answer.text
        return {
            (name.removeprefix("signin_"), *re.findall(r'(?:^|,)(?!key=)\w+="(.*?)"', labels)): float(value)
            for name, labels, value in SAMPLE.findall(answer.text)
        }
