import base64
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tieline as api
from tieline.report.plots.positions import positions

CASES = Path(__file__).parents[1] / "cases"
HOSTILE = "</script><img src=x onerror=document.title='hit'>${x}$\\frac{{7*7}}"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Both fields, with markup in a case's name, a circuit id, a contingency and a reservoir."""
    folder = tmp_path_factory.mktemp("report")
    raw = (CASES / "grid/psse-raw/case.raw").read_text()
    (folder / "<b>grid.raw").write_text(raw.replace("'7 '", "'<i'"))
    label = HOSTILE.replace("'", "")
    (folder / "list.con").write_text(
        f"CONTINGENCY '{label}'\n OPEN BRANCH FROM BUS 101 TO BUS 102\nEND\nEND\n"
    )
    shutil.copytree(CASES / "hydro/classic", folder / "hydro")
    name = re.search(
        r'\[\[reservoir\]\]\s+name = "(\w+)"', (folder / "hydro/case.toml").read_text()
    )
    for file in ("case.toml", "scenarios.csv"):
        path = folder / "hydro" / file
        path.write_text(path.read_text().replace(name[1], "<u>$x^$"))
    with api.Study(folder / "study.tieline") as study:
        study.run_n1_contingency_analysis(folder / "<b>grid.raw", outages_file=folder / "list.con")
        study.solve_base_case()
        study.compare_hydro_policies(folder / "hydro")
        study.get_water_values()
        study.ask("Solve IEEE 118, then increase the load at bus 10 to 50 MW, then run N-1")
        study.propose_remedies()
        study.write_report(folder / "report.html")
        yield study


@pytest.fixture(scope="module")
def page(study):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        if os.environ.get("CI"):
            pytest.fail("CI has no chromium")
        pytest.skip("chromium is not on the PATH")
    quiet = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium, args=quiet).new_page()
        page.faults, page.fetched = [], []
        page.on("pageerror", lambda error: page.faults.append(error))
        page.on("console", lambda message: page.faults.append(message.text))
        page.on("request", lambda request: page.fetched.append(request.url))
        page.goto((study.runner.study.path.parent / "report.html").as_uri())
        yield page
    assert page.faults == []


def last(study, kind):
    stored = [each for each in study.runner.study.results() if each.kind == kind][-1]
    return study.result(stored.result_id)


def pixels(page, section):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    return section.locator("canvas").evaluate("(canvas) => canvas.toDataURL()")


def test_the_page_fetches_nothing_and_its_images_load(page):
    assert [url for url in page.fetched if not url.startswith("data:")] == [page.url]
    widths = page.evaluate("[...document.images].map((image) => image.naturalWidth)")
    assert len(widths) > 10
    assert all(widths)


def test_names_stay_text(page):
    text = page.locator("body").inner_text()
    for name in ("<b>grid", "</script><img src=x", "{{7*7}}", "<u>$x^$"):
        assert name in text
    assert page.locator("b, u, img[src=x]").count() == 0
    assert page.title() != "hit"
    plot = page.locator("img[alt=Storage]").first.get_attribute("src").partition(",")[2]
    assert b"&lt;u&gt;$x^$" in base64.b64decode(plot)


def test_a_figure_links_to_its_call(page):
    link = page.locator("a.figure", has_text="97,213.61 per hour").first
    assert link.get_attribute("title").endswith("objective_cost")
    assert "solve_acopf_case" in page.locator(link.get_attribute("href")).inner_text()
    dangling = "[...document.links].filter((a) => !document.querySelector(a.hash)).length"
    assert page.evaluate(dangling) == 0


def test_choosing_an_outage_shows_what_it_overloads(page, study):
    sweep = last(study, "ContingencyAnalysisResult")
    section = page.locator(f"#{sweep.result_id}")
    before = pixels(page, section)
    section.locator(".outages tr[data-row='1']").click()
    reading = section.locator(".reading").inner_text()
    for violation in sweep.outages.row(1)["violations"][:3]:
        assert f"{violation['name']} at {violation['loading_percent']:.1f}%" in reading
    assert pixels(page, section) != before
    assert "redispatch" in section.locator(".outages tr[data-row='1']").inner_text()


def test_the_diagram_zooms_and_recolours(page):
    section = page.locator("section", has=page.locator("option[value=price]")).first
    seen = {pixels(page, section)}
    for mode in ("voltage", "price"):
        section.locator(".colour").select_option(mode)
        seen.add(pixels(page, section))
    section.locator(".closer").click()
    assert len({*seen, pixels(page, section)}) == 4


def test_outages_sort_by_value(page, study):
    sweep = last(study, "ContingencyAnalysisResult")
    table = page.locator(f"#{sweep.result_id} .outages")
    table.locator("th", has_text="Lost load").click()
    worst = max(sweep.outages.rows(), key=lambda row: row["lost_load_mw"])
    assert worst["name"] in table.locator("tbody tr").first.inner_text()


def test_the_command_writes_the_report(tieline, study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with api.Study("small.tieline") as small:
        assert "no results" in small.ask("write a report").answer
        small.solve_base_case("case14")
        Path("report.html").write_text("mine")
        assert "report-2.html" in small.ask("write a report").answer
    assert Path("report.html").read_text() == "mine"
    assert tieline("report", "-o", "out.html", "--study", "small.tieline").status == 0
    assert "13.4 MW" in Path("out.html").read_text()  # MATPOWER's losses
    assert tieline("replay", "small.tieline").status == 0
    assert tieline("report", "-o", "out.html").status == 2


def test_the_fan_chart_holds_the_percentiles(study):
    comparison = last(study, "HydroComparison")
    policy = next(row for row in comparison.policies.rows() if row["name"] == "sddp")
    rows = study.result(policy["operation_result_id"]).reservoirs.to_pandas()
    by_stage = (100 * rows.storage_gwh / rows.capacity_gwh).groupby(rows.stage)
    axes = study.plots(comparison)["storage"].axes[0]
    assert axes.lines[0].get_ydata() == pytest.approx(by_stage.mean().to_numpy())
    band = axes.collections[1].get_paths()[0].vertices
    assert band[band[:, 0] == 0, 1].max() == pytest.approx(by_stage.quantile(0.9).iloc[0])


def test_the_grid_plots_come_from_python(study):
    solution = last(study, "ACOPFSolution")
    plots = study.plots(solution.result_id)
    assert list(plots) == ["network", "voltage_profile", "dispatch"]
    assert plots["voltage_profile"].axes[0].lines[0].get_ydata().min() == solution.min_voltage_pu


def test_a_result_shows_as_tables_in_a_notebook(study):
    shown = last(study, "PowerFlowResult")._repr_html_()
    assert "<th>vm_pu</th>" in shown
    assert "&lt;b&gt;grid" in shown
    assert "<table>" in study.ask("which five lines are most loaded")._repr_html_()


@given(st.integers(1, 12), st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), max_size=20))
def test_any_graph_gets_distinct_places(count, pairs):
    ends = np.array([pair for pair in pairs if max(pair) < count], dtype=int).reshape(-1, 2)
    points = positions(count, ends[:, 0], ends[:, 1])
    assert ((points >= 0) & (points <= 1)).all()
    assert len(np.unique(points.round(4), axis=0)) == count
