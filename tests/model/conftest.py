import os

import pytest

pytest.register_assert_rewrite("tests.model.world")


@pytest.fixture
def seed(request):
    """A seed of the test's own. Set SIGNIN_SEED to explore other data."""
    return f"{request.node.name}/{os.environ.get('SIGNIN_SEED', '')}"
