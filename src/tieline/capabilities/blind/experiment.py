"""The result of an experiment: the runs of an analyst, scored against other policies."""

from typing import Literal

from pydantic import Field

from tieline.capabilities.blind.references import SeedRow
from tieline.capabilities.blind.trajectory import Ending, PhaseRow, say_phases
from tieline.capabilities.hydro.selection import HydroResult
from tieline.common.table import Record, Table
from tieline.report.summary import Summary

AnalystKind = Literal["scripted", "model", "client"]

_MOST_ROWS_SHOWN = 10
_WHO = {
    "scripted": "The scripted analyst (a program, not a language model)",
    "model": "The model {analyst}",
    "client": "The outside client",
}
_ENDINGS = {
    "call_budget": "used up its calls",
    "token_budget": "used up its tokens",
    "interrupted": "was interrupted",
    "failed": "ended early: {closing_words}",
}


class Gaps(Record):
    mean_cost: float = Field(description="On the table's paths.")
    gap_percent: float | None = Field(description="Over SDDP's mean cost on the paths.")
    fresh_mean_cost: float | None
    fresh_gap_percent: float | None = Field(description="Over SDDP's on the same fresh samples.")


class Standing(Gaps):
    std_cost: float = Field(description="Over the paths.")
    deficit_stages: float
    emergency_stages: float
    saving_cost: float = Field(description="Myopic's mean cost on the paths less this one's.")
    saving_percent: float | None


class AnalystRunRow(Standing):
    run: int
    seed: int | None
    ended: Ending
    calls: int
    stage_simulations: int
    cuts: int
    input_tokens: int
    output_tokens: int
    analyst_seconds: float | None = Field(description="Of the run itself, without its scoring.")
    policy_digest: str = Field(description="Runs that reached the same cuts share it.")
    closing_words: str = Field(description="The analyst's own, or why it failed. Not checked.")
    trajectory_result_id: str


class SpreadRow(Gaps):
    statistic: Literal["mean", "deviation", "best", "worst"]


class StandingRow(Standing):
    name: str = Field(description="myopic, analyst (the mean of its runs), sddp or foresight.")


class ScenarioGapRow(Record):
    scenario: int = Field(description="From 1, as the analyst knows it.")
    myopic_cost: float
    analyst_cost: float = Field(description="The mean of its runs.")
    sddp_cost: float
    foresight_cost: float
    myopic_gap_percent: float | None
    gap_percent: float | None = Field(description="Of the analyst over SDDP.")
    foresight_gap_percent: float | None


class RunCostRow(Record):
    run: int
    scenario: int
    cost: float
    gap_percent: float | None = Field(description="Over SDDP.")


class AnalystExperiment(HydroResult):
    """Each policy was scored by simulating its cuts, whatever its analyst said of it."""

    analyst: str
    analyst_kind: AnalystKind
    sddp_mean_cost: float | None = Field(None, description="On the paths: the mean of its seeds.")
    samples: int | None = None
    runs: Table[AnalystRunRow] | None = None
    spread: Table[SpreadRow] | None = Field(None, description="Over the runs.")
    best_run: int | None = Field(None, description="On the paths.")
    distinct_policies: int | None = None
    phases: Table[PhaseRow] | None = Field(None, description="Of the best run.")
    policies: Table[StandingRow] | None = None
    scenarios: Table[ScenarioGapRow] | None = None
    run_costs: Table[RunCostRow] | None = None
    sddp_seeds: Table[SeedRow] | None = None

    def summarize_solved(self, say: Summary) -> None:
        assert self.runs and self.sddp_seeds
        several = ", as the mean of {runs} runs" * (len(self.runs) > 1)
        say.finding(
            f"{_WHO[self.analyst_kind]} costs {{spread[0].fresh_gap_percent:+}} relative to SDDP "
            "on {samples} fresh samples of {case_name}, and {spread[0].gap_percent:+} on its "
            f"{{scenarios}} paths{several}."
        )
        self._say_runs(say, self.runs)
        self._say_others(say)
        if not self.sddp_seeds["converged"].all():
            say.text("SDDP reached its limit of work before it converged, so gaps may look small.")
        say.note(
            "SDDP is the mean of {sddp_seeds} trainings with different seeds. An analyst sees its "
            "costs on the paths and can tune to them, so the fresh samples are the fairer test."
        )

    def _say_runs(self, say: Summary, runs: Table[AnalystRunRow]) -> None:
        gaps = {"mean_cost": "Mean cost", "gap_percent": "Gap", "fresh_gap_percent": "Fresh gap"}
        effort = {"calls": "Calls", "stage_simulations": "Stage simulations", "cuts": "Cuts"}
        say.table("runs", {"run": "Run"} | gaps | effort, len(runs))
        for row, ending in enumerate(runs["ended"]):
            if ending in _ENDINGS:
                say.at("runs", row).item(f"Run {{run}} {_ENDINGS[ending]}")
        best = (self.best_run or 1) - 1
        if self.analyst_kind == "scripted" and runs["closing_words"][best]:
            say.at("runs", best).text("{closing_words}")
        if len(runs) > 1:
            say.table("spread", {"statistic": "Of the runs"} | gaps)
            say.text("Distinct policies: {distinct_policies}. Run {best_run} is the best.")
        say_phases(say, "The calls of run {best_run}")

    def _say_others(self, say: Summary) -> None:
        headers = {"name": "Policy", "mean_cost": "Mean cost", "std_cost": "Deviation"}
        headers |= {"deficit_stages": "Deficit stages", "emergency_stages": "Emergency stages"}
        headers |= {"saving_percent": "Saving", "fresh_gap_percent": "Fresh gap"}
        say.table("policies", headers)
        headers = {"scenario": "Scenario", "sddp_cost": "SDDP", "gap_percent": "Analyst"}
        headers |= {"myopic_gap_percent": "Myopic", "foresight_gap_percent": "Foresight"}
        rest = " (the first; --json has all)" * (len(self.scenarios or ()) > _MOST_ROWS_SHOWN)
        say.table("scenarios", headers, _MOST_ROWS_SHOWN, "Gap over SDDP by scenario" + rest)
