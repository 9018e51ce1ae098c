"""What can be asked, and of which built-in cases."""

from tieline.capabilities.context import Context
from tieline.capabilities.registry import all_capabilities, capability
from tieline.capabilities.result import Result
from tieline.common.table import Record, Table
from tieline.grid.readers.builtin import BUILTIN_NAMES
from tieline.report.summary import Summary

_TOPICS = {
    "opf": "Power flow, dispatch and what-ifs",
    "contingency": "Contingencies",
    "hydro": "Hydrothermal scheduling",
    "study": "The study",
}


class ExampleRow(Record):
    topic: str
    request: str
    capability: str


class Help(Result):
    pglib_cases: list[str]
    matpower_cases: list[str]
    examples: Table[ExampleRow]

    def summarize(self, say: Summary) -> None:
        say.finding("Name a case by its path: MATPOWER, PSS/E RAW, pandapower or PowerModels.")
        say.text(
            "Built in are {pglib_cases} from PGLib-OPF, which have branch ratings; MATPOWER's "
            "classic {matpower_cases}; and the hydrothermal example, sin4."
        )
        topics = self.examples["topic"].tolist()
        for row, topic in enumerate(topics):
            if row == topics.index(topic):
                say.at("examples", row).text("{topic}:")
            say.at("examples", row).item("{request}")
        say.text('Join requests with "then".')


def help_result() -> Help:
    rows = (
        ExampleRow(topic=topic, request=each.examples[0], capability=each.name)
        for area, topic in _TOPICS.items()
        for each in all_capabilities().values()
        if each.area == area and each.examples
    )
    return Help(
        pglib_cases=[name for name in BUILTIN_NAMES if name.startswith("ieee")],
        matpower_cases=[name for name in BUILTIN_NAMES if name.startswith("case")],
        examples=Table.from_rows(ExampleRow, rows),
    )


@capability(
    "study",
    phrasings=[
        "help | usage | what! do | what! can (i | tieline) (ask | do)",
        "how (use | start) [tieline]",
        "[available] (example [request | question] | command | capability) [available]",
        "(available | built [-] in! | example | test | sample) case [available]",
        "case (available | built [-] in! | can (i | we) (use | load | solve)) | which! cases have",
    ],
    examples=["Which cases are available?"],
)
def get_help(context: Context) -> Help:
    """List the built-in cases, and a sample request for each capability."""
    return help_result()
