from dataclasses import replace

import numpy as np
import pytest

from tieline.common.errors import InputError
from tieline.hydro.case import with_stages
from tieline.hydro.inflows import fit_model, persistence, sample_paths
from tieline.hydro.paths import table_paths
from tieline.hydro.reader import read_case


def with_history(case, months, values, start_month=0, stages=12):
    """`months` count from January of the year 0."""
    months = np.asarray(months)
    table = replace(
        case.uncertainty, is_history=True, scenario=months // 12, period=months % 12, values=values
    )
    return replace(case, uncertainty=table, start_month=start_month, stages=stages, known_stages=99)


def made_up_history(case, memory):
    rng, wetness, rows = np.random.default_rng(0), np.zeros((2, 4)), []
    for month in range(12 * 80):
        now = memory @ wetness + 0.6 * rng.normal() + 0.4 * rng.normal(size=4)
        wetness = np.array([now, wetness[0]])
        rows.append(
            np.array([900, 400, 300, 80]) * (1.5 + np.cos(month / 1.91)) * np.exp(0.3 * now)
        )
    return with_history(case, 12 * 1940 + np.arange(len(rows)), np.array(rows))


@pytest.fixture(params=["made up", "brazil4"])
def history(request, sin4):
    if request.param == "brazil4":
        return request.getfixturevalue("brazil4")
    return made_up_history(sin4, np.array([0.5, 0.3]))


def correlation(one, other):
    standard = [(values - values.mean(axis=0)) / values.std(axis=0) for values in (one, other)]
    return (standard[0] * standard[1]).mean(axis=0)


def test_samples_reproduce_the_history(history):
    nothing = np.empty(0, int)
    table = replace(history.uncertainty, first_stage_columns=nothing, first_stage_values=nothing)
    case = replace(history, uncertainty=table, stages=24)
    seen = table.values.reshape(-1, 12, 4)
    for year in np.split(
        sample_paths(fit_model(case, "par"), 20_000).draws(slice(None)), 2, axis=1
    ):
        assert year.mean(axis=0) == pytest.approx(seen.mean(axis=0), rel=0.02)
        assert year.std(axis=0) == pytest.approx(seen.std(axis=0), rel=0.08)
        lagged = [correlation(paths[:, 1:], paths[:, :-1]) for paths in (year, seen)]
        assert lagged[0] == pytest.approx(lagged[1], abs=0.06)
        second = [correlation(paths[:, 2:], paths[:, :-2]) for paths in (year, seen)]
        assert np.abs(second[0] - second[1]).mean() < 0.06
        across = [correlation(paths, np.roll(paths, 1, axis=2)) for paths in (year, seen)]
        assert np.abs(across[0] - across[1]).mean() < 0.035


def test_a_table_of_scenarios_is_fitted_stage_by_stage(sin4):
    seen = table_paths(sin4).values
    drawn = sample_paths(fit_model(sin4, "par"), 20_000).draws(slice(None))
    assert drawn.mean(axis=0) == pytest.approx(seen.mean(axis=0), rel=0.02)
    assert drawn.std(axis=0) == pytest.approx(seen.std(axis=0), rel=0.03)
    expected = correlation(seen[:, 1:], seen[:, :-1])
    assert correlation(drawn[:, 1:], drawn[:, :-1]) == pytest.approx(expected, abs=0.03)


def test_independent_samples_are_whole_rows_of_their_stage(cases):
    case = read_case(cases / "wind")
    rows, drawn = table_paths(case).values, sample_paths(fit_model(case), 3000).draws(slice(None))
    is_row = (drawn[:, None] == rows).all(axis=3)
    assert is_row.any(axis=1).all()
    assert is_row.mean(axis=0) == pytest.approx(np.full((3, 4), 1 / 3), abs=0.03)


def test_persistence_is_told_from_chance(sin4, cases):
    assert persistence(made_up_history(sin4, np.array([0.7, 0.0]))) == pytest.approx(0.7, abs=0.06)
    assert persistence(made_up_history(sin4, np.zeros(2))) == 0
    assert persistence(read_case(cases / "hub")) == 0


def test_a_history_gives_the_runs_that_it_has_whole(sin4):
    months = np.array([m for m in range(12 * 2000, 12 * 2004 + 11) if m != 12 * 2002])
    case = with_history(sin4, months, np.tile(months[:, None], 4).astype(float), 10, stages=4)
    paths = table_paths(case)
    assert paths.scenario.tolist() == [2000, 2002, 2003]
    assert (paths.values[1, :, 0] - 12 * 2002).tolist() == [10, 11, 12, 13]
    assert [len(openings) for openings in fit_model(case).openings] == [5, 4, 4, 5]
    with pytest.raises(InputError, match="no run of 40 months from a November"):
        table_paths(with_stages(case, 40))


def test_a_constant_inflow_has_no_memory(sin4):
    case = with_history(sin4, np.arange(360), np.full((360, 4), 0.1))
    assert fit_model(case, "par").lags == 0
