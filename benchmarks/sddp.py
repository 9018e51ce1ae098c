"""Time SDDP on the dense dual simplex beside the same algorithm on warm-started HiGHS.

    uv run python benchmarks/sddp.py [PATTERN]

brazil4 is looked for under $TIELINE_REFERENCE_DATA. Both sides are the whole of `train`, in CPU
time on one thread, with the same seed and the same cut selection. HiGHS keeps one model for each
stage, with its basis, and only bounds and cuts change between solves. "inside" is the share of
its time that is spent in HiGHS's own `run`: the rest is Python.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from sddp_cases import write_generated_case

from tieline.hydro.case import HydroCase, with_stages
from tieline.hydro.options import SddpOptions, Trained
from tieline.hydro.reader import read_case
from tieline.hydro.training import train
from tieline.numerics.lp import highs

# Reservoirs, areas, stages and iterations.
GENERATED = [(40, 10, 12, 100), (40, 10, 120, 30), (40, 40, 12, 100), (200, 50, 12, 30)]


def workloads(folder: Path) -> Iterator[tuple[str, HydroCase, SddpOptions]]:
    if root := os.environ.get("TIELINE_REFERENCE_DATA"):
        brazil4 = read_case(Path(root, "brazil4"))
        yield "brazil4-12", brazil4, SddpOptions(iterations=300)
        yield "brazil4-120", with_stages(brazil4, 120), SddpOptions(iterations=100)
        yield "brazil4-par", brazil4, SddpOptions(iterations=300, inflows="par")
    else:
        print("Leaving out brazil4: TIELINE_REFERENCE_DATA is not set.")
    yield "sin4-24", read_case("sin4"), SddpOptions(iterations=300)
    for reservoirs, areas, stages, iterations in GENERATED:
        name = f"r{reservoirs}-a{areas}-{stages}"
        case = read_case(write_generated_case(folder / name, reservoirs, areas, stages))
        yield name, case, SddpOptions(iterations=iterations)


def timed(case: HydroCase, options: SddpOptions, solver: str) -> tuple[float, Trained]:
    start = time.process_time()
    trained = train(case, options.model_copy(update={"solver": solver}))
    return time.process_time() - start, trained


def timed_on_highs(case: HydroCase, options: SddpOptions) -> tuple[float, Trained, float]:
    inside, run = 0.0, highs.run

    def timed_run(model: object) -> bool:
        nonlocal inside
        start = time.process_time()
        solved = run(model)
        inside += time.process_time() - start
        return solved

    with patch.object(highs, "run", timed_run):
        return *timed(case, options, "highs"), inside


def memory() -> None:
    """The peak of training beside the size of the cuts and points that the policy keeps."""
    case = read_case("sin4")
    print("\niterations  policy (MB)  peak (MB)")
    for iterations in (100, 400, 1000):
        tracemalloc.start()
        policy = train(case, SddpOptions(iterations=iterations)).policy
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        kept = sum(array.nbytes for array in (*policy.cuts, *policy.training.points))
        print(f"{iterations:10} {kept / 1e6:12.2f} {peak / 1e6:10.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="part of a case's name, or memory")
    pattern = parser.parse_args().pattern
    for solver in ("native", "highs"):  # compile and import
        train(read_case("sin4"), SddpOptions(iterations=2, solver=solver))
    print("case         iterations        LPs  auto (s)  µs/LP  HiGHS (s)  inside  ratio", end="")
    print("       bound  HiGHS bound  recovered")
    with tempfile.TemporaryDirectory() as folder:
        for name, case, options in workloads(Path(folder)):
            if pattern in name:
                ours, trained = timed(case, options, "auto")
                theirs, peer, inside = timed_on_highs(case, options)
                ours = min(ours, timed(case, options, "auto")[0])
                bounds = [run.policy.training.bounds[-1] for run in (trained, peer)]
                print(
                    f"{name:12} {options.iterations:10} {trained.lp_solves:10,} {ours:9.2f} "
                    f"{1e6 * ours / trained.lp_solves:6.1f} {theirs:10.1f} {inside / theirs:7.0%} "
                    f"{theirs / ours:6.1f} {bounds[0]:11.5g} {bounds[1]:12.5g} "
                    f"{trained.recovered_lps:10}",
                    flush=True,
                )
    if pattern in "memory":
        memory()


if __name__ == "__main__":
    main()
