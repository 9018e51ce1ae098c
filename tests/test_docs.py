"""The examples of each page run, in order, in an empty folder."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=name_of)
def test_examples_run(page, tieline, tmp_path, monkeypatch):
    from tieline.capabilities import registry

    monkeypatch.chdir(tmp_path)
    # An example may register a capability.
    monkeypatch.setattr(registry, "_REGISTERED", dict(registry.all_capabilities()))
    names = {"__name__": "example"}
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(code, name_of(page), "exec"), names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            if (command := line.removeprefix("uv run ")).startswith("tieline "):
                finished = tieline(*shlex.split(command, comments=True)[1:])
                assert finished.status == 0, f"{line}\n{finished.out}{finished.err}"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", BLOCK.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_capability_reference_is_current():
    from scripts.write_capability_reference import PAGE, reference

    assert PAGE.read_text() == reference(), "Run scripts/write_capability_reference.py"
