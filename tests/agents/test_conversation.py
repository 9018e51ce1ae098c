"""The main job, as separate commands on one study file and as one chat."""

import io
import re
import subprocess
import sys
from pathlib import Path

import pytest

import tieline as api
from tieline.report.figures import resolve

REQUESTS = [
    "Solve IEEE 118",
    "Increase the load for bus 10 to 50MW",
    "what's the most critical contingencies in this network",
    "Evaluate the economic impact of removing the line between buses 37 and 40",
    "Solve IEEE 118 case, then run contingency analysis and identify critical elements for "
    "reinforcement",
]


@pytest.fixture
def ask(tieline, tmp_path):
    def run(request, status=0):
        finished = tieline("ask", request, "--study", tmp_path / "study.tieline", "--json")
        assert finished.status == status, finished.out
        return finished.json

    return run


def solved_kinds(path):
    with api.Study(path) as study:
        return [result.kind for result in study.runner.study.results()]


def test_the_five_requests(ask, tmp_path):
    replies = [ask(request) for request in REQUESTS]
    assert "97,213.61 per hour" in replies[0]["answer"]  # PGLib-OPF's baseline, by MATPOWER
    assert "PGLib-OPF" in replies[0]["answer"]
    assert "from 97,213.61 to" in replies[1]["answer"]
    assert "load at bus 10 set to 50 MW" in replies[2]["answer"]
    assert replies[2]["answer"].count("\n- Losing") == 5
    assert "Binding limits" in replies[3]["answer"]
    assert "set aside 1 edit" in replies[4]["answer"]
    assert [step["cached"] for step in replies[4]["steps"]][:2] == [True, False]
    # Unedited, with the load, and without the line: the sweeps and the last plan solved none.
    assert solved_kinds(tmp_path / "study.tieline").count("ACOPFSolution") == 3
    assert "bus 10" in ask("undo")["answer"]


def test_every_figure_is_a_stored_field(ask, tmp_path):
    for request in REQUESTS:
        reply = ask(request)
        assert reply["figures"]
        with api.Study(tmp_path / "study.tieline") as study:
            for figure in reply["figures"]:
                value = resolve(study.result(figure["result_id"]), figure["field"])
                if isinstance(value, float):
                    shown = re.match(r"[-+]?([\d,.]+(?:e-\d+)?)", figure["text"])[1]
                    assert float(shown.replace(",", "")) == pytest.approx(abs(value), 0.05, 0.051)


def test_help_names_cases_that_load_and_a_request_for_each_field(ask):
    answer = ask("What can you do?")["answer"]
    assert "Solve IEEE 118" in answer and "Compare myopic operation with SDDP" in answer
    cases = set(re.findall(r"\b(?:ieee|case)\d+", answer))
    assert len(cases) == 12
    assert {api.call("get_network_status", case=case).case_name for case in cases} == cases


def test_the_classic_edition(ask):
    """The costs are PYPOWER's at a tolerance of 1e-10, and MATPOWER's."""
    ask("Solve case118")
    assert "rose by 16.68 per hour" in ask(REQUESTS[3])["answer"]
    assert "from 129,660.69 to 131,562.30 per hour" in ask(REQUESTS[1])["answer"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Solve IEEE 119", "ieee119"),
        ("Solve nowhere.m", "nowhere.m"),
        ("Increase the load at bus 119 to 5 MW", "buses 1 to 118"),
        ("Remove the line between buses 1 and 118", "No branch joins"),
        ("Remove the line between buses 42 and 49", "Which circuit"),
        ("Increase the load at bus 10 to 50 MW and paint it blue", "paint"),
        ("Increase the load at bus 10 to 50 MW, then remove line 1-118", "No branch joins"),
        ("Solve case14, then remove the generator at bus 4", "no generator"),
    ],
)
def test_a_request_that_cannot_be_met_changes_nothing(ask, text, said):
    ask("Solve IEEE 118, then take line 1-2 out of service")
    reply = ask(text, status=2)
    assert (reply["status"], reply["steps"]) == ("needs_clarification", [])
    assert said in reply["answer"]
    log = ask("list the edits")["answer"]
    assert "ieee118. Edits in force: 1." in log


def test_an_edit_without_a_solution_is_never_answered_with_the_earlier_one(ask):
    ask("Solve case14")
    for request in ("Set the load at bus 14 to 5000 MW", "What is the voltage at bus 14?", "Solve"):
        reply = ask(request, status=1)
        assert reply["status"] == "failed"
        assert "infeasible" in reply["answer"]
        assert "8,081" not in reply["answer"]
    assert ask("undo, then solve")["steps"][1]["cached"]


def test_the_chat_keeps_its_study_and_says_where(tieline, tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_data_path", lambda name: tmp_path)
    lines = [*REQUESTS, "/why", "/help", "/nonsense", "gibberish", "/quit"]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(lines)))
    finished = tieline()
    assert finished.status == 0
    for text in ("97,213.61", "objective_cost", "Solve IEEE 118", "There is no /nonsense"):
        assert text in finished.out
    path = Path(re.search(r"saved in (\S+)", finished.out)[1])
    assert path.is_relative_to(tmp_path)
    assert solved_kinds(path).count("ACOPFSolution") == 3


def test_a_command_without_a_study_writes_no_file(tieline, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("platformdirs.user_data_path", lambda name: tmp_path)
    assert tieline("ask", "Solve case14").status == 0
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("arguments", [["--help"], ["call"], ["ask", "gibberish"]])
def test_no_solver_is_imported_until_one_is_needed(arguments):
    program = (
        "import sys; from tieline.interfaces.cli import run; run(sys.argv[1:]);"
        "print({'numba', 'scipy', 'casadi', 'highspy', 'pydantic_ai', 'matplotlib'} &"
        " {*sys.modules})"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, text=True
    )
    assert done.stdout.endswith("set()\n"), done.stdout + done.stderr


def test_a_request_past_the_limit_is_refused(tieline):
    finished = tieline("ask", "solve " * 10_000, "--json")
    assert (finished.status, finished.json["status"]) == (2, "error")
    assert "20,000" in finished.json["message"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["-m", "tieline", "replay"], "No differences"),
        (["-m", "tieline", "log", "--call", "1"], "8,081.52"),
        (["-c", "import sys, tieline; print(tieline.Study(sys.argv[1]).result('r1'))"], "8,081.52"),
    ],
)
def test_a_new_process_reads_a_study_before_it_calls_anything(ask, tmp_path, arguments, said):
    ask("Solve case14, then take line 1-5 out of service")
    command = [sys.executable, *arguments, tmp_path / "study.tieline"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert said in done.stdout
