"""Libraries that only tests need. Each is built once a run, under target/."""

import subprocess
from functools import cache
from pathlib import Path

from tests.harness import ROOT


@cache
def sabotaged_module():
    """The module without its guard against moving slots. It also panics on opening a key named panic…"""
    target = ROOT / "target/sabotage"
    build = ["cargo", "build", "--locked", "--package", "signin", "--features", "sabotage", "--target-dir", target]
    subprocess.run(build, cwd=ROOT, check=True)
    return target / "debug/libsignin.so"


@cache
def clock_library():
    library = ROOT / "target/later.so"
    library.parent.mkdir(exist_ok=True)
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("later.c")], check=True)
    return library


def days_later(days):
    """The environment of a server whose clock is `days` ahead."""
    return {"LD_PRELOAD": str(clock_library()), "SECONDS_AHEAD": str(days * 86_400)}
