"""Keeping midnight out of the tests."""

from datetime import UTC, datetime


def noon_zone() -> str:
    """An offset such as +05:00 at which it is now between 12:00 and 13:00, on UTC's date."""
    return f"{12 - datetime.now(UTC).hour:+03}:00"
