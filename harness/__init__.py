"""Private Redis and Valkey servers on loopback, for the tests and the benchmark."""

from harness.cluster import Cluster
from harness.paths import CLI, MODULE, ROOT, SERVER
from harness.server import Server, StartError, free_port
from harness.waiting import wait_for

__all__ = ["CLI", "MODULE", "ROOT", "SERVER", "Cluster", "Server", "StartError", "free_port", "wait_for"]
