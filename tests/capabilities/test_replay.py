import shutil
from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tieline as api
from tests.capabilities.test_brief import feeders
from tieline.capabilities import context, registry, runner
from tieline.capabilities.differences import Difference, differences
from tieline.capabilities.versions import versions
from tieline.common.errors import InputError
from tieline.common.table import Nested


@pytest.fixture
def study(toy, tmp_path):
    with api.Study(tmp_path / "study.tieline") as study:
        study.toy_total("case14")
        study.toy_edit(10)
        study.undo()
        study.toy_total()
        study.query_result("loads", "r2", limit=2)
        study.get_study_status()
        yield study


def reimplement(name, function):
    registry._REGISTERED[name] = replace(registry._REGISTERED[name], function=function)


def test_a_replay_needs_no_file_writes_none_and_leaves_the_study_alone(
    tieline, toy, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shutil.copy(toy.ROOT / "tests/cases/grid/shunts/case.m", "case.m")
    with api.Study("study.tieline") as study:
        study.toy_total("case.m")
        study.export_table("loads", "loads.csv")
        study.export_case("copy.m")
        study.toy_total("copy.m")
    for name in ("case.m", "copy.m", "loads.csv"):
        (tmp_path / name).unlink()
    before = (tmp_path / "study.tieline").read_bytes()
    finished = tieline("replay", "--study", "study.tieline", "--json")
    assert (finished.status, finished.json["status"], finished.json["call_count"]) == (0, "same", 4)
    assert [(p.name, p.read_bytes()) for p in tmp_path.iterdir()] == [("study.tieline", before)]


def test_a_changed_solver_shows_by_field_though_the_cache_has_the_old_result(
    study, toy, tieline, monkeypatch
):
    assert study.replay().status == "same"
    add_up = toy.add_up

    def off_at_bus_1(network, copies):
        result = add_up(network, copies)
        result.loads["p_mw"][0] *= 2
        return result

    monkeypatch.setattr(toy, "add_up", off_at_bus_1)
    finished = tieline("replay", study.runner.study.path, "--json")
    assert (finished.status, finished.json["status"]) == (1, "different")
    shown = ("call_id", "result_id", "field", "stored", "replayed")
    assert [tuple(row[name] for name in shown) for row in finished.json["differences"]] == [
        (2, "r2", "loads[0].p_mw", "10", "20"),
        (5, "r4", "rows[0].p_mw", "10", "20"),
    ]
    assert "loads[0].p_mw" in tieline("replay", study.runner.study.path).out


def test_a_call_that_now_fails_is_reported_once(study):
    def refuse(context, p_mw: float) -> api.Result:
        raise InputError("No longer allowed.")

    reimplement("toy_edit", refuse)
    (row,) = study.replay().differences.rows()
    assert (row["call_id"], row["replayed"]) == (2, "No longer allowed.")


def test_an_edit_that_is_no_longer_made_shows_in_the_log(study, toy):
    def forget(context, p_mw: float) -> toy.ToyLoads:
        return toy.add_up(toy.SetLoad(bus=1, p_mw=p_mw, q_mvar=0).apply(context.current(toy.GRID)))

    reimplement("toy_edit", forget)
    assert study.replay().differences.row(0)["field"] == "(edit log)"


def test_a_default_that_has_changed_since_is_replayed_as_it_was(study, toy):
    def total(context, case: str | None = None, copies: int = 2) -> toy.ToyLoads:
        return toy.toy_total(context, case, copies)

    reimplement("toy_total", total)
    assert study.replay().differences["capability"].tolist() in ([], ["get_study_status"])


def test_ids_hold_where_an_upgrade_emptied_the_cache(study, monkeypatch):
    with monkeypatch.context() as patch:
        for module in (context, runner):
            patch.setattr(module, "versions", lambda: versions() | {"numpy": "0.1"})
        recomputed = study.toy_total()
        study.query_result("loads", recomputed.result_id)
    assert recomputed.result_id != study.toy_total().result_id == "r1"
    study.get_study_status()
    replayed = study.replay()
    assert replayed.status == "same"
    assert replayed.changed_versions == [f"numpy 0.1 to {np.__version__}"]


def test_an_interrupted_call_is_named_and_its_result_carried_over(study, toy, monkeypatch):
    add_up = toy.add_up
    with monkeypatch.context() as patch:
        cut_short = {"status": "interrupted", "total_mw": 1.0}
        patch.setattr(toy, "add_up", lambda *given: add_up(*given).model_copy(update=cut_short))
        study.query_result("loads", study.toy_total(copies=3).result_id)
        with pytest.raises(KeyboardInterrupt):
            study.replay()
    replayed = study.replay()
    assert (replayed.status, replayed.interrupted_call_ids, replayed.call_count) == ("same", [7], 7)


@given(st.lists(st.floats(-1e6, 1e6) | st.just(float("nan")), min_size=1, max_size=20), st.data())
def test_a_change_of_any_cell_is_found_and_rounding_is_not(flows_mw, data):
    stored = feeders(flows_mw)
    assert not list(differences(stored, feeders([flow + 1e-10 for flow in flows_mw])))
    row = data.draw(st.integers(0, len(flows_mw) - 1))
    changed = feeders(flows_mw, result_id="r9")
    changed.feeders["flow_mw"][row] = np.nan_to_num(flows_mw[row]) + 0.1
    changed.feeders["name"][row] = "other"
    changed.feeders.columns["excesses"].items["excess_mw"][row] = np.nan
    assert [each.field for each in differences(stored, changed)] == [
        f"feeders[{row}].name",
        f"feeders[{row}].flow_mw",
        f"feeders[{row}].excesses[0].excess_mw",
    ]


def test_lists_of_other_lengths_and_the_largest_of_many_gaps_are_reported():
    stored, changed = feeders([1.0, 2.0, 3.0]), feeders([1.5, 0.5, 4.0])
    items = changed.feeders.columns["excesses"].items
    changed.feeders.columns["excesses"] = Nested(np.array([0, 1, 1, 3]), items)
    assert list(differences(stored, changed)) == [
        Difference("feeders[1].flow_mw", 2.0, 0.5, 3),
        Difference("feeders[1].excesses", "1 long", "0 long", 2),
    ]


def test_arrays_inside_dataclasses_are_compared_and_their_timings_are_not():
    @dataclass
    class Run:
        cuts: tuple
        solve_seconds: float

    stored = Run((np.zeros((2, 3)), np.zeros(2)), 1.0)
    assert not list(differences(stored, replace(stored, solve_seconds=2.0)))
    assert list(differences(stored, Run((np.eye(2, 3, 1) * [0, 1, 5], np.zeros(2)), 1.0))) == [
        Difference("cuts[0][1][2]", 0, 5, 2)
    ]
