import math
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tieline.common.errors import InputError
from tieline.common.packing import pack, unpack
from tieline.hydro.case import HydroCase, with_stages
from tieline.hydro.outcomes import InfeasibleStageError
from tieline.hydro.paths import table_paths
from tieline.hydro.policy import myopic_policy
from tieline.hydro.reader import read_case
from tieline.hydro.simulation import simulate

TOML, CSV = "case.toml", "scenarios.csv"


@pytest.fixture(scope="module")
def changed(cases, tmp_path_factory):
    """Reads a case after one replacement in one of its files."""
    folder = tmp_path_factory.mktemp("changed")

    def read(file, old, new, name="hub"):
        shutil.copytree(cases / name, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
        text = (folder / file).read_text()
        assert old in text
        (folder / file).write_text(text.replace(old, new, 1), encoding="utf-8")
        return read_case(folder)

    return read


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (TOML, "stages = 4", "stages = 4,5", r"case\.toml.*line 4"),
        (TOML, "stages = 4", "stages = 5000", r"case\.toml: stages = 5000.*1200"),
        (TOML, "stages = 4", "stages = 5", r"scenarios\.csv: scenario 1 has no row for stage 5"),
        (TOML, "stages = 4\n", "", "stages is missing"),
        (TOML, '"2025-01"', '"2025-13"', "start: write the year and the month"),
        (TOML, "discount = 0.95", "discount = 8", "discount = 8"),
        (TOML, "max_mw = 650", "max_mw = -650", "reservoir Upper: max_mw: -650 must be at least 0"),
        (TOML, "max_mw = 650", "max_mw = nan", "reservoir Upper: max_mw: nan"),
        (TOML, "max_mw = 650", "max_mw = true", "reservoir Upper: max_mw: True"),
        (TOML, "max_mw = 650", "max_mw = [1, 2]", "by_month"),
        (TOML, "max_mw = 650", "max_mw = { monthly = [1] }", "not monthly"),
        (TOML, "max_mw = 650", "max_mw = { by_month = [1] }", "12 values from January, not 1"),
        (TOML, "max_mw = 650", "max_mw = { by_stage = [1] }", "Upper: max_mw has 1 values"),
        (TOML, "max_mw = 650", "max_mw = 650\nefficiency = 0", "efficiency: 0 must be over 0"),
        (TOML, "min_mw = 120", "min_mw = 151", "Nuclear: min_mw 151 is above max_mw 150"),
        (TOML, "share = 0.8", "share = 0.7", "area East.* sum to 0.9"),
        (TOML, "share = 0.8", "shar = 0.8", "area East: unknown key deficit.3.shar"),
        (TOML, '"Gas"', '"nuclear"', "Two thermal entries are named nuclear"),
        (TOML, '"Lower"', '"Upper"', "Two reservoir entries are named Upper"),
        (TOML, 'to = "Hub"', 'to = "West"', "link 1 runs from West to itself"),
        (TOML, 'to = "Hub"', 'to = "Hob"', "link 1: There is no area 'Hob'.* East, West, Hub"),
        (TOML, '"scenarios.csv"', '"other.csv"', r"Cannot read .*other\.csv"),
        (TOML, '"independent"', '"ar"', "uncertainty.model = 'ar'"),
        (TOML, 'model = "independent"', "first_stage = { Lake.inflow_gwh = 1 }", "Lake.inflow"),
        (CSV, "Lower.inflow_gwh", "Lower.inflow_mw", "'Lower.inflow_mw'.*inflow_gwh is missing"),
        (CSV, "Lower.inflow_gwh", "East.demand_mw", "no column Lower.inflow_gwh"),
        (CSV, "1,2,400.5", "1,1,400.5", "lines 2 and 3: scenario 1, stage 1 comes twice"),
        (CSV, "1,2,400.5", "1,0,400.5", "line 3, column stage: 0 must be from 1"),
        (CSV, "1,2,400.5", "dry,2,400.5", "line 3, column scenario: 'dry'"),
        (CSV, "400.5", "-400.5", "line 3, column Upper.inflow_gwh: -400.5 is out of range"),
        (CSV, "400.5", "400,5", "line 3 has a value under no heading"),
        (CSV, "scenario,stage", "run,step", "no header row with scenario and stage"),
    ],
)
def test_a_fault_is_named(changed, file, old, new, message):
    with pytest.raises(InputError, match=message):
        changed(file, old, new)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        (TOML, 'name = "hub"', '\ufeffname = "hub"'),
        (TOML, '"2025-01"', "2025-01-01"),
        (TOML, '"2025-01"', '"2025/1"'),
        (TOML, 'area = "East"', 'area = " EAST"'),
        (TOML, '"scenarios.csv"', "'.\\scenarios.csv'"),
        (CSV, "Upper.inflow_gwh", " upper . Inflow GWh "),
        (CSV, "1,1,334.7,206.9\n1,2,400.5,282.7", "1,2,400.5,282.7\n1.0,01,3.347E+02,206.90"),
    ],
)
def test_another_spelling_is_the_same_case(changed, cases, file, old, new):
    assert pack(changed(file, old, new)) == pack(read_case(cases / "hub"))


def test_a_history_may_name_its_months(changed):
    case = changed(
        CSV,
        "scenario,stage,Upper.inflow_gwh,Lower.inflow_gwh\n1,1,",
        "Year,Month,Upper.inflow_gwh,Lower.inflow_gwh\n1,Jan,",
    )
    assert case.uncertainty.is_history
    assert table_paths(case).values[:, 0, 0].tolist() == [334.7, 255.5, 349.6]


def test_a_column_of_remarks_is_left_aside_but_not_one_of_figures(changed, cases):
    old = "Lower.inflow_gwh\n1,1,334.7,206.9"
    noted = changed(CSV, old, "Lower.inflow_gwh,Remarks\n1,1,334.7,206.9,as in 2021")
    assert pack(noted) == pack(read_case(cases / "hub"))
    with pytest.raises(InputError, match="'East demand' is not"):
        changed(CSV, old, "Lower.inflow_gwh,East demand\n1,1,334.7,206.9,950")


def test_first_stage_may_name_a_profile(changed):
    case = changed(TOML, 'model = "independent"', "first_stage = { West.demand_mw = 123 }")
    assert [case.areas.demand_mw[case.profile_row(t), 1] for t in (0, 1, 12, 24)] == [
        123,
        *[400] * 3,
    ]


def test_profiles_go_on_past_the_horizon(cases):
    case = read_case(cases / "july-leap")
    demand = [case.areas.demand_mw[case.profile_row(stage), 0] for stage in range(60)]
    assert demand == [400, 415, 435, 460, 480, 505, 520, 560, 500, 450, 420, 410] * 5
    assert [case.hours(stage) for stage in (0, 7, 19)] == [744, 696, 672]
    with pytest.raises(InputError, match="ends at stage 8"):
        with_stages(case, 9)


def test_too_many_scenarios_are_refused(changed):
    rows = "".join(f"{scenario},1,1,1\n" for scenario in range(4, 10_002))
    with pytest.raises(InputError, match="10,001 scenarios, over the limit"):
        changed(CSV, "1,1,", rows + "1,1,")


def test_a_case_survives_the_study(sin4):
    assert pack(unpack(HydroCase, pack(sin4))) == pack(sin4)


@settings(max_examples=200)
@given(st.sampled_from([TOML, CSV]), st.data())
def test_a_damaged_file_gives_a_result_or_a_clear_error(changed, cases, file, data):
    text = (cases / "wind" / file).read_text()
    start, length = data.draw(st.integers(0, len(text))), data.draw(st.sampled_from([0, 1, 2, 30]))
    junk = data.draw(st.text('0123456789-e.,;"[]{}=\n\0 é', max_size=4))
    try:
        case = changed(file, text, text[:start] + junk + text[start + length :], "wind")
        run = simulate(case, myopic_policy(case), table_paths(case))
    except (InputError, InfeasibleStageError) as error:
        assert len(str(error)) < 1000
    else:
        assert math.isfinite(run.mean_cost)
