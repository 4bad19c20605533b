from datetime import datetime

import pytest

from tests.behaviour.reports import Rosters
from tests.support.clock import noon_zone
from tests.support.stream import ReplicationStream


@pytest.fixture
def today(db):
    """Today's date, after setting the server to a zone where it is about noon, so that no day ends during the test."""
    zone = noon_zone()
    db("CONFIG SET signin.timezone", zone)
    return datetime.now(datetime.strptime(zone, "%z").tzinfo).date()


@pytest.fixture
def stream(server, closing):
    return closing(ReplicationStream(server))


@pytest.fixture
def stat(server):
    """Reads one field of INFO signin."""
    return lambda name: server.info("signin")[f"signin_{name}"]


@pytest.fixture
def rosters(db):
    return Rosters(db)


@pytest.fixture
def endless(db):
    """A read that takes several seconds, for tests that end it early."""
    db("CONFIG SET signin.threads 1 signin.vector portable")
    return Rosters(db, days=900, size=256 * 1024)
