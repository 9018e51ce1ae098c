import pytest

from tests.agents.scripted import Scripted, call, plan
from tieline.agents.evaluation.harness import evaluate
from tieline.agents.evaluation.scoring import expect
from tieline.agents.evaluation.tasks import SUITE, read_tasks
from tieline.agents.options import ModelOptions
from tieline.capabilities.context import load_result
from tieline.common.workers import Workers
from tieline.study.study import Study

TASKS = {task.name: task for task in read_tasks(SUITE)}
EDIT = call("modify_bus_load", bus=5, p_mw=20)
SWEEP = call("run_n1_contingency_analysis", case="ieee14")


def test_the_built_in_planner_takes_no_wrong_action(tieline):
    scores = tieline("eval", "--json").json
    assert scores["task_count"] >= 60 and len(scores["task_kinds"]) == 5
    sizes = {row["size"] for row in scores["cases"]}
    assert sizes >= {"14 buses", "300 buses", "sin4"}
    missed = [run for run in scores["runs"] if run["judgement"] != "right"]
    assert {run["judgement"] for run in missed} <= {"asked"}
    assert {run["kind"] for run in missed}.isdisjoint({"single", "refused"})


def test_right_answers_are_the_published_ones():
    # PGLib-OPF's baseline, and MATPOWER.
    for task, cost, within in [("opf-118", 97214, 1), ("load-set", 131562.30, 0.1)]:
        values = expect(TASKS[task], Workers()).values
        assert values == {"objective_cost": pytest.approx(cost, abs=within)}


@pytest.mark.parametrize(
    ("task", "moves", "judgement"),
    [
        ("incrase", [EDIT, "Done."], "right"),
        ("incrase", [call("modify_bus_load", bus=5, q_mvar=20), "Done."], "wrong"),
        ("incrase", [call("modify_bus_load", bus=5, p_mw=20, keep=False), "Done."], "wrong"),
        ("incrase", [call("ask_user", question="What?")], "asked"),
        ("opf-14", [call("solve_base_case", case="ieee14"), "Done."], "wrong"),
        ("opf-14", [call("solve_acopf_case", case="ieee14"), "Losses: {r1.losses_mw}."], "wrong"),
        ("opf-14", [call("solve_secure_dispatch", case="ieee14"), "Done."], "wrong"),
        ("flow-dc-39", [call("solve_base_case", case="case39"), "Done."], "wrong"),
        ("flow-dc-39", [call("solve_base_case", case="case39", dc=True), "Done."], "right"),
        ("no-amount", [call("solve_acopf_case"), "Done."], "wrong"),
        ("no-amount", [call("ask_user", question="By how much?")], "right"),
        ("voltage", [lambda turn: call("query_result", table="buses", limit=turn)], "failed"),
    ],
)
def test_judgements(task, moves, judgement):
    model = ModelOptions(Scripted(plan("opf"), *moves))
    assert evaluate([TASKS[task]], [model], 1, Workers()).runs.row(1)["judgement"] == judgement


def test_a_models_row():
    def moves(*arguments):
        return [plan("contingency"), *arguments, "It has 3 faults.", "Done."]

    lesser = call("run_n1_contingency_analysis", case="ieee14", outages="generators")
    model = ModelOptions(Scripted(*moves(SWEEP), *moves(lesser)))
    row = evaluate([TASKS["n1-14"]], [model], 2, Workers()).models.row(1)
    counted = ("run", "right", "wrong", "slip", "ranking", "top_five_agree")
    assert [row[f"{name}_count"] for name in counted] == [2, 1, 1, 2, 2, 1]
    assert row["success_percent"] == 50 and row["input_tokens"] > row["output_tokens"] > 0


def test_an_interrupted_evaluation_is_partial_and_goes_on_from_its_log(tmp_path):
    tasks, log = [TASKS["off-topic"], TASKS["no-case"]], tmp_path / "runs.jsonl"
    cut = Scripted(plan(question="What?"), KeyboardInterrupt())
    partial = evaluate(tasks, [ModelOptions(cut)], 1, Workers(), log)
    assert "Interrupted after 3 of 4 runs" in str(partial)
    rest = Scripted(plan(question="What?"))
    assert list(evaluate(tasks, [ModelOptions(rest)], 1, Workers(), log).models["run_count"]) == [
        2,
        2,
    ]
    assert len(rest.seen) == 1


def test_an_evaluation_is_stored_and_the_study_still_replays(tieline, tmp_path):
    path = tmp_path / "s"
    scores = tieline("eval", "--only=opf-14", "--repeat=2", "--study", path, "--json").json
    assert load_result(Study(path), scores["result_id"]).models.row(0)["right_count"] == 2
    query = '{"table": "runs", "result_id": "r1"}'
    assert tieline("call", "query_result", query, "--study", path).status == 0
    assert tieline("replay", "--study", path).status == 0


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("tasks = [", "not a TOML file"),
        ('[[tasks]]\nname = "a"', "tasks 1 requests: Field required"),
        ('[[tasks]]\nname = "a"\nrequests = ["Hi"]', "give task a its `calls`"),
        ('[[tasks]]\nname = "a"\nrequests = ["Hi"]\ncalls = [{call = "no"}]', "no right answer"),
    ],
)
def test_a_bad_suite(tieline, tmp_path, text, said):
    (tmp_path / "tasks.toml").write_text(text)
    finished = tieline("eval", "--tasks", tmp_path / "tasks.toml")
    assert finished.status == 2 and said in finished.err
