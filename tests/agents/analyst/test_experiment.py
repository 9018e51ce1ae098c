"""The harness, its commands and the audit."""

import json
import signal
import statistics
from dataclasses import replace
from pathlib import Path

import pytest

from tests.agents.scripted import Scripted, call
from tieline import Study
from tieline.capabilities.context import store_without_call

CASES = Path(__file__).parents[2] / "cases" / "hydro"
QUICK = {"sddp_seeds": 1, "samples": 50}


def without_times(result):
    fields = json.loads(result.model_dump_json())
    return fields | {"runs": [row | {"analyst_seconds": 0} for row in fields["runs"]]}


def test_the_command_scores_saves_and_audits(tieline, tmp_path):
    case, policy, study = CASES / "by-hand", tmp_path / "policy.json", ("--study", tmp_path / "s")
    found = tieline("hydro", "analyst", case, "--save", policy, *study, "--json").json
    assert (found["status"], found["sddp_mean_cost"]) == ("solved", pytest.approx(2.5e6))
    costs = {row["name"]: row["mean_cost"] for row in found["policies"]}
    assert costs == pytest.approx(
        {"myopic": 3.6e6, "analyst": 2.5e6, "sddp": 2.5e6, "foresight": 2.4e6}
    )
    assert found["policies"][1]["saving_percent"] == pytest.approx(100 * 1.1 / 3.6)
    assert [row["myopic_gap_percent"] for row in found["scenarios"]] == pytest.approx([60, -20])
    (run,) = found["runs"]
    again = tieline("hydro", "simulate", case, "--policy", policy, "--samples", 1000, "--json")
    assert again.json["mean_cost"] == run["fresh_mean_cost"]

    audit = tieline("hydro", "audit", *study, "--log", tmp_path / "log", "--json").json
    assert (audit["status"], audit["call_count"]) == ("same", run["calls"])
    log = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert len(log) == run["calls"]
    assert log[4]["phase"] == "baseline"
    assert log[4]["observation"]["mean_cost"] == pytest.approx(3.6e6)
    assert "Water values tried" in tieline("hydro", "audit", *study).out
    assert "has no run 2" in tieline("hydro", "audit", *study, "--run", 2).err
    assert tieline("replay", *study, "--json").json["status"] == "same"


def test_runs_are_independent_of_the_threads_and_of_each_other():
    options = QUICK | {"method": "one-cut"}
    one, three = (Study(threads=n).run_analyst(CASES / "hub", runs=3, **options) for n in (1, 3))
    assert without_times(one) == without_times(three)
    alone = Study().run_analyst(CASES / "hub", seed=2, **options)
    assert alone.runs["policy_digest"][0] == one.runs["policy_digest"][2]
    assert "not a language model" in str(one)


def test_runs_on_a_cluster_give_the_same(tmp_path):
    pytest.importorskip("distributed")
    from tests.dask_cluster import loopback_cluster

    options = QUICK | {"method": "one-cut", "runs": 2}
    with loopback_cluster(tmp_path) as cluster:
        far = Study(cluster=cluster.address).run_analyst(CASES / "hub", **options)
    assert without_times(far) == without_times(Study().run_analyst(CASES / "hub", **options))


def test_the_spread_of_runs_and_their_distinct_policies():
    def cut(*values):
        slopes = [[-value] for value in values]
        return call("set_cuts", stage=1, intercepts=[0] * len(values), coefficients_per_mwh=slopes)

    model = Scripted("No.", cut(50, 60), "Done.", cut(60, 50), "Done.")
    result = Study(threads=1).run_analyst(CASES / "by-hand", model, runs=3, **QUICK)
    costs = [3.6e6, 2.5e6, 2.5e6]
    assert result.runs["mean_cost"] == pytest.approx(costs)
    expected = [statistics.mean(costs), statistics.stdev(costs), 2.5e6, 3.6e6]
    assert result.spread["mean_cost"] == pytest.approx(expected)
    assert (result.best_run, result.distinct_policies) == (2, 2)
    assert "Distinct policies: 2" in str(result)


def test_ctrl_c_ends_the_runs_and_scores_what_stands():
    def interrupt(_):
        signal.raise_signal(signal.SIGINT)
        return call("simulate_all")

    model = Scripted(
        call("set_cuts", stage=1, intercepts=[0], coefficients_per_mwh=[[-50]]), interrupt
    )
    result = Study(threads=1).run_analyst(CASES / "by-hand", model, runs=2, **QUICK)
    assert result.runs["ended"].tolist() == ["interrupted"] * 2
    assert result.runs["mean_cost"] == pytest.approx([2.5e6, 3.6e6])


def test_the_policy_of_an_outside_client_is_scored_and_audited(tieline, tmp_path):
    path = tmp_path / "study"
    with Study(path) as client:
        client.train_sddp_policy(CASES / "hub", iterations=2)
        client.scale_inflows(change_percent=-30)
        assert "No client" in tieline("hydro", "score", "--study", path).err
        client.load_hydro_case(CASES / "hub")
        client.load_hydro_case(CASES / "by-hand")
        client.simulate_all()
        client.set_cuts(1, [0], [[-50]])
    (run,) = tieline("hydro", "score", "--study", path, "--json").json["runs"]
    assert (run["calls"], run["mean_cost"]) == (3, pytest.approx(2.5e6))
    assert run["fresh_gap_percent"] == pytest.approx(0, abs=1e-6)
    assert tieline("hydro", "audit", "--study", path, "--json").json["status"] == "same"
    with Study(path) as owner:
        assert owner.list_edits().edit_count == 1


def test_the_audit_finds_a_trajectory_that_does_not_give_its_policy():
    study = Study()
    result = study.run_analyst(CASES / "by-hand", method="one-cut", **QUICK)
    whole = study.result(result.runs["trajectory_result_id"][0])
    steps = [step for step in whole.work.steps if not step.capability.startswith("set_cuts")]
    cut_short = whole.model_copy(update={"work": replace(whole.work, steps=steps)})
    stored = store_without_call(study.runner.study, cut_short)
    result.runs["trajectory_result_id"][0] = stored.result_id
    store_without_call(study.runner.study, result)
    audit = study.audit_analyst_run()
    assert (audit.status, audit.same_policy) == ("different", False)
    assert audit.different_calls


def test_the_edited_case_is_the_one_analysed():
    study = Study()
    study.get_hydro_status(CASES / "by-hand")
    study.set_initial_storage(full_percent=100)
    # Myopic, by hand: 20 GWh are left, and then 50 of coal and 30 of oil run if it is dry.
    assert study.run_analyst(**QUICK).policies["mean_cost"][0] == pytest.approx(2.0e6)


def test_an_infeasible_case_is_a_status(tieline):
    finished = tieline("hydro", "analyst", CASES / "must-run", "--json")
    assert (finished.status, finished.json["status"]) == (1, "infeasible")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--runs", 0], "Invalid runs"),
        (["--runs", 10**6], "Invalid runs"),
        (["--seed", -1], "Invalid seed"),
        (["--batches"], "for a model"),
        (["--model", "nameless"], "whose model"),
        (["--model", "nameless", "--method", "one-cut"], "not for a model"),
        (["--save", "no/such/folder/policy.json"], "cannot be written"),
    ],
)
def test_bad_options_are_refused(tieline, options, cause):
    finished = tieline("hydro", "analyst", "sin4", *options)
    assert finished.status == 2
    assert cause in finished.err
