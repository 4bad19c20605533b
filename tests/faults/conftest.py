import pytest

from tests.behaviour.conftest import endless, rosters, stat, today
from tests.faults.builds import sabotaged_module

__all__ = ["endless", "rosters", "stat", "today"]


@pytest.fixture(scope="session")
def sabotaged():
    return sabotaged_module()
