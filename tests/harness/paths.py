"""The programs under test. The environment chooses them."""

import os
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def program(name: str) -> Path:
    """A program's absolute path. Links are kept, because Redis decides what it is by the name that starts it."""
    return Path(shutil.which(name) or name).absolute()


SERVER = program(os.environ.get("SIGNIN_SERVER", "redis-server"))
MODULE = Path(os.environ.get("SIGNIN_MODULE", ROOT / "target/release/libsignin.so")).absolute()
CLI = Path(os.environ.get("SIGNIN_CLI", ROOT / "target/release/signin-cli")).absolute()
