"""How soon each phase of work notices an interrupt. Arguments choose phases by name.

A first run of a statement is asked again and again to log its memory, which it does wherever it
would notice a cancel; that finds its longest deaf spell. Further runs are then stopped, at the
start of that spell and at moments spread over the statement, by each means in turn.

A busy machine stretches wall time, so the bound is on the backend's CPU time, and on wall time
less what the backend spent waiting for a processor.
"""

import argparse
import itertools
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from support import long_statements
from support.cluster import Cluster
from support.long_statements import COLUMNS, ENDLESS, MEANS, SETTINGS, endless
from support.table_builder import TableBuilder

BOUND = 1.0
POLL = 0.005

# The statements that end, or that are too costly for a test.
PHASES = ENDLESS | {
    "one large manifest": "SELECT count(*) FROM listed",
    "planning many files": 'TABLE "many$partitions"',
    "commit with many manifests": "INSERT INTO many VALUES (1, 1)",
    "writing many partitions": "INSERT INTO parted SELECT k, k FROM long",
    "sorting": "SET LOCAL maintenance_work_mem = '1GB';"
    "INSERT INTO empty SELECT random() * 1e18, v FROM long",
}

# How much of a statement is surveyed: long enough to fill, sort and write the largest buffer.
SECONDS = {"sorting": 15}
DEFAULT_SECONDS = 3


class Clocks(NamedTuple):
    wall: float
    cpu: float
    unhindered: float  # wall time, less that spent waiting for a processor

    def since(self, start):
        return Clocks(*(now - then for now, then in zip(self, start, strict=True)))


class Run:
    """A statement, running in a connection of its own."""

    def __init__(self, stack, admin, cluster, statement, timeout=0):
        pool = stack.enter_context(ThreadPoolExecutor())
        db = stack.enter_context(cluster.connect(admin.info.dbname))
        db.run(f"{SETTINGS}; SET statement_timeout = {round(timeout * 1000)}")
        self.admin, self.cluster, self.pid = admin, cluster, db.info.backend_pid
        self.process = Path(f"/proc/{self.pid}")
        self.start = self.clocks()
        self.outcome = pool.submit(db.run, statement)

    def clocks(self):
        with suppress(OSError, ValueError):  # an exited process keeps its last reading
            self.cpu, self.waited, _ = map(int, (self.process / "schedstat").read_text().split())
        now = time.monotonic()
        return Clocks(now, self.cpu / 1e9, now - self.waited / 1e9)

    def elapsed(self):
        return self.clocks().since(self.start)

    def signal(self, function):
        self.admin.run(f"SELECT {function}(%s)", self.pid)

    def time_until(self, condition):
        start = self.clocks()
        while not condition():
            self.clocks()
            time.sleep(POLL)
        return self.clocks().since(start)

    def probe(self):
        offset = (self.cluster.directory / "server.log").stat().st_size
        polls = itertools.count()

        def is_answered():
            # A request is lost if it comes while the last one is being served.
            if next(polls) % 20 == 0:
                self.signal("pg_log_backend_memory_contexts")
            return self.has_ended() or "logging memory" in self.cluster.log(offset)

        return self.time_until(is_answered)

    def stop(self, means):
        """How long that took, or None if the statement ended first."""
        is_fatal = means == "pg_terminate_backend"
        if means != "statement_timeout":
            self.signal(means)
        delay = self.time_until(lambda: not self.process.exists() if is_fatal else self.has_ended())
        error = self.outcome.exception()
        if error and error.sqlstate not in ("57014", "57P01"):
            raise error
        return delay if error else None

    def has_ended(self):
        return self.outcome.done()


def survey(run, seconds):
    """The delays that were seen, the moment at which the longest began, and the last moment."""
    probes = []
    while not run.has_ended() and (now := run.elapsed()).unhindered < seconds:
        probes.append((run.probe(), now.wall))
        time.sleep(0.03)
    delays = [delay for delay, _ in probes] + [run.stop("pg_cancel_backend")]
    return delays, max(probes, key=lambda probe: probe[0].unhindered)[1], probes[-1][1]


def measure(cluster, admin, phase, count):
    with ExitStack() as stack:
        run = Run(stack, admin, cluster, PHASES[phase])
        delays, deafest, last = survey(run, SECONDS.get(phase, DEFAULT_SECONDS))
    moments = [deafest, *(last * (n + 1) / (count + 1) for n in range(count))]
    for moment, means in zip(moments, itertools.cycle(MEANS)):
        moment = max(moment, 0.01)
        with ExitStack() as stack:
            run = Run(stack, admin, cluster, PHASES[phase], moment * (means == "statement_timeout"))
            run.time_until(lambda: run.has_ended() or run.elapsed().wall >= moment)  # noqa: B023
            delays.append(run.stop(means))
    return Clocks(*map(max, zip(*filter(None, delays), strict=True)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("phases", nargs="*", metavar="phase", help=", ".join(PHASES))
    parser.add_argument("--moments", type=int, default=3)
    arguments = parser.parse_args()

    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    os.umask(0)  # the server may run as another user; the cluster's directory keeps others out
    missed = False
    with ExitStack() as stack:
        cluster = stack.enter_context(Cluster())
        admin, path = stack.enter_context(cluster.new_database()), cluster.new_directory()
        endless(path, "listed", [], 100_000, 1)
        TableBuilder(path, "parted", COLUMNS, partitioned_by=["k"])
        long_statements.create_tables(admin, path, stack.enter_context)

        print(f"{'worst delay, ms':28}{'wall':>8}{'CPU':>8}{'wall less queueing':>20}")
        for phase in arguments.phases or PHASES:
            wall, cpu, unhindered = measure(cluster, admin, phase, arguments.moments)
            verdict = "  MISSED" if max(cpu, unhindered) > BOUND else ""
            missed |= bool(verdict)
            line = f"{phase:28}{wall * 1e3:8.0f}{cpu * 1e3:8.0f}{unhindered * 1e3:20.0f}{verdict}"
            print(line, flush=True)
    sys.exit(missed)


if __name__ == "__main__":
    main()
