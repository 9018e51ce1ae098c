"""Each edit must give what the same change gives when it is typed into the case file."""

import csv
from pathlib import Path

import pytest

import tieline

CASE = Path(__file__).parents[1] / "cases/grid/polynomial-costs/quadratic.m"
COLUMNS = {
    "bus": "number kind pd qd gs bs area vm va kv zone vmax vmin",
    "gen": "bus pg qg qmax qmin vg mbase status pmax pmin",
    "branch": "f t r x b rate_a rate_b rate_c ratio angle status angmin angmax",
    "gencost": "model startup shutdown n c2 c1 c0",
}


def tables():
    text = CASE.read_text()
    return {
        name: [
            dict(zip(columns.split(), map(float, row.split()), strict=True))
            for row in text.split(f"mpc.{name} = [")[1].split("]")[0].split(";")[:-1]
        ]
        for name, columns in COLUMNS.items()
    }


def written(path, data):
    lines = ["function mpc = edited", "mpc.version = '2';", "mpc.baseMVA = 100;"]
    for name, rows in data.items():
        lines += [f"mpc.{name} = [", *(" ".join(map(str, row.values())) for row in rows), "];"]
    path.write_text("\n".join(lines))
    return path


def times(factor):
    return lambda value: value * factor


EVERY = slice(None)
EDITS = [
    ("set the load at bus 2 to 92 MW", "bus", 1, {"pd": 92, "qd": 28}),
    ("set the load at bus 2 to 60 MW keeping Q constant", "bus", 1, {"pd": 60}),
    ("set the load at bus 6 to 20 MW", "bus", 5, {"pd": 20, "qd": 0}),
    ("raise the reactive load at bus 4 by 30 Mvar", "bus", 3, {"qd": 54}),
    ("lower the load at bus 7 by 10%", "bus", 6, {"pd": times(0.9), "qd": times(0.9)}),
    ("increase all loads by 5%", "bus", EVERY, {"pd": times(1.05), "qd": times(1.05)}),
    ("increase the reactive load in area 1 by 50%", "bus", EVERY, {"qd": times(1.5)}),
    ("add a 25 Mvar capacitor at bus 5", "bus", 4, {"bs": 25}),
    ("add a 25 Mvar reactor at bus 5", "bus", 4, {"bs": -25}),
    ("set the voltage limits to 0.97-1.02", "bus", EVERY, {"vmin": 0.97, "vmax": 1.02}),
    ("set the maximum voltage at bus 1 to 1.0", "bus", 0, {"vmax": 1.0}),
    ("limit the generator at bus 1 to 80 MW", "gen", 0, {"pmax": 80}),
    ("set the minimum output of the generator at bus 3 to 100 MW", "gen", 1, {"pmin": 100}),
    ("set qmax of the generator at bus 6 to 2 Mvar", "gen", 2, {"qmax": 2}),
    ("take the generator at bus 6 out of service", "gen", 2, {"status": 0}),
    ("set the cost of the generator at bus 3 to 25 $/MWh", "gencost", 1, {"c2": 0, "c1": 25}),
    (
        "raise the cost of the generator at bus 1 by 20%",
        "gencost",
        0,
        dict.fromkeys(["c2", "c1", "c0"], times(1.2)),
    ),
    ("remove line 4-1", "branch", 1, {"status": 0}),
    ("set the rating of line 1-2 to 30 MVA", "branch", 0, {"rate_a": 30}),
    ("derate line 1-4 by 70%", "branch", 1, {"rate_a": times(0.3)}),
]


@pytest.fixture
def study():
    with tieline.Study() as study:
        study.solve_acopf_case(CASE)
        yield study


def result_of(study, request):
    reply = study.ask(request)
    assert reply.status == "answered", reply.answer
    return study.result(reply.steps[-1].result_id)


@pytest.mark.parametrize(("text", "table", "rows", "values"), EDITS, ids=[e[0] for e in EDITS])
def test_an_edit_equals_the_edited_file(study, tmp_path, text, table, rows, values):
    data = tables()
    for row in data[table][rows] if rows is EVERY else [data[table][rows]]:
        row.update({k: new(row[k]) if callable(new) else new for k, new in values.items()})
    expected = tieline.call("solve_acopf_case", case=written(tmp_path / "edited.m", data))
    unedited = study.solve_acopf_case()
    change = expected.objective_cost - unedited.objective_cost
    assert abs(change) > 0.01

    edit = result_of(study, text)
    assert edit.objective_cost == pytest.approx(expected.objective_cost, rel=1e-7)
    assert edit.change["objective_cost"] == pytest.approx(change, abs=1e-3)
    assert edit.verdict["objective_cost"] == ("rose" if change > 0 else "fell")
    study.undo()
    assert study.solve_acopf_case().result_id == unedited.result_id


def test_a_parallel_circuit_is_a_second_row_of_the_file(study, tmp_path):
    data = tables()
    data["branch"].append(data["branch"][0])
    expected = tieline.call("solve_acopf_case", case=written(tmp_path / "edited.m", data))
    assert study.add_parallel_circuit(2, 1).objective_cost == pytest.approx(expected.objective_cost)
    assert study.list_edits().edits["edit"].tolist() == ["line 1-2 circuit 2 added"]


def row_of(table, *values):
    return dict(zip(COLUMNS[table].split(), values, strict=True))


def assert_same_as_file(study, path):
    for name in ("solve_acopf_case", "solve_base_case", "run_n1_contingency_analysis"):
        found, expected = study.call(name), tieline.call(name, case=path)
        table, column = ("outages", "min_voltage_pu") if "n1" in name else ("buses", "vm_pu")
        values = getattr(expected, table)[column]
        assert getattr(found, table)[column] == pytest.approx(values, abs=1e-6, nan_ok=True)


@pytest.mark.parametrize(("bus", "vm_set_pu"), [(5, 1), (3, 1.02)])
def test_a_new_generator_is_a_new_row_of_the_file(study, tmp_path, bus, vm_set_pu):
    data, q_mvar = tables(), 40 * (1 / 0.95**2 - 1) ** 0.5
    data["gen"].append(row_of("gen", bus, 40, 0, q_mvar, -q_mvar, vm_set_pu, 100, 1, 40, 0))
    data["gencost"].append(row_of("gencost", 2, 0, 0, 3, 0, 15, 0))
    data["bus"][bus - 1]["kind"] = 2
    edit = result_of(study, f"add a 40 MW generator at bus {bus} at 15 $/MWh")
    assert_same_as_file(study, written(tmp_path / "edited.m", data))
    moved = edit.generator_changes.rows()
    assert len(moved) == 4 and moved[0]["change_p_mw"] == pytest.approx(40)


def test_a_new_line_is_a_new_row_of_the_file(study, tmp_path):
    data = tables()
    data["branch"].append(row_of("branch", 1, 7, 0.02, 0.1, 0.03, 30, 0, 0, 0, 0, 1, -360, 360))
    result_of(study, "build a line from bus 1 to bus 7 with r 0.02, x 0.1, b 0.03, rated 30 MVA")
    assert_same_as_file(study, written(tmp_path / "edited.m", data))


def test_a_unit_that_goes_out_is_in_the_redispatch(study):
    was_mw = study.solve_acopf_case().generators["p_mw"][2]
    moved = study.modify_generator(6, in_service=False).generator_changes.row(0)
    assert (moved["name"], moved["change_p_mw"]) == ("generator at bus 6", -was_mw)


def test_a_line_is_the_same_line_beside_a_new_circuit(study):
    study.modify_branch(1, 2, rating_mva=15)
    sweep = study.run_n1_contingency_analysis()
    edit = study.add_line(1, 2, x_pu=2)
    assert "line 1-2 circuit 1" in study.solve_acopf_case().binding_limits["name"].tolist()
    assert not [name for name in edit.newly_binding + edit.no_longer_binding if "1-2" in name]
    sweeps = study.compare_results(sweep.result_id, study.run_n1_contingency_analysis().result_id)
    assert "line 1-2 circuit 1" in sweeps.outage_changes["name"].tolist()


def test_a_line_cannot_join_two_voltage_levels():
    with pytest.raises(tieline.InputError, match="138 kV to 345 kV"):
        tieline.call("add_line", case="case118", from_bus=1, to_bus=10, x_pu=0.1)


def test_a_tap_and_set_points_are_those_of_the_file(tmp_path):
    data = tables()
    data["branch"][8]["ratio"] = 1.0
    with tieline.Study() as study:
        study.modify_branch(7, 4, tap_ratio=0.96, case=written(tmp_path / "before.m", data))
        edit = study.modify_generator(3, p_mw=90, vm_set_pu=1.035)
    data["branch"][8]["ratio"] = 0.96
    data["gen"][1].update(pg=90, vg=1.035)
    expected = tieline.call("solve_base_case", case=written(tmp_path / "after.m", data))
    assert edit.analysis == "power flow"
    assert edit.after["losses_mw"] == pytest.approx(expected.losses_mw)


def test_a_trial_leaves_the_network_alone(study):
    assert not result_of(study, "what if we remove line 1-2").kept
    assert study.get_network_status().edits == []


def test_edits_accumulate_and_outdate_results(study):
    study.run_n1_contingency_analysis()
    study.modify_bus_load(2, p_mw=50)
    study.modify_bus_load(2, change_mw=5)
    status = study.get_network_status()
    assert (status.load_mw, status.bus_count, status.line_count) == (pytest.approx(233), 7, 9)
    assert status.analyses["state"].tolist() == ["fresh", "not run", "outdated"]
    assert study.compare_with_unedited_case().change["load_mw"] == pytest.approx(9)
    assert study.reset_edits().edit_count == 0
    assert study.get_network_status().analyses["state"][2] == "fresh"
    assert study.undo().edit_count == 2


def test_a_sweep_is_the_single_edits(study):
    sweep = result_of(study, "sweep the load at bus 4 from 50 to 450 MW in steps of 200")
    singles = [study.modify_bus_load(4, p_mw=value, keep=False) for value in (50, 250, 450)]
    assert sweep.points["status"].tolist() == [single.status for single in singles]
    assert sweep.points["status"][-1] == "infeasible"
    assert sweep.points["objective_cost"][0] == pytest.approx(singles[0].objective_cost)


def test_any_two_results_compare(study):
    first = study.run_n1_contingency_analysis()
    study.scale_loads(change_percent=10)
    second = study.run_n1_contingency_analysis()
    changes = study.compare_results(first.result_id, second.result_id).outage_changes.row(0)
    for result, side in ((first, "before"), (second, "after")):
        (row,) = [row for row in result.outages.rows() if row["name"] == changes["name"]]
        assert changes[f"{side}_max_loading_percent"] == row["max_loading_percent"]
    assert study.compare_results().before_result_id == first.result_id


def test_a_query_filters_sorts_and_pages(study):
    rows = study.solve_acopf_case().branches.rows()
    expected = [row for row in rows if row["loading_percent"] > 15 and "4" in row["name"]]
    expected.sort(key=lambda row: -row["loss_mw"])
    where = [
        {"column": "loading", "test": ">", "value": 15},
        {"column": "name", "test": "contains", "value": "4"},
    ]
    page = study.query_result("branches", where=where, sort_by="loss_mw", descending=True, offset=1)
    assert page.match_count == len(expected) > 1
    assert page.rows.rows() == expected[1:]
    with pytest.raises(tieline.InputError, match="loading_percent"):
        study.query_result("branches", sort_by="colour")


def test_a_query_on_an_earlier_state_says_so(study):
    earlier = study.solve_acopf_case().result_id
    study.modify_bus_load(2, p_mw=50)
    assert not study.query_result("buses", earlier).fresh
    assert study.query_result("buses").rows["p_load_mw"][1] == 50


def test_look_ups(study):
    solution = study.solve_acopf_case()
    by_loading = sorted(solution.branches.rows(), key=lambda row: -row["loading_percent"])
    top = result_of(study, "which five lines are most loaded")
    assert top.rows["name"].tolist() == [row["name"] for row in by_loading[:5]]
    assert f"{solution.buses['vm_pu'][4]:.4f} pu" in study.ask("voltage at bus 5").answer
    assert result_of(study, "lowest price").rows["bus"][0] == solution.min_price_bus


def test_a_table_exports_whole_and_a_request_replaces_no_file(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study.export_table("buses", "buses.csv")
    with Path("buses.csv").open(encoding="utf-8-sig") as stream:
        rows = list(csv.DictReader(stream))
    assert [float(row["vm_pu"]) for row in rows] == study.solve_acopf_case().buses["vm_pu"].tolist()
    assert "exists already" in study.ask("export the branches table to buses.csv").answer


@pytest.mark.parametrize(
    ("capability", "arguments", "said"),
    [
        ("modify_bus_load", {"bus": 2}, "Say what to change"),
        ("modify_bus_load", {"bus": 2, "p_mw": 1, "change_mw": 1}, "only one"),
        ("modify_bus_load", {"bus": 2, "p_mw": float("nan")}, "finite"),
        ("modify_bus_load", {"bus": 2, "p_mw": 1e300}, "beyond any network"),
        ("modify_bus_load", {"bus": 2, "change_mw": -99}, "only 46 MW"),
        ("modify_bus_load", {"bus": 6, "change_percent": 5}, "no load"),
        ("modify_generator", {"bus": 1, "p_max_mw": 5}, "minimum of 10 MW"),
        ("modify_branch", {"from_bus": 1, "to_bus": 2, "tap_ratio": 1}, "no tap"),
        ("set_voltage_limits", {"vm_min_pu": 1.1}, "above its maximum"),
        ("scale_loads", {"factor": 2, "area": 9}, "no area 9"),
        ("add_generator", {"bus": 5, "p_max_mw": 40}, "What does its energy cost"),
        ("add_line", {"from_bus": 1, "to_bus": 7}, "needs its reactance"),
        ("add_line", {"from_bus": 1, "to_bus": 1, "x_pu": 0.1}, "joins two buses"),
        (
            "run_sensitivity_sweep",
            {"parameter": "all_loads_percent", "start": 90, "stop": 100, "bus": 4},
            "takes no bus",
        ),
        (
            "look_up_quantity",
            {"quantity": "loading", "from_bus": 1, "to_bus": 2, "bus": 4},
            "not both",
        ),
        ("undo", {}, "nothing to undo"),
    ],
)
def test_a_bad_edit_is_refused(study, capability, arguments, said):
    with pytest.raises(tieline.InputError, match=said):
        study.call(capability, **arguments)
    assert study.list_edits().edit_count == 0


def test_a_three_winding_transformer_is_named_by_two_buses_and_switched_whole():
    with tieline.Study() as study:
        outage = study.analyze_specific_contingency(
            105, 108, case=CASE.parent / "../psse-raw/case.raw"
        )
        edit = study.modify_branch(108, 105, in_service=False)
        assert edit.edit == "transformer 105-108-109 out of service"
        assert edit.cut_off_mw == outage.lost_load_mw == pytest.approx(8)  # bus 109's, in the file
        assert "8.0 MW of load is cut off" in str(edit).splitlines()[0]
        with pytest.raises(tieline.InputError, match="joined to 102, 104, 106, 108, 109"):
            study.modify_branch(105, 101, in_service=False)


def test_a_look_up_reads_the_secure_dispatch_once_there_is_one(study):
    secured = study.solve_secure_dispatch()
    found = study.look_up_quantity("output", bus=1)
    assert (found.analysis, found.source_result_id) == ("secure dispatch", secured.result_id)
