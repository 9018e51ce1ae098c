import pytest
from hypothesis import given
from hypothesis import strategies as st

from tieline.capabilities.grid.selection import GRID
from tieline.grid.edits import SetLoad
from tieline.grid.readers import load_network
from tieline.study.study import Study

CASE = load_network("case14")
ACTIONS = st.tuples(st.sampled_from(["edit", "abandon", "select", "jump"]), st.integers(1, 30))


@given(st.lists(ACTIONS, max_size=40))
def test_the_held_case_follows_any_edits_rollbacks_and_moves_of_the_head(actions):
    study = Study()
    states = study.states
    states.select(GRID, CASE, "case14")
    loads_at = {states.head: []}  # the oracle: the loads that were set on the way to each state
    for action, number in actions:
        loads = loads_at[states.head]
        edit = SetLoad(bus=1, p_mw=number, q_mvar=0)
        if action == "edit":
            states.edit(GRID, edit)
            loads_at[states.head] = [*loads, number]
        elif action == "abandon":
            with pytest.raises(KeyboardInterrupt), study.database.transaction():
                states.edit(GRID, edit)
                states.held(GRID)
                raise KeyboardInterrupt
            continue  # the next entry gets the same id, with nothing read in between
        elif action == "select":
            states.select(GRID, CASE, "case14")
            loads_at[states.head] = []
        else:
            states.move_head(list(loads_at)[number % len(loads_at)])
        loads = loads_at[states.head]
        logged = [SetLoad.model_validate_json(state.edit).p_mw for state in states.log(GRID)[1:]]
        assert logged == loads
        assert states.held(GRID).case.buses.p_load_pu[0] * 100 == pytest.approx([0, *loads][-1])
