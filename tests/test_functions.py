from enum import Enum
from typing import NamedTuple

import numpy as np
import pytest
from polars.testing import assert_frame_equal

import surefoot as sf


class Shelf(NamedTuple):
    fresh: int
    old: int


def bakery(shelf, order):
    """Written so that it serves one state or many."""
    for demand, chance in enumerate([0.2, 0.5, 0.3]):
        sold = np.minimum(shelf.fresh + shelf.old, demand)
        left = np.minimum(shelf.fresh, shelf.fresh + shelf.old - sold)
        yield chance, Shelf(order + 0 * left, left), 3.0 * sold - order, (left == 3) & (order == 0)
    yield 0.0, Shelf(-99, -99), 0.0


def test_the_vectorized_form_builds_the_same_model():
    one = sf.from_function(bakery, Shelf(0, 0), lambda shelf: range(4 - shelf.old))
    many = sf.from_vectorized(bakery, Shelf(0, 0), range(4), available=lambda s, a: a + s.old < 4)
    assert one.states.components == ("fresh", "old")
    assert one.states.find((-99, -99)) == -1
    assert_frame_equal(one.to_frame(), many.to_frame())


def test_a_search_through_many_batches():
    def outcomes(node, action):
        return [(0.5, 2 * node + child, 1.0, node >= 2**17) for child in (0, 1)]

    mdp = sf.from_vectorized(outcomes, 1, ["down"])
    assert len(mdp.states) == 2**19 - 1
    assert sf.solve(mdp, discount=0.5).start_value == pytest.approx(2 - 0.5**17)


def test_any_hashable_is_a_state(tmp_path):
    light = Enum("Light", ["RED", "GREEN"])
    after = {light.RED: light.GREEN, light.GREEN: ("off", 1), ("off", 1): None}
    mdp = sf.from_function(
        lambda s, a: [(1, after[s], 1)], light.RED, lambda s: ["go"] * (s in after)
    )
    result = sf.solve(mdp, discount=1)
    result.save(tmp_path / "result.npz")
    for found in (result, sf.load(tmp_path / "result.npz")):
        assert [found.value(state) for state in [*after, None]] == pytest.approx([3, 2, 1, 0])


def test_the_secretary_problem_differs_by_step():
    count = 10

    def outcomes(is_best_yet, action, step):
        if action == "hire":
            return [(1, False, is_best_yet * (step + 1) / count, True)]
        return [(1 / (step + 2), True, 0), (1 - 1 / (step + 2), False, 0)]

    result = sf.solve(sf.from_function(outcomes, True, ["hire", "pass"], steps=count))
    assert result.start_value == pytest.approx(3 / count * sum(1 / k for k in range(3, count)))
    assert [result.policy(True, step) for step in (2, 3)] == ["pass", "hire"]


def test_episodes_may_end_before_the_last_step():
    mdp = sf.from_function(lambda s, a, step: [(1, s, 2, step == 1)], 0, ["a"], steps=5)
    assert sf.solve(mdp, horizon=5).start_value == pytest.approx(4)


@pytest.mark.parametrize("build", [sf.from_function, sf.from_vectorized])
@pytest.mark.parametrize(
    ("outcomes", "message"),
    [
        (lambda s, a: [(1, s + 1, 0)], "max_states=50 .* 50"),
        (lambda s, a: [(0.5, s, 0)], "state 0, action 'go' sum to 0.5"),
        (lambda s, a: [(0, s, 0)], "state 0, action 'go' sum to 0"),
        (lambda s, a: [(1, s, np.nan)], "state 0, action 'go' is nan"),
        (lambda s, a: [(1, s)], "probability, next_state, reward"),
        (lambda s, a: (1, s, 0), "probability, next_state, reward"),
        (lambda s, a: [("half", s, 0)], "'go'"),
        (lambda s, a: None, "'go'"),
        (lambda s, a: [], "no transitions"),
    ],
)
def test_faults_are_named(build, outcomes, message):
    with pytest.raises(sf.InputError, match=message):
        build(outcomes, 0, ["go"], max_states=50)


def test_vectorized_states_must_be_whole():
    with pytest.raises(sf.InputError, match="whole numbers"):
        sf.from_vectorized(lambda s, a: [(1, s / 2, 0)], 1, ["halve"])
