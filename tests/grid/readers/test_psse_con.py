import pytest

from tests.grid.readers.samples import CASES, CON
from tieline.common.errors import InputError
from tieline.grid.naming import branch_names, generator_names
from tieline.grid.readers import load_network
from tieline.grid.readers.psse_con import parse_contingencies, resolve

NETWORK = load_network(CASES / "psse-raw" / "case.raw")
WINDINGS = [f"transformer 105-108-109 winding {bus}" for bus in (105, 108, 109)]


def taken_out(statements):
    (group,) = resolve(parse_contingencies(f"CONTINGENCY 'A B'\n{statements}\nEND\nEND"), NETWORK)
    assert group.label == "A B"
    branches, units = branch_names(NETWORK), generator_names(NETWORK)
    return [branches[k] for k in group.branches] + [units[k] for k in group.generators]


@pytest.mark.parametrize(
    ("statements", "names"),
    [
        ("trip line from bus 102 to bus 101 /* remark", ["line 101-102"]),
        ("COM remark\nOPEN BRANCH FROM BUS 104 TO BUS 101 CKT 'b '", ["line 101-104 circuit B"]),
        ("DISCONNECT BRANCH FROM BUS 109 TO BUS 105 TO BUS 108 CIRCUIT 1", WINDINGS),
        ("OPEN THREEWINDING AT BUS 108 TO BUS 105 TO BUS 109", WINDINGS[1:2]),
        (
            "REMOVE UNIT 'G1' FROM BUS 103\nREMOVE MACHINE g1 FROM BUS 103",
            ["generator G1 at bus 103"],
        ),
        ("DISCONNECT BUS 106", ["line 105-106", "line 106-107", "generator at bus 106"]),
    ],
)
def test_statements(statements, names):
    assert taken_out(statements) == names


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("CIRCUIT 7", "CIRCUIT 8", "line 9: There is no circuit 8"),
        (" CIRCUIT 7", "", "line 9: There is no circuit 1"),
        ("BUS 106", "BUS 999", "line 9: Bus 999 is not"),
        ("BUS 106", "BUS 106 TO BUS 108", "line 9: No three-winding"),
        ("MACHINE G1", "MACHINE G3", "line 10: There is no unit G3"),
        ("REMOVE MACHINE G1", "REMOVE LOAD 1", "line 10: cannot apply"),
        ("BUS 103", "BUS 103 DISPATCH", "line 10: cannot apply"),
        ("END\nEND", "END\nSINGLE BRANCH IN SUBSYSTEM 'A'", "line 12: cannot apply"),
        ("END\nEND", "", "line 8: 'MIXED' has no END"),
        ("B\nEND", "B", "line 1: 'TOWER' has no END"),
        ("'SINGLE'", "'TOWER'", "line 5: each contingency needs a label of its own"),
    ],
)
def test_a_mistake_is_named_with_its_line(old, new, message):
    with pytest.raises(InputError, match=message):
        resolve(parse_contingencies(CON.replace(old, new)), NETWORK)
