"""From scored runs to the result of an experiment."""

from typing import Any

import numpy as np

from tieline.agents.analyst.runs import Run
from tieline.capabilities.blind.experiment import (
    AnalystRunRow,
    ScenarioGapRow,
    SpreadRow,
    StandingRow,
)
from tieline.capabilities.blind.references import Marks, ReferenceCosts
from tieline.capabilities.blind.state import cut_count
from tieline.capabilities.hydro.selection import percent_of
from tieline.common.arrays import Floats
from tieline.common.table import Table


def best_of(runs: list[Run]) -> Run:
    return min(runs, key=lambda run: run.marks.mean_cost)


def experiment_fields(
    runs: list[Run], trajectory_ids: list[str], references: ReferenceCosts
) -> dict[str, Any]:
    myopic, sddp, foresight = references.myopic, references.sddp, references.foresight
    assert myopic and sddp and foresight
    rows = [
        _run_row(number, run, result_id, _standing(run.marks, myopic, sddp))
        for number, (run, result_id) in enumerate(zip(runs, trajectory_ids, strict=True), 1)
    ]
    analyst = Marks.mean([run.marks for run in runs])
    policies = {"myopic": myopic, "analyst": analyst, "sddp": sddp, "foresight": foresight}
    standings = (StandingRow(name=n, **_standing(m, myopic, sddp)) for n, m in policies.items())
    costs = np.array([run.marks.path_costs for run in runs])
    run_number, scenario = np.indices(costs.shape) + 1
    return {
        "sddp_mean_cost": sddp.mean_cost,
        "samples": references.samples,
        "runs": (table := Table.from_rows(AnalystRunRow, rows)),
        "spread": _spread(table),
        "best_run": 1 + int(table["mean_cost"].argmin()),
        "distinct_policies": len({row.policy_digest for row in rows}),
        "phases": best_of(runs).work.phase_table(),
        "policies": Table.from_rows(StandingRow, standings),
        "scenarios": _by_scenario(policies),
        "run_costs": Table(
            run=run_number.ravel(),
            scenario=scenario.ravel(),
            cost=costs.ravel(),
            gap_percent=np.concatenate([_path_gaps(run.marks, sddp) for run in runs]),
        ),
        "sddp_seeds": references.sddp_seeds,
    }


def _gap_percent(cost: float | None, reference: float | None) -> float | None:
    return None if cost is None or reference is None else percent_of(cost - reference, reference)


def _path_gaps(marks: Marks, sddp: Marks) -> Floats:
    return np.array(list(map(_gap_percent, marks.path_costs, sddp.path_costs, strict=True)), float)


def _standing(marks: Marks, myopic: Marks, sddp: Marks) -> dict[str, Any]:
    saving = myopic.mean_cost - marks.mean_cost
    return marks.model_dump(exclude={"path_costs"}) | {
        "gap_percent": _gap_percent(marks.mean_cost, sddp.mean_cost),
        "fresh_gap_percent": _gap_percent(marks.fresh_mean_cost, sddp.fresh_mean_cost),
        "saving_cost": saving,
        "saving_percent": percent_of(saving, myopic.mean_cost),
    }


def _run_row(number: int, run: Run, result_id: str, standing: dict[str, Any]) -> AnalystRunRow:
    return AnalystRunRow(
        **standing,
        run=number,
        seed=run.seed,
        ended=run.ended,
        calls=len(run.work.steps),
        stage_simulations=run.work.stage_simulations,
        cuts=cut_count(run.work.policy),
        input_tokens=sum(turn.input_tokens for turn in run.turns),
        output_tokens=sum(turn.output_tokens for turn in run.turns),
        analyst_seconds=run.seconds,
        policy_digest=run.work.policy_digest,
        closing_words=run.closing_words,
        trajectory_result_id=result_id,
    )


def _spread(runs: Table[AnalystRunRow]) -> Table[SpreadRow]:
    def statistics(values: Floats) -> Floats:
        deviation = values.std(ddof=1) if len(values) > 1 else 0.0
        return np.array([values.mean(), deviation, values.min(), values.max()])

    names = SpreadRow.model_fields.keys() - {"statistic"}
    return Table(
        statistic=np.array(["mean", "deviation", "best", "worst"], object),
        **{name: statistics(runs[name].astype(float)) for name in names},
    )


def _by_scenario(policies: dict[str, Marks]) -> Table[ScenarioGapRow]:
    sddp = policies["sddp"]
    return Table(
        scenario=np.arange(1, len(sddp.path_costs) + 1),
        **{f"{name}_cost": np.array(marks.path_costs) for name, marks in policies.items()},
        myopic_gap_percent=_path_gaps(policies["myopic"], sddp),
        gap_percent=_path_gaps(policies["analyst"], sddp),
        foresight_gap_percent=_path_gaps(policies["foresight"], sddp),
    )
