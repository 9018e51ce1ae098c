"""Scores for an optimal power flow. Each is a formula of measured values, given in its field."""

import math
from statistics import fmean
from typing import Literal

from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.grid.contingency_result import ContingencyAnalysisResult
from tieline.capabilities.grid.opf import optimal_flow
from tieline.capabilities.grid.opf_solution import ACOPFSolution
from tieline.capabilities.grid.selection import GRID, GridCase, grid_case
from tieline.capabilities.registry import capability
from tieline.capabilities.result import Result
from tieline.common.table import Record
from tieline.grid.network import Network
from tieline.report.summary import Summary

_SCORES = {
    "convergence_quality": "Convergence: {score} (duality gap and power balance).",
    "constraint_satisfaction": "Limits: {score} (the largest violation).",
    "economic_efficiency": "Economy: {score} (losses and congestion add "
    "{detailed_metrics.network_cost_per_hour}).",
    "system_security": "Security: {score} ({detailed_metrics.harmful_outages} of "
    "{detailed_metrics.outages} outages do harm).",
}


class QualityMetrics(Record):
    objective_cost: float | None
    duality_gap: float | None
    max_mismatch_pu: float | None
    max_violation_pu: float | None
    network_cost_per_hour: float | None = Field(
        description="The cost less that of the same units and loads on one lossless bus."
    )
    losses_mw: float | None
    lost_load_mw: float
    binding_limits: int
    outages: int | None
    harmful_outages: int | None


class SolutionQuality(Result):
    """Scores from 0 to 10, or null for what was not measured.

    digits(x) = 2.5·log₁₀(0.01/x) is 0 at 0.01 and 10 at a millionth.
    """

    case_name: str
    edition: str
    status: Literal["solved", "diverged", "infeasible"]
    opf_result_id: str
    overall_score: float | None = Field(description="The mean of the scores that were measured.")
    convergence_quality: float | None = Field(description="digits(max(gap, mismatch))")
    constraint_satisfaction: float | None = Field(description="digits(largest violation)")
    economic_efficiency: float | None = Field(description="10·(1 − network cost/|cost|)")
    system_security: float | None = Field(
        description="10·(1 − harmful outages/outages), from a fresh N-1 analysis of this dispatch."
    )
    detailed_metrics: QualityMetrics
    recommendations: list[str]

    def summarize(self, say: Summary) -> None:
        if self.overall_score is None:
            say.finding("{case_name} ({edition}) has no optimal dispatch to score: {status}.")
        else:
            say.finding(
                "The optimal dispatch of {case_name} ({edition}) scores {overall_score} out of ten."
            )
        for name, template in _SCORES.items():
            if getattr(self, name) is not None:
                say.item(template.replace("{score}", f"{{{name}}}"))
        for position in range(len(self.recommendations)):
            say.text(f"{{recommendations[{position}]}}")
        if self.overall_score is not None:
            say.note("The overall score is the mean of those that were measured.")


@capability(
    "opf",
    phrasings=[
        "[evaluate | rate | score | check] [solution | dispatch | <opf>] quality"
        " [solution | dispatch | <opf>]",
        "(rate | score | grade) (solution | dispatch | <opf>)",
        "how good (solution | dispatch | <opf>) | (solution | dispatch) any good!",
        "(quality | solution) (score | assessment | metric) | [can] trust (solution"
        " | dispatch | <opf>)",
    ],
    examples=["Assess the solution quality of ieee14"],
)
def assess_solution_quality(context: Context, case: GridCase = None) -> SolutionQuality:
    """Score the optimal power flow for convergence, limits, economy and security.

    Security is scored only if a contingency analysis of this dispatch is fresh.
    """
    network = grid_case(context, case)
    solution = optimal_flow(context, network)
    sweep = context.fresh(ContingencyAnalysisResult, GRID)
    if sweep and (sweep.base_result_id != solution.result_id or not sweep.counts.total):
        sweep = None
    options = {"opf": solution.result_id, "n1": sweep.result_id if sweep else None}
    return context.cached(
        SolutionQuality, network, options, lambda: _assess(network, solution, sweep)
    )


def _assess(
    network: Network, solution: ACOPFSolution, sweep: ContingencyAnalysisResult | None
) -> SolutionQuality:
    from tieline.grid.opf.copper_plate import copper_plate_cost_per_hour

    cost = solution.objective_cost
    least = None if cost is None else copper_plate_cost_per_hour(network)
    metrics = QualityMetrics(
        objective_cost=cost,
        duality_gap=solution.duality_gap,
        max_mismatch_pu=solution.max_mismatch_pu,
        max_violation_pu=solution.max_violation_pu,
        network_cost_per_hour=None if cost is None or least is None else cost - least,
        losses_mw=solution.losses_mw,
        lost_load_mw=solution.lost_load_mw,
        binding_limits=len(solution.binding_limits),
        outages=sweep.counts.total if sweep else None,
        harmful_outages=sweep.counts.harmful if sweep else None,
    )
    scores = {
        "convergence_quality": _digits(metrics.duality_gap, metrics.max_mismatch_pu),
        "constraint_satisfaction": _digits(metrics.max_violation_pu),
        "economic_efficiency": _share_left(metrics.network_cost_per_hour, cost),
        "system_security": _share_left(metrics.harmful_outages, metrics.outages),
    }
    measured = [score for score in scores.values() if score is not None]
    return SolutionQuality(
        case_name=solution.case_name,
        edition=solution.edition,
        status=solution.status,
        opf_result_id=solution.result_id,
        overall_score=fmean(measured) if measured else None,
        **scores,
        detailed_metrics=metrics,
        recommendations=_recommendations(solution, sweep),
    )


def _digits(*errors: float | None) -> float | None:
    known = [error for error in errors if error is not None]
    return _clipped(2.5 * math.log10(0.01 / max(*known, 1e-6))) if known else None


def _share_left(part: float | None, whole: float | None) -> float | None:
    return _clipped(10 * (1 - part / abs(whole))) if part is not None and whole else None


def _clipped(score: float) -> float:
    return min(max(score, 0.0), 10.0)


def _recommendations(solution: ACOPFSolution, sweep: ContingencyAnalysisResult | None) -> list[str]:
    if not solution.solved:
        return [solution.convergence_message, "The optimal power flow's own answer says more."]
    advice = []
    if solution.lost_load_mw:
        advice.append("Reconnect the load that no generator reaches: it is not in the cost.")
    if len(solution.binding_limits):
        dearest = solution.binding_limits.row(0)
        advice.append(f"Review the {dearest['limit']} limit of {dearest['name']}: it costs most.")
    if solution.max_loading_percent is None:
        advice.append("Give the branches ratings: without any, no overload can show.")
    if sweep is None:
        advice.append("Run a contingency analysis to have security scored.")
    elif sweep.counts.harmful:
        worst = sweep.outages.cell(0, "name")
        advice.append(f"Ask for a secure dispatch, or remedies. The worst outage is {worst}.")
    return advice
