"""Which hydrothermal case a call is about, and what all its results share."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.files import Files
from tieline.capabilities.result import Result
from tieline.hydro.case import HydroCase
from tieline.hydro.outcomes import InfeasibleStageError
from tieline.hydro.reader import read_case
from tieline.report.summary import Summary
from tieline.study.states import subject
from tieline.study.study import Study

HYDRO = subject(
    "hydro",
    HydroCase,
    "No hydrothermal case is selected yet. Name sin4, or give the path of a TOML file.",
)

HydroCaseName = Annotated[
    str | None,
    Field(
        description="sin4, a TOML file, or a folder with case.toml. Naming a case selects it "
        "unedited: leave this out to go on with the current, edited one."
    ),
]
Month = Annotated[int | None, Field(ge=1, le=12, description="1 is January.")]
Year = Annotated[int | None, Field(ge=1, le=9999)]
ReservoirName = Annotated[
    str | None, Field(description="A reservoir, or an area for those in it; default: all.")
]


def hydro_case(context: Context, case: str | None) -> HydroCase:
    """Select the named case. Without a name, return the current one or else select the example."""
    if case is None:
        if context.study.states.log(HYDRO):
            return context.current(HYDRO)
        context.notices.append("No hydrothermal case was named, so this is the example, sin4.")
    read = context.read(HydroCase, lambda: _read(case, context.files))
    return context.select(HYDRO, read, read.name)


def case_meant(study: Study, files: Files, case: str | None) -> HydroCase:
    """The case that `hydro_case` would give, with nothing selected or stored."""
    if case is None and study.states.log(HYDRO):
        return study.states.held(HYDRO).case
    return _read(case, files)


def _read(case: str | None, files: Files) -> HydroCase:
    return read_case(case or "sin4", files.path)


class HydroResult(Result):
    """If a stage is infeasible, the fields that a subclass adds are null."""

    status: Literal["solved", "infeasible"] = "solved"
    case_name: str
    edition: str = Field(description="What a built-in case is; empty for a file.")
    currency: str
    message: str | None = Field(None, description="Why the case is infeasible.")
    infeasible_stage: int | None = None
    infeasible_area: str | None = None

    def summarize(self, say: Summary) -> None:
        if self.status == "infeasible":
            say.finding("{message}")
            return
        self.summarize_solved(say)
        if self.edition:
            say.note("{case_name} is {edition}.")

    @abstractmethod
    def summarize_solved(self, say: Summary) -> None: ...


def about(case: HydroCase) -> dict[str, Any]:
    return {"case_name": case.name, "edition": case.edition, "currency": case.currency}


def percent_of(part: float, whole: float) -> float | None:
    """Of the whole's size. Null for a whole of zero, unless the part is zero too."""
    return 100 * part / abs(whole) if whole else None if part else 0.0


def unless_infeasible[R: HydroResult](
    kind: type[R], case: HydroCase, compute: Callable[[], R]
) -> R:
    try:
        return compute()
    except InfeasibleStageError as error:
        return kind(
            **about(case),
            status="infeasible",
            message=error.message,
            infeasible_stage=error.stage,
            infeasible_area=error.area,
        )
