import json
from pathlib import Path

import pytest

NO_SOLUTION = Path(__file__).parents[1] / "cases/grid/no-solution"


@pytest.fixture
def call(tieline, tmp_path):
    def run(name, **arguments):
        study = tmp_path / "a.tieline"
        return tieline("call", name, json.dumps(arguments), "--study", study, "--json").json

    return run


def test_the_answer_gives_the_published_cost_and_names_the_edition(tieline):
    text = " ".join(tieline("ask", "Solve IEEE 118").out.split())
    assert "ieee118 (PGLib-OPF v23.07) costs 97,213.61 per hour" in text
    assert "line 49-69" in text


def test_worth_and_price_are_in_the_units_that_they_name(call):
    before = call("solve_acopf_case", case="ieee30")
    rating = next(row for row in before["binding_limits"] if row["limit"] == "rating")
    assert (rating["name"], rating["setting"], rating["relaxed_by"]) == ("line 1-2", 138, "1 MVA")
    assert before["branch_loading"]["line 1-2"] == pytest.approx(100)
    assert sum(before["gen_dispatch_mw"].values()) == pytest.approx(before["generation_mw"])
    margin = next(row for row in before["constraint_margins"] if row["limit"] == "voltage_min")
    assert margin["margin"] == pytest.approx(before["min_voltage_pu"] - 0.94)

    call("modify_branch", from_bus=1, to_bus=2, rating_mva=138.1)
    after = call("solve_acopf_case")
    saving = before["objective_cost"] - after["objective_cost"]
    assert rating["worth_per_hour"] == pytest.approx(saving / 0.1, rel=2e-3)

    call("modify_bus_load", bus=1, change_mw=0.1)
    rise = call("solve_acopf_case")["objective_cost"] - after["objective_cost"]
    assert after["buses"][0]["price_per_mwh"] == pytest.approx(rise / 0.1, rel=2e-3)


def test_an_infeasible_case_names_the_load_and_the_rating(tieline):
    """40 MW and 8 Mvar at bus 8 hang on one branch of 25 MVA."""
    finished = tieline("opf", NO_SOLUTION / "bottleneck.m", "--json")
    shedding, relaxing = finished.json["remedies"]
    assert (finished.status, finished.json["objective_cost"]) == (1, None)
    assert [row["bus"] for row in shedding["load_shed"]] == [8]
    assert shedding["shed_mw"] == pytest.approx(40 * (1 - 25 / 40.8), abs=0.2)
    (limit,) = relaxing["limits"]
    assert (limit["name"], limit["needed"]) == ("line 4-8", pytest.approx(40.8, abs=0.4))
    assert "is infeasible" in tieline("opf", NO_SOLUTION / "bottleneck.m").out


def test_security_is_scored_only_while_an_analysis_is_fresh(call):
    first = call("assess_solution_quality", case="case14")
    assert first["system_security"] is None
    assert (first["convergence_quality"], first["constraint_satisfaction"]) == (10, 10)
    # MATPOWER's optimum, and the economic dispatch by hand.
    assert first["economic_efficiency"] == pytest.approx(10 * 7642.59 / 8081.53, abs=1e-3)
    assert first["overall_score"] == pytest.approx((20 + first["economic_efficiency"]) / 3)

    counts = call("run_n1_contingency_analysis")["counts"]
    security = call("assess_solution_quality")["system_security"]
    assert security == pytest.approx(10 * (1 - counts["harmful"] / counts["total"]))

    call("modify_bus_load", bus=9, change_mw=1)
    assert call("assess_solution_quality")["system_security"] is None


def test_a_case_with_no_solution_has_no_scores(tieline):
    arguments = json.dumps({"case": str(NO_SOLUTION / "short.m")})
    finished = tieline("call", "assess_solution_quality", arguments, "--json")
    assert (finished.status, finished.json["overall_score"]) == (1, None)
