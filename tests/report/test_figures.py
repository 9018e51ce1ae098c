import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from tieline.common.table import Record, Table
from tieline.report.figures import Figure, format_value, resolve
from tieline.report.layout import plain_text, print_answer
from tieline.report.summary import Summary


class BusRow(Record):
    name: str
    vm_pu: float


class Sample(Record):
    result_id: str = "r7"
    losses_mw: float = 132.4807
    buses: Table[BusRow]


def sample(name="North"):
    return Sample(buses=Table(name=np.array([name], dtype=object), vm_pu=np.array([1.01234])))


@pytest.mark.parametrize(
    ("value", "name", "style", "text"),
    [
        (97213.607395, "objective_cost", "", "97,213.61 per hour"),
        (16.6912, "change_per_hour", "+", "+16.69 per hour"),
        (-3.26, "change_mw", "abs", "3.3 MW"),
        (0.2027, "losses_mw", "", "0.20 MW"),
        (0.0123, "losses_mw", "", "0.012 MW"),
        (-1e-9, "q_mvar", "", "0.0 Mvar"),
        (107.56, "loading_percent", "", "107.6%"),
        (2.3e-9, "max_mismatch_pu", "", "2.3e-09 pu"),
        (10012, "from_bus", "", "10012"),
        (10012, "outage_count", "", "10,012"),
        (None, "loading_percent", "", "n/a"),
    ],
)
def test_a_figure_has_the_unit_of_its_name(value, name, style, text):
    assert format_value(value, name, style) == text


@given(st.floats(-1e12, 1e12))
def test_a_printed_figure_is_the_value_rounded(value):
    shown = float(format_value(value, "p_mw", "bare").replace(",", ""))
    assert abs(shown - value) <= max(0.05, abs(value) * 1e-8) * 1.0001


@pytest.mark.parametrize("path", ["", "cost", "buses[1].vm_pu", "buses.vm_pu", "__class__", "a b"])
def test_a_path_that_leads_nowhere_is_refused(path):
    with pytest.raises(LookupError):
        resolve(sample(), path)


def test_every_figure_of_a_summary_has_its_source():
    say = Summary(sample())
    say.finding("Losses are {losses_mw}.")
    say.table("buses", {"name": "Bus", "vm_pu": "Voltage"})
    assert say.answer.figures == [
        Figure("132.5 MW", "r7", "losses_mw"),
        Figure("1.0123", "r7", "buses[0].vm_pu"),
    ]


def test_a_name_is_never_markup_a_control_code_or_a_reference():
    say = Summary(sample("[red]{losses_mw}\x1b[2J:smile:"))
    say.item("{buses[0].name}")
    say.table("buses", {"name": "Bus"})
    stream = io.StringIO()
    print_answer(Console(file=stream, width=80), say.answer)
    for text in (stream.getvalue(), plain_text(say.answer)):
        assert text.count("[red]{losses_mw}\\x1b[2J:smile:") == 2
