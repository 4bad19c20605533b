"""Libraries that only tests need. Each is built under target/, once by each process that needs it."""

import os
import subprocess
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from tests.harness import ROOT


@cache
def sabotaged_module():
    """The module without its guard against moving slots. It also panics on opening a key named panic…"""
    # Cargo locks this directory, so a second worker waits for the first and then finds nothing to do.
    target = ROOT / "target/sabotage"
    build = ["cargo", "build", "--locked", "--package", "signin", "--features", "sabotage", "--target-dir", target]
    subprocess.run(build, cwd=ROOT, check=True)
    return target / "debug/libsignin.so"


@cache
def c_library(name):
    """The library that is built from `name`.c in this folder."""
    library = ROOT / f"target/{name}.so"
    library.parent.mkdir(exist_ok=True)
    # Another worker's server may be loading the library, so it must never be missing or half written.
    draft = library.with_name(f"{name}-{os.getpid()}.so")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", draft, Path(__file__).with_name(f"{name}.c")], check=True)
    draft.replace(library)
    return library


def days_later(days):
    """The environment of a server whose clock is `days` ahead."""
    return {"LD_PRELOAD": str(c_library("later")), "SECONDS_AHEAD": str(days * 86_400)}


class SteppingClock:
    """The clock of a server that is started with `environment`."""

    def __init__(self, folder):
        self.switch = folder / "backward"
        self.environment = days_later(0) | {"STEP_BACK_WHILE_EXISTS": str(self.switch)}

    @contextmanager
    def running_backward(self):
        """Each reading of the clock is then a few minutes before the last."""
        self.switch.touch()
        yield
        self.switch.unlink()
