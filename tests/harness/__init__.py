"""Private Redis and Valkey servers on loopback, for the tests and the benchmark."""

from tests.harness.cluster import Cluster
from tests.harness.paths import CLI, MODULE, ROOT, SERVER
from tests.harness.ports import free_port
from tests.harness.server import Server, StartError
from tests.harness.waiting import wait_for

__all__ = ["CLI", "MODULE", "ROOT", "SERVER", "Cluster", "Server", "StartError", "free_port", "wait_for"]
