"""Every method, under every criterion, against exact fractions."""

import numpy as np
import pytest
from exact import INFINITE, Model, assert_brackets
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import surefoot as sf

seeds = st.integers(0, 199)
per_method = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
CRITERIA = [{"discount": 0.95}, {"horizon": 4}, {"discount": 1}, {"average": True}]


def needs_gentle_models(method):
    """Undiscounted, sweeps need as many steps as a penalty is large or an exit is rare."""
    return method not in ("adaptive", "policy-iteration")


def check_solve(model, criterion, **options):
    result = sf.solve(model.mdp(), **criterion, **options)
    best = model.values(**criterion)
    assert_brackets(result.certificate, best)
    assert_brackets(result.certificate, model.values(result.policy, **criterion))
    return result, np.array(best, float)


def check_tight(result, best):
    """Each state is within the tolerance, or within rounding of its own size."""
    sizes = np.abs(best[np.abs(best) > 1e-30])
    typical = np.median(sizes) if len(sizes) else 1
    width = result.certificate.upper - result.certificate.lower
    assert (width <= 1e-8 * typical + 1e-9 * np.abs(best) + 1e-9).all()


@per_method
@given(seeds, st.sampled_from([0, 0.5, 0.9, 0.99, 0.9999]))
def test_discounted(method, seed, discount):
    check_tight(*check_solve(Model.random(seed), {"discount": discount}, method=method))


@per_method
@given(seeds)
def test_total(method, seed):
    model = Model.random(seed, endings=True, gentle=needs_gentle_models(method), losing=True)
    if min(model.values(discount=1)) < -INFINITE:
        with pytest.raises(sf.InfiniteValueError, match="-inf"):
            sf.solve(model.mdp(), discount=1, method=method)
    else:
        check_tight(*check_solve(model, {"discount": 1}, method=method))


@per_method
@given(seeds)
def test_average(method, seed):
    model = Model.random(seed, gentle=needs_gentle_models(method))
    check_tight(*check_solve(model, {"average": True}, method=method))


@given(seeds, st.integers(1, 12), st.sampled_from([0.5, 1]))
def test_finite_horizon(seed, horizon, discount):
    check_tight(*check_solve(Model.random(seed), {"horizon": horizon, "discount": discount}))


@settings(max_examples=150)
@given(seeds)
def test_total_with_gains_and_losses_is_solved_or_rightly_refused(seed):
    model = Model.random(seed, endings=True)
    if max(map(abs, model.values(discount=1))) > INFINITE:
        with pytest.raises(sf.InfiniteValueError):
            sf.solve(model.mdp(), discount=1)
        return
    try:
        check_solve(model, {"discount": 1})
    except sf.InfiniteValueError:
        # Only a loop that breaks even may be refused: a little more on each step makes it pay.
        richer = [[(r + 1e-9 * (r != 0), p) for r, p in row] for row in model.rows]
        assert max(Model(richer).values(discount=1)) > INFINITE


@given(seeds, st.sampled_from(CRITERIA), st.sampled_from([10, 0.1, 1e-4]))
def test_loose_answers_are_certified_too(seed, criterion, epsilon):
    model = Model.random(seed, endings=True, penalty=False, losing=True)
    if min(model.values(**criterion)) > -INFINITE:
        result, _ = check_solve(model, criterion, epsilon=epsilon, method="gauss-seidel")
        assert result.certificate.gap <= epsilon


@given(seeds, st.sampled_from(CRITERIA))
def test_evaluating_a_random_policy(seed, criterion):
    model, rng = Model.random(seed, losing=True, endings=True), np.random.default_rng(seed)
    mixtures = {
        s: dict(enumerate(rng.dirichlet([1] * len(row)))) for s, row in enumerate(model.rows)
    }
    policy = sf.evaluate(model.mdp(), mixtures, discount=0).policy
    values = model.values(policy, **criterion)
    if min(values) > -INFINITE:
        assert_brackets(sf.evaluate(model.mdp(), mixtures, **criterion).certificate, values)


@given(seeds, st.sampled_from(CRITERIA))
def test_costs_mirror_rewards(seed, criterion):
    model = Model.random(seed, endings=True, losing=True)
    best = model.values(**criterion)
    if min(best) > -INFINITE:
        result = sf.solve(model.mdp(sign=-1), **criterion)
        assert_brackets(result.certificate, [-value for value in best])
        played = model.values(result.policy, **criterion)
        assert_brackets(result.certificate, [-value for value in played])


@pytest.mark.parametrize("criterion", [*CRITERIA, {"discount": 0.9999}])
def test_an_avoidable_trap_loosens_nothing_else(criterion, method):
    model = Model(
        [
            [(1.0, {0: 0.5, 1: 0.5}), (5.0, {3: 1.0}), (1.000001, {0: 0.5, 1: 0.5})],
            [(0.5, {2: 1.0}), (-1e12, {0: 1.0})],
            [(0.25, {0: 0.9, None: 0.1} if criterion.get("discount") == 1 else {0: 1.0})],
            [(-1e12, {0: 1.0})],
        ]
    )
    result, best = check_solve(model, criterion, method=method)
    width = result.certificate.upper - result.certificate.lower
    assert (width[:3] <= 1e-8 * np.median(np.abs(best))).all()
    assert result.policy(0) == 2


@pytest.mark.parametrize("criterion", [{"discount": 0.999}, {"average": True}])
def test_giving_up_raises_with_a_true_certificate(criterion):
    model = Model([[(1.0, {0: 0.99, 1: 0.01})], [(0.0, {1: 0.98, 0: 0.02}), (0.1, {1: 1.0})]])
    with pytest.raises(sf.NotConvergedError, match="max_iterations=3") as caught:
        sf.solve(model.mdp(), **criterion, method="value-iteration", max_iterations=3)
    best = caught.value.result
    assert best.iterations == 3
    assert_brackets(best.certificate, model.values(best.policy, **criterion))
    assert_brackets(best.certificate, model.values(**criterion))


def test_giving_up_at_discount_one_claims_nothing_false():
    model = Model([[(1.0, {0: 0.999, None: 0.001}), (0.0, {None: 1.0})]])
    with pytest.raises(sf.NotConvergedError) as caught:
        sf.solve(model.mdp(), discount=1, method="value-iteration", max_iterations=2)
    certificate = caught.value.result.certificate
    assert certificate.lower[0] <= 1000 <= certificate.upper[0]


def test_an_epsilon_below_rounding_is_reported():
    result = sf.solve(sf.problems.garnet(20), discount=0.9, epsilon=1e-30)
    assert 0 < result.certificate.gap < 1e-11
    assert "rounding" in result.notes[-1]
