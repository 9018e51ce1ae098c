from dataclasses import replace

import numpy as np
import pytest

from tests.grid.readers.samples import CASES
from tieline.grid.edits import with_values
from tieline.grid.readers import load_network
from tieline.grid.review import review

SOUND = load_network(CASES / "saved-files" / "crlf.m")
ALL = slice(None)


def test_a_sound_case_has_no_finding():
    assert review(SOUND) == []


@pytest.mark.parametrize(
    ("table", "rows", "values", "severity", "kind", "text"),
    [
        ("buses", ALL, {"kind": 4}, "error", "all_isolated", "Every bus"),
        ("branches", ALL, {"in_service": False}, "error", "all_isolated", "Every bus"),
        ("generators", ALL, {"in_service": False}, "error", "no_generation", "No generator"),
        (
            "branches",
            [7, 8],
            {"in_service": False},
            "warning",
            "dead_island",
            "57.0 MW of load lost: bus 7",
        ),
        (
            "branches",
            [6, 8],
            {"in_service": False},
            "warning",
            "islands",
            "2 islands, of 5, 2 buses",
        ),
        ("buses", 0, {"kind": 2}, "warning", "no_reference", "bus 1"),
        ("buses", 3, {"vm_min_pu": 1.2}, "error", "reversed_limits", "bus 4"),
        ("generators", 1, {"q_min_pu": 5}, "error", "reversed_limits", "generator at bus 3"),
        ("branches", ALL, {"rate_a_pu": np.inf}, "warning", "no_ratings", "no ratings"),
        ("branches", 2, {"rate_a_pu": np.inf}, "warning", "no_ratings", "line 2-3"),
        ("branches", 2, {"rate_b_pu": 0.1}, "warning", "low_emergency_rating", "line 2-3"),
        (
            "generators",
            ALL,
            {"p_max_pu": 0.7},
            "error",
            "too_little_capacity",
            "210.0 MW in service for the load of 224.0",
        ),
        ("generators", ALL, {"p_min_pu": 0.8}, "warning", "too_much_generation", "240.0 MW"),
        ("generators", 2, {"vm_set_pu": 138}, "warning", "set_point", "generator at bus 6"),
        ("branches", 0, {"ratio": 11}, "warning", "parameter", "turns ratio"),
    ],
)
def test_each_fault_is_found(table, rows, values, severity, kind, text):
    network = replace(SOUND, **{table: with_values(getattr(SOUND, table), rows, **values)})
    assert any(
        (f.severity, f.kind) == (severity, kind) and text in f.message for f in review(network)
    )


def test_the_command_says_what_was_read(tieline):
    result = tieline("check", CASES / "psse-raw" / "case.raw", "--json").json
    counts = {row["elements"]: row["count"] for row in result["counts"]}
    assert counts.items() >= {"buses": 9, "lines": 10, "three-winding transformers": 1}.items()
    assert (result["load_mw"], result["capacity_mw"]) == pytest.approx((253, 455))
    assert [finding["kind"] for finding in result["findings"]] == ["no_costs"]
    assert not result["is_solved"]
    assert tieline("check", "case39", "--json").json["is_solved"]
    assert "Too little capacity" in tieline("check", CASES / "no-solution" / "short.m").out
