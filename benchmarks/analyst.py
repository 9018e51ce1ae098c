"""The scripted analyst against the mean of five SDDP trainings.

    uv run python benchmarks/analyst.py                  sin4 with ten seeds, and the held-out cases
    uv run python benchmarks/analyst.py 100 101 CASE     generated cases by number, or any case
    uv run python benchmarks/analyst.py --method one-cut --runs 10 sin4

The procedure's settings were chosen on sin4 and on cases 0 to 11. Those from 100 are held out.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from analyst_cases import write_analyst_case

import tieline
from tieline.hydro.reader import read_case

HELD_OUT = [str(number) for number in range(100, 116)]
COLUMNS = "case | reservoirs | stages | scenarios | fresh gap, % | gap on the paths, % | calls"
COLUMNS += " | stage simulations | CPU, s"


def span(values: np.ndarray, style: str) -> str:
    if len(values) == 1:
        return f"{values[0]:{style}}"
    return f"{values.mean():{style}} ({values.min():{style}} to {values.max():{style}})"


def measure(source: str | Path, runs: int, method: str) -> str:
    """The time is that of one run with its scoring, and without the SDDP to compare with."""
    case = read_case(source)
    with tieline.Study(threads=1) as study:
        converged = study.get_reference_costs(source).sddp_seeds["converged"].all()
        start = time.process_time()
        result = study.run_analyst(source, "built-in", runs=runs, method=method)
        seconds = (time.process_time() - start) / runs
    cells = [
        case.name + " (SDDP not converged)" * (not converged),
        len(case.reservoirs.name),
        case.stages,
        len(result.scenarios),
        span(result.runs["fresh_gap_percent"], "+.2f"),
        span(result.runs["gap_percent"], "+.2f"),
        f"{result.runs['calls'].mean():,.0f}",
        f"{result.runs['stage_simulations'].mean():,.0f}",
        f"{seconds:.1f}",
    ]
    return " | ".join(map(str, cells))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("cases", nargs="*", default=["sin4", *HELD_OUT])
    parser.add_argument("--runs", type=int, help="Default: 10 on sin4, else 1.")
    parser.add_argument("--method", default="many-cuts", choices=["many-cuts", "one-cut"])
    options = parser.parse_args()
    print(f"| {COLUMNS} |\n" + "| --- " * (COLUMNS.count("|") + 1) + "|")
    for name in options.cases:
        with TemporaryDirectory() as folder:
            source = write_analyst_case(Path(folder), int(name)) if name.isdigit() else name
            runs = options.runs or (10 if name == "sin4" else 1)
            print(f"| {measure(source, runs, options.method)} |", flush=True)


if __name__ == "__main__":
    main()
