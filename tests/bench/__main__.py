"""Runs the chosen suites and prints Markdown tables."""

import argparse
import platform
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from tests.bench import (
    boards,
    cli_copy,
    clickhouse,
    definitions,
    events,
    fairness,
    interfaces,
    no_module,
    population,
    rewards,
    summaries,
    user,
    user_shapes,
)
from tests.bench.race import Table
from tests.bench.wire import Wire
from tests.harness import Cluster, Server

SUITES: dict[str, list[Callable[[Server, Wire], Table]]] = {
    "user": [user.targets],
    "definitions": [definitions.against_lua, definitions.against_options],
    "rewards": [rewards.order, rewards.log],
    "boards": [boards.targets],
    "everyone": [partial(population.targets, share=0.25)],
    "waits": [population.waits],
    "fairness": [fairness.slowdowns],
    "sparse": [partial(population.targets, share=0.01)],
    "dense": [partial(population.targets, share=0.6)],
    "growth": [population.growth],
    "small": [population.small_work],
    "user-shapes": [user_shapes.shapes],
    "shapes": [partial(population.shapes, rosters=rosters) for rosters in population.SHAPES[:-1]],
    "decade": [partial(population.shapes, rosters=population.SHAPES[-1])],
    "summaries": [summaries.twelve, summaries.waits, summaries.write_costs],
    "summaries-replica": [summaries.on_a_replica],
    "summaries-history": [summaries.longer_history],
    "export": [cli_copy.export],
    "copy": [cli_copy.copy],
    "copy-no-module": [cli_copy.copy_without_module],
    "no-module": [no_module.targets],
    "events": [events.targets],
    "events-extremes": [events.extremes],
    "events-clickhouse": [events.against_clickhouse],
    "clients": [interfaces.compare],
    "clickhouse": [partial(clickhouse.compare, share=share) for share in (0.25, 0.001)],
}
DEFAULT = ["user", "everyone", "waits"]


def describe(server: Server) -> str:
    info = server.info("signin")
    cpu = next((line for line in Path("/proc/cpuinfo").read_text().splitlines() if "model name" in line), "")
    threads = sorted({1, info["signin_threads"]})
    bandwidth = ", ".join(f"{population.read_bandwidth(count):.0f} GB/s on {count}" for count in threads)
    return (
        f"{server.flavour} {'.'.join(map(str, server.version))}, {cpu.partition(': ')[2] or platform.machine()}, "
        f"{info['signin_vector']}, {info['signin_threads']} threads. Memory read bandwidth by threads: {bandwidth}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"all, or any of {', '.join(SUITES)} (default: {' '.join(DEFAULT)})")
    parser.add_argument("--cluster", action="store_true", help="run on a cluster node")
    parser.add_argument("--vector", default="auto", help="the setting signin.vector")
    parser.add_argument("--threads", default="auto", help="the setting signin.threads")
    parser.add_argument("--chart", type=Path, help="draw the ratios that have targets into this image file")
    args = parser.parse_args()
    names = list(SUITES) if args.suites == ["all"] else args.suites or DEFAULT
    if unknown := set(names) - set(SUITES):
        parser.error(f"no such suite: {', '.join(unknown)}")

    # A suite times each question several times, so its figures are cold only without summaries.
    module_args = ["vector", args.vector, "threads", args.threads, "summary-memory-mb", "0"]
    with ExitStack() as stack:
        if args.cluster:
            server = stack.enter_context(Cluster(1, module_args=module_args)).nodes[0]
        else:
            server = stack.enter_context(Server(module_args=module_args))
        wire = stack.enter_context(Wire(server))
        print(describe(server))
        tables = [suite(server, wire) for name in names for suite in SUITES[name]]
    if args.chart:
        from tests.bench.chart import draw

        draw({work: speedup for table in tables for work, speedup in table.speedups.items()}, args.chart)


if __name__ == "__main__":
    main()
