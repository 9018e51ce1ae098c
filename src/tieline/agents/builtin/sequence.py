"""From clauses to steps: what each clause means for those that follow it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from tieline.agents.builtin.focus import Focus
from tieline.agents.builtin.words import PASSED_FORMS, Token
from tieline.agents.workflow import Step
from tieline.capabilities.registry import Capability
from tieline.common.errors import AmbiguousError

# As values of `keep`: the edit is supposed ("what if"), or goes on with such a supposition.
SUPPOSED, SUPPOSED_TOO = "if", "too"
# The same, for an edit that leads up to a step: "with 1-2 out, ...", "after opening 1-2, ...".
_WITH, _AFTER = LEADING = "with", "after"
_ORDERS = {"solve", "run", "optimize", "train", "simulate", "export", "save", "write"}
_VIOLATION_WORDS = PASSED_FORMS | {"voltage", "limit", "violation", "violate", "within", "all"}
_ONE_OUTAGE = {"analyze_specific_contingency", "analyze_outage_group"}
_ABOUT_OUTAGES = {
    *_ONE_OUTAGE,
    "propose_remedies",
    "compare_contingencies",
    "identify_critical_elements",
}
_ALIKE_QUANTITIES = (
    {"voltage", "angle", "price"},
    {"flow", "loading"},
    {"output", "reactive_output"},
)
_PLACES = {"bus", "buses", "unit", "from_bus", "to_bus", "circuit"}
_SELECTING = {"get_network_status", "get_hydro_status"}
_CASE_WORDS = PASSED_FORMS | {"ieee", "sin", "bus", "test"}
_SWEEPS = {"run_n1_contingency_analysis", "run_n1_1_analysis", "run_sensitivity_sweep"}


@dataclass(frozen=True)
class Clause:
    capability: Capability
    arguments: dict[str, Any]
    starts_sentence: bool
    tokens: Sequence[Token]

    @property
    def is_trial(self) -> bool:
        return str(self.arguments.get("keep", "true")) != "true"


def steps_of(clauses: Sequence[Clause], focus: Focus) -> list[Step]:
    steps: list[Step] = []
    named_case = None
    clauses = _without_echoes(_with_cases_spelt_out(_with_leading_edits(clauses, focus)))
    for clause in clauses:
        capability, arguments = clause.capability, focus.recall(clause.capability, clause.arguments)
        if (
            focus.last_study
            and all(token.form in _VIOLATION_WORDS for token in clause.tokens)
            and capability.name == "solve_base_case"
        ):
            # A bare "any violations?" is about the study at hand.
            capability, arguments = focus.last_study[0], dict(focus.last_study[1])
        # Naming a case selects it unedited, which must not undo the request's own earlier steps.
        if "case" in arguments and arguments["case"] == named_case:
            del arguments["case"]
        if arguments.get("keep") == SUPPOSED_TOO:
            del arguments["keep"]
        if steps and steps[-1].capability == "solve_secure_dispatch" and "case" not in arguments:
            # The outages that follow a secure dispatch are that dispatch's.
            arguments = ({"base": "secure"} if "base" in capability.parameters else {}) | arguments
        named_case = arguments.get("case", named_case)
        focus = focus.after(capability, arguments)
        steps.append(Step(capability=capability.name, arguments=arguments))
    _share_places(steps)
    _check_follow_ups(steps, clauses)
    return _with_suppositions(steps, clauses)


def _with_leading_edits(clauses: Sequence[Clause], focus: Focus) -> list[Clause]:
    """After "after opening 1-2", an order keeps the edit, and a question only supposes it."""
    settled = list(clauses)
    for position, clause in enumerate(clauses):
        if (word := clause.arguments.get("keep")) not in LEADING:
            continue
        arguments = clause.arguments | {"keep": SUPPOSED}
        later = next((n for n in range(position, len(clauses)) if not clauses[n].is_trial), None)
        if word == _AFTER:
            # It may speak of the edit just made, which must not be made twice.
            is_relative = any("change" in name or name == "factor" for name in arguments)
            if later is None or (is_relative and focus.last_edit == clause.capability.name):
                raise AmbiguousError(
                    "Is that edit still to be made? Ask for it, or for the next step, by itself. "
                    "Nothing was done."
                )
            opening = next(t for t in clauses[later].tokens if t.form not in ("please", ","))
            if opening.form in _ORDERS:
                del arguments["keep"]
        if later is not None and "case" in clauses[later].arguments:
            # The case is the edit's too, and naming it afterwards would select it unedited.
            rest = dict(clauses[later].arguments)
            if arguments.setdefault("case", rest["case"]) == rest.pop("case"):
                settled[later] = replace(clauses[later], arguments=rest)
        settled[position] = replace(clause, arguments=arguments)
    return settled


def _with_cases_spelt_out(clauses: Sequence[Clause]) -> list[Clause]:
    """In "solve case14 and case30", the second case is solved too."""
    spelt_out = [clauses[0]]
    for clause in clauses[1:]:
        before = spelt_out[-1]
        words = (t for t in clause.tokens if t.kind == "word" and not t.attached)
        is_bare = "case" in clause.arguments and all(t.form in _CASE_WORDS for t in words)
        if not is_bare or clause.capability.name not in _SELECTING:
            spelt_out.append(clause)
        elif "case" in before.arguments and not before.capability.changes:
            spelt_out.append(replace(before, arguments=before.arguments | clause.arguments))
        else:
            raise AmbiguousError(
                f"What is to be done with {clause.arguments['case']}? Nothing was done."
            )
    return spelt_out


def _without_echoes(clauses: Sequence[Clause]) -> list[Clause]:
    """A request such as "run an OPF and tell me the cost" asks for one thing twice."""
    return [clauses[0]] + [
        clause
        for before, clause in pairwise(clauses)
        if clause.capability is not before.capability
        or clause.capability.changes
        or clause.arguments
        or before.arguments.keys() - {"case"}
    ]


def _share_places(steps: list[Step]) -> None:
    """In "voltage and price at bus 5", the place is that of both."""
    for later, step in pairwise(reversed(steps)):
        quantities = {each.arguments.get("quantity") for each in (step, later)}
        if len(step.arguments) == 1 and any(quantities <= alike for alike in _ALIKE_QUANTITIES):
            step.arguments.update({k: v for k, v in later.arguments.items() if k in _PLACES})


def _check_follow_ups(steps: list[Step], clauses: Sequence[Clause]) -> None:
    """An outage study edits nothing, so what follows would be answered on the intact network."""
    for position, step in enumerate(steps[1:], 1):
        last = steps[position - 1].capability
        is_apart = clauses[position].capability.area == "study" or "case" in step.arguments
        if not is_apart and (
            (last in _ONE_OUTAGE and step.capability not in _ABOUT_OUTAGES)
            or (last in _SWEEPS and step.capability == "look_up_quantity")
        ):
            raise AmbiguousError(
                "Part of that studies an outage or a range, and leaves the network as it is. Is "
                "the rest about the network as it is, or as changed? Ask the two apart, or make "
                'the change first, as in "open line 1-2". Nothing was done.'
            )
        pair = clauses[max(0, position - 2) : position]
        solves = {each.capability.name for each in pair if not each.capability.changes}
        compares = step.capability == "compare_results" and not step.arguments
        if compares and len(solves - _SELECTING) > 1:
            raise AmbiguousError(
                'Which two results are to be compared? Run both, then say "compare r1 with r2". '
                "Nothing was done."
            )


def _with_suppositions(steps: list[Step], clauses: Sequence[Clause]) -> list[Step]:
    """Let "what if A and B, what is C" make both edits, answer on them, and undo them."""
    for position, step in enumerate(steps):
        if step.arguments.get("keep") not in (SUPPOSED, "false"):
            continue
        step.arguments["keep"] = "false"
        rest = list(zip(steps, clauses, strict=True))[position + 1 :]
        if all(_is_bookkeeping(clause) for _, clause in rest) or "keep" in rest[0][0].arguments:
            continue
        if not all(_is_under_supposition(*pair) for pair in rest):
            raise AmbiguousError(
                "Part of that only tries an edit. Is the rest about the network with that edit, "
                "or without it? Ask the two apart, or make the edit and undo it. Nothing was done."
            )
        del step.arguments["keep"]
        edits = 1 + sum(clause.capability.changes for _, clause in rest)
        return [*steps, Step(capability="undo", arguments={"steps": edits})]
    return steps


def _is_bookkeeping(clause: Clause) -> bool:
    return clause.capability.name in ("write_report", "list_edits", "get_study_status")


def _is_under_supposition(step: Step, clause: Clause) -> bool:
    undoable = not clause.capability.changes or "keep" in clause.capability.parameters
    return undoable and not clause.starts_sentence and not step.arguments.keys() & {"case", "keep"}
