"""One server process, with a directory and a loopback port of its own."""

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tests.harness.paths import MODULE, SERVER
from tests.harness.ports import HOST, free_port
from tests.harness.waiting import wait_for

DEFAULTS = {"save": "", "enable-debug-command": "yes", "enable-module-command": "yes", "repl-diskless-sync-delay": 0}


class StartError(RuntimeError):
    """The server exited while it was starting. The message is its log."""


class Server:
    """A running server; `close` it, or use it in a `with` block.

    `options` are config directives, and None drops one of `DEFAULTS`. `config` is text that comes before them in the
    config file. `module=None` starts a plain server. All of these are attributes that each `start` reads again.
    """

    def __init__(
        self,
        options: Mapping[str, object] | None = None,
        *,
        binary: Path = SERVER,
        module: Path | None = MODULE,
        module_args: Sequence[str] = (),
        config: str = "",
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.options: dict[str, object] = {**DEFAULTS, **(options or {})}
        self.binary = binary
        self.module = module
        self.module_args = module_args
        self.config = config
        self.env = dict(env or {})
        self.host = HOST
        self.port = free_port()
        self.dir = Path(tempfile.mkdtemp(prefix="signin-"))
        self.config_file = self.dir / "redis.conf"
        self._log_file = self.dir / "server.log"
        self._clients: list[redis.Redis] = []
        try:
            self.start()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def url(self) -> str:
        return f"redis://{self.host}:{self.port}"

    @property
    def log(self) -> str:
        """What the server has logged since it last started."""
        return self._log_file.read_text(errors="replace")

    @property
    def running(self) -> bool:
        return hasattr(self, "process") and self.process.poll() is None

    @cached_property
    def flavour(self) -> str:
        """`redis` or `valkey`."""
        return "valkey" if "valkey_version" in self.info("server") else "redis"

    @cached_property
    def version(self) -> tuple[int, ...]:
        """The flavour's own version, such as (7, 0, 15)."""
        return tuple(int(part) for part in self.info("server")[f"{self.flavour}_version"].split("."))

    @property
    def can_hang_a_pipeline(self) -> bool:
        """Whether it has the bug for which a large call, or a pipeline behind a large one, runs without a pause."""
        return self.flavour == "valkey" and self.version[:2] in [(9, 0), (9, 1)]

    @cached_property
    def admin(self) -> redis.Redis:
        """The connection behind `call` and `info`."""
        return self.client()

    def client(self, **settings: Any) -> redis.Redis:
        """A new client: RESP2, text replies and no retries, unless `settings` say otherwise."""
        defaults = {"protocol": 2, "decode_responses": True, "socket_timeout": 120, "retry": Retry(NoBackoff(), 0)}
        self._clients.append(redis.Redis(self.host, self.port, **{**defaults, **settings}))
        return self._clients[-1]

    def call(self, *words: object) -> Any:
        return self.admin.execute_command(*words)  # type: ignore[no-untyped-call]

    def info(self, section: str) -> dict[str, Any]:
        return dict(self.call("INFO", section))

    def replica(self, options: Mapping[str, object] | None = None, **settings: Any) -> "Server":
        """Start a replica, and return it once it is in step. It takes the same settings as a `Server`."""
        settings = {"binary": self.binary, "module": self.module, **settings}
        replica = Server({"replicaof": f"{self.host} {self.port}", **(options or {})}, **settings)
        try:
            self.sync(replica)
        except BaseException:
            replica.close()
            raise
        return replica

    def sync(self, replica: "Server") -> None:
        """Wait until `replica` has applied every write made here so far."""
        wait_for(lambda: replica.info("replication")["master_link_status"] == "up", "the replication link")
        offset = self.info("replication")["master_repl_offset"]
        wait_for(lambda: replica.info("replication")["slave_repl_offset"] >= offset, "the replica to catch up")

    def start(self, *, keep_config: bool = False) -> None:
        """Start on the same port and data. `keep_config` uses the file as it is, as after CONFIG REWRITE."""
        if not keep_config:
            self.config_file.write_text(self._config_text())
        with self._log_file.open("wb") as log:
            self.process = subprocess.Popen(
                [self.binary, self.config_file],
                cwd=self.dir,
                env={**os.environ, **self.env},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        wait_for(lambda: not self.running or "Ready to accept connections" in self.log, "the server to start")
        if not self.running:
            raise StartError(self.log)

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        """End the process and keep its files. SIGTERM is a clean shutdown."""
        for client in self._clients:
            client.connection_pool.disconnect()
        if self.running:
            self.process.send_signal(how)
            self.process.wait()

    def kill(self) -> None:
        self.stop(signal.SIGKILL)

    def restart(self, *, keep_config: bool = False) -> None:
        self.stop()
        self.start(keep_config=keep_config)

    def close(self) -> None:
        """Kill the process and delete its files."""
        self.kill()
        shutil.rmtree(self.dir, ignore_errors=True)

    def _config_text(self) -> str:
        options = {**self.options, "bind": self.host, "port": self.port, "dir": f'"{self.dir}"'}
        if self.module:
            options["loadmodule"] = " ".join(f'"{word}"' for word in (self.module, *self.module_args))
        lines = [f"{name} " + (str(value) or '""') for name, value in options.items() if value is not None]
        return "\n".join([self.config, *lines, ""])
