"""Case files for the readers' tests, and ways to compare networks."""

from dataclasses import fields
from pathlib import Path

import numpy as np

from tieline.grid.readers import load_network

CASES = Path(__file__).parents[2] / "cases" / "grid"
PLAIN_M = (CASES / "saved-files" / "crlf.m").read_text()
RAW = (CASES / "psse-raw" / "case.raw").read_text()
CON = (CASES / "psse-raw" / "outages.con").read_text()
COSTS = """bus,unit,c2,c1,c0
101,1,0.042,19,120
103,G1,0.055,21.5,90
103,G2,0.06,20,50
106,1,0.083,18,60
"""


def read(folder, name, text, *replacements):
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new, 1)
    (folder / name).write_text(text, encoding="utf-8")
    return load_network(folder / name)


def assert_same(one, other, ignore=()):
    assert one.base_mva == other.base_mva
    for part in fields(one):
        first, second = getattr(one, part.name), getattr(other, part.name)
        assert (first is None) == (second is None), part.name
        for name, column in getattr(first, "__dict__", {}).items():
            if name in ignore:
                continue
            assert column.dtype == getattr(second, name).dtype, name
            if column.dtype == float:
                np.testing.assert_allclose(
                    getattr(second, name), column, 1e-12, 1e-14, err_msg=name
                )
            else:
                assert getattr(second, name).tolist() == column.tolist(), name


def raw_text(revision, sections):
    """A RAW file with the given lines in each section, whose order the format fixes."""
    order = ["bus", "load", "shunt", "generator", "branch", "switch", "transformer", "area", "dc"]
    order += ["vsc", "correction", "mtdc", "sections", "zone", "transfer", "owner", "facts"]
    order += ["switched shunt", "gne", "induction", "substation"]
    lines = [f"0, 100.0, {revision}, 0, 0, 50.0 / header", "title", ""]
    if revision >= 34:
        lines = ["@!IC,SBASE,REV", *lines, "GENERAL, THRSHZ=0.0001", 'RATING, 1, "RATE1"', "0 /"]
    for name in order:
        if revision >= 34 or name not in ("switch", "substation"):
            lines += [*sections.get(name, []), "0 /"]
    return "\n".join([*lines, "Q", ""])


def winding(revision, tap, rated_kv=0, shift_deg=0, code=0, table=0):
    rates = "90,110,120" + ",0" * (9 if revision >= 34 else 0)
    node = ",0" if revision >= 35 else ""
    return f"{tap},{rated_kv},{shift_deg},{rates},{code},0{node},1.1,0.9,1.1,0.9,33,{table},0,0,0"


def terminal_admittances(network):
    """The bus admittance matrix in per unit, dense, with the star points eliminated."""
    y = np.diag(network.buses.g_shunt_pu + 1j * network.buses.b_shunt_pu)
    branch = network.branches
    for k in np.flatnonzero(branch.in_service):
        f, t = branch.from_bus[k], branch.to_bus[k]
        series, half = 1 / (branch.r_pu[k] + 1j * branch.x_pu[k]), 0.5j * branch.b_pu[k]
        ratio = branch.ratio[k] * np.exp(1j * branch.shift_rad[k])
        y[f, f] += (
            (series + half) / abs(ratio) ** 2 + branch.g_from_pu[k] + 1j * branch.b_from_pu[k]
        )
        y[t, t] += series + half + branch.g_to_pu[k] + 1j * branch.b_to_pu[k]
        y[f, t] -= series / ratio.conjugate()
        y[t, f] -= series / ratio
    star = network.buses.is_star_point
    return y[~star][:, ~star] - y[~star][:, star] @ np.linalg.solve(
        y[star][:, star], y[star][:, ~star]
    )
