"""A real Dask scheduler and worker processes on loopback, for tests and benchmarks."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path


class LoopbackCluster:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.processes = []
        self.workers = []

    def start_scheduler(self):
        file = self.folder / "scheduler.json"
        self.scheduler = self._start(
            "dask_scheduler",
            "--port=0",
            "--dashboard-address=127.0.0.1:0",
            "--scheduler-file",
            file,
        )
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def start_workers(self, count):
        from tieline.common.cluster import connect

        options = ["--nthreads=1", "--no-nanny", "--dashboard-address=127.0.0.1:0"]
        for _ in range(count):
            self.workers.append(self._start("dask_worker", self.address, *options))
        alive = sum(worker.poll() is None for worker in self.workers)
        wait_until(lambda: len(connect(self.address).client.nthreads()) == alive)

    def _start(self, program, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.{program}", "--host=127.0.0.1"]
        with (self.folder / "cluster.log").open("a") as log:
            process = subprocess.Popen(
                [*command, "--no-dashboard", *map(str, arguments)],
                cwd=self.folder,
                env=os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self.folder)},
                stdout=log,
                stderr=log,
            )
        self.processes.append(process)
        return process


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "The cluster did not get there."
        time.sleep(0.05)


@contextmanager
def loopback_cluster(folder, workers=2):
    from tieline.common.cluster import connect

    cluster = LoopbackCluster(folder)
    try:
        cluster.start_scheduler()
        client = connect(cluster.address).client
        try:
            cluster.start_workers(workers)
            yield cluster
        finally:
            client.close()
    finally:
        for process in cluster.processes:
            process.kill()
            process.wait()
