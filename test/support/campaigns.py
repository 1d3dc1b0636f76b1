"""Running `roqsim campaign`, and reading what it leaves."""

import csv
import subprocess
import sys
import time
from contextlib import contextmanager

from roqsim.cli.main import main


def campaign(path, out, *flags):
    """With no flags it has one job, since each job takes seconds to start."""
    flags = flags or ("--jobs", 1)
    return main(["campaign", str(path), "--out", str(out), *map(str, flags)])


def rows(out):
    """results.csv, less the one column that depends on the machine."""
    table = csv.DictReader((out / "results.csv").read_text().splitlines())
    return [{name: value for name, value in row.items() if name != "wall_seconds"} for row in table]


def until(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)  # Files give no news.
    return value


def started(path, out, *flags, program=("-m", "roqsim"), **options):
    command = [sys.executable, *program, "campaign", path, "--out", out, *flags]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )


def statuses(out):
    return [row["status"] for row in rows(out)]


@contextmanager
def local_cluster(workers):
    """A Dask cluster on loopback, and a client of it."""
    import distributed

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(
            n_workers=workers, scheduler_kwargs={"dashboard": False}, **options
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield cluster, client
