"""Every run of every validation case, through the command line."""

import json
import os
from pathlib import Path

import pytest

NAMING_FIELDS = ("kind", "bus", "unit", "from_bus", "to_bus", "circuit", "scenario", "name")
CASES = Path(__file__).parent / "cases"
REFERENCE_DATA = os.environ.get("TIELINE_REFERENCE_DATA")


def runs_in(files):
    return [
        pytest.param(file.parent, run, id=f"{file.parent.name}-{number}-{run['args'][0]}")
        for file in sorted(files)
        for number, run in enumerate(json.loads(file.read_text())["runs"])
    ]


def reference_runs():
    if REFERENCE_DATA:
        return runs_in(Path(REFERENCE_DATA).glob("*/expected.json"))
    skip = pytest.mark.skip(reason="TIELINE_REFERENCE_DATA does not name the reference data")
    return [pytest.param(None, None, marks=skip, id="reference-data")]


def assert_subset(expected, actual, tolerance, where):
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in actual, f"{where} lacks {key}"
            assert_subset(value, actual[key], tolerance, f"{where}.{key}")
    elif isinstance(expected, list) and expected and isinstance(expected[0], dict):
        for row in expected:
            name = {key: row[key] for key in NAMING_FIELDS if key in row}
            found = [each for each in actual if name.items() <= each.items()]
            assert len(found) == 1, f"{where} has {len(found)} rows for {name}"
            assert_subset(row, found[0], tolerance, f"{where}{name}")
    elif type(expected) in (int, float):
        assert actual == pytest.approx(expected, abs=tolerance * max(1, abs(expected))), where
    else:
        assert actual == expected, where


@pytest.mark.parametrize(
    ("folder", "run"), runs_in(CASES.glob("*/*/expected.json")) + reference_runs()
)
def test_case(folder, run, tieline, monkeypatch):
    monkeypatch.chdir(folder)
    finished = tieline(*run["args"], "--json")
    assert finished.status == run.get("exit", 0), finished.out[:500]
    assert_subset(run.get("expect", {}), finished.json, run.get("tolerance", 0), "output")
    for text in run.get("message_has", []):
        assert text.casefold() in finished.json["message"].casefold()
