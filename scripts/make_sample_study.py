"""Write the study that every later release must open: tests/study/format-N.tieline.xz.

    uv run python scripts/make_sample_study.py

It holds results and edits of every kind. The file of a released format is never made again.
"""

import lzma
import shutil
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tieline.agents.analyst.harness import run_experiment
from tieline.agents.coordinator import Coordinator
from tieline.capabilities.files import client_files
from tieline.capabilities.runner import Outcome, Runner
from tieline.study.database import FORMAT_VERSION
from tieline.study.study import Study

TESTS = Path(__file__).parents[1] / "tests"
LINE, UNIT = {"from_bus": 1, "to_bus": 5}, {"bus": 2}
CUT = {"stage": 1, "intercepts": [1e8], "coefficients_per_mwh": [[-150, -150]]}
CALLS = [
    ("solve_acopf_case", {"case": "ieee14"}),
    ("check_case", {}),
    ("get_network_status", {}),
    ("solve_base_case", {}),
    ("look_up_quantity", {"quantity": "voltage", "bus": 9}),
    ("run_n1_contingency_analysis", {}),
    ("get_contingency_status", {}),
    ("assess_solution_quality", {}),
    ("list_worst_contingencies", {}),
    ("identify_critical_elements", {}),
    ("analyze_specific_contingency", LINE),
    ("analyze_outage_group", {"elements": [LINE, UNIT]}),
    ("compare_contingencies", {"first": LINE, "second": UNIT}),
    ("run_n1_1_analysis", {"first": [LINE]}),
    ("propose_remedies", LINE),
    ("solve_secure_dispatch", {}),
    ("compare_secure_dispatch", {}),
    ("run_sensitivity_sweep", {"parameter": "all_loads_percent", "start": -5, "stop": 5}),
    ("modify_bus_load", {"bus": 9, "change_mw": 5}),
    ("scale_loads", {"change_percent": -2}),
    ("modify_generator", UNIT | {"p_max_mw": 50}),
    ("modify_branch", LINE | {"rating_mva": 150}),
    ("add_parallel_circuit", LINE),
    ("add_line", {"from_bus": 3, "to_bus": 9, "x_pu": 0.2}),
    ("add_generator", {"bus": 9, "p_max_mw": 20, "cost_per_mwh": 15}),
    ("add_shunt", {"bus": 14, "q_mvar": 5}),
    ("set_voltage_limits", {"vm_min_pu": 0.95}),
    ("attach_generator_costs", {"costs_file": "costs.csv"}),
    ("compare_with_unedited_case", {}),
    ("compare_results", {}),
    ("query_result", {"table": "buses", "result_id": "r1", "limit": 3}),
    ("export_table", {"table": "buses", "result_id": "r1", "path": "buses.csv"}),
    ("export_case", {"path": "edited.m"}),
    ("reset_edits", {}),
    ("undo", {}),
    ("train_sddp_policy", {"case": "case.toml", "iterations": 5}),
    ("get_hydro_status", {}),
    ("save_hydro_policy", {"path": "policy.json"}),
    ("simulate_hydro_policy", {"policy_path": "policy.json"}),
    ("compare_hydro_policies", {}),
    ("get_water_values", {}),
    ("get_area_marginal_costs", {}),
    ("look_up_operation", {"quantity": "storage"}),
    ("scale_inflows", {"change_percent": -10}),
    ("change_area_demand", {"area": "East", "change_percent": 2}),
    ("set_initial_storage", {"full_percent": 50}),
    ("change_thermal_block", {"thermal": "Gas", "max_mw": 250}),
    ("add_thermal_block", {"area": "West", "max_mw": 50, "cost_per_mwh": 300}),
    ("change_area_link", {"from_area": "West", "to_area": "Hub", "max_mw": 250}),
    ("add_area_link", {"from_area": "West", "to_area": "East", "max_mw": 50}),
    ("load_hydro_case", {"case": "case.toml"}),
    ("get_topology", {}),
    ("get_horizon", {}),
    ("get_scenario_statistics", {}),
    ("set_cuts", CUT),
    ("set_cuts_batch", {"cuts": [CUT | {"stage": 2}]}),
    ("simulate_stage", {"stage": 1, "scenario": 1, "storage_gwh": [300, 100]}),
    ("simulate_stage_batch", {"stage": 1, "storages_gwh": [[300, 100]]}),
    ("simulate_scenario", {"scenario": 1}),
    ("simulate_all", {}),
    ("get_reference_costs", {"blind": True, "samples": 10, "sddp_seeds": 1}),
    ("list_edits", {}),
    ("get_help", {}),
    ("get_study_status", {}),
    ("write_report", {}),
]


def run_calls(study: Study, folder: Path) -> Iterator[Outcome]:
    """The files that they read and write are in `folder`."""
    shutil.copytree(TESTS / "cases/hydro/hub", folder)
    (folder / "costs.csv").write_text("bus,c1\n1,8\n2,24\n3,0\n6,0\n8,0\n9,15\n")
    runner = Runner(study, files=client_files(folder))
    for capability, arguments in CALLS:
        yield runner.call(capability, arguments)
    run_experiment(runner, None, None, method="one-cut", samples=10, sddp_seeds=1)
    yield runner.call("audit_analyst_run", {})
    Coordinator(runner).ask("List the edits")


def main() -> None:
    with TemporaryDirectory() as folder:
        path = Path(folder, "sample.tieline")
        with closing((study := Study(path)).database):
            for outcome in run_calls(study, Path(folder, "files")):
                print(outcome.capability, outcome.result.result_id)
        packed = lzma.compress(path.read_bytes())
    (TESTS / f"study/format-{FORMAT_VERSION}.tieline.xz").write_bytes(packed)


if __name__ == "__main__":
    main()
