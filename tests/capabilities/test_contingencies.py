import csv
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from tieline import InputError, Study
from tieline.capabilities.grid.outage_tables import OutageRow
from tieline.grid.opf import solve as opf_module
from tieline.grid.security import sweep as sweep_module

CASES = Path(__file__).parents[1] / "cases/grid"
LINE = {"from_bus": 37, "to_bus": 40}


@pytest.fixture
def solves(monkeypatch):
    """Counts optimal power flows, sweeps, and the small batches of single outages and diagnoses."""
    calls, solve_opf, sweep = Counter(), opf_module.solve_opf, sweep_module.sweep

    def counted_opf(*arguments):
        calls["solve_opf"] += 1
        return solve_opf(*arguments)

    def counted_sweep(network, base, outages, *arguments):
        calls["sweep" if len(outages) > 16 else "few"] += 1
        return sweep(network, base, outages, *arguments)

    monkeypatch.setattr(opf_module, "solve_opf", counted_opf)
    monkeypatch.setattr(sweep_module, "sweep", counted_sweep)
    return calls


@pytest.fixture(scope="module")
def swept():
    with Study() as study:
        yield study, study.run_n1_contingency_analysis("ieee118")


def row_of(result, name):
    return result.outages.row(result.outages["name"].tolist().index(name))


def test_solve_sweep_and_reinforce_is_one_plan_with_one_optimal_power_flow(solves):
    reply = Study().ask(
        "Solve IEEE 118 case, then run contingency analysis and identify critical elements for "
        "reinforcement"
    )
    assert [step.capability for step in reply.steps] == [
        "solve_acopf_case",
        "run_n1_contingency_analysis",
        "identify_critical_elements",
    ]
    assert (solves["solve_opf"], solves["sweep"]) == (1, 1)
    for text in ("97,213.61", "not N-1 secure", "reinforcement in ieee118 is line 49-69"):
        assert text in reply.answer
    assert reply.answer.count("Criteria:") == 1


def test_the_most_critical_contingencies_are_of_the_edited_network_each_with_a_reason(solves):
    study = Study()
    study.ask("Solve case118")
    study.ask("Increase the load for bus 10 to 50MW")
    reply = study.ask("what's the most critical contingencies in this network")
    result = study.result(reply.steps[0].result_id)
    assert solves["solve_opf"] == 2
    assert row_of(result, "line 9-10")["lost_load_mw"] == pytest.approx(50)
    assert len(result.outages) == 186 + 54
    assert all(f"- Losing {name} " in reply.answer for name in result.outages["name"][:5])
    assert "no overload can show" in reply.answer


def test_an_edit_outdates_the_sweep_and_undo_finds_it_again(solves):
    study = Study()
    first = study.run_n1_contingency_analysis("case14")
    study.ask("Remove line 2-4")
    status = study.get_contingency_status()
    assert (status.sweep_is_fresh, status.outdated_result_ids) == (False, [first.result_id])
    assert (status.branch_count, status.outage_count, len(status.edits)) == (19, 24, 1)
    assert len(study.run_n1_contingency_analysis().outages) == 24
    study.ask("undo")
    assert study.get_contingency_status().sweep_result_id == first.result_id
    assert study.run_n1_contingency_analysis().result_id == first.result_id
    assert solves["sweep"] == 2


def test_questions_after_a_sweep_solve_nothing(swept, solves):
    study, result = swept
    reply = study.ask("Analyze the outage of the line between buses 40 and 37")
    assert reply.steps[0].cached
    assert f"It ranks {row_of(result, 'line 37-40')['rank']} of 240" in reply.answer
    assert study.analyze_specific_contingency(rank=1).diagnosis.shed_mw > 0
    assert len(study.list_worst_contingencies(12).outages) == 12
    study.ask("Why is the generator at bus 10 worse than line 37-40? Where are the weak spots?")
    assert not solves


@pytest.mark.parametrize("element", [LINE, {"bus": 69}, {"from_bus": 85, "to_bus": 86}])
def test_an_outage_alone_equals_its_row(swept, element):
    alone = Study().analyze_specific_contingency(case="ieee118", **element)
    assert alone.sweep_result_id is None
    row = row_of(swept[1], alone.name) | {"rank": None}
    assert alone.model_dump(include=set(OutageRow.model_fields)) == row


def test_other_criteria_are_solved_anew_and_printed(swept):
    reply = swept[0].ask("Analyze the outage of line 37-40 with voltages between 0.99 and 1.1")
    assert "voltages from 0.9900 pu to 1.1000 pu" in reply.answer
    assert not reply.steps[0].cached


def test_why_one_outage_is_worse_follows_the_ranking(swept):
    study, result = swept
    for first, second in ((1, 2), (30, 3), (100, 60), (200, 201)):
        found = study.compare_contingencies({"rank": first}, {"rank": second})
        assert found.first_is_worse == (first < second)
        assert found.worse.name == result.outages["name"][min(first, second) - 1]
    assert study.compare_contingencies({"rank": 1}, LINE).decided_by == "divergence"
    assert (
        study.compare_contingencies({"from_bus": 68, "to_bus": 116}, LINE).decided_by == "lost load"
    )
    assert "other way round" in study.ask("Why is line 37-40 worse than line 8-5?").answer


def test_weak_spots_add_up_the_sweep_and_carry_the_optimum_s_prices(swept):
    study, result = swept
    found, optimum = study.identify_critical_elements(), study.solve_acopf_case()
    stressing, points = {}, Counter()
    for outage in result.outages.rows():
        for violation in outage["violations"]:
            name = violation["name"].partition(" circuit")[0]
            points[name] += violation["points"]
            if not violation["marginal"]:
                stressing.setdefault(name, set()).add(outage["name"])
    rows = found.corridors.rows() + found.buses.rows()
    assert len(rows) == len(points)
    for row in rows:
        name = row["name"].partition(" circuit")[0]
        assert row["outages"] == len(stressing.get(name, ()))
        assert row["points"] == pytest.approx(points[name])
    worth = {row["name"]: row["worth_per_hour"] for row in optimum.binding_limits.rows()}
    price = {row["bus"]: row["price_per_mwh"] for row in optimum.buses.rows()}
    top = found.corridors.row(0)
    assert top["worth_per_hour"] == worth["line 49-69"]
    assert top["price_gap_per_mwh"] == pytest.approx(abs(price[49] - price[69]))


def test_n_1_1_of_two_lines_ends_where_their_group_does(swept):
    study, _ = swept
    second = study.run_n1_1_analysis([LINE])
    both = study.analyze_outage_group([LINE, {"from_bus": 37, "to_bus": 39}])
    assert "line 37-40" not in second.outages["name"]
    assert both.kind == "group"
    for name in ("max_loading_percent", "min_voltage_pu", "max_voltage_pu"):
        assert row_of(second, "line 37-39")[name] == pytest.approx(getattr(both, name), rel=1e-5)
    assert "line 49-69" in second.base_violations["name"]


def test_base_violations_are_listed_once_and_charged_only_if_worsened():
    result = Study().run_n1_contingency_analysis("case14", base="file")
    assert sorted(result.base_violations["name"]) == ["bus 6", "bus 7", "bus 8"]
    row = row_of(result, "line 12-13")
    assert (row["status"], row["effect"], row["violations"]) == ("violations", "none", [])


def test_a_three_winding_transformer_is_one_outage_whose_star_point_is_no_bus():
    study = Study()
    result = study.run_n1_contingency_analysis(CASES / "psse-raw/case.raw")
    groups = result.outages.take(result.outages["kind"] == "group")
    assert (groups["name"].tolist(), len(result.outages)) == (["transformer 105-108-109"], 16)
    found = study.analyze_specific_contingency(109, 105)
    assert (found.name, found.islanded_buses, found.rank) == ("transformer 105-108-109", [109], 1)
    assert sorted(study.solve_base_case().buses["bus"]) == list(range(101, 110))


def test_a_base_case_without_a_solution_is_said_and_exits_with_1(tieline):
    for base, file, status in (
        ("file", "collapse.m", "diverged"),
        ("opf", "short.m", "infeasible"),
    ):
        finished = tieline("n1", CASES / "no-solution" / file, "--base", base, "--json")
        assert (finished.status, finished.json["status"], finished.json["outages"]) == (
            1,
            status,
            [],
        )
    assert "No outage was studied" in tieline("n1", "ieee300", "--base", "file").out


def test_placeholder_set_points_are_pointed_out(tieline):
    text = " ".join(tieline("flow", "ieee118").out.split())
    assert (
        "3,257.5 MW in all" in text and "above its maximum" in text and "optimal power flow" in text
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"from_bus": 42, "to_bus": 49}, "Which circuit"),
        ({"from_bus": 1, "to_bus": 118}, "No branch joins"),
        ({"from_bus": 1}, "Name a branch by"),
        (LINE | {"unit": "1"}, "Name a branch by"),
        ({"bus": 10, "circuit": "1"}, "Name a branch by"),
        (LINE | {"rank": 1}, "in one way only"),
        ({"name": "line 1-2", "rank": 1}, "in one way only"),
        ({"bus": 2}, "has no generator"),
        ({"name": "TOWER"}, "no outage named"),
        ({"rank": 241}, "no outage of rank 241"),
        (LINE | {"criteria": {"min_voltage_pu": 1.1, "max_voltage_pu": 0.9}}, "below the highest"),
    ],
)
def test_what_names_no_outage_is_refused(swept, arguments, message):
    with pytest.raises(InputError, match=message):
        swept[0].analyze_specific_contingency(**arguments)


def test_outages_export_to_csv_and_the_study_replays(tmp_path):
    study = Study()
    result = study.run_n1_contingency_analysis("ieee14")
    reply = study.ask(f"Export the outages to {tmp_path / 'outages.csv'}")
    assert reply.status == "answered", reply.answer
    with (tmp_path / "outages.csv").open(encoding="utf-8-sig") as file:
        assert [row["name"] for row in csv.DictReader(file)] == result.outages["name"].tolist()
    study.ask("Analyze the outage of line 1-5, then identify critical elements")
    assert not study.replay().has_no_solution


def test_an_interrupted_sweep_stops_and_leaves_the_study_as_it_was(tmp_path, monkeypatch):
    study, told = Study(tmp_path / "study", threads=2), []
    solved = study.solve_acopf_case("case300")
    monkeypatch.setattr(sweep_module, "_MOST_WORK_A_CHUNK", 5000)

    def interrupt(label, done, total):
        told.append(total)
        raise KeyboardInterrupt

    whole = study.runner
    study.runner = replace(whole, workers=replace(whole.workers, progress=interrupt))
    with pytest.raises(KeyboardInterrupt):
        study.run_n1_contingency_analysis()
    assert len(told) == 1 and told[0] > 20
    study.runner = whole
    status = study.get_contingency_status()
    assert (status.sweep_is_fresh, status.base_result_ids) == (False, [solved.result_id])


def test_load_that_is_dead_already_is_said_once_and_charged_to_no_outage():
    result = Study().run_n1_contingency_analysis(CASES / "islands/dead.m")
    assert result.base_lost_load_mw == pytest.approx(17) and "17.0 MW of load" in str(result)
    assert not result.outages["lost_load_mw"].any()


def test_an_unknown_scope_lists_the_choices(tieline):
    finished = tieline("n1", "case14", "--outages", "lines", "--json")
    assert finished.status == 2 and "all, branches, generators" in finished.json["message"]
