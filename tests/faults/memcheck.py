"""A pytest plugin for runs under valgrind. Scans take a thousand times as long there, so far less makes a long read."""

from functools import partialmethod

from tests.behaviour.reports import Rosters
from tests.cluster.calls import LongReads

for data in (Rosters, LongReads):
    data.__init__ = partialmethod(data.__init__, size=16 * 1024)
