"""Writing a study as one HTML page."""

from functools import partial
from itertools import count
from pathlib import Path
from typing import Annotated

from pydantic import Field

from tieline.capabilities.context import Context, load_result
from tieline.capabilities.registry import capability
from tieline.capabilities.result import Result
from tieline.common.errors import InputError
from tieline.report.summary import Summary


class ReportFile(Result):
    """An HTML page that was written."""

    path: str

    def summarize(self, say: Summary) -> None:
        say.finding("Wrote the report to {path}. It opens in any browser, with no network.")


@capability(
    "study",
    changes=True,
    phrasings=[
        "[write [up] | make | create | generate | produce | build | save | export | prepare"
        " | do | put together | draft]"
        " [(study | html | summary | final | short)+] report [study | session | results | work"
        " | [everything] [(we | i | we've) (did | done)] | all] [far]"
        " [[and (save | write)] (as | to | into | called | named | in!) {path}]",
        "(write up | document) (study | results | everything) [(as | to | into | in!) {path}]",
        "(export | save) (study | results | everything) (as | to) html [report] [{path}]",
        "(summarize | put | save | export | collect) [all] [study | results | everything]"
        " (in! | into | as) [html] report [[to | as | called] {path}]",
        "write (it! | this! | that! | everything | results) up [(as | to | into | in!) {path}]",
    ],
    examples=["Write a report", "Write a report to study.html"],
)
def write_report(
    context: Context,
    path: Annotated[str | None, Field(description="Default: a new report.html.")] = None,
) -> ReportFile:
    """Write the whole study as one HTML page: diagrams, plots, tables, edits and calls."""
    from tieline.report.page.page import render_page, reported_ids

    study = context.study
    if path is not None and not path.casefold().endswith((".html", ".htm")):
        raise InputError(f"A report is a web page: give {path} the ending .html.")
    if not reported_ids(study) and not context.files.discard_output:
        raise InputError(
            'The study has no results to report yet. Ask first, as in "Solve IEEE 118".'
        )
    # Which name is free depends on the folder, so a replay takes the one that was chosen.
    path = path or context.read(str, lambda: _unused_name(context))

    def write(file: Path) -> None:
        progress = partial(context.workers.progress, "Writing the report")
        file.write_text(render_page(study, partial(load_result, study), progress), encoding="utf-8")

    context.write(path, write)
    return ReportFile(path=path)


def _unused_name(context: Context) -> str:
    names = (f"report{f'-{number}' * (number > 1)}.html" for number in count(1))
    return next(name for name in names if not context.files.path(name).exists())
