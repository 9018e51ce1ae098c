"""What stored water is worth."""

from typing import Annotated

import numpy as np
from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.hydro import phrases
from tieline.capabilities.hydro.monthly import MOST_SAID, say_grid
from tieline.capabilities.hydro.policies import (
    Horizon,
    NamedPolicy,
    PolicyUsed,
    policy_from_file,
    standing_policy,
)
from tieline.capabilities.hydro.selection import (
    HydroCaseName,
    HydroResult,
    Month,
    ReservoirName,
    Year,
    about,
    hydro_case,
    unless_infeasible,
)
from tieline.capabilities.registry import capability
from tieline.common.arrays import Floats, Ints
from tieline.common.errors import InputError
from tieline.common.table import Record, Table
from tieline.common.text import printable
from tieline.hydro import options
from tieline.hydro.case import HydroCase, find_reservoirs, find_stages, with_stages
from tieline.report.summary import Summary

_LEVELS = np.linspace(0, 1, 11)


class WaterValueRow(Record):
    reservoir: str
    stage: int
    month: str = Field(description="With its year. Storage and value are those at its end.")
    storage_percent: float
    storage_gwh: float
    water_value_per_mwh: float


class WaterValues(HydroResult):
    """What one more MWh in a reservoir saves later, with the others at their mean storage."""

    storage_was_given: bool = False
    values: Table[WaterValueRow] | None = Field(
        None, description="By month and reservoir, at the storage given or else at its mean."
    )
    water_values: Table[WaterValueRow] | None = Field(
        None, description="For each row of `values`, from empty to full in tenths."
    )
    reservoir_count: int | None = None
    refined: bool | None = Field(None, description="Whether each level got cuts of its own.")
    horizon: Horizon | None = None
    policy: PolicyUsed | None = None

    def summarize_solved(self, say: Summary) -> None:
        assert self.values and self.horizon and self.reservoir_count
        storage = "a storage of" if self.storage_was_given else "its mean storage then,"
        is_few = len(self.values) <= MOST_SAID
        for row in range(len(self.values) if is_few else 1):
            say.at("values", row).finding(
                "At the end of {month}, water in {reservoir} is worth {water_value_per_mwh} at "
                f"{storage} {{storage_gwh}} ({{storage_percent}} full)."
            )
        if is_few:
            self._say_levels(say, self.values)
        else:
            self._say_months(say, self.values, self.reservoir_count)
        self.horizon.say_end(say.at("horizon"))
        if not self.refined:
            say.text("Values far from the mean storage are rough: ask for one reservoir and month.")
        say.note("Any other reservoirs of {case_name} are taken at their mean storage.")
        if self.policy:
            self.policy.say(say.at("policy"))

    @staticmethod
    def _say_levels(say: Summary, values: Table[WaterValueRow]) -> None:
        names = (printable(f"{row['reservoir']}, {row['month']}") for row in values.rows())
        rows = (
            [
                f"{{water_values[{level}].storage_percent}}",
                *(
                    f"{{water_values[{row * len(_LEVELS) + level}].water_value_per_mwh:bare}}"
                    for row in range(len(values))
                ),
            ]
            for level in range(0, len(_LEVELS), 2)
        )
        say.cells(["Storage", *names], rows, "Water value ({currency} per MWh) by storage")

    @staticmethod
    def _say_months(say: Summary, values: Table[WaterValueRow], count: int) -> None:
        cell = "{{values[{0}].water_value_per_mwh:bare}} at {{values[{0}].storage_percent}}"
        title = "Water value ({currency} per MWh) and storage at the end of the month"
        say_grid(say, "values", values["reservoir"][:count], len(values), cell, title)


@capability(
    "hydro",
    phrasings=[
        "[how much] [stored] water [reservoir] [{reservoir}] worth",
        "[how much] [stored] water worth [reservoir] {reservoir} [reservoir]",
        "[calculate | evaluate] [marginal] (water value [curve | function | table]"
        " | value water | value stored water"
        " | opportunity cost [stored] water)"
        " [[reservoir] {reservoir} [reservoir]]",
        "{reservoir} [reservoir] water value",
        "reservoir (most valuable water | highest water value)",
        "[month | when] water most valuable [{reservoir} [reservoir]]",
        "(mwh | gwh) [stored] water [{reservoir}] worth",
        "(mwh | gwh) [stored] water worth {reservoir}",
        "how water value [{reservoir}] (change | vary | depend) [with] (storage | level)",
        "how valuable [stored] water [{reservoir} [reservoir]]",
        "(mwh | gwh) (storage | stored) [{reservoir}] worth | (mwh | gwh) (storage"
        " | stored) worth {reservoir}",
    ],
    options=[
        *phrases.WHEN,
        *phrases.TRAINING,
        "[when | if | with] [reservoir | storage] {storage_percent} [full | storage | capacity]",
        "[when | if | with] [reservoir | storage] half full {storage_percent=50}",
        "(with | when | if | at!) [storage] {storage_gwh} [stored | storage]",
        phrases.MONTHLY,
        "(by | per | each | every | all) (reservoir | area) | (versus | by"
        " | as function) storage [level]",
    ],
    examples=["What is water worth in SECO in July"],
)
def get_water_values(
    context: Context,
    case: HydroCaseName = None,
    reservoir: ReservoirName = None,
    month: Month = None,
    year: Year = None,
    storage_percent: Annotated[
        float | None, Field(ge=0, le=100, description="Of capacity; default: the mean storage.")
    ] = None,
    storage_gwh: Annotated[float | None, Field(ge=0)] = None,
    stages: options.Stages = None,
    iterations: options.Iterations = None,
    inflows: options.Inflows = None,
    post_study_years: options.PostStudyYears | None = None,
    policy_path: Annotated[str | None, Field(description="A saved policy to use.")] = None,
) -> WaterValues:
    """Say what stored water is worth at the end of a month, by storage. Trains SDDP if need be."""
    hydro = hydro_case(context, case)
    chosen = find_reservoirs(hydro, reservoir)
    storage = _storage_asked(hydro, chosen, storage_percent, storage_gwh)

    def compute() -> WaterValues:
        asked = {"iterations": iterations, "inflows": inflows, "post_study_years": post_study_years}
        if policy_path is None:
            named = NamedPolicy.of("sddp", standing_policy(context, hydro, stages=stages, **asked))
        else:
            named = policy_from_file(context, hydro, policy_path, stages)
            if not (named.policy.training and named.trained_on_case) or any(asked.values()):
                raise InputError(
                    f"Water values need a policy that SDDP trained on {hydro.name} as it stands, "
                    f"and take its settings. Leave out {policy_path}, or the options for training."
                )
        months = find_stages(with_stages(hydro, named.policy.stages), month, year)
        key = {"policy": named, "reservoirs": chosen, "at": storage, "stages": months}
        return context.cached(
            WaterValues, hydro, key, lambda: _values(context, hydro, named, chosen, months, storage)
        )

    return unless_infeasible(WaterValues, hydro, compute)


def _storage_asked(
    case: HydroCase, chosen: Ints, percent: float | None, gwh: float | None
) -> Floats | None:
    capacity = case.reservoirs.capacity_gwh[chosen]
    if gwh is None:
        return None if percent is None else capacity * percent / 100
    if percent is not None:
        raise InputError("Give the storage in GWh or in percent, not both.")
    if gwh > capacity.min():
        raise InputError(
            f"{case.reservoirs.name[chosen[capacity.argmin()]]} holds at most "
            f"{capacity.min():,g} GWh. Ask about a storage up to that."
        )
    return np.full(len(chosen), gwh)


def _values(
    context: Context,
    case: HydroCase,
    named: NamedPolicy,
    chosen: Ints,
    stages: list[int],
    storage_gwh: Floats | None,
) -> WaterValues:
    from tieline.hydro.water_values import mean_states, water_values

    policy, capacity = named.policy, case.reservoirs.capacity_gwh[chosen]
    means = mean_states(case, policy, context.workers)[stages]
    # By stage and reservoir: the storage that was asked about, and then the levels.
    storage = np.empty((len(stages), len(chosen), 1 + len(_LEVELS)))
    storage[:, :, 0] = means[:, chosen] if storage_gwh is None else storage_gwh
    storage[:, :, 1:] = capacity[:, None] * _LEVELS
    values, refined = water_values(case, policy, stages, means, chosen, storage, context.workers)
    months = np.array([case.date_in_words(stage) for stage in stages], object)
    columns = {
        "reservoir": case.reservoirs.name[chosen, None],
        "stage": 1 + np.array(stages)[:, None, None],
        "month": months[:, None, None],
        "storage_percent": 100 * storage / capacity.clip(1e-300)[:, None],
        "storage_gwh": storage,
        "water_value_per_mwh": values,
    }
    full = {name: np.broadcast_to(column, storage.shape) for name, column in columns.items()}
    return WaterValues(
        **about(case),
        storage_was_given=storage_gwh is not None,
        values=Table(**{name: column[:, :, 0].flatten() for name, column in full.items()}),
        water_values=Table(**{name: column[:, :, 1:].flatten() for name, column in full.items()}),
        reservoir_count=len(chosen),
        refined=refined,
        horizon=Horizon.of(case, policy),
        policy=named.used,
    )
