"""Why one outage ranks above another."""

from typing import Literal

import numpy as np

from tieline.capabilities.context import Context
from tieline.capabilities.grid.contingency_result import OutageStudy
from tieline.capabilities.grid.outage_details import OutageChoice, analysed, chosen_outage
from tieline.capabilities.grid.outage_tables import OutageRow, reason
from tieline.capabilities.grid.selection import GridCase, grid_case
from tieline.capabilities.registry import capability
from tieline.common.errors import InputError
from tieline.grid.security.findings import Effect, worst_first
from tieline.report.summary import Summary

Decider = Literal["divergence", "violations", "lost load", "overloads", "voltages", "tie"]
_LOST = "(<loss> <element:first> | <element:first> (outage | contingency | trip))"
_BECAUSE: dict[Decider, str] = {
    "divergence": "an outage with no solution ranks above all that have one",
    "violations": "it passes limits that the other only grazes or leaves alone",
    "lost load": "it scores {worse.points} against {milder.points}, chiefly for lost load",
    "overloads": "it scores {worse.points} against {milder.points}, chiefly for overloads",
    "voltages": "it scores {worse.points} against {milder.points}, chiefly for voltages",
    "tie": "they are equally severe, and higher loading or more power carried breaks the tie",
}
_PARTS: dict[Decider, str] = {
    "lost load": "lost_load_points",
    "overloads": "overload_points",
    "voltages": "voltage_points",
}


class OutageComparison(OutageStudy):
    first_is_worse: bool
    decided_by: Decider
    worse: OutageRow
    milder: OutageRow

    def summarize(self, say: Summary) -> None:
        say.finding(
            ("Losing" if self.first_is_worse else "It is the other way round: losing")
            + f" {{worse.name}} ranks above losing {{milder.name}}: {_BECAUSE[self.decided_by]}."
        )
        rows = {
            "Rank": "rank",
            "Top loading": "max_loading_percent",
            "Low voltage": "min_voltage_pu",
            "Lost load": "lost_load_mw",
            "Points for overloads": "overload_points",
            "Points for voltages": "voltage_points",
            "Points for lost load": "lost_load_points",
            "Severity": "points",
        }
        say.cells(
            ["", say.fill("{worse.name}"), say.fill("{milder.name}")],
            (
                [label, f"{{worse.{name}}}", f"{{milder.{name}}}"]
                for label, name in rows.items()
                if (getattr(self.worse, name), getattr(self.milder, name)) != (None, None)
            ),
        )
        for side in ("worse", "milder"):
            about = say.at(side)
            about.item("Losing {name} {reason}.", reason=reason(about, dict(getattr(self, side))))
        self.say_assumptions(say)


def _decider(worse: OutageRow, milder: OutageRow) -> Decider:
    if worse.points is None or milder.points is None:
        return "tie" if worse.points == milder.points else "divergence"
    if worse.effect != milder.effect:
        return "violations"
    if round(worse.points, 3) == round(milder.points, 3):
        return "tie"
    return max(
        _PARTS, key=lambda part: getattr(worse, _PARTS[part]) - getattr(milder, _PARTS[part])
    )


@capability(
    "contingency",
    phrasings=[
        "[explain] [why | make] <choice:first> [ranked | rank] (worse | higher"
        " | more (critical | severe)) than <choice:second>",
        "[explain] why <choice:first> (ranked | rank) (above | below | ahead"
        " | lower than) <choice:second>",
        f"compare {_LOST} (and | with | to | versus | against) <choice:second> [[? | ."
        " | and] [why] [one] worse]",
        f"{_LOST} versus <choice:second>",
        "[one | <outages>] (worse | more (critical | severe)) <choice:first> or <choice:second>",
    ],
    examples=["Why is line 8-5 worse than line 37-40?"],
)
def compare_contingencies(
    context: Context, first: OutageChoice, second: OutageChoice, case: GridCase = None
) -> OutageComparison:
    """Say which of two outages is worse, and which part of the severity decides."""
    network = grid_case(context, case)
    outages = [chosen_outage(context, network, choice) for choice in (first, second)]
    if np.array_equal(outages[0].element, outages[1].element):
        raise InputError("Both name the same outage. Name two different ones.")
    pair = [analysed(context, network, outage, None, None) for outage in outages]
    figures = [
        np.array([getattr(outage, name) for outage in pair], float)
        for name in ("points", "max_loading_percent", "carried_mw")
    ]
    effect = np.array([Effect[outage.effect.upper()] for outage in pair])
    order = worst_first(effect, *figures)
    if pair[0].rank and pair[1].rank:
        order = np.argsort([pair[0].rank, pair[1].rank])
    worse, milder = (
        OutageRow(**{name: getattr(pair[side], name) for name in OutageRow.model_fields})
        for side in order
    )
    return OutageComparison(
        **pair[0].study_fields(),
        first_is_worse=order[0] == 0,
        decided_by=_decider(worse, milder),
        worse=worse,
        milder=milder,
    )
