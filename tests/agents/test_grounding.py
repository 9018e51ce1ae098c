"""Drafts that must be sent back, and drafts that must pass."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tieline.agents.grounding.draft import Grounding, Ungrounded
from tieline.capabilities.context import load_result
from tieline.capabilities.runner import Runner
from tieline.report.figures import resolve
from tieline.report.layout import plain_text

REQUEST = "Increase the load for bus 10 to 50MW, compare bus 12 and give the top 5 outages"


class Scene:
    """`old` and `new` are the optimal flows of case118 around the edit `edit`."""

    def __init__(self, *calls, request=REQUEST):
        self.runner, self.request = Runner(), request
        self.outcomes = [self.runner.call(name, arguments) for name, arguments in calls]
        self.ids = {}

    def render(self, draft):
        for name, result_id in self.ids.items():
            draft = draft.replace("{" + name, "{" + result_id)
        grounding = Grounding(self.runner.study, self.request, self.outcomes)
        return grounding.complete(grounding.render(draft))

    def faults(self, draft):
        with pytest.raises(Ungrounded) as caught:
            self.render(draft)
        return {fault.kind for fault in caught.value.faults}


@pytest.fixture(scope="module")
def edited():
    scene = Scene(
        ("solve_acopf_case", {"case": "case118"}), ("modify_bus_load", {"bus": 10, "p_mw": 50})
    )
    edit = scene.outcomes[1].result
    scene.ids = {"old": edit.before_result_id, "new": edit.after_result_id, "edit": edit.result_id}
    return scene


@pytest.fixture(scope="module")
def swept():
    scene = Scene(("run_n1_contingency_analysis", {"case": "ieee14"}), request="Is it secure?")
    scene.ids = {"sweep": scene.outcomes[0].result.result_id}
    assert not scene.outcomes[0].result.secure
    return scene


@pytest.mark.parametrize(
    "draft",
    [
        "The cost is 140,000 per hour.",
        "The cost is 131,562.30 per hour.",  # right, and still not traceable
        "The cost is {new.objective_cost}, or about 131,500.",
        "The cost is about 0.13 million.",
        "The cost is about one hundred and thirty thousand.",
        "Seven limits bind.",
        "Only one limit binds.",
        "The cost nearly doubled.",
        "Losses are a third of that.",
        "Losses are ½ of the load.",
        "Losses are ７５ MW.",
        "The cost is 1e5.",
        "Losses are 50 MW.",  # the user's figure, but of another quantity
        "It serves 10 MW.",  # the user's number, with another unit
        "There are 5 violations.",
        "The load is 118 MW.",
        "The weak spot is bus 76.",
        "Line 8-5 is overloaded.",
        "The load is -50 MW.",
    ],
)
def test_a_typed_number_is_sent_back(edited, draft):
    assert "loose_number" in edited.faults(draft)


@pytest.mark.parametrize(
    ("draft", "kind"),
    [
        ("The voltage at bus 10 is {new.buses[11].vm_pu}.", "wrong_element"),
        ("At bus 10, the voltage is {new.buses[11].vm_pu}.", "wrong_element"),
        ("It is {new.buses[11].vm_pu} at bus 10.", "wrong_element"),
        ("Bus 10 has {new.buses[11].vm_pu} and bus 12 has {new.buses[9].vm_pu}.", "wrong_element"),
        ("Bus {new.buses[3].bus} has {new.buses[4].vm_pu}.", "wrong_element"),
        ("{new.branches[0].name} carries {new.branches[1].p_from_mw}.", "wrong_element"),
        ("The voltage at bus 12 is {new.min_voltage_pu}.", "wrong_element"),
        ("The lowest voltage is {new.buses[9].vm_pu}.", "wrong_element"),
        ("The cost is {new.losses_mw}.", "wrong_field"),
        ("Losses are {new.load_mw}.", "wrong_field"),
        ("The lowest voltage is {new.max_voltage_pu}.", "wrong_field"),
        ("Losses are {new.losses_mw} kW.", "wrong_field"),
        ("The cost is {new.objective_cost} per year.", "wrong_field"),
        ("The cost is {new.objective_cost}k.", "wrong_field"),
        ("Losses are -{new.losses_mw}.", "wrong_field"),
        ("It loses {new.buses[49].bus} MW.", "wrong_field"),
        ("The cost is {old.objective_cost}.", "earlier_result"),
        ("It was edited, and now costs {old.objective_cost}.", "earlier_result"),
        ("The cost is {edit.before.objective_cost}.", "earlier_result"),
        ("The cost fell from {new.objective_cost} to {old.objective_cost}.", "earlier_result"),
        ("The cost is {r99.objective_cost}.", "bad_reference"),
        ("The cost is {new.total_cost}.", "bad_reference"),
        ("The voltage is {new.buses[500].vm_pu}.", "bad_reference"),
        ("The voltage is {new.buses[5]}.", "bad_reference"),
        ("The cost is {objective_cost}.", "bad_reference"),
        ("It is {new.objective_cost - old.objective_cost} more.", "bad_reference"),
        ("It is {new.__class__}.", "bad_reference"),
        ("The cost fell from {old.objective_cost} to {new.objective_cost}.", "verdict"),
        ("The cost fell to {edit.objective_cost}.", "verdict"),
        ("Losses rose by {edit.change.losses_mw}.", "verdict"),
        ("The cost is unchanged at {edit.after.objective_cost}.", "verdict"),
        ("The cost is {new.objective_cost}, down from {old.objective_cost}.", "verdict"),
        ("The cost went down.", "verdict"),
        ("Costs fall to {edit.after.objective_cost}.", "verdict"),
        ("That will reduce the cost.", "verdict"),
        ("The system is N-1 secure.", "verdict"),  # no outage was studied
        ("The optimal power flow did not converge.", "verdict"),
    ],
)
def test_a_misused_reference_is_sent_back(edited, draft, kind):
    assert kind in edited.faults(draft)


@pytest.mark.parametrize(
    "draft",
    [
        "The system is secure.",
        "The grid is N-1 secure: the worst outage is {sweep.outages[0].name}.",
        "Good news, it survives every single outage.",
        "There are no violations.",
        "Everything stays within its limits.",
        "It is not insecure.",
        "Losing {sweep.outages[0].name} is safe.",
        "The worst outage is {sweep.outages[3].name}.",
        "Losing {sweep.outages[3].name} loads a branch to {sweep.outages[2].max_loading_percent}.",
    ],
)
def test_an_insecure_system_is_not_called_secure(swept, draft):
    assert swept.faults(draft) & {"verdict", "wrong_element"}


@pytest.mark.parametrize(
    "draft",
    [
        "The system is not N-1 secure. The worst outage is {sweep.outages[0].name}.",
        "It isn't secure: {sweep.counts.harmful} outages cause violations.",
        "IEEE 14 is insecure.\n1. {sweep.outages[0].name}\n2. {sweep.outages[1].name}",
        "Losing {sweep.outages[2].name} loads {sweep.outages[2].max_loading_branch} to "
        "{sweep.outages[2].max_loading_percent}.",
        "Only {sweep.counts.harmless} outages are secure.",
        "To make it secure, ask for the secure dispatch.\n{sweep}",
    ],
)
def test_true_words_about_a_sweep_pass(swept, draft):
    assert swept.render(draft).figures


@pytest.mark.parametrize(
    "draft",
    [
        "The cost rose from {old.objective_cost} to {new.objective_cost}.",
        "The cost rose by {edit.change.objective_cost}, from {edit.before.objective_cost} to "
        "{edit.after.objective_cost}, while losses fell to {edit.after.losses_mw}.",
        "The cost is now {new.objective_cost}, up from {old.objective_cost}.",
        "It was {old.objective_cost} and is now {new.objective_cost}.",
        "Before, the cost was {old.objective_cost}. It is {new.objective_cost} now.",
        "At {new.objective_cost} the cost is higher than {old.objective_cost}.",
        "It costs {new.objective_cost}, compared to {old.objective_cost}.",
        "I increased the load at bus 10 to 50 MW. The cost is {new.objective_cost} per hour.",
        "Raising the load at bus 10 to 50 MW increased the cost to {edit.objective_cost}.",
        "With more load at bus 10 the lowest voltage is {new.min_voltage_pu}.",
        "Bus 10 has {new.buses[9].vm_pu} and bus 12 has {new.buses[11].vm_pu}.",
        "It is {new.buses[9].vm_pu} at bus 10 against {new.buses[11].vm_pu} at bus 12.",
        "It costs {new.objective_cost}. To reduce that, add a cheap unit. The case is unchanged.",
        "Bus 5 has {new.buses[4].vm_pu}.",  # a typed name that the reference confirms
        "case118 **solved** within all limits, at {new.objective_cost}. See the top 5 outages.",
    ],
)
def test_true_words_about_an_edit_pass(edited, draft):
    assert edited.render(draft).figures


def test_a_figure_is_printed_with_its_unit_element_and_age(edited):
    draft = "It rose from {old.objective_cost} to {new.objective_cost}. See {new.buses[11].vm_pu}."
    text = plain_text(edited.render(draft))
    # The two costs are MATPOWER's.
    assert "129,660.69 per hour (objective cost, earlier result case118)" in text
    assert "131,562.30 per hour (objective cost)." in text
    assert " pu (voltage, bus 12)" in text
    assert "Edits in force: load at bus 10" in text and "MATPOWER" in text


def test_a_quoted_figure_is_marked_as_the_users(edited):
    answer = edited.render("The load at bus 10 is 50 MW. It costs {edit.objective_cost}.")
    assert "50 MW (as you put it)" in plain_text(answer)
    assert (answer.figures[0].result_id, answer.figures[0].field) == ("", "request")


def test_an_edit_that_the_draft_passes_over_is_shown(edited):
    assert "load at bus 10 set to 50 MW" in plain_text(edited.render("All done."))


def test_an_earlier_summary_says_so(edited):
    assert plain_text(edited.render("{old}")).startswith("An earlier result")


def test_areas_are_not_swapped():
    scene = Scene(("get_water_values", {"case": "sin4", "month": 7, "iterations": 2}))
    result = scene.outcomes[0].result
    first, other = result.values["reservoir"][[0, -1]]
    scene.ids = {"water": result.result_id}
    assert scene.render(f"Water in {first} is worth {{water.values[0].water_value_per_mwh}}.")
    swapped = f"Water in {other} is worth {{water.values[0].water_value_per_mwh}}."
    assert scene.faults(swapped) == {"wrong_element"}


PIECES = [
    *("the cost", "rose from", "to", "is", "was", "at bus 10", "12", "7", "MW", "not", "secure"),
    *("lowest", ",", ".", "and", "{", "}", "-", "\n"),
    *("{new.losses_mw}", "{old.objective_cost}", "{new.buses[9].vm_pu}", "{new.buses[9].bus}"),
    *("{edit.change.losses_mw}", "{edit}", "{new.buses}", "{new.max_loading_percent}", "\ufffc"),
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12))
def test_any_draft_is_refused_or_traceable(edited, pieces):
    try:
        answer = edited.render(" ".join(pieces))
    except Ungrounded:
        return
    assert not {"{", "\ufffc"} & set(plain_text(answer))
    for figure in answer.figures:
        if figure.result_id:
            resolve(load_result(edited.runner.study, figure.result_id), figure.field)
        else:
            assert figure.text.replace(" ", "") in REQUEST


@given(st.floats(51, 1e7), st.integers(0, 3), st.sampled_from(["", " MW", "%", " per hour"]))
def test_no_number_of_the_models_own_gets_through(edited, value, decimals, unit):
    draft = f"It costs {{new.objective_cost}}; that makes {value:,.{decimals}f}{unit}."
    assert "loose_number" in edited.faults(draft)
