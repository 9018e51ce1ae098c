"""The planner, the specialists and the coordinator, driven by scripted models."""

import asyncio
import subprocess
import sys

import pytest
from pydantic_ai.messages import ModelRequest, ToolReturnPart

import tieline
from tests.agents.scripted import Scripted, call, plan
from tieline.agents.llm.cases import names_case
from tieline.agents.llm.history import trim_replies
from tieline.agents.llm.relevance import by_relevance, likeliest_specialist
from tieline.agents.llm.specialists import SPECIALISTS
from tieline.agents.llm.team import MOST_MODEL_TURNS
from tieline.capabilities import registry
from tieline.capabilities.grid.selection import grid_case

SOLVE = call("solve_acopf_case", case="case14")
RAISE = call("modify_bus_load", bus=4, change_mw=10)
NEW_UNIT = call("add_generator", bus=4, p_max_mw=10, cost_per_mwh=0)
ADD = "Add 10 MW at bus 4"


def switch(in_service):
    return call("modify_branch", from_bus=2, to_bus=4, in_service=in_service)


@pytest.fixture
def study():
    with tieline.Study() as fresh:
        yield fresh


@pytest.fixture
def solved(study):
    study.solve_acopf_case("case14")
    return study


def edits(study):
    return list(study.list_edits().edits["edit"])


def slips(study):
    return [slip.kind for slip in study.runner.study.slips()]


def test_a_request_is_planned_run_and_worded(study):
    model = Scripted(plan("opf"), SOLVE, "It costs {r1.objective_cost}.")
    reply = study.ask("Solve case14", model)
    assert reply.status == "answered"
    assert reply.answer.startswith("It costs 8,081.52 per hour")  # MATPOWER's optimum
    assert (reply.figures[0].result_id, reply.figures[0].field) == ("r1", "objective_cost")
    turns = study.runner.study.model_turns()
    assert [(turn.agent, turn.turn_id) for turn in turns] == [
        ("planner", 1),
        ("opf", 1),
        ("opf", 1),
    ]
    assert all(turn.input_tokens and turn.output_tokens and turn.seconds for turn in turns)


def test_specialists_share_one_study_and_see_their_own_tools(study):
    sweep = call("run_n1_contingency_analysis", case="case14")
    model = Scripted(plan("opf", "contingency"), SOLVE, RAISE, "Done.", sweep, "Here it is.")
    reply = study.ask("Solve case14, add 10 MW at bus 4, and run N-1", model)
    assert [(each.specialist, each.status) for each in reply.workflow.assignments] == [
        ("opf", "done"),
        ("contingency", "done"),
    ]
    # Naming the case again would have set the edit aside.
    assert reply.steps[-1].arguments == {} and len(edits(study)) == 1
    assert "modify_bus_load" in model.tools(1) - model.tools(4)
    assert "run_n1_contingency_analysis" in model.tools(4) - model.tools(1)
    assert "undo" in model.tools(1) & model.tools(4)
    assert "8081.5" in model.told(4)


def test_no_specialist_has_the_analysts_tools():
    areas = {each.area for one in SPECIALISTS.values() for each in one.capabilities}
    assert areas == {"opf", "contingency", "hydro", "study"}


@pytest.mark.parametrize("compact", [False, True])
def test_a_plug_in_reaches_its_specialist(solved, monkeypatch, compact):
    monkeypatch.setattr(registry, "_REGISTERED", dict(registry.all_capabilities()))

    class Appetite(tieline.Result):
        total_mw: float

        def summarize(self, say):
            say.finding("The appetite is {total_mw}.")

    @tieline.capability("opf")
    def measure_appetite(context) -> Appetite:
        """Add up the hunger of all consumers."""
        network = grid_case(context, None)
        return Appetite(total_mw=network.buses.p_load_pu.sum() * network.base_mva)

    model = Scripted(plan("opf"), call("measure_appetite"), "They want {r2.total_mw}.")
    reply = solved.ask("How great is their hunger?", model, compact=compact)
    assert "measure_appetite" in model.tools(1)
    assert reply.answer.startswith("They want 259.0 MW")


def test_a_small_model_sees_few_tools_and_can_find_more(solved):
    find = call("find_tools", need="add a capacitor")
    model = Scripted(plan("opf"), find, call("ask_user", question="Which?"))
    solved.ask("Solve the optimal power flow", model, compact=True)
    assert "solve_acopf_case" in model.tools(1) and len(model.tools(1)) <= 5
    assert "add_shunt" in model.tools(2) - model.tools(1)


@pytest.mark.parametrize(
    ("request_text", "tool", "arguments"),
    [
        ("Solve case14", "solve_acopf_case", "case"),
        ("Solve case14 with Ipopt and costs.csv", "solve_acopf_case", "case solver costs_file"),
        ("Run a DC power flow", "solve_base_case", "dc"),
        ("Set the load at bus 4 to 60 MW", "modify_bus_load", "bus p_mw"),
        ("Bus 4 should draw 60 MW", "modify_bus_load", "bus p_mw"),
        ("The load at bus 4 is 60 MW", "modify_bus_load", "bus p_mw"),
        ("Bus 4 should draw 60 MW extra", "modify_bus_load", "bus p_mw change_mw"),
        ("A new load at bus 4 draws 60 MW", "modify_bus_load", "bus p_mw change_mw"),
        ("What if the load at bus 4 doubles?", "modify_bus_load", "bus change_percent"),
        ("Could the load at bus 4 double?", "modify_bus_load", "bus change_percent keep"),
        ("Take line 2-4 out of service", "modify_branch", "from_bus to_bus in_service"),
        ("Which bus has the least voltage?", "look_up_quantity", "quantity order"),
        ("What is the voltage at bus 12?", "look_up_quantity", "quantity bus buses"),
        ("Limit the generator at bus 2 to 30 MW", "modify_generator", "bus p_max_mw"),
        ("Keep the generator at bus 2 to at least 30 MW", "modify_generator", "bus p_min_mw"),
        ("Solve the 30 node one", "solve_acopf_case", "case"),
    ],
)
def test_a_small_model_sees_the_arguments_that_a_request_bears_on(
    solved, request_text, tool, arguments
):
    model = Scripted(plan("opf"), call("ask_user", question="Which?"))
    solved.ask(request_text, model, compact=True)
    assert model.arguments(1, tool) == set(arguments.split())


def test_a_small_model_sees_all_arguments_on_asking_and_after_a_question(solved):
    model = Scripted(plan("opf"), call("find_tools", need="more"), call("ask_user", question="Eh?"))
    solved.ask("Take line 2-4 out of service", model, compact=True)
    assert "circuit" in model.arguments(2, "modify_branch") - model.arguments(1, "modify_branch")
    model = Scripted(plan("opf"), call("ask_user", question="Eh?"))
    solved.ask("Take the second line out of service", model, compact=True)
    assert "circuit" in model.arguments(1, "modify_branch")


def test_a_small_model_that_falls_silent_is_not_asked_again(study):
    reply = study.ask("Solve case14", model := Scripted(plan("opf"), SOLVE, ""), compact=True)
    assert "8,081.52" in reply.answer and len(model.seen) == 3


def test_a_small_model_gets_the_stated_steps_one_at_a_time(solved):
    model = Scripted(RAISE, "Done.", call("run_n1_contingency_analysis"), "")
    reply = solved.ask(f"{ADD}, then run N-1", model, compact=True)
    assert [each.specialist for each in reply.workflow.assignments] == ["opf", "contingency"]
    assert model.told(0).endswith(f"Request: {ADD}") and model.told(2).endswith("Request: run N-1")


def test_a_small_model_adds_no_step_to_a_single_clause(study):
    reply = study.ask("Solve case14", Scripted(plan("opf", "hydro"), SOLVE, ""), compact=True)
    assert [each.specialist for each in reply.workflow.assignments] == ["opf"]


def test_a_small_models_question_takes_back_only_an_edit_that_may_be_half(solved):
    question, listing = (
        call("ask_user", question="Anything else?"),
        call("list_edits", case="case14"),
    )
    reply = solved.ask("List the edits", Scripted(plan("opf"), listing, question), compact=True)
    assert reply.status == "answered" and "also asked: Anything else?" in reply.answer
    model = Scripted(plan("opf"), RAISE, question)
    reply = solved.ask(f"{ADD} and at bus 5", model, compact=True)
    assert reply.status == "needs_clarification" and edits(solved) == []
    reply = solved.ask(ADD, Scripted(plan("opf"), RAISE, question), compact=True)
    assert "also asked: Anything else?" in reply.answer and len(edits(solved)) == 1


def test_a_refused_look_up_leaves_the_answer_standing(study):
    model = Scripted(plan("opf"), SOLVE, call("solve_acopf_case", case="ieee300"))
    answer = study.ask("Solve case14", model).answer
    assert "8,081.52" in answer and "One call was refused" in answer


def test_the_account_of_the_study_survives_a_restart(tmp_path):
    with tieline.Study(tmp_path / "s") as first:
        first.ask("Solve case14, then take line 2-4 out of service")
    model = Scripted(plan("opf"), call("undo"), "It is undone.")
    with tieline.Study(tmp_path / "s") as second:
        reply = second.ask("Undo it", model)
        assert edits(second) == [] and "Undone: line 2-4" in reply.answer
    for turn in (0, 1):
        assert all(text in model.told(turn) for text in ("case14", "line 2-4", "r1", "not fresh"))


def test_a_long_conversation_is_trimmed(solved):
    def prompt_after(requests):
        for _ in range(requests):
            solved.ask("List the edits")
        solved.ask("Hm", model := Scripted(plan(question="What would you like?")))
        return len(model.told(0))

    assert prompt_after(10) * 1.1 > prompt_after(60)


def test_old_replies_are_cut_and_no_message_is_dropped():
    messages = [ModelRequest([ToolReturnPart("tool", "word " * 200, f"c{n}")]) for n in range(9)]
    lengths = [len(each.parts[0].content) for each in trim_replies(messages, 2500)]
    assert lengths[-2:] == [1000, 1000] and len(lengths) == 9 and max(lengths[:-2]) < 200


def test_the_light_model_plans_and_writes_and_only_the_main_one_thinks(study):
    light = Scripted(plan("opf"), "It costs {r1.objective_cost}.", name="light")
    main = Scripted(SOLVE, "It costs 5 apples.", name="main")
    reply = study.ask("Solve case14", main, light_model=light, thinking=True)
    assert reply.answer.startswith("It costs 8,081.52") and "apples" not in reply.answer
    assert [(turn.agent, turn.model) for turn in study.runner.study.model_turns()] == [
        ("planner", "light"),
        ("opf", "main"),
        ("opf", "main"),
        ("writer", "light"),
    ]


def test_a_slip_is_sent_back_and_logged(study):
    model = Scripted(plan("opf"), SOLVE, "It costs 8,082.", "It costs {r1.objective_cost}.")
    reply = study.ask("Solve case14", model)
    assert '"8,082" is typed in' in model.told(3)
    assert reply.workflow.model_wrote and "8,082" not in reply.answer
    (slip,) = study.runner.study.slips()
    assert (slip.kind, slip.draft, slip.turn_id) == ("loose_number", "It costs 8,082.", 1)


@pytest.mark.parametrize(
    "draft",
    [
        "It costs 9,999 per hour.",
        "It costs about eight thousand.",
        "Bus {r1.buses[0].bus} is at {r1.buses[5].vm_pu}.",
        "The system is secure.",
    ],
)
def test_after_the_retries_the_summary_is_shown(study, draft):
    reply = study.ask("Solve case14", Scripted(plan("opf"), SOLVE, draft))
    assert reply.status == "answered" and not reply.workflow.model_wrote
    assert reply.answer.startswith(str(study.result("r1")).partition("\n")[0])
    assert draft[:12] not in reply.answer
    assert len(slips(study)) >= 3


def test_a_claim_of_work_that_was_not_done_is_not_shown(solved):
    reply = solved.ask(ADD, Scripted(plan("opf"), "I have added it."))
    assert reply.status == "needs_clarification" and "added" not in reply.answer
    assert set(slips(solved)) == {"no_call"}


def test_an_earlier_result_can_be_explained_without_a_call(solved):
    reply = solved.ask("And the losses?", Scripted(plan("opf"), "They are {r1.losses_mw}."))
    assert reply.status == "answered" and reply.answer.startswith("They are 9.3 MW")


def test_invalid_arguments_go_back_with_the_cause(solved):
    model = Scripted(plan("opf"), call("modify_bus_load", node=4), RAISE, "Done.")
    assert solved.ask(ADD, model).status == "answered"
    assert "bus: Field required" in model.told(2) and len(edits(solved)) == 1


@pytest.mark.parametrize(
    ("request_text", "moves", "said"),
    [
        ("Add 10 MW at bus 99", [call("modify_bus_load", bus=99, change_mw=10)], "Bus 99 is not"),
        ("Add 10 MW at bus 99", [call("modify_bus_load", bus=99, change_mw=10), RAISE], "bus=4"),
        ("Raise the load at bus 4", [RAISE, call("ask_user", question="By what?")], "By what?"),
        ("Solve it", [call("solve_acopf_case", case="ieee300")], "does not name the case"),
        ("Solve it", [call("solve_acopf_case", case=300)], "does not name the case"),
        ("Solve IEEE 30", [call("solve_acopf_case", case="case30")], "It names ieee30"),
        ("Raise the load at bus 4", [call("modify_bus_load", bus=4, p_mw=4)], "had p_mw=4"),
        ("Raise bus 4 to 10 MW", [RAISE], "as the new value"),
        (ADD, [call("modify_bus_load", bus=4, p_mw=10)], "as a change"),
        ("Bus 4 should draw 10 MW", [RAISE], "as the new value"),
        ("Reduce bus 4 by 10 MW", [RAISE], "goes down"),
        ("Remove the line between buses 2 and 4", [switch(True)], "takes it out of service"),
        ("Put line 2-4 back in service", [switch(False)], "takes it into service"),
        ("All loads 5% higher", [call("scale_loads", change_percent=-5)], "goes up"),
        ("Raise all loads by 5%", [call("scale_loads", change_percent=0.05)], "percent=0.05"),
        ("Raise all loads by 5%", [call("scale_loads", factor=5)], "factor=5"),
        ("Raise all loads", [call("scale_loads", change_percent=10)], "percent=10"),
        ("Add 10 MW there", [call("modify_bus_load", bus=10, change_mw=10)], "had bus=10"),
        ("Its voltage?", [call("look_up_quantity", quantity="voltage", bus=1)], "had bus=1"),
        ("Solve it", [call("solve_acopf_case", costs_file="costs.csv")], "not name the file"),
        ("Add 10 MW of load at bus 4", [NEW_UNIT], "gives 10 for a load"),
        ("Add a 10 MW wind farm at bus 4", [RAISE], "gives 10 for a generator"),
        (f"{ADD} in IEEE 30", [RAISE], "names ieee30, but the call named no case"),
        ("Solve IEEE 9999", [call("solve_acopf_case")], "names ieee9999"),
        (ADD, [RAISE, call("ask_user", question="Anything else?")], "Anything else?"),
        (ADD, [RAISE, call("modify_bus_load", bus=10), "Done."], "Nothing was done"),
        (
            f"{ADD} and at bus 99",
            [call("modify_bus_load", bus=99, change_mw=10), RAISE, "Done."],
            "99",
        ),
        (ADD, [call("ask_user", question="Which bus? Say 12, or 13.")], "Which bus? Nothing was"),
        (ADD, [call("ask_user", question="It costs 77 now, right?")], "could not carry that out"),
    ],
)
def test_what_cannot_be_settled_goes_to_the_user(solved, request_text, moves, said):
    reply = solved.ask(request_text, Scripted(plan("opf"), *moves))
    assert (reply.status, reply.steps, edits(solved)) == ("needs_clarification", [], [])
    assert said in reply.answer


@pytest.mark.parametrize(
    ("request_text", "share", "load_mw"),
    [
        ("Raise all loads by 5%", {"change_percent": 5}, 271.95),
        ("Raise all loads by 5%", {"to_percent": 105}, 271.95),
        ("Raise all loads by five percent", {"factor": 1.05}, 271.95),
        ("Scale all loads to 80%", {"change_percent": -20}, 207.2),
        ("Scale all loads by 0.8", {"change_percent": -20}, 207.2),
        ("Drop the price, and put 5% on all loads", {"change_percent": 5}, 271.95),
        ("Raise all loads by 5% to see voltages drop", {"change_percent": 5}, 271.95),
        ("Halve all loads", {"factor": 0.5}, 129.5),
        ("Cut all loads by a quarter", {"to_percent": 75}, 194.25),
    ],
)
def test_a_share_may_be_passed_on_in_another_form(solved, request_text, share, load_mw):
    solved.ask(request_text, Scripted(plan("opf"), call("scale_loads", **share), "Done."))
    assert solved.get_network_status().load_mw == pytest.approx(load_mw)  # of 259 MW


def test_ambiguity_goes_to_the_user_and_not_to_the_model(study):
    out = call("modify_branch", from_bus=42, to_bus=49, in_service=False, case="case118")
    model = Scripted(plan("opf"), out)
    reply = study.ask("Open line 42-49 in case118", model)
    assert reply.status == "needs_clarification" and "Which circuit" in reply.answer
    assert len(model.seen) == 2


def test_a_case_that_the_user_did_not_name_again_keeps_its_edits(solved):
    solved.modify_bus_load(4, change_mw=10)
    solved.ask("Solve it again", Scripted(plan("opf"), SOLVE, "Done."))
    assert len(edits(solved)) == 1
    solved.ask("Solve case14", Scripted(plan("opf"), SOLVE, "Done."))
    assert edits(solved) == []


def test_the_only_case_that_can_be_meant_is_passed_on(study):
    model = Scripted(plan("opf"), call("solve_acopf_case"), "")
    assert "8,081.52" in study.ask("Solve case14", model, compact=True).answer
    assert "case" in model.schema(1, "solve_acopf_case")["required"]


def test_a_grid_case_is_not_taken_for_the_default_hydro_case(solved):
    reply = solved.ask(
        "Train it", Scripted(plan("hydro"), call("train_sddp_policy", case="case14"))
    )
    assert reply.steps == [] and "needs a hydro case" in reply.answer


def test_a_model_can_stay_on_the_selected_case_by_naming_it(solved):
    model = Scripted(plan("opf"), call("solve_acopf_case"), SOLVE, "{r1}")
    assert "8,081.52" in solved.ask("Solve this one, not IEEE 30", model).answer


@pytest.mark.parametrize(
    ("request_text", "edit"),
    [
        ("Add 10 MW of load at bus 4 and a 10 MW generator there", NEW_UNIT),
        ("Add 10 MW at bus 4 to relieve line 1-2", NEW_UNIT),
        ("Add 10 MW at bus 4 for the load flow", NEW_UNIT),
        ("Put 10 MW of load next to the generator at bus 4", RAISE),
        ("Connect a 10 MW steel plant at bus 4", RAISE),
        ("Adicione um gerador de 10 MW na barra 4", NEW_UNIT),
    ],
)
def test_an_edit_passes_unless_its_amount_is_plainly_of_other_equipment(solved, request_text, edit):
    solved.ask(request_text, Scripted(plan("opf"), edit, "Done."))
    assert len(edits(solved)) == 1


def offered(study, request_text):
    model = Scripted(plan("opf"), call("ask_user", question="Which?"))
    study.ask(request_text, model, compact=True)
    return model


@pytest.mark.parametrize(
    ("request_text", "right", "wrong"),
    [
        ("Add 10 MW of load at bus 7", "modify_bus_load", "add_generator"),
        ("Add 5 MW at bus 9", "modify_bus_load", "add_generator"),
        ("Add a 50 MW solar farm at bus 9", "add_generator", "modify_bus_load"),
        ("Take line 2-4 out of service", "modify_branch", "modify_generator"),
    ],
)
def test_a_small_model_is_offered_no_edit_of_other_equipment(solved, request_text, right, wrong):
    assert offered(solved, request_text).tools(1) & {right, wrong} == {right}


@pytest.mark.parametrize(
    ("request_text", "choices"),
    [
        ("Increase all loads by 5%", [5]),
        ("Cut all loads by 2.5%", [-2.5]),
        ("Scale all loads 5%", [5, -5]),
    ],
)
def test_a_small_model_chooses_among_the_requests_percentages(solved, request_text, choices):
    schema = offered(solved, request_text).schema(1, "scale_loads")
    assert schema["properties"]["change_percent"]["enum"] == choices


@pytest.mark.parametrize(
    ("request_text", "choices"),
    [
        ("Evaluate the impact of removing the line between buses 2 and 4", [False]),
        ("Take line 2-4 out of service.", [False]),
        ("Reinstate line 2-4", [True]),
        ("Reclose line 2-4", [True]),
        ("Take line 2-4 back out", None),
        ("Switch on line 2-4, which tripped", None),
        ("End the outage of line 2-4", None),
        ("Remove the rating of line 2-4", None),
    ],
)
def test_a_small_model_has_no_choice_of_status_where_the_words_are_plain(
    solved, request_text, choices
):
    schema = offered(solved, request_text).schema(1, "modify_branch")
    assert schema["properties"]["in_service"].get("enum") == choices
    assert ("in_service" in schema["required"]) == bool(choices)


@pytest.mark.parametrize(
    ("request_text", "edit_count"),
    [
        ("What if the load at bus 4 rises by 10 MW?", 0),
        ("Assess the effect of 10 MW more load at bus 4", 0),
        ("Could you add 10 MW of load at bus 4?", 1),
        ("Add 10 MW of load at bus 4 to see the effect of it", 1),
        ("What if we add 10 MW of load at bus 4 for good?", 1),
    ],
)
def test_a_small_model_cannot_keep_what_is_plainly_a_trial(solved, request_text, edit_count):
    model = Scripted(plan("opf"), call("modify_bus_load", bus=4, change_mw=10, keep=True), "")
    assert solved.ask(request_text, model, compact=True).status == "answered"
    assert len(edits(solved)) == edit_count


@pytest.mark.parametrize(
    ("request_text", "reservoir"),
    [
        ("What is water worth in SUL in sin4?", "SUL"),
        ("What is water worth in seco?", "SECO"),
        ("What is water worth in sin4?", None),
        ("Is water worth more in SUL than elsewhere?", None),
    ],
)
def test_a_small_models_question_is_about_the_place_that_was_named(study, request_text, reservoir):
    model = Scripted(plan("hydro"), call("get_water_values", stages=2), "")
    (step,) = study.ask(request_text, model, compact=True).steps
    assert step.arguments.get("reservoir") == reservoir


def test_a_small_model_does_not_edit_every_place_for_the_one_that_was_named(study):
    model = Scripted(plan("hydro"), call("scale_inflows", change_percent=-10), "")
    reply = study.ask("Cut the inflows of NE by 10%", model, compact=True)
    assert reply.status == "needs_clarification" and "names NE" in reply.answer


@pytest.mark.parametrize(
    ("request_text", "edit_count"),
    [("Add 10 MW at bus 9", 1), ("Add 10 MW there, to offset bus 9", 2), ("Add another 10 MW", 2)],
)
def test_a_small_model_does_not_take_the_last_bus_for_a_new_one(solved, request_text, edit_count):
    solved.ask(ADD)
    solved.ask(request_text, Scripted(plan("opf"), RAISE, ""), compact=True)
    assert len(edits(solved)) == edit_count


def test_a_small_model_does_not_take_an_amount_for_the_last_bus(solved):
    solved.ask(ADD)
    model = Scripted(plan("opf"), call("modify_bus_load", bus=4, change_mw=4), "")
    reply = solved.ask("Add 4 MW at bus 9", model, compact=True)
    assert "names another bus" in reply.answer and len(edits(solved)) == 1


def test_a_small_model_is_offered_no_quantity_of_other_equipment(solved):
    schema = offered(solved, "Which line is the most heavily loaded?").schema(1, "look_up_quantity")
    assert {"load", "loading"} & {*schema["properties"]["quantity"]["enum"]} == {"loading"}


def test_a_step_that_no_tool_fits_takes_back_the_others(solved):
    model = Scripted(RAISE, "")
    reply = solved.ask(f"{ADD} and run a transient stability study", model, compact=True)
    assert model.tools(2) == {"find_tools"} and edits(solved) == []
    assert '"run a transient stability study". Nothing was done' in reply.answer


def test_a_small_model_ends_with_its_one_edit(solved):
    solved.modify_bus_load(4, change_mw=10)
    model = Scripted(plan("opf"), call("undo"), call("find_tools", need="load"), RAISE)
    assert solved.ask("Undo that", model, compact=True).status == "answered"
    assert edits(solved) == [] and slips(solved) == ["extra_call"]


def test_a_small_model_tries_no_settings_of_its_own_but_may_go_on_to_another_bus(solved):
    model = Scripted(plan("opf"), lambda turn: call("query_result", table="buses", limit=turn))
    assert len(solved.ask("Show the buses table", model, compact=True).steps) == 1
    model = Scripted(plan("opf"), RAISE, call("modify_bus_load", bus=5, change_mw=10), "")
    solved.ask("Add 10 MW of load at buses 4/5", model, compact=True)
    assert len(edits(solved)) == 2


def test_a_repeated_edit_is_made_once(solved):
    assert solved.ask(ADD, Scripted(plan("opf"), RAISE)).status == "answered"
    assert len(edits(solved)) == 1 and slips(solved) == ["repeated_call"] * 2


def test_a_small_model_that_goes_back_and_forth_is_done_unless_it_edits_between(solved):
    listing, pair = (
        call("list_edits"),
        ("run_n1_contingency_analysis", "identify_critical_elements"),
    )
    model = Scripted(plan("contingency"), lambda turn: call(pair[turn % 2]))
    asked = "run contingency analysis and identify critical elements for reinforcement"
    reply = solved.ask(asked, model, compact=True)
    assert reply.status == "answered" and len(reply.steps) == 2
    model = Scripted(plan("opf"), listing, call("undo"), listing, "")
    solved.modify_bus_load(4, change_mw=10)
    assert len(solved.ask("List the edits, undo, list the edits", model, compact=True).steps) == 3


def test_a_runaway_loop_is_stopped_and_taken_back(solved):
    def page(turn):
        return call("query_result", table="buses", limit=turn)

    model = Scripted(plan("opf"), RAISE, page)
    reply = solved.ask(ADD, model)
    assert reply.status == "failed" and "was stopped" in reply.answer
    assert edits(solved) == [] and len(model.seen) == MOST_MODEL_TURNS
    assert len(solved.runner.study.model_turns()) == MOST_MODEL_TURNS


def test_a_small_models_loop_is_stopped_sooner(solved):
    model = Scripted(plan("opf"), lambda turn: call("query_result", table="buses", limit=turn))
    reply = solved.ask("Show the buses table, sorted by price", model, compact=True)
    assert "query_result" in model.tools(1)
    assert reply.status == "failed" and len(model.seen) == 16


def test_an_interrupt_takes_the_request_back(solved):
    with pytest.raises(KeyboardInterrupt):
        solved.ask(ADD, Scripted(plan("opf"), RAISE, KeyboardInterrupt()))
    assert edits(solved) == []


def test_without_a_plan_the_likeliest_specialist_gets_the_request(solved):
    model = Scripted("Eh?", "Eh?", "Eh?", call("run_n1_contingency_analysis"), "Done.")
    reply = solved.ask("Run the contingency analysis", model)
    assert reply.workflow.assignments[0].specialist == "contingency"
    assert reply.status == "answered" and slips(solved) == ["no_plan"]


def test_no_solution_is_shown_whatever_the_draft_says(solved):
    model = Scripted(plan("opf"), call("modify_bus_load", bus=4, p_mw=5000), "Done.")
    reply = solved.ask("Set bus 4 to 5000 MW", model)
    assert reply.status == "failed" and "no solution" in reply.answer


@pytest.mark.parametrize("name", ["../out.m", "kept.m"])
def test_a_model_stays_in_the_working_folder_and_replaces_nothing(
    solved, tmp_path, monkeypatch, name
):
    (folder := tmp_path / "work").mkdir()
    (folder / "kept.m").write_text("mine")
    monkeypatch.chdir(folder)
    reply = solved.ask(f"Export to {name}", Scripted(plan("opf"), call("export_case", path=name)))
    assert reply.status == "needs_clarification"
    assert (folder / "kept.m").read_text() == "mine" and not (tmp_path / "out.m").exists()
    solved.ask("Export to new.m", Scripted(plan("opf"), call("export_case", path="new.m"), "Done."))
    assert (folder / "new.m").exists()


def test_it_works_where_an_event_loop_runs(study):
    async def notebook():
        return study.ask("Solve case14", Scripted(plan("opf"), SOLVE, "{r1}"))

    assert "8,081.52" in asyncio.run(notebook()).answer


@pytest.mark.parametrize(
    ("text", "case", "named"),
    [
        ("Solve IEEE 118", "ieee118", True),
        ("Solve IEEE 118", "case118", False),
        ("solve the 118-bus system", "ieee118", True),
        ("Set bus 14 to 5 MW", "ieee14", False),
        ("Solve grids/North.m", "grids/north.m", True),
        ("Train on SIN4", "sin4", True),
    ],
)
def test_which_case_a_text_names(text, case, named):
    assert names_case(text, case) == named


def test_keys_alone_load_no_model_library():
    code = (
        "import os, sys, tieline; os.environ.update(OPENAI_API_KEY='k', ANTHROPIC_API_KEY='k');"
        "assert tieline.ask('List the edits').workflow.planner == 'built-in';"
        "assert not {'pydantic_ai', 'openai', 'anthropic'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_each_example_leads_a_small_model_to_its_capability():
    missed = [
        (example, each.name)
        for one in SPECIALISTS.values()
        for each in one.capabilities
        for example in each.examples
        if each not in by_relevance(one.capabilities, example)[:3]
    ]
    assert missed == []
    assert likeliest_specialist("Solve IEEE 14").area == "opf"


@pytest.mark.parametrize(
    ("request_text", "first"),
    [
        ("Run optimal power flow on case 30", "solve_acopf_case"),
        ("Run an OPF on IEEE 57", "solve_acopf_case"),
        ("Run a security-constrained optimal power flow", "solve_secure_dispatch"),
    ],
)
def test_an_example_is_matched_whether_a_term_is_spelt_out_or_not(request_text, first):
    assert by_relevance(SPECIALISTS["opf"].capabilities, request_text)[0].name == first
