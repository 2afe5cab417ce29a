import numpy as np
import pytest
from scipy import sparse

import surefoot as sf

RNG = np.random.default_rng(0)
P = RNG.dirichlet(np.ones(4), (4, 3)) * (RNG.random((4, 3, 4)) < 0.8) + 0.1 * np.eye(4)[:, None]
P /= P.sum(axis=2, keepdims=True)
BY_OUTCOME = RNG.normal(size=P.shape)
R = (P * BY_OUTCOME).sum(axis=2)


def naive_values(P, R, discount=0.9):
    values = np.zeros(len(P))
    for _ in range(400):
        values = (R + discount * P @ values).max(axis=1)
    return values


def per_action(array, kind=np.array):
    return [kind(array[:, action]) for action in range(3)]


def changed(array, index, value):
    array = array.copy()
    array[index] = value
    return array


LAYOUTS = {
    "dense": lambda: sf.MDP(P, R),
    "lists": lambda: sf.MDP(P.tolist(), R.tolist()),
    "fortran": lambda: sf.MDP(np.asfortranarray(P), np.asfortranarray(R)),
    "by outcome": lambda: sf.MDP(P, BY_OUTCOME),
    "flat": lambda: sf.MDP(P.reshape(12, 4), R.ravel()),
    "csr": lambda: sf.MDP(sparse.csr_matrix(P.reshape(12, 4)), R),
    "shared": lambda: sf.MDP(sparse.csr_array(P.reshape(12, 4)), R, copy=False),
    "coo": lambda: sf.MDP(*(sparse.coo_array(a.reshape(12, 4)) for a in (P, BY_OUTCOME))),
    "csr rewards": lambda: sf.MDP(P, sparse.csr_matrix(BY_OUTCOME.reshape(12, 4))),
    "sparse list": lambda: sf.MDP(per_action(P, sparse.csr_array), R),
    "sparse list, dense rewards": lambda: sf.MDP(
        per_action(P, sparse.csr_array), per_action(BY_OUTCOME)
    ),
    "toolbox": lambda: sf.MDP.from_action_matrices(P.transpose(1, 0, 2), R),
    "toolbox by outcome": lambda: sf.MDP.from_action_matrices(
        per_action(P), per_action(BY_OUTCOME)
    ),
    "toolbox sparse": lambda: sf.MDP.from_action_matrices(
        per_action(P, sparse.csr_matrix), per_action(BY_OUTCOME, sparse.csr_matrix)
    ),
    "new rewards": lambda: sf.MDP(P, -R).with_rewards(BY_OUTCOME),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_agree(layout):
    assert sf.solve(LAYOUTS[layout](), discount=0.9).values == pytest.approx(naive_values(P, R))


def test_rewards_by_state():
    expected = naive_values(P, R[:, :1])
    assert sf.solve(sf.MDP(P, R[:, 0]), discount=0.9).values == pytest.approx(expected)


def test_single_precision_is_rescaled_with_a_note():
    mdp = sf.MDP(P.astype(np.float32), R)
    assert "Rescaled" in mdp.notes[0]
    assert sf.solve(mdp, discount=0.9).values == pytest.approx(naive_values(P, R), rel=1e-5)


@pytest.mark.parametrize("row", [0.0, np.nan, P[1, 2]])
@pytest.mark.parametrize("rewards", [R, BY_OUTCOME])
@pytest.mark.parametrize("sign", [1, -1])
def test_an_unavailable_action_may_have_any_row(row, rewards, sign):
    mdp = sf.MDP(
        changed(P, (1, 2), row), sign * changed(rewards, (1, 2), -np.inf), minimize=sign < 0
    )
    result = sf.solve(mdp, discount=0.9)
    assert sign * result.values == pytest.approx(naive_values(P, changed(R, (1, 2), -np.inf)))
    assert result.q_values[1, 2] == -sign * np.inf


@pytest.mark.parametrize("make", [np.array, lambda a: sparse.csr_array(a.reshape(12, 4))])
def test_the_model_is_safe_from_later_changes_to_its_arrays(make):
    full = (P + 0.25) / 2
    transitions, rewards = make(full), R.copy()
    mdp = sf.MDP(transitions, rewards)
    transitions *= 0.5
    rewards *= 0.5
    assert sf.solve(mdp, discount=0.9).values == pytest.approx(naive_values(full, R))


def test_the_users_matrix_is_never_changed():
    unsorted = sparse.csr_array(([0.25, 0.5, 0.25, 1.0], [1, 0, 1, 0], [0, 3, 4]), shape=(2, 2))
    sf.MDP(unsorted, [1, 2], copy=False)
    assert unsorted.indices.tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((changed(P, (2, 1), P[2, 1] * 0.9), R), "state 2, action 1 sum to 0.9"),
        ((changed(P, (2, 1), 0), R), "state 2, action 1 sum to 0,.*-inf"),
        ((changed(P, (2, 1), [1.5, -0.5, 0, 0]), R), "state 2, action 1 is -0.5"),
        ((changed(P, (2, 1, 0), np.nan), R), "state 2, action 1 is nan"),
        ((changed(P, (2, 1, 0), np.inf), R), "state 2, action 1 sum to inf"),
        ((P, changed(R, (3, 0), np.nan)), "state 3, action 0 is nan"),
        ((P, changed(BY_OUTCOME, (3, 0, 3), np.inf)), "state 3, action 0 is inf"),
        ((P, changed(R, 3, -np.inf)), "Every action of state 3"),
        ((P, R.T), "transposed"),
        ((P.transpose(1, 0, 2), R), "from_action_matrices"),
        ((P[0], R), "shape"),
        (([[1], [1, 2]], R), "rectangular"),
        ((P, np.ma.masked_less(R, 0)), "masked"),
        ((P + 0j, R), "real numbers"),
        ((P, R, 7), "no state 7"),
        ((P, R, [0.5, 0.5]), "each of the 4 states"),
        ((P, R, {0: 0.5, 1: 0.4}), "sum to 0.9"),
    ],
)
def test_bad_arrays_are_named(arguments, message):
    with pytest.raises(sf.InputError, match=message):
        sf.MDP(*arguments)


def test_new_rewards_cannot_revive_an_action():
    with pytest.raises(sf.InputError, match="no outcomes for state 1, action 2"):
        sf.MDP(P, changed(R, (1, 2), -np.inf)).with_rewards(R)


def test_labels():
    states = [(0, "low"), (0, "high"), (1, "low"), (1, "high")]
    mdp = sf.MDP(P, R, start=(1, "low"), states=states, actions="abc")
    result, plain = sf.solve(mdp, discount=0.9), sf.solve(sf.MDP(P, R), discount=0.9)
    assert [result.policy(state) for state in states] == ["abc"[plain.policy(s)] for s in range(4)]
    assert result.start_value == pytest.approx(plain.values[2])
    with pytest.raises(sf.InputError, match="'a' is listed twice"):
        sf.MDP(P, R, actions="aab")
    with pytest.raises(sf.InputError, match="4 states, but 2"):
        sf.MDP(P, R, states="xy")


def test_a_model_by_step():
    mdp = sf.MDP.from_steps([sf.MDP(P, R), sf.MDP(P[::-1], -R)])
    result = sf.solve(mdp, final_values=[1, 2, 3, 4])
    last = (-R + P[::-1] @ [1, 2, 3, 4]).max(axis=1)
    assert result.q_values == pytest.approx(R + P @ last)
    assert result.values == pytest.approx((R + P @ last).max(axis=1))
    with pytest.raises(sf.InputError, match="at most 2"):
        sf.solve(mdp, horizon=3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give a discount"),
        ({"discount": 1.1}, "discount must be"),
        ({"discount": float("nan")}, "discount must be"),
        ({"horizon": 0}, "horizon must be"),
        ({"horizon": 2.5}, "horizon must be"),
        ({"horizon": 10**9}, "at most"),
        ({"discount": 0.9, "average": True}, "neither"),
        ({"discount": 0.9, "epsilon": 0}, "epsilon must be"),
        ({"discount": 0.9, "method": "magic"}, "value-iteration"),
        ({"discount": 0.9, "final_values": [0] * 4}, "needs a horizon"),
        ({"discount": 0.9, "warm_start": [0] * 4}, "warm_start"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(sf.InputError, match=message):
        sf.solve(sf.MDP(P, R), **options)
