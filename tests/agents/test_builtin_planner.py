import pytest
from hypothesis import given
from hypothesis import strategies as st

from tieline.agents.builtin.focus import Focus
from tieline.agents.builtin.matcher import UNUSED, Matcher
from tieline.agents.builtin.patterns import Group, Slot, alternatives
from tieline.agents.builtin.planner import plan
from tieline.capabilities.registry import all_capabilities
from tieline.common.errors import AmbiguousError

CAPABILITIES = [each for each in all_capabilities().values() if each.phrasings]
EXAMPLES = [(each, example) for each in CAPABILITIES for example in each.examples]


def read(request, **focus):
    """The plan as (capability, validated arguments)."""
    return [
        (step.capability, validated.model_dump(mode="json", exclude_unset=True))
        for step in plan(request, Focus(**focus))
        if (validated := all_capabilities()[step.capability].validate(step.arguments)) is not None
    ]


@pytest.mark.parametrize(("capability", "example"), EXAMPLES, ids=[text for _, text in EXAMPLES])
def test_an_example_is_read_as_its_capability(capability, example):
    subject = "hydro" if capability.area == "hydro" else "grid"
    assert read(example, subject=subject)[-1][0] == capability.name


@pytest.mark.parametrize("capability", CAPABILITIES, ids=lambda each: each.name)
def test_every_slot_is_an_argument(capability):
    matcher, seen = Matcher(capability, [], set()), set()
    groups = [(phrase, ()) for phrase in (*capability.phrasings, *capability.options)]
    for text, scope in groups:
        for node in (node for sequence in alternatives(text) for node in sequence):
            if isinstance(node, Slot) and node.name != UNUSED:
                assert matcher.annotation((*scope, *node.name.split("."))) is not None
            elif isinstance(node, Group):
                inner = node.text, (node.within,) if node.within else scope
                groups += [] if inner in seen else [inner]
                seen.add(inner)


def load(**arguments):
    return ("modify_bus_load", arguments)


def branch(from_bus, to_bus, **arguments):
    return ("modify_branch", {"from_bus": from_bus, "to_bus": to_bus, **arguments})


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("Solve IEEE 118", [("solve_acopf_case", {"case": "ieee118"})]),
        ("solve the IEEE-14 bus system", [("solve_acopf_case", {"case": "ieee14"})]),
        ("Solve ../My_Grids/a-1.m.", [("solve_acopf_case", {"case": "../My_Grids/a-1.m"})]),
        ('solve "my grid.raw"', [("solve_acopf_case", {"case": "my grid.raw"})]),
        ("Increase the load for bus 10 to 50MW", [load(bus=10, p_mw=50)]),
        ("Increase the load for bus 10 by 50MW", [load(bus=10, change_mw=50)]),
        ("incraese the laod at bus 10 by 50%", [load(bus=10, change_percent=50)]),
        ("reduce the demand at bus 7 by 500 kW", [load(bus=7, change_mw=-0.5)]),
        ("set the load at bus 7 to 1,200 MW", [load(bus=7, p_mw=1200)]),
        ("set the load at bus 7 to -5 MW", [load(bus=7, p_mw=-5)]),
        ("bus 7 load -5 MW", [load(bus=7, change_mw=-5)]),
        ("what if the load at bus 7 is 5 MW", [load(bus=7, p_mw=5, keep=False)]),
        ("open 42–49 ckt 2", [branch(42, 49, circuit="2", in_service=False)]),
        (
            "Evaluate the economic impact of removing the line between buses 37 and 40",
            [branch(37, 40, in_service=False, keep=False)],
        ),
        (
            "open line 1-2, then close it again",
            [branch(1, 2, in_service=False), branch(1, 2, in_service=True)],
        ),
        (
            "what if we open line 1-2 and raise the load at bus 3 by 5 MW",
            [branch(1, 2, in_service=False), load(bus=3, change_mw=5), ("undo", {"steps": 2})],
        ),
        (
            "set the load at bus 3 to 5 MW in case14, then run N-1 on case14",
            [load(bus=3, p_mw=5, case="case14"), ("run_n1_contingency_analysis", {})],
        ),
    ],
)
def test_reading(text, steps):
    assert read(text) == steps


def outage(from_bus, to_bus):
    return ("analyze_specific_contingency", {"from_bus": from_bus, "to_bus": to_bus})


def look_up(quantity, **arguments):
    return ("look_up_quantity", {"quantity": quantity, **arguments})


OPEN_BOTH = [branch(1, 2, in_service=False), branch(2, 3, in_service=False)]
WORDINGS = {
    "opf ieee118 | solve the 118-bus system | Hi! Could you optimise IEEE 118, please?"
    " | run optmal power flwo on ieee118 | run an OPF on IEEE 118 and tell me the cost"
    " | What's the cheapest way to dispatch the IEEE 118 bus system?": [
        ("solve_acopf_case", {"case": "ieee118"})
    ],
    "bus 10 load = 50 MW | make bus 10's demand 50 MW | Bus 10 should draw 50 MW"
    " | bump bus 10 up from 20 to 50 MW | change Pd at bus 10 to 50": [load(bus=10, p_mw=50)],
    "which single outage hurts the most? | any contingencies that fail to converge?"
    " | re-run the N-1 | how many contingencies cause violations?": [
        ("run_n1_contingency_analysis", {})
    ],
    "how much more would it cost without line 37-40? | cost of losing line 37-40"
    " | what would the cost be with 37-40 out? | Open 37-40. Don't keep it.": [
        branch(37, 40, in_service=False, keep=False)
    ],
    "trip line 6-2 | the loss of 6-2 | outage of line 6-2, any overloads?"
    " | 6-2 trip, post-contingency voltages | can we ride through losing 6-2?": [outage(6, 2)],
    "solve case14 and case30": [("solve_acopf_case", {"case": c}) for c in ("case14", "case30")],
    "with 1-2 out, run N-1 | run N-1 with 1-2 out | run N-1, with line 1-2 open": [
        OPEN_BOTH[0],
        ("run_n1_contingency_analysis", {}),
        ("undo", {"steps": 1}),
    ],
    "after opening 1-2, run the OPF | run the OPF after opening 1-2": [
        OPEN_BOTH[0],
        ("solve_acopf_case", {}),
    ],
    "after opening 1-2, what is the price at bus 5? | price at bus 5 if 1-2 is out": [
        OPEN_BOTH[0],
        look_up("price", buses=[5]),
        ("undo", {"steps": 1}),
    ],
    "run the OPF on case14 after opening 1-2": [
        branch(1, 2, in_service=False, case="case14"),
        ("solve_acopf_case", {}),
    ],
    "open both circuits of 42-49 | open both 42-49 circuits": [
        branch(42, 49, circuit=c, in_service=False) for c in "12"
    ],
    "bus 4: Pd=55, Qd=10 | set P=55 Q=10 at bus 4": [load(bus=4, p_mw=55, q_mvar=10)],
    "mark 1-2 as OOS": OPEN_BOTH[:1],
    "marginal prise at bus 5": [look_up("price", buses=[5])],
    "G-1 | trip every generator in turn": [
        ("run_n1_contingency_analysis", {"outages": "generators"})
    ],
    "give gen 2 another 50 MW of capacity": [
        ("modify_generator", {"bus": 2, "p_max_change_mw": 50})
    ],
    "suggest fixes for the worst one": [("propose_remedies", {"rank": 1})],
    "diff the last two results": [("compare_results", {})],
    "any voltage violations?": [("solve_base_case", {})],
    "losses on 3-4": [look_up("losses", from_bus=3, to_bus=4)],
    "open 1-2 and 2-3 | take lines 1-2 and 2-3 out of service | 1. open 1-2 2. open 2-3": OPEN_BOTH,
    "what if we open 1-2 and 2-3 | what if 1-2 is out and 2-3 is out": [
        *OPEN_BOTH,
        ("undo", {"steps": 2}),
    ],
    "remove line 1-2 and the generator at bus 3": [
        branch(1, 2, in_service=False),
        ("modify_generator", {"bus": 3, "in_service": False}),
    ],
    "add 10 MW at bus 14, tell me the price there": [
        load(bus=14, change_mw=10),
        look_up("price", bus=14),
    ],
    "try 10 MW more at bus 14, what's the price there": [
        load(bus=14, change_mw=10),
        look_up("price", bus=14),
        ("undo", {"steps": 1}),
    ],
    "voltage and price at bus 5": [look_up("voltage", buses=[5]), look_up("price", buses=[5])],
    "Analyse the outage of 8-5 and tell me how to relieve it": [
        outage(8, 5),
        ("propose_remedies", {"from_bus": 8, "to_bus": 5}),
    ],
    "take gen 2 offline, then put it back": [
        ("modify_generator", {"bus": 2, "in_service": state}) for state in (False, True)
    ],
    "run the power flow and the DC power flow and compare them": [
        ("solve_base_case", {}),
        ("solve_base_case", {"dc": True}),
        ("compare_results", {}),
    ],
    "do the SCOPF and then verify it with a full N-1": [
        ("solve_secure_dispatch", {}),
        ("run_n1_contingency_analysis", {"base": "secure"}),
    ],
    "Export case14 to a.m": [("export_case", {"case": "case14", "path": "a.m"})],
    "run N-1 and save the results to out.csv | N-1, results to out.csv": [
        ("run_n1_contingency_analysis", {}),
        ("export_table", {"table": "outages", "path": "out.csv"}),
    ],
    "sin4 sddp 50 iters w/ highs": [
        ("train_sddp_policy", {"case": "sin4", "iterations": 50, "solver": "highs"})
    ],
    "what if inflows are 80% of normal": [("scale_inflows", {"to_percent": 80, "keep": False})],
    "double the N-SECO link": [
        (
            "change_area_link",
            {"from_area": "N", "to_area": "SECO", "both_ways": True, "change_percent": 100},
        )
    ],
}


@pytest.mark.parametrize(
    ("text", "steps"),
    [(text, steps) for texts, steps in WORDINGS.items() for text in texts.split(" | ")],
)
def test_other_words_for_the_same(text, steps):
    assert read(text) == steps


@pytest.mark.parametrize(
    "text",
    [
        "",
        "please",
        "do not increase the load at bus 10 to 50 MW",
        "don't open line 1-2",
        "can I open line 1-2?",
        "should we remove the generator at bus 3",
        "is line 1-2 out of service?",
        "is the load at bus 4 = 50 MW",
        "open line 1-2 unless it overloads something",
        "increase the load at bus 10",
        "increase the load at bus 10 to 50 kV",
        "increase the load at bus 10 to 50 MW or 60 MW",
        "increase the load at bus 10.5 to 50 MW",
        "increase all loads by 5% except at bus 3",
        "Solve IEEE 118 and order a pizza",
        "run a short circuit study at bus 4",
        "open that line",
        "what if we open line 1-2? Run N-1.",
        "try opening line 1-2. What is the voltage at bus 5?",
        "trip line 4-5 and run a power flow",
        "what if we lose 1-2, what is the voltage at bus 5",
        "run OPF and N-1 and compare them",
        "set the load to 50 MW",
        "increase the wind by 10%",
        "did we remove the generator at bus 3",
        "bus 3 load = 50 MW?",
        "gen 1 costs 10% more",
        "line 1-2 has a 200 MVA rating",
        "add 10 MW at bus 14, then take it out",
        "what is undo",
        "open 1-2, never mind",
        "open 1-2 in case14 and case30",
        "what is an LMP?",
        "run a DC OPF",
        "after opening 1-2",
        "open 1-2 if the load at bus 3 is 50 MW",
        "run N-1 and then OPF with 4-5 out",
        "add a generator at bus 5",
        pytest.param("opf, " * 60, id="too many parts"),
    ],
)
def test_what_is_not_wholly_understood_is_questioned(text):
    with pytest.raises(AmbiguousError, match=r"\?"):
        plan(text)


def test_words_of_both_fields_go_to_the_one_at_hand():
    assert read("increase demand by 5%")[0][0] == "scale_loads"
    assert read("increase demand by 5%", subject="hydro")[0][0] == "change_area_demand"
    assert read("describe the case")[0][0] == "get_network_status"
    assert read("describe the case", subject="hydro")[0][0] == "get_hydro_status"


def test_that_line_is_the_last_one_named():
    element = {"from_bus": 42, "to_bus": 49, "circuit": "2"}
    assert read("restore that line", element=element) == [branch(**element, in_service=True)]


def test_a_bare_question_on_violations_is_about_the_study_at_hand():
    sweep, options = all_capabilities()["run_n1_contingency_analysis"], {"outages": "generators"}
    assert read("any violations?", last_study=(sweep, options)) == [(sweep.name, options)]


def test_an_edit_that_may_have_been_made_is_not_made_again():
    with pytest.raises(AmbiguousError, match="still to be made"):
        read("after adding 10 MW at bus 4, run N-1", last_edit="modify_bus_load")


GRID_EXAMPLES = [text for each, text in EXAMPLES if each.area in ("opf", "contingency")]


@given(st.sampled_from(GRID_EXAMPLES), st.integers(0, 20), st.sampled_from(["not", "zorblax"]))
def test_no_word_is_passed_over(example, place, word):
    words = example.split()
    words.insert(min(place, len(words)), word)
    try:
        steps = plan(" ".join(words))
    except AmbiguousError:
        return
    assert word in str([step.arguments for step in steps])


@given(
    st.lists(st.sampled_from(" ".join(GRID_EXAMPLES).split()) | st.text(max_size=4), max_size=12)
)
def test_any_text_gives_a_plan_or_a_question(words):
    try:
        assert plan(" ".join(words))
    except AmbiguousError as question:
        assert "?" in str(question)
