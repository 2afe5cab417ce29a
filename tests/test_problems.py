import numpy as np
import polars as pl
import pytest

import surefoot as sf
from surefoot import problems

SIZED = "garnet", "grid-world", "inventory", "queue", "machine-replacement", "river-swim"


@pytest.mark.parametrize("name", SIZED)
@pytest.mark.parametrize("criterion", [{"discount": 0.99}, {"average": True}])
def test_the_default_agrees_with_the_linear_program(name, criterion):
    mdp = problems.BY_NAME[name](15)
    assert len(mdp.states) in (15, 16, 225)
    expected = sf.solve(mdp, **criterion, method="linear-program").values
    assert sf.solve(mdp, **criterion).values == pytest.approx(expected, rel=1e-7)


def test_a_garnet_has_distinct_successors_and_follows_its_seed():
    frame = problems.garnet(6, 50, 5, rng=1).to_frame()
    assert set(frame.group_by("state", "action").agg(pl.n_unique("next_state"))["next_state"]) == {
        5
    }
    assert frame.equals(problems.garnet(6, 50, 5, rng=1).to_frame())
    assert not frame.equals(problems.garnet(6, 50, 5, rng=2).to_frame())


def test_a_grid_without_slips_costs_the_distance():
    result = sf.solve(problems.grid_world(7, slip=0), discount=1)
    assert result.values == pytest.approx([x + y - 12 for x, y in result.states])


def test_the_best_policies_have_their_textbook_shapes():
    def actions(mdp):
        return sf.solve(mdp, discount=0.99).to_frame()["action"].to_list()

    replace = actions(problems.machine_replacement())
    assert replace == sorted(replace)
    assert set(replace) == {"keep", "replace"}
    orders = np.array(actions(problems.inventory()))
    reorder_point = np.count_nonzero(orders)
    assert len(set(orders[:reorder_point] + np.arange(reorder_point))) == 1
    assert set(actions(problems.river_swim())) == {"right"}


def test_icu_sepsis_has_its_published_values():
    mdp = problems.icu_sepsis()
    assert sf.solve(mdp, discount=1).start_value == pytest.approx(0.875, abs=5e-4)
    clinicians = sf.evaluate(mdp, problems.icu_sepsis_clinicians(), discount=1)
    assert clinicians.start_value == pytest.approx(0.782, abs=5e-4)
    at_random = sf.evaluate(mdp, np.full((716, 25), 1 / 25), discount=1)
    assert at_random.start_value == pytest.approx(0.78, abs=5e-3)


@pytest.mark.parametrize("build", [problems.garnet, problems.grid_world, problems.queue])
@pytest.mark.parametrize("size", [0, 2.5, 10**12])
def test_bad_sizes_are_refused(build, size):
    with pytest.raises(sf.InputError):
        build(size)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("inventory", {"max_demand": 10**6}),
        ("inventory", {"capacity": 10**7, "max_order": 10**6}),
        ("hard_tree", {"depth": 10**9}),
        ("hard_w", {"actions": 10**11}),
        ("combination_lock", {"actions": 10**11}),
        ("soccer", {"width": 1000, "height": 1000}),
        ("pursuit_evasion", {"size": 1000}),
        ("bandit", {"means": []}),
        ("bandit", {"means": [0.5, 1.5]}),
        ("bandit", {"means": [[0.5]]}),
    ],
)
def test_impossible_problems_are_refused_before_they_are_built(name, settings):
    with pytest.raises(sf.InputError):
        getattr(problems, name)(**settings)
