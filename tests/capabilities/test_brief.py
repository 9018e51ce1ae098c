import json

import jsonschema
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tieline.capabilities.brief import (
    ADDED_FIELDS,
    as_text,
    brief,
    brief_schema,
    whole,
    whole_schema,
)
from tieline.capabilities.registry import all_capabilities
from tieline.capabilities.result import Result
from tieline.capabilities.runner import Outcome
from tieline.common.table import Nested, Record, Table
from tieline.report.figures import resolve


class Excess(Record):
    excess_mw: float


class Feeder(Record):
    name: str
    flow_mw: float
    excesses: Table[Excess]


class Feeders(Result):
    total_mw: float
    remarks: list[str]
    feeders: Table[Feeder]

    def summarize(self, say):
        say.finding("The feeders carry {total_mw}.")
        largest = np.argsort(-self.feeders["flow_mw"])[:3]
        say.table("feeders", {"name": "Feeder", "flow_mw": "Flow"}, largest)


def feeders(flows_mw, name="feeder", excesses_each=1, result_id="r7"):
    size = len(flows_mw)
    excesses = Table(excess_mw=np.arange(size * excesses_each) / 3)
    table = Table(
        name=np.array([f"{name} {row}" for row in range(size)], dtype=object),
        flow_mw=np.array(flows_mw, dtype=float),
        excesses=Nested(np.arange(size + 1) * excesses_each, excesses),
    )
    return Feeders(
        result_id=result_id, total_mw=sum(flows_mw), remarks=[name] * size, feeders=table
    )


def reply_to(result, companions=(), notices=()):
    return brief(Outcome("list_feeders", {}, result, False, list(companions), list(notices)))


def leaves(value, path=""):
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, f"{path}.{key}".lstrip("."))
    elif isinstance(value, list):
        for place, item in enumerate(value):
            yield from leaves(item, f"{path}[{place}]")
    else:
        yield path, value


def test_a_small_result_goes_whole():
    reply = reply_to(feeders([1.0, 2.5]))
    assert reply == {
        "result_id": "r7",
        "summary": "The feeders carry 3.5 MW.",
        "total_mw": 3.5,
        "remarks": ["feeder", "feeder"],
        "feeders": [
            {"name": "feeder 0", "flow_mw": 1.0, "excesses": [{"excess_mw": 0.0}]},
            {"name": "feeder 1", "flow_mw": 2.5, "excesses": [{"excess_mw": 0.3333333}]},
        ],
    }


def test_a_large_result_keeps_its_lengths_and_the_rows_that_its_summary_shows():
    reply = reply_to(feeders(list(range(5000))), notices=["Edits in force: one."])
    assert reply["shortened"]["feeders"] == 5000
    assert reply["cited"]["feeders[4999]"] == {"name": "feeder 4999", "flow_mw": 4999}
    assert 5 <= len(reply["feeders"]) < 50
    assert reply["notices"] == ["Edits in force: one."]


def test_a_companion_comes_with_its_id_and_the_paths_of_its_figures():
    (companion,) = reply_to(feeders([1.0]), [feeders([2.0, 4.0], result_id="r8")])["companions"]
    assert companion["result_id"] == "r8"
    assert companion["total_mw"] == 6
    assert companion["feeders[1]"]["flow_mw"] == 4


@given(
    flows_mw=st.lists(st.floats(-1e12, 1e12) | st.just(float("nan")), max_size=300),
    name=st.text(max_size=20) | st.just("long " * 3000),
    excesses_each=st.sampled_from([0, 1, 200]),
)
def test_any_reply_is_small_fits_its_schema_and_agrees_with_the_result(
    flows_mw, name, excesses_each
):
    result = feeders(flows_mw, name, excesses_each)
    text = as_text(reply_to(result))
    reply = json.loads(text)
    assert len(text.encode()) <= Result.reply_bytes
    jsonschema.validate(reply, brief_schema(Feeders))
    fields = {key: value for key, value in reply.items() if key not in ADDED_FIELDS}
    for path, shown in leaves(fields | reply.get("cited", {})):
        if isinstance(shown, float):
            assert shown == pytest.approx(resolve(result, path), rel=1e-6)
    for path, length in reply.get("shortened", {}).items():
        assert len(resolve(result, path)) == length


def test_a_whole_reply_has_every_digit_and_no_result_id():
    reply = whole(feeders([1 / 3] * 999 + [float("nan")]))
    jsonschema.validate(reply, whole_schema(Feeders))
    assert [row["flow_mw"] for row in reply["feeders"]] == [1 / 3] * 999 + [None]
    assert reply["total_mw"] is None
    assert "result_id" not in reply


def test_no_result_has_a_field_that_a_reply_adds():
    for capability in all_capabilities().values():
        assert not ADDED_FIELDS.keys() & capability.result_type.model_fields.keys()
