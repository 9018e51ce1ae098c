"""The hydrothermal capabilities as users reach them."""

import csv
import json
import shutil
import signal

import numpy as np
import pytest

from tests.hydro.oracles import deterministic_equivalent, named, random_system, write_case
from tieline import InputError, Study
from tieline.capabilities.files import Files
from tieline.capabilities.grid.selection import GRID
from tieline.capabilities.runner import Runner
from tieline.common.workers import Workers
from tieline.grid.edits import SetLoad


@pytest.fixture
def here(cases, tmp_path, monkeypatch):
    for name in ("hub", "by-hand", "classic", "must-run"):
        shutil.copytree(cases / name, tmp_path / name, copy_function=shutil.copyfile)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def talk():
    with Study() as study:
        study.train_sddp_policy("sin4", iterations=25)
        yield study


def by_name(comparison):
    return {row["name"]: row for row in comparison["policies"]}


def test_a_saved_policy_runs_compares_and_resumes(tieline, here):
    trained = tieline("hydro", "sddp", "hub", "--iterations", 4, "--save", "early", "--json").json
    resumed = tieline(
        "hydro", "sddp", "hub", "--resume", "early", "--save", "sddp.json", "--json"
    ).json
    assert resumed["convergence"][:4] == trained["convergence"]
    assert resumed["lower_bound"] == pytest.approx(504563163.98)
    assert (
        resumed["simulated_low_cost"] < resumed["simulated_cost"] < resumed["simulated_high_cost"]
    )
    alone = tieline("hydro", "simulate", "hub", "--policy", "early", "--json").json
    both = tieline(
        "hydro", "compare", "hub", "--policy", "early", "--policy", "sddp.json", "--json"
    )
    rows = by_name(both.json)
    assert list(rows) == ["myopic", "constant", "sddp", "foresight", "early", "sddp-2"]
    assert rows["early"]["scenarios"] == alone["scenarios"]
    assert rows["myopic"]["gap_percent"] == pytest.approx(
        100 * (1227490192.33 / rows["sddp"]["mean_cost"] - 1)
    )
    assert both.json["paths_used_in_training"] and alone["paths_used_in_training"]


def test_a_policy_knows_its_case(tieline, here):
    tieline("hydro", "sddp", "classic", "--stages", 2, "--iterations", 5, "--save", "p")
    for other in ("hub", "by-hand"):
        refused = tieline("hydro", "simulate", other, "--policy", "p")
        assert refused.status == 2
        assert "policy for another case, classic" in refused.err
    assert (
        "for 2 stages" in tieline("hydro", "compare", "classic", "--policy", "p", "--stages", 3).err
    )
    assert (
        "inflows = independent"
        in tieline("hydro", "sddp", "classic", "--resume", "p", "--inflows", "par").err
    )
    table = here / "classic" / "scenarios.csv"
    table.write_text(table.read_text().replace("3,2,100", "3,2,90"))
    run = tieline("hydro", "simulate", "classic", "--policy", "p", "--json").json
    assert (run["policy_is_for_other_data"], run["paths_used_in_training"]) == (True, False)
    assert "cannot be resumed" in tieline("hydro", "sddp", "classic", "--resume", "p").err


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "version"),
        ({"stages": 3}, "cuts for 2 of 3 stages"),
        ({"cuts": [[[1.0]], []]}, "does not have 2 numbers"),
        ({"cuts": [[[1.0, 1e300]], []]}, "cuts.0.0.1"),
        ({"cuts": [[], []]}, "do not match"),
        ({"cuts": [[[0, 0]], [[0, 0]]]}, "last stage"),
    ],
)
def test_a_damaged_policy_is_refused(tieline, here, change, cause):
    tieline("hydro", "sddp", "by-hand", "--iterations", 2, "--save", "p")
    (here / "p").write_text(json.dumps(json.loads((here / "p").read_text()) | change))
    refused = tieline("hydro", "simulate", "by-hand", "--policy", "p")
    assert refused.status == 2
    assert cause in refused.err


@pytest.mark.parametrize(
    "arguments",
    [
        ["sddp", "hub", "--iterations", 0],
        ["sddp", "hub", "--iterations", 10**6],
        ["sddp", "hub", "--stages", 5],
        ["sddp", "hub", "--seed", -1],
        ["sddp", "hub", "--post-study-years", 1],
        ["sddp", "hub", "--save", "nowhere/p"],
        ["sddp", "nothing"],
        ["simulate", "hub", "--policy", "myopic", "--samples", 10**7],
        ["simulate", "hub", "--policy", "hub/case.toml"],
        ["simulate", "hub", "--policy", "myopic", "--inflows", "par"],
        ["values", "hub", "--month", 7],
        ["values", "hub", "--reservoir", "Tarn"],
    ],
)
def test_bad_arguments_exit_with_2(tieline, here, arguments):
    finished = tieline("hydro", *arguments, "--json")
    assert (finished.status, finished.json["status"]) == (2, "error")


def test_there_is_no_gap_under_risk_aversion(tieline, here):
    averse = tieline(
        "hydro", "sddp", "by-hand", "--cvar-weight", 1, "--cvar-share", 0.5, "--json"
    ).json
    # Only the dry stage 2 counts, and it takes 100 GWh whether made in stage 1 or in stage 2.
    assert averse["lower_bound"] == pytest.approx(4_000_000)
    assert averse["gap_percent"] is None


def test_an_infeasible_case_says_where(tieline, here):
    for command in ("compare", "values"):
        finished = tieline("hydro", command, "must-run", "--json")
        assert finished.status == 1
        assert (finished.json["infeasible_stage"], finished.json["infeasible_area"]) == (2, "Town")
    assert "area Town" in tieline("hydro", "sddp", "must-run", "--save", "p").out
    assert not (here / "p").exists()


def test_tables_go_to_csv_with_names_as_text(tieline, here):
    toml = here / "by-hand" / "case.toml"
    toml.write_text(toml.read_text().replace('"Oil"', '"=1+1"'))
    assert not tieline("hydro", "simulate", "by-hand", "--policy", "myopic", "--csv", "out").status

    def column(table, name):
        with (here / "out" / f"{table}.csv").open(encoding="utf-8-sig") as file:
            return [row[name] for row in csv.DictReader(file)]

    assert list(map(float, column("thermals", "generation_gwh"))) == [20, 0, 50, 50, 20, 0, 20, 0]
    assert column("thermals", "thermal")[:2] == ["Coal", "'=1+1"]
    assert column("areas", "date") == ["2025-01", "2025-02"] * 2


def test_the_table_cannot_lie_outside_the_root(here):
    toml = here / "hub" / "case.toml"
    toml.write_text(toml.read_text().replace("scenarios.csv", "../classic/scenarios.csv"))
    with pytest.raises(InputError, match="outside the working folder"):
        Runner(files=Files(root=here / "hub")).call("get_hydro_status", {"case": "."})


def test_an_interrupted_policy_is_used_but_not_cached(here):
    presses = []

    def press(label, done, total):
        if done in presses:
            presses.clear()
            signal.raise_signal(signal.SIGINT)

    runner, arguments = Runner(workers=Workers(progress=press)), {"case": "hub", "iterations": 20}
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        presses.append(3)
        with pytest.raises(KeyboardInterrupt):  # any other question is just cancelled
            runner.call("get_water_values", arguments)
        presses.append(3)
        assert runner.call("train_sddp_policy", arguments).result.iterations == 3
    finally:
        signal.signal(signal.SIGINT, before)
    assert runner.call("save_hydro_policy", {"path": "p"}).result.policy.iterations == 3
    assert runner.call("train_sddp_policy", arguments).result.iterations == 20


def test_persistent_droughts_bring_in_par(talk):
    reply = talk.ask("compare myopic operation with SDDP")
    comparison = talk.result(reply.steps[0].result_id)
    assert list(comparison.policies["name"]) == [
        "myopic",
        "constant",
        "sddp",
        "sddp_par",
        "foresight",
    ]
    assert "106,763,610,700" in reply.answer
    assert "understate the risk" in reply.answer
    costs = comparison.path_costs["cost"].reshape(5, 10)
    assert (costs[:4] >= costs[4]).all()
    assert comparison.policy.iterations == 25


def test_a_water_value_comes_with_its_month_storage_and_end(talk):
    reply = talk.ask("what is water worth in SECO in July")
    for text in ("July 2025", "July 2026", "GWh", "after December 2026 is worth nothing"):
        assert text in reply.answer
    levels = talk.result(reply.steps[0].result_id).water_values["water_value_per_mwh"]
    assert (np.diff(levels.reshape(2, 11)) <= 1e-6).all()
    assert talk.ask("what is water worth in SECO in July").steps[0].cached


def test_post_study_years_give_the_last_month_a_value(talk):
    asked = {"reservoir": "SECO", "month": 12, "year": 2026, "storage_percent": 20}
    assert talk.get_water_values(**asked).values["water_value_per_mwh"][0] == 0
    later = talk.get_water_values(**asked, post_study_years=1)
    assert later.values["water_value_per_mwh"][0] > 250
    assert "1 year past December 2026" in str(later)


def test_marginal_costs_are_the_means_of_the_operation(talk):
    costs = talk.get_area_marginal_costs(area="sul", month=8, year=2025).marginal_costs
    areas = talk.result(talk.simulate_hydro_policy().operation_result_id).areas
    chosen = (areas["area"] == "SUL") & (areas["date"] == "2025-08")
    assert costs["mean_per_mwh"].tolist() == [
        pytest.approx(areas["marginal_cost_per_mwh"][chosen].mean())
    ]


@pytest.mark.parametrize(
    ("asked", "table", "column", "where"),
    [
        ("how full is SUL", "reservoirs", "storage_gwh", {"reservoir": "SUL"}),
        ("how much water is spilled in N", "reservoirs", "spill_gwh", {"reservoir": "N"}),
        ("the thermal generation of NE", "areas", "thermal_gwh", {"area": "NE"}),
        ("the flow from N to SECO", "links", "flow_gwh", {"from_area": "N", "to_area": "SECO"}),
    ],
)
@pytest.mark.parametrize("policy", ["sddp", "myopic"])
def test_a_look_up_sums_up_the_operation(talk, asked, table, column, where, policy):
    reply = talk.ask(f"{asked} in March 2025 under the {policy} policy")
    (row,) = talk.result(reply.steps[0].result_id).rows.rows()
    operation = talk.result(talk.simulate_hydro_policy(policy=policy).operation_result_id)
    wanted = (where | {"date": "2025-03"}).items()
    values = [each[column] for each in getattr(operation, table).rows() if wanted <= each.items()]
    assert len(values) == 10
    found = row["mean_gwh"], row["lowest_gwh"], row["highest_gwh"]
    assert found == pytest.approx((np.mean(values), min(values), max(values)))


def test_a_look_up_names_the_links_that_there_are(talk):
    with pytest.raises(InputError, match=r"no such link\. It has N to SECO"):
        talk.look_up_operation("flow", "N", "SUL")


def _scale_inflows(system, values):
    values[:, :, : len(system["reservoir"])] *= 0.8


def _raise_demand(system, values):
    values[:, :, len(system["reservoir"])] += 10


def _new(kind, **keys):
    return lambda system, values: system[kind].append(keys)


def _set(kind, position, **keys):
    return lambda system, values: system[kind][position].update(keys)


def _open_links(system, values):
    system["link"] = [link for link in system["link"] if {link["from"], link["to"]} != {"A0", "A1"}]


@pytest.mark.parametrize(
    ("request_text", "change"),
    [
        ("what if inflows are 20% lower", _scale_inflows),
        ("increase the demand in A0 by 10 MW", _raise_demand),
        ("set the demand of A1 to 0.2 GW", _set("area", 1, demand_mw=200)),
        ("set the initial storage of R0 to 75%", _set("reservoir", 0, initial_gwh=45)),
        ("take T0 out of service", _set("thermal", 0, min_mw=0, max_mw=0)),
        ("set the cost of T0 to 333 $/MWh", _set("thermal", 0, cost_per_mwh=333)),
        (
            "add a 30 MW thermal block in A1 at 7 $/MWh",
            _new("thermal", area="A1", min_mw=0, max_mw=30, cost_per_mwh=7),
        ),
        ("remove the link between A1 and A0", _open_links),
    ],
)
def test_an_edit_gives_the_optimum_of_the_edited_case(tmp_path, request_text, change):
    system, columns, values = random_system(24)  # two linked areas, and A0's demand in the table
    values = values.astype(float)

    def optimum():
        return deterministic_equivalent(system, lambda past: named(columns, values[:, len(past)]))

    with Study() as study:
        study.get_hydro_status(write_case(tmp_path, system, columns, values))
        result = study.result(study.ask(request_text).steps[0].result_id)
    assert result.before.lower_bound == pytest.approx(optimum())
    change(system, values)
    assert result.after.lower_bound == pytest.approx(optimum())
    assert abs(result.change_percent) > 0.01


def test_edits_share_the_log_with_the_grid_and_undo(here):
    with Study() as study:
        study.get_network_status("case14")
        with study.runner.study.database.transaction():
            study.runner.study.states.edit(GRID, SetLoad(bus=4, p_mw=50, q_mvar=0))
        first = study.train_sddp_policy("hub")
        assert study.ask("increase demand by 5%").steps[0].capability == "change_area_demand"
        assert study.list_edits().edits["subject"].tolist() == ["grid", "hydro"]
        assert study.train_sddp_policy().lower_bound > first.lower_bound
        study.undo()
        assert study.train_sddp_policy().result_id == first.result_id


@pytest.mark.parametrize(
    ("capability", "arguments", "cause"),
    [
        ("set_initial_storage", {"reservoir": "Upper", "storage_gwh": 601}, "above capacity"),
        ("set_initial_storage", {"storage_gwh": 10}, "Name one reservoir"),
        ("change_area_demand", {"area": "Hub", "demand_mw": 5}, "deficit tiers"),
        ("change_area_demand", {"area": "West", "change_mw": -401}, "below zero"),
        ("change_area_demand", {"area": "West"}, "one new value"),
        ("change_thermal_block", {"thermal": "Gas", "min_mw": 201}, "above max_mw"),
        ("change_area_link", {"from_area": "East", "to_area": "West", "max_mw": 1}, "no link"),
        ("add_area_link", {"from_area": "East", "to_area": "east", "max_mw": 1}, "itself"),
    ],
)
def test_a_bad_edit_changes_nothing(here, capability, arguments, cause):
    with Study() as study:
        study.get_hydro_status("hub")
        with pytest.raises(InputError, match=cause):
            study.call(capability, **arguments)
        assert study.list_edits().edit_count == 0


def test_an_edit_can_cause_or_cure_infeasibility(here):
    with Study() as study:
        cured = study.change_thermal_block("Coal", min_mw=0, case="must-run")
        assert (cured.status, cured.before) == ("solved", None)
        assert "before, the case was infeasible" in str(cured)
        caused = study.change_thermal_block("Coal", min_mw=130)
        assert (caused.status, caused.infeasible_stage) == ("infeasible", 1)
        assert "undo" in str(caused)
