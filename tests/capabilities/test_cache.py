import pytest

from tieline.capabilities import context, registry
from tieline.capabilities.runner import Runner
from tieline.capabilities.versions import versions


@pytest.fixture
def runner(toy):
    runner = Runner()
    runner.call("toy_total", {"case": "case14"})
    return runner


def total(runner, **arguments):
    outcome = runner.call("toy_total", arguments)
    return outcome.result.result_id, outcome.cached


def test_results_are_found_by_content_however_the_case_was_reached(runner):
    runner.call("toy_edit", {"p_mw": 5})
    assert total(runner) == ("r2", True)
    runner.call("toy_edit", {"p_mw": 0})
    assert total(runner) == ("r1", True)
    assert total(runner, copies=2) == ("r3", False)


def test_a_change_of_the_code_empties_the_cache(runner, monkeypatch):
    monkeypatch.setattr(context, "versions", lambda: versions() | {"sources": "mended"})
    assert total(runner) == ("r2", False)


def test_what_rests_on_interrupted_work_is_not_reused(runner, toy, monkeypatch):
    add_up = toy.add_up

    @registry.capability("opf")
    def toy_outer(context) -> toy.ToyLoads:
        def compute():
            toy.toy_total(context, copies=2)
            return add_up(context.current(toy.GRID))

        return context.cached(toy.ToyLoads, context.current(toy.GRID), {}, compute)

    with monkeypatch.context() as patch:
        cut_short = {"status": "interrupted"}
        patch.setattr(toy, "add_up", lambda *given: add_up(*given).model_copy(update=cut_short))
        runner.call("toy_outer", {})
    assert [runner.call("toy_outer", {}).cached for _ in range(2)] == [False, True]
