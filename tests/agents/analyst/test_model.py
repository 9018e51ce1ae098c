"""The model's path, with models that follow a script, on the case worked by hand.

Myopic operation costs 3.6 million there, and water valued between 20 and 100 a MWh 2.5 million.
"""

import json
from pathlib import Path

import pytest
from pydantic_ai.exceptions import ModelHTTPError

from tests.agents.scripted import Scripted, call
from tieline import InputError, Study
from tieline.capabilities.blind.session import blind_capabilities

CASE = Path(__file__).parents[2] / "cases/hydro/by-hand"
GOOD_CUT = call("set_cuts", stage=1, intercepts=[5e6], coefficients_per_mwh=[[-50]])


@pytest.fixture
def study():
    return Study(threads=1)


def run(study, model, **options):
    return study.run_analyst(CASE, model, sddp_seeds=1, samples=50, **options).runs.row(0)


def test_a_model_gets_the_task_the_eight_tools_and_thinking(study):
    model = Scripted(
        call("load_hydro_case", case="by-hand"),
        call("simulate_all"),
        call("simulate_stage", stage=2, scenario=1, storage_gwh=[30]),
        GOOD_CUT,
        call("simulate_all"),
        "Done.",
    )
    row = run(study, model)
    assert (row["ended"], row["calls"], row["stage_simulations"]) == ("done", 5, 9)
    assert (row["mean_cost"], row["gap_percent"]) == pytest.approx((2.5e6, 0), abs=1e-6)
    assert model.tools(0) == set(blind_capabilities(with_batches=False))
    assert not any(word in model.told(0).lower() for word in ("water", "sddp", "difference"))
    assert json.loads(model.told(3))["cost"] == pytest.approx(3e6)
    assert (
        sum(turn.output_tokens for turn in study.runner.study.model_turns()) == row["output_tokens"]
    )
    audit = study.audit_analyst_run()
    assert audit.status == "same"
    assert audit.phases["calls"].tolist() == [1] * 5
    assert audit.stage_values["value_per_mwh"].tolist() == [50]
    assert audit.revisions["mean_cost"] == pytest.approx([2.5e6])


def test_it_thinks_and_may_have_the_batches(study):
    model = Scripted("Done.")
    model.profile["supports_thinking"] = True
    run(study, model, batches=True)
    assert model.tools(0) == set(blind_capabilities())
    assert model.seen[0][1].model_request_parameters.thinking


def test_one_that_gives_up_is_scored_as_myopic_whatever_it_claims(study):
    row = run(study, Scripted("My policy costs 1 dollar."))
    assert (row["ended"], row["calls"], row["cuts"]) == ("done", 0, 0)
    assert (row["mean_cost"], row["gap_percent"]) == pytest.approx((3.6e6, 44))
    assert "It set no cuts" in str(study.audit_analyst_run())


def test_one_that_overruns_its_calls_keeps_the_cuts_that_stand(study):
    clear = call("set_cuts", stage=1, intercepts=[], coefficients_per_mwh=[])
    row = run(study, Scripted(*[call("get_horizon")] * 59, GOOD_CUT, clear), max_calls=60)
    assert (row["ended"], row["calls"]) == ("call_budget", 60)
    assert row["mean_cost"] == pytest.approx(2.5e6)


def test_one_that_overruns_its_tokens_keeps_them_too(study):
    row = run(study, Scripted(GOOD_CUT, call("get_topology")), max_tokens=3000)
    assert (row["ended"], row["mean_cost"]) == ("token_budget", pytest.approx(2.5e6))
    turns = study.runner.study.model_turns()
    assert sum(turn.input_tokens + turn.output_tokens for turn in turns[:-1]) < 3000


def test_other_capabilities_and_files_are_out_of_reach(study):
    model = Scripted(
        call("load_hydro_case", case=str(CASE / "scenarios.csv")),
        call("simulate_stage", stage=1, scenario=1, storage_gwh=[500]),
        call("get_water_values"),
    )
    row = run(study, model, max_calls=5)
    assert json.loads(model.told(1))["case_name"] == "by-hand"
    assert "out of range" in model.told(2)
    assert "Unknown tool" in model.told(3)
    assert (row["ended"], row["calls"]) == ("call_budget", 2)
    assert study.audit_analyst_run().phases["refused_calls"].sum() == 1


def test_a_failure_keeps_the_work_before_it_and_is_an_error_without_any(study):
    down = ModelHTTPError(503, "scripted")
    row = run(study, Scripted(GOOD_CUT, down))
    assert (row["ended"], row["mean_cost"]) == ("failed", pytest.approx(2.5e6))
    with pytest.raises(InputError, match="The model scripted"):
        run(study, Scripted(down))


def test_the_light_model_condenses_a_long_history_and_tidies_the_last_words(study):
    model = Scripted(GOOD_CUT, *[call("get_topology")] * 30, "so yeah, done")
    light = Scripted("NOTES", name="light")
    row = run(study, model, light_model=light, compact=True)
    assert (row["ended"], row["calls"], row["closing_words"]) == ("done", 31, "NOTES")
    assert "Call: set_cuts" in light.told(0)
    assert light.told(-1) == "so yeah, done"
    last_history = model.seen[-1][0]
    assert len(last_history) < 30
    assert last_history[0].parts[0].content.endswith("NOTES")
    assert not light.tools(0)
