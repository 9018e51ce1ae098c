import numpy as np
import pytest

from tests.grid.readers.samples import CASES, COSTS
from tieline.common.errors import InputError
from tieline.grid.opf.costs import curve_values
from tieline.grid.readers import load_network
from tieline.grid.readers.cost_table import read_costs

RAW_CASE = load_network(CASES / "psse-raw" / "case.raw")


def cost_at_50_mw(folder, text, network=RAW_CASE):
    (folder / "costs.csv").write_text(text, encoding="utf-8")
    costs = read_costs(folder / "costs.csv", network).apply(network).active_costs
    return curve_values(costs, np.full(len(network.generators), 0.5))


@pytest.mark.parametrize(
    "text",
    [
        COSTS,
        "Offers\n\n" + COSTS.replace(",", ";").replace(".", ",").lower(),
        COSTS.replace(
            "bus,unit,c2,c1,c0", "Bus Number,ID,c2 ($/MW²h),Cost per MWh,No-load cost [$/h]"
        ),
        COSTS.replace("\n", ",U 2\n").replace("c0,U 2", "c0,Plant").replace(",1,", ",,"),
    ],
)
def test_polynomials_go_to_their_units(tmp_path, text):
    # In the file's order: 101, 103 G2, 106, 103 G1.
    assert cost_at_50_mw(tmp_path, text) == pytest.approx([1175, 1200, 1167.5, 1302.5])


def test_points_in_any_order_replace_only_the_listed_units(tmp_path):
    text = "bus,c1,p_mw,cost_per_hour\n2,,100,3000\n1,10,,\n2,,0,0\n2,,40,600\n"
    costs = cost_at_50_mw(tmp_path, text, load_network("case14"))
    assert costs == pytest.approx([500, 1000, 2025, 2025, 2025])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("106,1,0.083,18,60\n", "", "no row for generator at bus 106"),
        ("106,1", "105,1", "line 5: Bus 105 .* has no generator"),
        ("103,G1", "103,", "line 3: There are 2 units"),
        ("103,G1", "103,G2", "line 4: give this generator one row"),
        ("0.083,18,60", "0.083,,60", "line 5: give this generator one row"),
        ("18,60", "n/a,60", "line 5, column c1"),
        ("c2", "c3", "'c3' is not known"),
        ("c1", "c1 ($/kWh)", "another unit"),
        ("c2", "linear", "means the same as"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        cost_at_50_mw(tmp_path, COSTS.replace(old, new))
