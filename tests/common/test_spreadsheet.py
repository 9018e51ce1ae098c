import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tieline.common.errors import InputError
from tieline.common.spreadsheet import read_sheet, read_text


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("sheet") / "table.csv"


def numbers(path, data=None, **options):
    if data is not None:
        path.write_bytes(data.encode() if isinstance(data, str) else data)
    sheet = read_sheet(path, lambda keys: {"bus", "p_mw"} <= set(keys), "bus and p_mw")
    return sheet.numbers([sheet.keys.index("bus"), sheet.keys.index("p_mw")], **options).tolist()


@pytest.mark.parametrize(
    "data",
    [
        "bus,p_mw\n1,1234.5\n2,-0.25",
        "\ufeffBus;P MW\r\n1;1234,5\r\n\r\n2;-0,25\r\n;\r\n",
        "sep=;\nbus;p_mw\n1;1.234,5\n2;−,25\n",
        'Loads, winter; final\n\n"bus", "p_mw"\n1, "1,234.50"\n2, -2.5E-01\n',
        "\tbus\tp_mw\t\r\t1\t1\u00a0234,5\t\r\t2\t-0,250\t\r",
        "p_mw|bus\n1'234.5|1\np_mw|bus\n-0.25|2\n",
        "Previsão\nbus;p_mw\n1;1234,5\n2;-0,25".encode("cp1252"),
    ],
)
def test_the_ways_of_saving_one_table(path, data):
    assert numbers(path, data) == [[1, 1234.5], [2, -0.25]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("bus;p_mw\n1;12\n2;1.234", "line 3, column p_mw: '1.234' is ambiguous"),
        ('bus,p_mw\n1,"1,234"', "line 2, column p_mw: '1,234' is ambiguous"),
        ("bus;p_mw\n1;1,5\n2;2.5", "line 3.*another decimal mark.*line 2"),
        ("bus,p_mw\n1,1,5", "line 2 has a value under no heading"),
        ("bus,p_mw\n1,2\nTotal,2", "line 3, column bus: 'Total' is not a number"),
        ("bus,p_mw\n1,nan", "not a number"),
        ("bus,p_mw\n1,1e999", "too large"),
        ("bus,p_mw\n1", "line 2, column p_mw is empty"),
        ("bus,p_mw,P MW\n1,2,3", "two columns named P MW"),
        ("bus,p_mw\n", "no rows"),
        ("", "no header row with bus and p_mw"),
        ("bus,p_mw\n1,2".encode("utf-16"), "UTF-8"),
        pytest.param('bus,p_mw\n1,"2' + "\n3,4" * 50_000, "quotes", id="open quote"),
    ],
)
def test_what_is_unclear_is_refused(path, data, message):
    with pytest.raises(InputError, match=message):
        numbers(path, data)


def test_one_cell_settles_the_mark_for_all(path):
    assert numbers(path, "bus;p_mw\n1;1.234\n2;0,5") == [[1, 1234], [2, 0.5]]
    assert numbers(path, "bus;p_mw\n1;1.234\n2;0.5") == [[1, 1.234], [2, 0.5]]
    assert numbers(path, "bus,p_mw\n1,1.234\n2,", blank=7) == [[1, 1.234], [2, 7]]


@given(
    st.lists(st.floats(-1e7, 1e7), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from([("", "."), ("", ","), (",", "."), (".", ","), (" ", ",")]),
    st.integers(0, 4),
)
def test_a_number_is_read_rightly_or_called_ambiguous(path, values, separator, marks, decimals):
    # A comma between the columns and a point in a number are plain CSV, and taken at their word.
    marks = ("", ".") if separator == "," and marks[0] == "." else marks
    spelling = str.maketrans({",": marks[0], ".": marks[1]})
    with path.open("w", newline="") as file:
        rows = ([1, f"{value:,.{decimals}f}".translate(spelling)] for value in values)
        csv.writer(file, delimiter=separator).writerows([["bus", "p_mw"], *rows])
    try:
        assert numbers(path) == [[1, float(f"{value:.{decimals}f}")] for value in values]
    except InputError as error:
        assert "ambiguous" in str(error)
        assert decimals in (0, 3)


def test_a_file_past_the_limit_is_not_read(path):
    path.write_text("x" * 2000)
    with pytest.raises(InputError, match="larger than the limit"):
        read_text(path, max_bytes=1000)
