import gymnasium
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv

import surefoot as sf


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("FrozenLake-v1", 0.5420259320),
        ("FrozenLake8x8-v1", 0.4146403618),
        ("CliffWalking-v1", -12.2478977001),
        ("Taxi-v4", 6.3274643149),
    ],
)
def test_start_values(name, value, method):
    certificate = sf.solve(sf.from_gymnasium(name), discount=0.99, method=method).certificate
    assert certificate.start_lower - 1e-10 <= value <= certificate.start_upper + 1e-10
    assert certificate.start_gap <= 1e-8 * abs(value)


@pytest.mark.parametrize(
    ("name", "value"),
    [("FrozenLake-v1", 14 / 17), ("FrozenLake8x8-v1", 1), ("CliffWalking-v1", -13)],
)
def test_totals_and_the_policies_that_earn_them(name, value):
    mdp = sf.from_gymnasium(name)
    result = sf.solve(mdp, discount=1)
    assert result.start_value == pytest.approx(value)
    assert sf.evaluate(mdp, result, discount=1).start_value == pytest.approx(value)


def test_the_policy_earns_its_value_in_the_environment():
    env = gymnasium.make("Taxi-v4")
    result = sf.solve(sf.from_gymnasium(env), discount=1)
    state, _ = env.reset(seed=1)
    promised, earned, terminated = result.value(state), 0, False
    while not terminated:
        state, reward, terminated, _, _ = env.step(result.policy(state))
        earned += reward
    assert earned == pytest.approx(promised)


class OwnLake(FrozenLakeEnv):
    pass


class TaxedLake(FrozenLakeEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, reward - 0.01, *rest


def test_a_faithful_subclass_is_accepted():
    result = sf.solve(sf.from_gymnasium(OwnLake()), discount=0.99)
    assert result.start_value == pytest.approx(0.5420259320)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gymnasium.wrappers.ClipReward(gymnasium.make("Taxi-v4"), -1, 1), "ClipReward"),
        (
            lambda: gymnasium.wrappers.TimeLimit(gymnasium.RewardWrapper(OwnLake()), 5),
            "RewardWrapper",
        ),
        (lambda: gymnasium.make("Taxi-v4", fickle_passenger=True), "fickle_passenger"),
        (TaxedLake, "does not follow its table"),
        (lambda: "Blackjack-v1", "no transition table"),
        (lambda: "Nowhere-v0", "cannot make"),
    ],
)
def test_tables_that_would_mislead_are_refused(make, message):
    with pytest.raises(sf.InputError, match=message):
        sf.from_gymnasium(make())
