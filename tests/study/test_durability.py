"""Nothing that was acknowledged is lost, and nothing damaged is believed."""

import multiprocessing
import random
import resource
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager, suppress

import pytest

from tieline.capabilities.context import load_result
from tieline.capabilities.grid.selection import GRID
from tieline.capabilities.runner import Runner
from tieline.common.errors import InputError
from tieline.common.packing import pack
from tieline.study import database
from tieline.study.database import StudyError
from tieline.study.study import Study

CASE14_MW = 259.0  # the published total; bus 1 has none of it
FORK = multiprocessing.get_context("fork")

pytestmark = [
    pytest.mark.usefixtures("toy"),
    pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning"),
]


@contextmanager
def opened(path):
    with closing((study := Study(path)).database):
        yield Runner(study)


@pytest.fixture
def path(tmp_path, toy):
    with opened(tmp_path / "study.tieline") as runner:
        runner.call("toy_total", {"case": "case14"})
        runner.call("toy_edit", {"p_mw": 1})
    return tmp_path / "study.tieline"


def edits_kept(path):
    """Each edit's load, once it is shown that the log, the calls and the results agree."""
    with opened(path) as runner:
        study = runner.study
        assert study.database.query("PRAGMA integrity_check")[0][0] == "ok"
        calls = [call for call in study.calls() if call.capability == "toy_edit"]
        assert len(study.states.log(GRID)[1:]) == len(calls)
        assert {stored.result_id for stored in study.results()} == set(study.result_ids_by_use())
        for call in calls:
            assert study.states.history(call.state_after)[-1].parent_id == call.state_before
            expected_mw = (CASE14_MW + call.arguments["p_mw"]) * call.arguments.get("copies", 1)
            assert load_result(study, call.result_id).total_mw == pytest.approx(expected_mw)
        return [call.arguments["p_mw"] for call in calls]


def keep_editing(path, loads_mw, acknowledge):
    with opened(path) as runner:
        runner.call("toy_total", {} if runner.study.states.head else {"case": "case14"})
        for p_mw in loads_mw:
            runner.call("toy_edit", {"p_mw": p_mw, "copies": 500})
            acknowledge.send(p_mw)


def start_editing(path, loads_mw):
    heard, acknowledge = FORK.Pipe(duplex=False)
    process = FORK.Process(target=keep_editing, args=(path, loads_mw, acknowledge))
    process.start()
    acknowledge.close()
    return process, heard


def drain(heard):
    with heard, suppress(EOFError):
        while True:
            yield heard.recv()


def test_a_kill_at_any_moment_loses_nothing_that_was_acknowledged(path):
    chance, acknowledged, rounds = random.Random(0), [], 25
    for first_mw in range(1000, 1000 * (rounds + 1), 1000):
        process, heard = start_editing(path, range(first_mw, first_mw + 1000))
        acknowledged.append(heard.recv())
        time.sleep(chance.uniform(0, 0.01))
        process.kill()
        process.join()
        acknowledged += drain(heard)
    kept = edits_kept(path)[1:]
    assert set(acknowledged) <= set(kept)
    assert len(kept) <= len(acknowledged) + rounds


def test_a_kill_while_the_file_is_being_made_leaves_a_usable_study(path, tmp_path):
    for number in range(12):
        new = tmp_path / f"{number}.tieline"
        process, heard = start_editing(new, range(1000))
        while not new.exists():
            time.sleep(0.0002)
        time.sleep(number * 0.0005)
        process.kill()
        process.join()
        assert set(drain(heard)) <= set(edits_kept(new))


def test_two_processes_take_turns_on_one_log(path):
    started = [start_editing(path, range(first, first + 20)) for first in (100, 200)]
    acknowledged = [p_mw for _, heard in started for p_mw in drain(heard)]
    assert len(acknowledged) == 40
    assert sorted(edits_kept(path)[1:]) == acknowledged


def test_a_large_call_in_one_process_does_not_lock_a_reader_out(path, monkeypatch):
    monkeypatch.setattr(database, "_LONGEST_WAIT_SECONDS", 0)
    with opened(path) as writer, writer.study.database.transaction():
        writer.call("toy_edit", {"p_mw": 2, "copies": 50_000})
        assert edits_kept(path) == [1]
        with opened(path) as other, pytest.raises(StudyError, match="Another process"):
            other.call("toy_edit", {"p_mw": 3})
    assert edits_kept(path) == [1, 2]


def test_ctrl_c_ends_the_wait_for_another_process(path, toy):
    command = [*toy.COMMAND, "call", "toy_edit", '{"p_mw": 3}', "--study", path]
    with opened(path) as holder, holder.study.database.transaction():
        waiter = subprocess.Popen(
            command,
            stderr=subprocess.PIPE,
            text=True,
            # A test run in the background ignores the signal, and its children would too.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        assert "Waiting for another process" in waiter.stderr.readline()
        waiter.send_signal(signal.SIGINT)
        assert "Interrupted" in waiter.communicate(timeout=60)[1]
    assert waiter.returncode == 130
    assert edits_kept(path) == [1]


def edit_under_a_size_limit(path, limit_bytes, report):
    """As `keep_editing` until the disk refuses, and once more after room is made."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    _, highest = resource.getrlimit(resource.RLIMIT_FSIZE)
    with opened(path) as runner:
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit_bytes, highest))
        try:
            for p_mw in range(limit_bytes, limit_bytes + 100):
                runner.call("toy_edit", {"p_mw": p_mw, "copies": 100})
                report.send(p_mw)
        except StudyError as error:
            resource.setrlimit(resource.RLIMIT_FSIZE, (highest, highest))
            runner.call("toy_edit", {"p_mw": -1})
            report.send(str(error))


@pytest.mark.parametrize("room_bytes", [-40_000, 0, 5_000, 40_000])
def test_a_full_disk_keeps_all_before_and_the_study_goes_on(path, room_bytes):
    heard, report = FORK.Pipe(duplex=False)
    limit_bytes = path.stat().st_size + room_bytes
    FORK.Process(target=edit_under_a_size_limit, args=(path, limit_bytes, report)).start()
    report.close()
    *acknowledged, message = drain(heard)
    assert "Earlier results are kept" in message
    assert edits_kept(path) == [1, *acknowledged, -1]


def test_a_request_whose_transaction_was_given_up_stores_none_of_its_steps(path):
    with opened(path) as runner:
        store = runner.study.database
        with pytest.raises(StudyError, match="a write failed"), store.transaction():
            runner.call("toy_edit", {"p_mw": 2})
            store.query("PRAGMA max_page_count = 1")
            with pytest.raises(StudyError, match="disk is full"):
                runner.call("toy_edit", {"p_mw": 3, "copies": 1000})
            runner.call("toy_edit", {"p_mw": 4})
    assert edits_kept(path) == [1]


def test_a_failed_step_takes_back_only_itself(path):
    with opened(path) as runner, runner.study.database.transaction():
        runner.call("toy_edit", {"p_mw": 2})
        with pytest.raises(ZeroDivisionError):
            runner.call("toy_edit", {"p_mw": 3, "then": "fail"})
        assert runner.call("toy_total", {}).result.total_mw == pytest.approx(CASE14_MW + 2)
        runner.call("toy_edit", {"p_mw": 4})
    assert edits_kept(path) == [1, 2, 4]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 2", "study format 2.*Upgrade tieline"),
        ("PRAGMA application_id = 7", "not a tieline study"),
    ],
)
@pytest.mark.parametrize("has_tables", [True, False])
def test_a_newer_or_foreign_file_is_refused_untouched(path, statement, message, has_tables):
    with closing(sqlite3.connect(path)) as connection:
        if not has_tables:
            for (name,) in connection.execute("SELECT tbl_name FROM sqlite_master").fetchall():
                connection.execute(f"DROP TABLE IF EXISTS {name}")
        connection.execute(statement)
    before = path.read_bytes()
    with pytest.raises(StudyError, match=message):
        Study(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_case_file_or_a_folder_given_as_the_study_is_left_alone(tmp_path, tieline):
    (case := tmp_path / "case.m").write_text("function mpc = case\n")
    for wrong in (case, tmp_path, tmp_path / "missing" / "study"):
        finished = tieline("call", "list_edits", "--study", wrong)
        assert finished.status == 2
        assert f"The study {wrong} cannot be used" in finished.err
    assert case.read_text() == "function mpc = case\n"


def contents(path):
    with opened(path) as runner:
        study = runner.study
        study.calls(), study.turns(), study.results(), study.result_ids_by_use()
        return pack([study.states.held(GRID).case, load_result(study, "r2")])


def test_a_damaged_file_gives_the_right_figures_or_a_clear_error(path):
    whole, expected, chance = path.read_bytes(), contents(path), random.Random(0)
    places = chance.sample([place for place, byte in enumerate(whole) if byte], 400)
    damaged = [
        whole[:p] + bytes([whole[p] ^ 1 << chance.randrange(8)]) + whole[p + 1 :] for p in places
    ]
    damaged += [whole[:length] for length in range(50, len(whole), 4000)]
    refused = 0
    for data in damaged:
        path.write_bytes(data)
        try:
            assert contents(path) == expected
        except InputError:
            refused += 1
    assert refused > 100


def test_a_record_with_a_value_of_another_type_is_called_damaged(path):
    with opened(path) as runner:
        runner.study.database.query("UPDATE calls SET started_at = ?", b"\xff")
        with pytest.raises(StudyError, match="damaged"):
            runner.study.calls()


def test_a_result_whose_class_has_changed_is_explained(path):
    with opened(path) as runner:
        name = runner.study.add_result("ToyLoads", pack({"gone": 1}), None, None, "{}")
        with pytest.raises(StudyError, match="stored in a form that this version"):
            load_result(runner.study, name)
