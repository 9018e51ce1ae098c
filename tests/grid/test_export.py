from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.grid.readers.samples import CASES, COSTS, RAW, assert_same, read, terminal_admittances
from tieline.grid.edits import with_values
from tieline.grid.export import matpower_text
from tieline.grid.readers import load_network
from tieline.grid.readers.matlab import read_struct
from tieline.grid.readers.matpower import network_from_struct
from tieline.grid.stated import stated_balance

REFUSED = ("bad-input", "edited.m", "scaled.m")
FILES = [path for path in sorted(CASES.glob("*/*.m")) if not set(path.parts) & set(REFUSED)]


def read_back(network, without=()):
    struct = read_struct(matpower_text(network, "1 copy"))
    return network_from_struct({k: v for k, v in struct.items() if k not in without}, "", "")


def test_every_case_reads_back_the_same():
    for source in [*FILES, "case300", "ieee118"]:
        assert_same(load_network(source), read_back(load_network(source)))


def test_what_matpower_has_no_column_for_survives(tmp_path):
    edits = [("110,132,0,0,0,0,0", "110,132,0,0.01,-0.2,0,-0.1"), ("57,19,0", "57,19,3")]
    network = read(tmp_path, "a.raw", RAW, *edits)
    assert_same(network, read_back(network))
    assert read_back(network).notes == network.notes != ()
    as_matpower_sees_it = read_back(network, without=["branch_shunt"])
    np.testing.assert_allclose(
        terminal_admittances(as_matpower_sees_it), terminal_admittances(network)
    )


def test_matpower_gets_no_bus_zero():
    network = load_network("case14")
    network = replace(network, buses=replace(network.buses, number=np.arange(14)))
    assert_same(network, read_back(network))
    assert read_back(network, without=["bus_zero"]).buses.number.tolist() == [14, *range(1, 14)]


@given(st.text(st.sampled_from("a'\"%;]}{.\n\r\x1b\\é\u2028 "), max_size=12))
def test_a_name_stays_text(name):
    network = load_network("case14")
    network = replace(network, name=name, buses=with_values(network.buses, 0, name=name))
    copy = read_back(network)
    assert_same(network, copy, ignore=["name"])
    assert copy.buses.name[0] == name.strip() or not name.isprintable()


@pytest.mark.parametrize("solution", ["flow", "opf"])
def test_a_solved_case_is_written_at_its_solution(tieline, tmp_path, solution):
    (tmp_path / "costs.csv").write_text(COSTS)
    case, costs, out = CASES / "psse-raw" / "case.raw", tmp_path / "costs.csv", tmp_path / "out.m"
    assert tieline("export", case, "--costs", costs, "--solution", solution, "-o", out).status == 0
    assert abs(stated_balance(load_network(out)).left_pu).max() < 1e-5
    solved = tieline(solution, case, *["--costs", costs] * (solution == "opf"), "--json").json
    assert tieline("flow", out, "--json").json["losses_mw"] == pytest.approx(
        solved["losses_mw"], 1e-4
    )


def test_a_studys_edits_and_costs_are_written(tieline, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "grid.raw").write_text(RAW)
    (tmp_path / "costs.csv").write_text(COSTS)
    for request in ["Check grid.raw", "Use the costs in costs.csv", "Export the case to out.m"]:
        assert tieline("ask", request, "--study", "s.db").status == 0
    (tmp_path / "costs.csv").rename("moved.csv")
    costs = [
        tieline("opf", *arguments, "--json").json["objective_cost"]
        for arguments in (["out.m"], ["--study", "s.db"], ["grid.raw", "--costs", "moved.csv"])
    ]
    assert costs == pytest.approx([costs[0]] * 3)


def test_nothing_is_written_over_the_source_or_without_a_solution(tieline, tmp_path):
    source = tmp_path / "short.m"
    source.write_text(text := (CASES / "no-solution" / "short.m").read_text())
    assert tieline("export", source, "-o", source).status == 2
    assert tieline("export", source, "--solution", "opf", "-o", tmp_path / "out.m").status == 1
    assert [path.read_text() for path in tmp_path.iterdir()] == [text]
