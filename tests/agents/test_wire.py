"""The real OpenAI and Anthropic clients, from the command line, against a loopback stand-in."""

import io
import json

import pytest

from tests.agents.scripted import call, plan
from tests.agents.stand_in import HANG, INPUT_TOKENS, OUTPUT_TOKENS, stand_in
from tieline.study.study import Study

CLAUDE, GPT = "anthropic:claude-sonnet-5-5", "openai:gpt-6.1-sol"
SOLVE = call("solve_acopf_case", case="case14")
WORK = (SOLVE, "It costs 8,000.", "It costs {r1.objective_cost}.")


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", "key-of-openai")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key-of-anthropic")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")


def ask(tieline, server, model, *more, text="Solve case14"):
    return tieline(
        "ask", text, "--model", model, "--model-url", server.url, "--study=s", "--json", *more
    )


@pytest.mark.parametrize(
    ("model", "path", "key"),
    [
        (CLAUDE, "/v1/messages", "key-of-anthropic"),
        (GPT, "/responses", "key-of-openai"),
        ("openai-chat:gpt-4o", "/chat/completions", "key-of-openai"),
        ("llama3.2:3b", "/chat/completions", None),
        ("ollama:llama3.2:3b", "/v1/chat/completions", None),
    ],
)
def test_a_whole_request(tieline, tmp_path, model, path, key):
    planned = json.dumps(plan("opf").args) if model.startswith("ollama") else plan("opf")
    with stand_in(planned, *WORK) as server:
        finished = ask(tieline, server, model)
    assert finished.status == 0 and finished.json["answer"].startswith("It costs 8,081.52 per hour")
    assert [step["capability"] for step in finished.json["steps"]] == ["solve_acopf_case"]
    last = server.requests[-1]
    assert last["path"].startswith(path) and "is typed in" in json.dumps(last["body"])
    # A provider's key goes only to a model that is named as that provider's.
    assert key in str(last["headers"]) if key else "key-of" not in str(last["headers"])
    turns = Study(tmp_path / "s").model_turns()
    assert [(t.input_tokens, t.output_tokens) for t in turns] == [(INPUT_TOKENS, OUTPUT_TOKENS)] * 4


@pytest.mark.parametrize(
    ("model", "light", "field"),
    [(CLAUDE, "anthropic:claude-haiku-4-5", "thinking"), (GPT, "openai:gpt-4o-mini", "reasoning")],
)
def test_thinking_is_for_the_main_model(tieline, model, light, field):
    with stand_in(plan("opf"), SOLVE, "Done.", "It costs {r1.objective_cost}.") as server:
        assert ask(tieline, server, model, "--thinking", "--light-model", light).status == 0
    sent = [(each["body"]["model"], bool(each["body"].get(field))) for each in server.requests]
    main, cheap = (model.partition(":")[2], True), (light.partition(":")[2], False)
    assert sent == [cheap, main, main, cheap]


@pytest.mark.parametrize("model", [CLAUDE, GPT])
@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (429, "rate limit"),
        (401, "refused the key"),
        (500, "not available"),
        (HANG, "did not answer in time"),
    ],
)
def test_a_failure_is_explained_and_leaves_the_study_whole(tieline, tmp_path, model, fault, said):
    tieline("opf", "case14", "--study=s")
    edit = call("modify_bus_load", bus=4, p_mw=60)
    with stand_in(plan("opf"), edit, fault) as server:
        wait = ["--model-timeout", 1] if fault is HANG else []
        finished = ask(tieline, server, model, *wait, text="Set bus 4 to 60 MW")
    assert (finished.status, finished.json["status"]) == (1, "failed")
    assert said in finished.json["answer"] and "key-of" not in finished.out
    study = Study(tmp_path / "s")
    assert len(study.calls()) == 1 and study.model_turns()[-1].error
    assert tieline("call", "list_edits", "--study=s", "--json").json["edit_count"] == 0


def test_a_long_time_out_outlasts_the_clients_own(tieline):
    with stand_in(plan("opf"), *WORK) as server:
        ask(tieline, server, GPT, "--model-timeout", 900)
    assert float(server.requests[0]["headers"]["x-stainless-read-timeout"]) == 900


def test_a_passing_rate_limit_is_waited_out(tieline):
    with stand_in(429, plan("opf"), *WORK) as server:
        assert ask(tieline, server, CLAUDE).status == 0


def test_a_server_that_is_down(tieline):
    with stand_in() as server:
        pass
    assert "cannot be reached" in ask(tieline, server, "some-model").json["answer"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--model", CLAUDE], "Set the ANTHROPIC_API_KEY environment variable."),
        (["--model", GPT], "Set the OPENAI_API_KEY environment variable."),
        (["--model", "gpt-5"], "does not say whose model it is"),
        (["--model", "x", "--model-url", "localhost:1"], "is not a server's URL"),
        (["--model=x", "--light-model", CLAUDE, "--model-url=http://127.0.0.1:1"], "one server"),
        (["--thinking"], "need a model"),
    ],
)
def test_a_model_that_cannot_be_used(tieline, monkeypatch, options, said):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_BASE_URL", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    finished = tieline("ask", "List the edits", *options)
    assert finished.status == 2 and said in finished.err


def test_only_naming_a_model_sends_anything(tieline, monkeypatch):
    with stand_in(plan(question="Which case?")) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        assert tieline("ask", "Write a poem").status == 2 and not server.requests
        monkeypatch.setenv("TIELINE_MODEL", GPT)
        assert tieline("ask", "List the edits", "--model", "built-in").status == 0
        assert not server.requests
        assert "Which case?" in tieline("ask", "Solve it").out


def test_the_chat_says_where_each_figure_came_from(tieline, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("Solve case14\n/why\nAnd the losses?\n"))
    with stand_in(plan("opf"), *WORK, plan("opf"), "They are {r1.losses_mw}.") as server:
        out = tieline("--model", CLAUDE, "--model-url", server.url, "--study=s").out
    assert "8,000" not in out and "They are 9.3 MW" in out
    row = "8,081.52 per hour r1 objective_cost solve_acopf_case"
    assert row in " ".join(out.split())


def test_root_confines_paths(tieline, tmp_path):
    (tmp_path / "cases").mkdir()
    tieline("opf", "case14", "--study=s")
    assert tieline("ask", "Export the case to ../a.m", "--root=cases", "--study=s").status == 2
    assert tieline("ask", "Export the case to a.m", "--root=cases", "--study=s").status == 0
    assert [path.relative_to(tmp_path).parts for path in tmp_path.rglob("a.m")] == [
        ("cases", "a.m")
    ]
