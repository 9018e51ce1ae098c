from pathlib import Path

import pytest

CASES = Path(__file__).parents[1] / "cases" / "grid"


def test_the_secure_dispatch_has_the_fields_of_the_optimal_power_flow(tieline):
    plain, secure = (tieline("opf", "case14", "--json", *more).json for more in ([], ["--secure"]))
    assert secure.keys() > plain.keys()
    assert secure["secure"] is True
    assert secure["objective_cost"] == pytest.approx(8081.53, abs=0.01)


def test_a_sweep_of_the_stored_dispatch_finds_the_outages_that_it_lists(tieline, tmp_path):
    study = ["--study", tmp_path / "s.tieline", "--json"]
    finished = tieline("opf", "case30", "--secure", *study)
    assert finished.status == 0 and finished.json["secure"] is False
    swept = tieline("n1", "--base", "secure", *study).json
    assert swept["base_result_id"] == finished.json["result_id"]
    insecure = {row["name"] for row in swept["outages"] if row["status"] != "secure"}
    assert insecure == {row["name"] for row in finished.json["unsecured"]}
    assert len(insecure) < finished.json["economic"]["insecure"]


def test_an_infeasible_case_is_not_secure(tieline):
    finished = tieline("ask", "Scale all loads of ieee14 by 300%, then find the secure dispatch")
    assert "no dispatch to secure" in finished.out


def test_the_comparison_gives_the_cost_of_security(tieline):
    answer = tieline("ask", "Compare economic and security-constrained operation of ieee30").out
    assert "8,208.52 per hour" in answer and "more than economic operation" in answer
    assert "not secure" in answer and "Why not secured" in answer


def test_remedies_are_keyed_by_outage_and_leave_the_network_alone(tieline, tmp_path):
    study = ["--study", tmp_path / "s.tieline", "--json"]
    worst = [row["name"] for row in tieline("n1", "case30", *study).json["outages"][:3]]
    advice = tieline("call", "propose_remedies", *study).json
    assert [row["name"] for row in advice["outages"]] == worst
    assert {row["outage"] for row in advice["remedies"]} == set(worst)
    assert tieline("ask", "Run contingency analysis", *study).json["steps"][0]["cached"]


@pytest.mark.parametrize(
    ("request_text", "words"),
    [
        ("How much load must be shed after the outage of line 6-8 in case30?", "of curtailment"),
        ("How can I fix the outage of line 1-2 in case14?", "needs no remedy"),
        ("Suggest remedies in case14", "none needs a remedy"),
        ("Suggest line switching for the outage of line 6-8 in case30", "Nothing was found"),
        ("Why does the outage of line 1-2 diverge in ieee14?", "A solution exists once"),
    ],
)
def test_answers(tieline, request_text, words):
    assert words in " ".join(tieline("ask", request_text).out.split())


def test_a_diverged_outage_gets_a_remedy(tieline):
    request = f"Suggest remedies in {CASES / 'diverging-outage' / 'case.m'}"
    assert "line 4-8 circuit 1, which leaves no power-flow" in tieline("ask", request).out
