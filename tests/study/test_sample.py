"""A study with results and edits of every kind: made today, and as each format stored it."""

import lzma
import shutil
from pathlib import Path

import jsonschema
import pytest

import tieline
from scripts.make_sample_study import run_calls
from tieline.capabilities.registry import find_capability
from tieline.capabilities.replay import replay
from tieline.common.workers import Workers
from tieline.interfaces.mcp import tools
from tieline.report.record import log_answer
from tieline.study.database import FORMAT_VERSION
from tieline.study.states import SUBJECTS
from tieline.study.study import Study

IEEE14_COST = pytest.approx(2178.1, abs=0.05)  # PGLib's BASELINE.md


def test_every_reply_fits_its_schema_and_the_study_replays_without_its_files(tmp_path):
    study = Study()
    for outcome in run_calls(study, tmp_path / "files"):
        capability = find_capability(outcome.capability)
        reply = tools.reply(capability, outcome)
        schema = tools.describe(capability).output_schema
        jsonschema.Draft202012Validator(schema).validate(reply.structured_content)
        if "summary" in reply.structured_content:
            assert len(reply.content[0].text.encode()) <= 1.5 * outcome.result.reply_bytes
    shutil.rmtree(tmp_path / "files")
    replayed = replay(study, Workers(threads=1))
    assert replayed.differences.rows() == []
    assert replayed.call_count == len(study.calls())


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_study_opens_and_goes_on(version, tmp_path):
    packed = Path(__file__).with_name(f"format-{version}.tieline.xz").read_bytes()
    (path := tmp_path / "sample.tieline").write_bytes(lzma.decompress(packed))
    with tieline.Study(path) as study:
        stored = study.runner.study
        assert log_answer(stored).blocks
        for result in stored.results():
            assert study.result(result.result_id).answer().blocks
        for call in stored.calls():
            find_capability(call.capability).validate(call.arguments)
            last = stored.states.history(call.state_after)[-1]
            assert stored.states.held(SUBJECTS[last.subject], last.id).case
        assert study.result("r1").objective_cost == IEEE14_COST
        assert study.solve_acopf_case().objective_cost != IEEE14_COST
        study.undo(len(stored.states.history(stored.states.head)) - 1)
        assert study.solve_acopf_case().objective_cost == IEEE14_COST
