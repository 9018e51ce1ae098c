"""The file is a MATPOWER case, restated here by PowerModels' conventions."""

import json

import numpy as np
import pytest

from tests.grid.readers.samples import CASES, assert_same, read, terminal_admittances
from tieline.common.errors import InputError
from tieline.grid.readers import load_network
from tieline.grid.readers.matlab import read_struct


def restated(name, per_unit=True):
    mpc = read_struct((CASES / name).read_text())
    base = mpc["baseMVA"].item()
    mw, deg = (1 / base, np.pi / 180) if per_unit else (1, 1)

    def table(rows, names, scales):
        elements = [dict(zip(names.split(), row, strict=False)) for row in rows.tolist()]
        scaled = {name: scale for scale, names in scales for name in names.split()}
        return [{k: v * scaled.get(k, 1) for k, v in element.items()} for element in elements]

    bus = table(
        mpc["bus"],
        "bus_i bus_type pd qd gs bs area vm va base_kv zone vmax vmin",
        [(mw, "pd qd gs bs"), (deg, "va")],
    )
    gen = table(
        mpc["gen"],
        "gen_bus pg qg qmax qmin vg mbase gen_status pmax pmin",
        [(mw, "pg qg qmax qmin pmax pmin")],
    )
    for unit, (model, _, _, count, *values) in zip(gen, mpc["gencost"].tolist(), strict=True):
        count = int(count)
        scale = np.tile([mw, 1], count) if model == 1 else (1 / mw) ** np.arange(count)[::-1]
        unit |= {"model": model, "cost": (values[: len(scale)] * scale).tolist()}
    branch = table(
        mpc["branch"],
        "f_bus t_bus br_r br_x b_fr rate_a rate_b rate_c tap shift br_status",
        [(0.5, "b_fr"), (mw, "rate_a rate_b rate_c"), (deg, "shift")],
    )
    dcline = table(
        mpc.get("dcline", np.zeros((0, 0))),
        "f_bus t_bus br_status pf pt qf qt vf vt pminf pmaxf qminf qmaxf qmint qmaxt loss0 loss1",
        [(mw, "pf pminf pmaxf loss0"), (-mw, "pt qf qt")],
    )
    tables = {
        "bus": bus,
        "load": [b | {"load_bus": b["bus_i"], "status": 1} for b in bus],
        "shunt": [b | {"shunt_bus": b["bus_i"], "status": 1} for b in bus],
        "gen": gen,
        "branch": [
            b | {"b_to": b["b_fr"], "transformer": b["tap"] != 0, "tap": b["tap"] or 1}
            for b in branch
        ],
        "dcline": dcline,
    }
    # Julia writes its dictionaries in no particular order.
    data = {name: dict(list(enumerate(rows, 1))[::-1]) for name, rows in tables.items()}
    return data | {"baseMVA": base, "per_unit": per_unit}


@pytest.mark.parametrize("per_unit", [True, False])
@pytest.mark.parametrize(
    "folder", ["phase-shifter", "shunts", "piecewise-costs", "dc-line", "out-of-service"]
)
def test_it_is_the_matpower_case(tmp_path, folder, per_unit):
    network = read(tmp_path, "a.json", json.dumps(restated(f"{folder}/case.m", per_unit)))
    assert_same(load_network(CASES / folder / "case.m"), network)


def test_the_from_shunt_is_behind_the_tap(tmp_path):
    data = restated("shunts/case.m")
    changes = {"br_r": 0, "br_x": 0.1, "tap": 1.25, "g_fr": 0.5, "b_fr": -1, "b_to": 0.25}
    data["shunt"], data["branch"] = (
        {},
        {1: data["branch"][1] | changes | {"source_id": ["transformer", 1, 2, 0, "T7", 0]}},
    )
    network = read(tmp_path, "a.json", json.dumps(data))
    assert terminal_admittances(network).diagonal()[:2] == pytest.approx(
        [(0.5 - 11j) / 1.25**2, -9.75j]
    )
    assert network.branches.circuit.tolist() == ["T7"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"multinetwork": True}, "several networks"),
        ({"per_unit": None}, "per_unit must be"),
        ({"switch": {"4": {"state": 1, "status": 1}}}, "switch 4 is closed"),
        ({"convdc": {"1": {}}}, "converters"),
        ({"load": {"3": {"load_bus": 1, "qd": 0}}}, "load 3 has no pd"),
        ({"gen": [1]}, "not laid out"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, "a.json", json.dumps(restated("shunts/case.m") | change))
