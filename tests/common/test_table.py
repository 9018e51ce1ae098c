import csv
import io
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tieline.common.packing import pack, unpack
from tieline.common.table import Nested, Record, Table
from tieline.common.text import printable
from tieline.grid.network import Network
from tieline.grid.readers import load_network


class Row(Record):
    name: str | None
    p_mw: float | None
    buses: list[int]


class Holder(Record):
    rows: Table[Row]


ROWS = st.lists(
    st.fixed_dictionaries(
        {
            "name": st.none() | st.text(),
            "p_mw": st.none() | st.floats(allow_nan=False, allow_infinity=False),
            "buses": st.lists(st.integers(0, 10**9), max_size=3),
        }
    ),
    max_size=8,
)


def table_of(rows):
    lists = [row["buses"] for row in rows]
    offsets = np.cumsum([0, *map(len, lists)])
    return Table(
        name=np.array([row["name"] for row in rows], dtype=object),
        p_mw=np.array([math.nan if row["p_mw"] is None else row["p_mw"] for row in rows]),
        buses=Nested(offsets, np.array([bus for each in lists for bus in each], dtype=int)),
    )


@given(ROWS)
def test_a_stored_table_gives_back_its_rows(rows):
    assert unpack(Holder, pack(Holder(rows=table_of(rows)))).model_dump()["rows"] == rows


@given(ROWS, st.randoms(use_true_random=False))
def test_taking_rows_is_list_indexing(rows, random):
    picked = random.choices(range(len(rows)), k=len(rows))
    assert table_of(rows).take(np.array(picked, dtype=int)).rows() == [rows[i] for i in picked]


def test_columns_must_be_those_of_the_row():
    with pytest.raises(ValueError, match="buses"):
        Holder(rows=Table(name=np.array([]), p_mw=np.array([])))


def test_a_network_packs_to_the_same_bytes_after_a_round_trip():
    data = pack(load_network("case30"))
    again = unpack(Network, data)
    assert pack(again) == data
    assert again.buses.p_load_pu.flags.writeable


@pytest.mark.parametrize("name", ["=1+1", "+1", "-2+3", "@SUM(A1)", "  =cmd"])
def test_a_formula_in_a_name_stays_text_in_csv(name):
    stream = io.StringIO()
    table_of([{"name": name, "p_mw": -5.0, "buses": [1, 2]}]).write_csv(stream)
    assert list(csv.reader(io.StringIO(stream.getvalue())))[1] == [f"'{name}", "-5.0", "1; 2"]


def test_markup_in_a_name_stays_text_in_a_notebook():
    page = table_of([{"name": "<script>", "p_mw": None, "buses": []}])._repr_html_()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page


def test_a_table_converts_to_pandas():
    rows = [{"name": "a", "p_mw": 2.5, "buses": [7, 8]}]
    assert table_of(rows).to_pandas().to_dict("records") == rows


@given(st.text(st.characters(max_codepoint=0x2FFF)))
def test_printable_text_has_no_control_character(text):
    shown = printable(text).replace("\n", "")
    assert not [c for c in shown if ord(c) < 32 or 127 <= ord(c) < 160 or c == "\u202e"]
