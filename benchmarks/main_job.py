"""The main job as a whole process, beside a pandapower script that does the same.

    uv run --group peers python benchmarks/main_job.py [--first-run]

Both solve the optimal power flow of the classic IEEE 118-bus case, then an AC power flow with
reactive limits for the outage of each branch and generator, and print the five worst.
"""

import argparse
import os
import subprocess
import sys
import time
from tempfile import TemporaryDirectory

REQUEST = "Solve {}, then run contingency analysis and identify critical elements for reinforcement"
PANDAPOWER = """
import pandapower as pp
import pandapower.networks

net = pandapower.networks.case118()
pp.runopp(net, numba={numba})
print(net.res_cost)
net.gen.p_mw, net.gen.vm_pu = net.res_gen.p_mw, net.res_gen.vm_pu
net.ext_grid.vm_pu = net.res_bus.vm_pu[net.ext_grid.bus].to_numpy()
rows = []
for kind in ("line", "trafo", "gen"):
    for index in net[kind].index:
        net[kind].at[index, "in_service"] = False
        try:
            pp.runpp(net, enforce_q_lims=True, numba={numba}, lightsim2grid=False)
            rows.append((net.res_bus.vm_pu.min(), net.res_line.loading_percent.max(), kind, index))
        except pp.LoadflowNotConverged:
            rows.append((0, 0, kind, index))
        net[kind].at[index, "in_service"] = True
print(sorted(rows)[:5])
"""


def seconds(arguments, **environment):
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, *arguments], env=os.environ | environment, check=True, capture_output=True
    )
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--first-run", action="store_true", help="Also with no kernel cached.")
    options = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # neither side should pay for that
    jobs = {
        "tieline, case118": ["-m", "tieline", "ask", REQUEST.format("case118")],
        "tieline, ieee118": ["-m", "tieline", "ask", REQUEST.format("IEEE 118")],
        "pandapower with Numba": ["-c", PANDAPOWER.format(numba=True)],
        "pandapower without Numba": ["-c", PANDAPOWER.format(numba=False)],
    }
    rounds = [{name: seconds(job) for name, job in jobs.items()} for _ in range(options.repeat)]
    best = {name: min(each[name] for each in rounds) for name in jobs}
    for name, value in best.items():
        print(f"{name}: {value:.2f} s, {value / best['tieline, case118']:.1f} times")
    if options.first_run:
        with TemporaryDirectory() as empty:
            print(f"first run: {seconds(jobs['tieline, ieee118'], NUMBA_CACHE_DIR=empty):.1f} s")


if __name__ == "__main__":
    main()
