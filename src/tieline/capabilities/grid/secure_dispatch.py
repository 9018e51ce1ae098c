"""The preventive N-1 dispatch, and what it costs beside the economic one."""

from typing import Annotated

from pydantic import Field

from tieline.capabilities.context import Context
from tieline.capabilities.grid.contingencies import SCOPE_OPTION, ScopeArgument
from tieline.capabilities.grid.outage_setup import LIMIT_OPTIONS, CriteriaArgument
from tieline.capabilities.grid.secure_solution import SecureDispatch, SecurityFields, secure_fields
from tieline.capabilities.grid.selection import GRID, CostsFile, GridCase, grid_case
from tieline.capabilities.registry import capability
from tieline.common.errors import InputError
from tieline.grid.network import Network
from tieline.grid.opf.result import Solver
from tieline.grid.security.criteria import Criteria
from tieline.grid.security.outages import Scope
from tieline.report.summary import Summary

Penalty = Annotated[
    float | None,
    Field(
        gt=0,
        le=1e9,
        description="On each MVA of overload that remains. Default: 100 times the mean price.",
    ),
]

_OPTIONS = [*LIMIT_OPTIONS, SCOPE_OPTION, "(with | using | and) penalty {penalty_per_mwh}"]
_ECONOMIC = "(economic | economical | optimal | unconstrained | normal | least [-] cost)"
_OPERATION = "(operation | dispatch | solution | cost | opf | one)"
_PLAIN = f"({_ECONOMIC} [{_OPERATION}] | <opf> [cost])"
_SECURE = f"(<secured> [{_OPERATION}] | scopf [cost])"


@capability(
    "opf",
    phrasings=[
        "[<run> | optimize | identify] [cheapest | optimal] <secure_opf> [study | analysis]",
        "((<run> | optimize) [<opf>] | <opf>) (securely | (with | including | under | subject to)"
        " [preventive] (n-1 [security] | security | contingency) [constraint])",
        "(make | keep) [case | dispatch] [n-1] secure",
        "redispatch [case] (for! | against) (n-1 [security] | security | [all] <outages>)",
        "<outages> (can | could) no dispatch secure",
        "<outages> (cannot | can't | can not) secured",
        "(dispatch | <opf>) [can | to] (survive | secure against) (any | every | all)"
        " [single | n-1] <outages>",
        "dispatch that! is! [n-1] secure",
    ],
    options=_OPTIONS,
    examples=["Find the secure dispatch of IEEE 30", "Run a security-constrained OPF"],
)
def solve_secure_dispatch(
    context: Context,
    case: GridCase = None,
    outages: ScopeArgument = "all",
    criteria: CriteriaArgument = None,
    penalty_per_mwh: Penalty = None,
    solver: Annotated[Solver, Field(description="For the economic dispatch.")] = "auto",
    costs_file: CostsFile = None,
) -> SecureDispatch:
    """Find the cheapest dispatch that stays within limits after any one outage (preventive N-1).

    A full AC sweep checks it. Outages that no dispatch can secure are listed, with the reason.
    """
    network = grid_case(context, case, costs_file)
    return secure_dispatch(context, network, criteria, outages, penalty_per_mwh, solver)


def secure_dispatch(
    context: Context,
    network: Network,
    criteria: Criteria | None,
    scope: Scope = "all",
    penalty_per_mwh: float | None = None,
    solver: Solver = "auto",
) -> SecureDispatch:
    """The cached secure dispatch of any network."""
    given = criteria or Criteria()

    def compute() -> SecureDispatch:
        from tieline.grid.secure.solve import solve_secure

        result = solve_secure(network, given, scope, penalty_per_mwh, solver, context.workers)
        return SecureDispatch(**secure_fields(network, result, given), scope=scope)

    options = {"criteria": given, "scope": scope, "penalty": penalty_per_mwh, "solver": solver}
    return context.cached(SecureDispatch, network, options, compute)


def latest_secure_dispatch(
    context: Context, network: Network, criteria: Criteria
) -> tuple[SecureDispatch, Criteria]:
    """The one last found for the study's network, and its criteria but for those that are given."""
    last = context.fresh(SecureDispatch, GRID) if network is context.current(GRID) else None
    if last is None:
        return secure_dispatch(context, network, criteria), criteria
    return last, last.criteria.changed(criteria.model_dump(exclude_unset=True))


class SecurityComparison(SecurityFields):
    case_name: str
    edition: str
    secure_result_id: str

    def summarize(self, say: Summary) -> None:
        self.say_security(
            say,
            "Security-constrained operation of {case_name} ({edition}) costs "
            "{security_cost_per_hour} ({security_cost_percent}) more than economic operation",
        )


@capability(
    "opf",
    phrasings=[
        f"[compare | difference [between] | put | <run>] ({_PLAIN} (and | with | versus"
        f" | to | against) {_SECURE} | {_SECURE} (and | with | versus | to | against"
        f" | minus) {_PLAIN}) [side by side | [and] compare [them | cost]]",
        "[extra | additional] (cost | price) of! ([n-1] (security | reliability)"
        " | <secured>) | security premium",
        "([n-1] security | n-1 | [operating] <secured>) cost | [more | extra] cost to"
        " [make] <secured>",
        f"more [expensive] {_SECURE} [cost] [than {_PLAIN}]",
        f"[<run>] {_SECURE} and compare (with | to | against) {_PLAIN}",
        f"[<run>] {_PLAIN} and compare (with | to | against) {_SECURE}",
        "[n-1] security add to cost",
        f"(more | extra) cost to [<run> | operate] <secured> than [to] [<run>] {_PLAIN}",
        "[more | extra] pay (for! ([n-1] security | n-1 | <secure_opf>) | to <secured>)",
    ],
    options=_OPTIONS,
    examples=[
        "Compare economic and security-constrained operation",
        "What is the cost of security?",
    ],
)
def compare_secure_dispatch(
    context: Context,
    case: GridCase = None,
    outages: ScopeArgument = "all",
    criteria: CriteriaArgument = None,
    penalty_per_mwh: Penalty = None,
) -> SecurityComparison:
    """The cost of N-1 security, and the violations of the economic and of the secure dispatch."""
    network = grid_case(context, case)
    found = secure_dispatch(context, network, criteria, outages, penalty_per_mwh)
    if not found.solved:
        raise InputError(
            f"There is nothing to compare: the optimal power flow of {network.name} has no "
            "solution. Solve it to see why."
        )
    names = SecurityComparison.model_fields.keys() - {"result_id", "secure_result_id"}
    result = SecurityComparison(
        **{name: getattr(found, name) for name in names}, secure_result_id=found.result_id
    )
    return context.store(result, drawn_from=found)
