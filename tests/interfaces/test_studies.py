import io
import os

import numpy as np
import platformdirs
import pytest


@pytest.fixture
def chat(tieline, tmp_path, monkeypatch):
    monkeypatch.setattr(platformdirs, "user_data_path", lambda name: tmp_path / name)

    def run(typed, *options):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        return tieline(*options)

    return run


def test_the_latest_chat_with_a_request_is_listed_first_and_resumed(chat, tieline):
    assert "No chat is saved" in chat("", "--resume").err
    chat("check case30\n")
    (older,) = tieline("studies", "--json").json["studies"]
    os.utime(older["path"], (0, 0))
    chat("check case14\nlist the edits\n")
    chat("")
    listed = tieline("studies", "--json").json["studies"]
    assert [(each["first_request"], each["request_count"]) for each in listed] == [
        ("check case14", 2),
        ("check case30", 1),
    ]
    assert older["path"] in tieline("studies").out
    resumed = chat("list the edits\n", "--resume").out
    assert "Resuming after 2 requests" in resumed
    assert "Selected: case14" in resumed
    assert len(tieline("--resume", "log", "--json").json["turns"]) == 3


def test_a_damaged_study_is_listed_with_its_fault(chat, tieline, tmp_path):
    chat("check case14\n")
    (tmp_path / "tieline/studies/other.tieline").write_text("no study")
    assert "not a tieline study" in tieline("studies").out


def test_the_log_keeps_all_of_a_call(tieline, tmp_path):
    study = tmp_path / "study.tieline"
    for _ in range(2):
        tieline("flow", "case14", "--study", study)
    first, second = tieline("log", study, "--json").json["calls"]
    assert (first["capability"], first["arguments"]["case"]) == ("solve_base_case", "case14")
    assert (first["arguments"] | first["defaults"])["q_limits"] is True
    assert first["validation"]["status"] == "solved"
    assert first["validation"]["max_mismatch_pu"] < 1e-6
    assert first["versions"]["numpy"] == np.__version__
    assert first["seconds"] > 0
    assert (second["cached"], second["result_id"]) == (True, first["result_id"])
    assert "r1 solved cached" in tieline("log", "--study", study).out

    shown = tieline("log", study, "--call", 2).out
    assert "computed in call 1" in shown
    assert "max_mismatch_pu=" in shown
    assert "13.4 MW" in shown  # the losses of the stored result
    assert tieline("log", study, "--call", 2, "--json").json["edit_log"] == ["case14"]
    assert "The study has 2 calls" in tieline("log", study, "--call", 3).err


@pytest.mark.parametrize("command", ["log", "replay"])
def test_reading_a_missing_study_makes_none(tieline, tmp_path, command):
    assert "Name the study" in tieline(command).err
    finished = tieline(command, "--study", tmp_path / "typo.tieline", "--json")
    assert (finished.status, finished.json["status"]) == (2, "error")
    assert list(tmp_path.iterdir()) == []
