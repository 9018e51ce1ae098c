"""A study as one HTML page that needs no network."""

import base64
import hashlib
import json
from collections import Counter
from collections.abc import Callable
from functools import cache
from importlib.resources import files

from tieline.report.page.markup import templates
from tieline.report.page.sections import Story
from tieline.report.plots.canvas import Load
from tieline.study.study import Study

MOST_DRAWN = 3  # of one kind of result: the latest
MOST_CALLS = 500
# These tell of the study or of a file, or are the working of a result that has a section.
_NO_SECTION = {"EditLog", "AgentContext", "ContingencyStatus", "AnalystTrajectory", "ReportFile"}
_NO_SECTION |= {"ExportedTable", "ExportedCase", "PolicySaved"}


def reported_ids(study: Study) -> list[str]:
    """The results that were asked for, and the solution of the grid as it stands."""
    asked, current = {call.result_id for call in study.calls()}, study.current_fingerprints()
    return [
        stored.result_id
        for stored in study.results()
        if stored.kind not in _NO_SECTION
        and not stored.kind.startswith("Blind")
        and (
            stored.result_id in asked
            or not stored.call_id
            or (
                stored.kind in ("ACOPFSolution", "PowerFlowResult")
                and stored.fingerprint in current
            )
        )
    ]


def render_page(study: Study, load: Load, progress: Callable[[int, int], None]) -> str:
    load, names, drawn = cache(load), reported_ids(study), Counter[str]()
    story, sections = Story(study, load), []
    for done, name in enumerate(reversed(names)):
        progress(done, len(names))
        result = load(name)
        sections.append(story.section(result))
        drawn[type(result).__name__] += 1
        if drawn[type(result).__name__] <= MOST_DRAWN:
            story.illustrate(sections[-1], result)
    sections.reverse()
    assets = files(__package__) / "templates"
    script = (assets / "page.js").read_text(encoding="utf-8")
    needed = {section.call_id for section in sections}
    calls = list(story.calls.values())
    cases = dict.fromkeys(filter(None, (getattr(load(name), "case_name", "") for name in names)))
    return (
        templates()
        .get_template("page.html")
        .render(
            title=", ".join(cases) or "a study",
            sections=sections,
            history=[s for s in study.states.history(study.states.head) if s.subject != "blind"],
            turns=study.turns(),
            calls=[
                c for n, c in enumerate(calls) if c.id in needed or n >= len(calls) - MOST_CALLS
            ],
            call_count=len(calls),
            as_json=lambda value: json.dumps(value, ensure_ascii=False)[:600],
            style=(assets / "page.css").read_text(encoding="utf-8"),
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )
