"""Time whole commands on one thread and on a Dask cluster of two one-thread workers on loopback.

    uv run --group peers python benchmarks/cluster.py [PATTERN]

Both sides alternate, and the best of three wall times counts. The extra CPU time, of the command,
the scheduler and the workers together, is what a cluster costs wherever its workers are.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import json
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from opf_cases import pglib_cases

sys.path.append(str(Path(__file__).parents[1]))
from tests.dask_cluster import loopback_cluster


def jobs() -> dict[str, tuple[str, dict[str, object]]]:
    path = {case.name: str(case.path) for case in pglib_cases()}
    sensitivity = {"case": "ieee300", "parameter": "all_loads_percent", "start": -5, "stop": 0}
    simulation = {"case": "sin4", "policy": "myopic"}
    return {
        "N-1, 118 buses": ("run_n1_contingency_analysis", {"case": "ieee118"}),
        "N-1, 2,869 buses": ("run_n1_contingency_analysis", {"case": path["2869_pegase"]}),
        "N-1, 9,241 buses": ("run_n1_contingency_analysis", {"case": path["9241_pegase"]}),
        "sensitivity, 50 points": ("run_sensitivity_sweep", sensitivity | {"count": 50}),
        "sensitivity, 1,000 points": ("run_sensitivity_sweep", sensitivity | {"count": 1000}),
        "simulation, 2,000 paths": ("simulate_hydro_policy", simulation | {"samples": 2000}),
        "simulation, 50,000 paths": ("simulate_hydro_policy", simulation | {"samples": 50_000}),
    }


def cpu_seconds(servers: list[psutil.Process]) -> float:
    finished = resource.getrusage(resource.RUSAGE_CHILDREN)
    return finished.ru_utime + finished.ru_stime + sum(sum(p.cpu_times()[:2]) for p in servers)


def timed(command: list[str], servers: list[psutil.Process]) -> tuple[float, float]:
    start, cpu_start = time.perf_counter(), cpu_seconds(servers)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start, cpu_seconds(servers) - cpu_start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--repeat", type=int, default=3)
    options = parser.parse_args()
    print("| job | one thread (s) | cluster (s) | speed-up | CPU, one thread (s) | extra CPU (s) |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder, loopback_cluster(folder) as cluster:
        servers = [psutil.Process(process.pid) for process in cluster.processes]
        for name, (capability, arguments) in jobs().items():
            if not re.search(options.pattern, name):
                continue
            command = [sys.executable, "-m", "tieline", "call", capability, json.dumps(arguments)]
            here, there = [], []
            for _ in range(options.repeat):
                here.append(timed([*command, "--threads", "1"], []))
                there.append(timed([*command, "--cluster", cluster.address], servers))
            wall, cpu = map(min, zip(*here, strict=True))
            cluster_wall, cluster_cpu = map(min, zip(*there, strict=True))
            figures = (wall, cluster_wall, wall / cluster_wall, cpu, cluster_cpu - cpu)
            print(f"| {name} | {' | '.join(f'{each:.1f}' for each in figures)} |", flush=True)


if __name__ == "__main__":
    main()
