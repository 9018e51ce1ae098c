"""The blind capabilities: right answers, clear refusals, and nothing else to be learnt."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.hydro import oracles
from tieline import InputError, Study
from tieline.capabilities.blind.session import blind_capabilities
from tieline.capabilities.brief import whole, whole_schema

CASES = Path(__file__).parents[1] / "cases" / "hydro"
EIGHT = {
    *("load_hydro_case", "get_topology", "get_horizon", "get_scenario_statistics"),
    *("simulate_stage", "simulate_scenario", "simulate_all", "set_cuts"),
}
CUT = {"stage": 1, "intercepts": [1e8], "coefficients_per_mwh": [[-150, -90]]}
READS = [
    ("get_topology", {}),
    ("get_horizon", {}),
    ("get_scenario_statistics", {}),
    ("simulate_stage", {"stage": 1, "scenario": 2, "storage_gwh": [300, 100]}),
    ("simulate_stage", {"stage": 2, "scenario": 1, "storage_gwh": [0, 0]}),
    ("simulate_stage_batch", {"stage": 1, "storages_gwh": [[300, 100], [10, 0]]}),
    ("simulate_scenario", {"scenario": 3}),
    ("simulate_all", {}),
]


def loaded(case, **options):
    study = Study(threads=1, **options)
    study.load_hydro_case(CASES / case)
    return study


def shown(study, name, arguments):
    """All that any interface gives out of a call."""
    outcome = study.runner.call(name, arguments)
    return outcome.result.model_dump_json(), str(outcome.result), outcome.notices, outcome.cached


def test_the_blind_set_is_the_eight():
    assert set(blind_capabilities(with_batches=False)) == EIGHT
    assert set(blind_capabilities()) - EIGHT == {"simulate_stage_batch", "set_cuts_batch"}
    changing = {name for name, each in blind_capabilities().items() if each.changes}
    assert changing == {"load_hydro_case", "set_cuts", "set_cuts_batch"}


def field_names(schema):
    if isinstance(schema, dict):
        yield from schema.get("properties", {})
        for part in schema.values():
            yield from field_names(part)


@pytest.mark.parametrize("name", blind_capabilities())
def test_no_schema_has_room_for_a_secret_or_names_a_method(name):
    capability = blind_capabilities()[name]
    schemas = [capability.arguments_type.model_json_schema(), whole_schema(capability.result_type)]
    secret = "dual|price|marginal|water_value|path|file|result|policy|inflow|generation|flow|bound"
    assert not [f for each in schemas for f in field_names(each) if re.search(secret, f)]
    words = capability.description + json.dumps(schemas)
    assert not re.search("(?i)sddp|benders|dual|finite diff|backward|gradient|marginal", words)


def test_a_study_with_a_trained_policy_and_edits_shows_what_an_empty_one_does():
    used, empty = Study(threads=1), Study(threads=1)
    used.train_sddp_policy(CASES / "hub", iterations=10)
    used.scale_inflows(change_percent=-30)
    with pytest.raises(InputError, match="No case is loaded"):
        used.simulate_all()
    calls = [("load_hydro_case", {"case": str(CASES / "hub")}), *READS, ("set_cuts", CUT), *READS]
    for name, arguments in calls:
        seen = shown(used, name, arguments)
        assert seen == shown(empty, name, arguments)
        assert "result_id" not in seen[0]
    assert used.list_edits().edit_count == 1


@settings(max_examples=8)
@given(st.permutations(READS * 2))
def test_reads_give_the_same_in_any_order(order):
    study = loaded("hub")
    study.set_cuts(**CUT)
    for name, arguments in order:
        alone = loaded("hub")
        alone.set_cuts(**CUT)
        assert shown(study, name, arguments) == shown(alone, name, arguments)


@pytest.mark.parametrize("name", ["scenarios.csv", "case.toml", "policy.json", "other.toml"])
def test_an_error_quotes_no_file(tmp_path, name):
    shutil.copytree(CASES / "by-hand", tmp_path, dirs_exist_ok=True)
    (tmp_path / "scenarios.csv").write_text("scenario,stage,Lake.inflow_gwh\n1,1,-4711\n1,2,0\n")
    (tmp_path / "policy.json").write_text('{"cuts": [4711]}')
    (tmp_path / "other.toml").write_text("key4711 = 4711")
    messages = []
    for path in (name, "missing"):
        with pytest.raises(InputError) as refusal:
            Study(root=tmp_path).load_hydro_case(path)
        messages.append(str(refusal.value).removeprefix(path))
    assert messages[0] == messages[1]
    assert "4711" not in messages[0]


def test_an_infeasible_stage_is_named_without_its_figures():
    study = loaded("must-run")
    result = study.simulate_all()
    assert (result.status, result.mean_cost, result.has_no_solution) == ("infeasible", None, True)
    assert re.findall(r"\d+", str(result)) == [str(result.infeasible_stage)]


def test_statistics_and_costs_of_the_case_worked_by_hand():
    study = loaded("by-hand")
    inflow, demand, _ = study.get_scenario_statistics().series
    assert (inflow.mean, inflow.std) == ([20, 40], [0, pytest.approx(40 * 2**0.5)])
    assert (demand.mean, demand.std) == ([100, 100], [0, 0])
    assert study.simulate_all().scenarios["cost"] == pytest.approx([6.4e6, 0.8e6])
    # Water at 50 a MWh lies between coal and oil: all the coal runs, and 30 GWh stay.
    study.set_cuts(1, [1e9], [[-50]])
    stage = study.simulate_stage(1, 2, [60])
    assert (stage.cost, stage.final_storage_gwh) == (pytest.approx(1e6), pytest.approx([30]))
    assert stage.thermals["cost"] == pytest.approx([1e6, 0])
    assert study.simulate_all().mean_cost == pytest.approx(2.5e6)
    study.set_cuts(1, [], [])
    assert study.simulate_all().mean_cost == pytest.approx(3.6e6)
    study.set_cuts(1, [1e9], [[-50]])
    study.load_hydro_case(CASES / "by-hand")
    assert study.simulate_all().mean_cost == pytest.approx(3.6e6)


def test_the_scenarios_of_a_history_count_from_one():
    study = loaded("july-leap")
    count = study.get_horizon().scenarios
    assert study.simulate_all().scenarios["scenario"].tolist() == list(range(1, count + 1))


@settings(max_examples=15)
@given(seed=st.integers(0, 10**6))
def test_stages_scenarios_and_batches_agree(tmp_path_factory, seed):
    system, columns, values = oracles.random_system(seed)
    study = Study(threads=1)
    folder = oracles.write_case(tmp_path_factory.mktemp("case"), system, columns, values)
    storage = study.load_hydro_case(folder).reservoirs["initial"].tolist()
    myopic = study.simulate_hydro_policy(folder, policy="myopic")
    assert study.simulate_all().scenarios.rows() == myopic.scenarios.rows()
    slopes = -np.random.default_rng(seed).uniform(0, 300, (2, 2, len(storage)))
    study.set_cuts_batch(
        [
            {"stage": k + 1, "intercepts": [0, 1e6], "coefficients_per_mwh": slopes[k].tolist()}
            for k in range(2)
        ]
    )
    scenario = study.simulate_scenario(2)
    assert scenario.cost == study.simulate_all().scenarios["cost"][1]
    for row in scenario.stages.rows():
        stage = study.simulate_stage(row["stage"], 2, storage)
        assert stage.cost == pytest.approx(row["cost"], abs=1e-3)
        assert stage.areas["cost"].sum() == pytest.approx(stage.cost, abs=1e-3)
        assert stage.thermals["cost"].sum() == pytest.approx(stage.areas["thermal_cost"].sum())
        one = {"cost": stage.cost, "final_storage_gwh": stage.final_storage_gwh}
        assert study.simulate_stage_batch(row["stage"], [storage] * 2).probes.row(4) == one
        assert study.simulate_stage_batch(row["stage"], [storage], [2]).probes.rows() == [one]
        storage = stage.final_storage_gwh


STAGE = {"stage": 1, "scenario": 1, "storage_gwh": [10, 10]}
BATCH = {"stage": 1, "storages_gwh": [[10, 10]]}


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("simulate_stage", STAGE | {"stage": 0}, "no stage 0"),
        ("simulate_stage", STAGE | {"stage": 10**30}, "no stage 1000"),
        ("simulate_stage", STAGE | {"scenario": 99}, "no scenario 99"),
        ("simulate_stage", STAGE | {"storage_gwh": [10]}, "length 1. It needs 2"),
        ("simulate_stage", STAGE | {"storage_gwh": [10, -1]}, "out of range: -1"),
        ("simulate_stage", STAGE | {"storage_gwh": [1e9, 0]}, "its capacity"),
        ("simulate_stage", STAGE | {"storage_gwh": [np.nan, 0]}, "finite"),
        ("simulate_scenario", {"scenario": 0}, "no scenario 0"),
        ("simulate_stage_batch", BATCH | {"scenarios": [1, 2]}, "but 2 scenarios"),
        ("simulate_stage_batch", BATCH | {"storages_gwh": [[1, 1], [1]]}, "vector 2 has length"),
        ("simulate_stage_batch", BATCH | {"storages_gwh": [[1, 1]] * 50_000}, "over the limit"),
        ("set_cuts", CUT | {"stage": 4}, "is the last"),
        ("set_cuts", CUT | {"stage": 0}, "no stage 0"),
        ("set_cuts", CUT | {"intercepts": [1, 2]}, "2 intercepts but 1"),
        ("set_cuts", CUT | {"coefficients_per_mwh": [[1]]}, "needs 2"),
        ("set_cuts", CUT | {"intercepts": [np.inf]}, "finite"),
        ("set_cuts_batch", {"cuts": [CUT, CUT]}, "comes twice"),
        ("set_cuts_batch", {"cuts": [CUT, CUT | {"stage": 9}]}, "entry for stage 9"),
    ],
)
def test_bad_input_is_refused_with_its_cause_and_changes_nothing(name, arguments, cause):
    study = loaded("hub")
    before = whole(study.simulate_all())
    with pytest.raises(InputError, match=cause):
        study.call(name, **arguments)
    assert whole(study.simulate_all()) == before


def test_many_revisions_leave_one_state_that_reopens_undoes_and_replays(tmp_path):
    with loaded("by-hand", path=tmp_path / "study") as study:
        with study.runner.study.database.transaction():
            for value in range(150, 9, -1):
                study.set_cuts(1, [0], [[-value]])
        assert study.list_edits().edit_count == 0  # so nothing is applied again on opening
    with Study(tmp_path / "study") as study:
        assert study.simulate_all().mean_cost == pytest.approx(3.6e6)
        study.undo(40)
        assert study.simulate_all().mean_cost == pytest.approx(2.5e6)
        assert study.replay().status == "same"
