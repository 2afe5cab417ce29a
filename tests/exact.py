"""An oracle in exact fractions, which shares no code with the package.

Total and average reward are limits as the discount tends to 1, so they are read off at a
discount within 1e-80 of it.
"""

from fractions import Fraction

import numpy as np

import surefoot as sf

NEARLY_ONE = 1 - Fraction(1, 10**80)
LIMIT_ERROR = Fraction(1, 10**40)
INFINITE = 10**50


class Model:
    """`rows[s][a]` is (reward, {next state: probability}); None as the next state is an ending."""

    def __init__(self, rows):
        self.rows = rows

    @classmethod
    def random(cls, seed, *, endings=None, penalty=None, losing=False, gentle=False):
        rng = np.random.default_rng(seed)
        states, whole = int(rng.integers(1, 7)), rng.random() < 0.5
        endings = rng.random() < 0.5 if endings is None else endings
        penalty = rng.random() < 0.3 if penalty is None else penalty
        penalty, power = (False, 1) if gentle else (penalty, 4)
        places = [*range(states), *[None] * endings]
        rows = []
        for _ in range(states):
            row = []
            for _ in range(rng.integers(1, 4)):
                to = rng.permutation(len(places))[: rng.integers(1, 4)]
                weight = (
                    rng.integers(1, 4, len(to))
                    if whole
                    else rng.random(len(to)) ** power + 0.1**power
                )
                chances = dict(zip([places[i] for i in to], weight / weight.sum(), strict=True))
                reward = float(rng.integers(-2, 3) if whole else rng.normal()) * (
                    rng.random() < 0.7
                )
                row.append((-abs(reward) if losing and None not in chances else reward, chances))
            rows.append(row + row[:1] * (rng.random() < 0.3))  # an exact tie
        if penalty:
            row = rows[rng.integers(states)]
            row[0] = -1e12, row[0][1]
        return cls(rows)

    def mdp(self, sign=1):
        def outcomes(state, action):
            reward, chances = self.rows[state][action]
            return [(p, to or 0, sign * reward, to is None) for to, p in chances.items()]

        start = dict.fromkeys(range(len(self.rows)), 1 / len(self.rows))
        mdp = sf.from_function(
            outcomes, start, lambda s: range(len(self.rows[s])), minimize=sign < 0
        )
        return mdp.with_start(None)

    def q(self, state, action, values, discount):
        reward, chances = self.rows[state][action]
        total = sum(map(Fraction, chances.values()))
        onward = sum(Fraction(p) * values[to] for to, p in chances.items() if to is not None)
        return Fraction(reward) + discount * onward / total

    def mixed(self, state, mixture, values, discount):
        total = sum(map(Fraction, mixture.values()))
        return sum(
            Fraction(p) / total * self.q(state, a, values, discount) for a, p in mixture.items()
        )

    def discounted_value(self, policy, discount):
        """Gauss-Jordan elimination on (I - gP) V = r. `policy[s]` maps actions to probabilities."""
        size = len(self.rows)
        system = []
        for state, mixture in enumerate(policy):
            reward = self.mixed(state, mixture, [0] * size, discount)
            units = ([int(i == j) for i in range(size)] for j in range(size))
            row = [
                unit[state] + reward - self.mixed(state, mixture, unit, discount) for unit in units
            ]
            system.append([*row, reward])
        for i in range(size):
            system[i] = [entry / system[i][i] for entry in system[i]]
            for j in set(range(size)) - {i}:
                system[j] = [
                    a - system[j][i] * b for a, b in zip(system[j], system[i], strict=True)
                ]
        return [row[-1] for row in system]

    def best(self, state, values, discount):
        return max((self.q(state, a, values, discount), a) for a in range(len(self.rows[state])))

    def discounted_optimum(self, discount):
        policy = [{0: 1} for _ in self.rows]
        while True:
            values = self.discounted_value(policy, discount)
            best = [self.best(state, values, discount) for state in range(len(policy))]
            if [q for q, _ in best] == values:
                return values
            policy = [{action: 1} for _, action in best]

    def values(self, policy=None, *, discount=1, horizon=None, average=False):
        """The value of a Surefoot policy, or with None the best value."""
        states, discount = range(len(self.rows)), Fraction(discount)
        if horizon:
            values = [0] * len(states)
            for step in reversed(range(horizon)):
                values = [
                    self.best(s, values, discount)[0]
                    if policy is None
                    else self.mixed(s, policy.probabilities(s, step), values, discount)
                    for s in states
                ]
            return values
        discount = min(discount, NEARLY_ONE)
        if policy is None:
            values = self.discounted_optimum(discount)
        else:
            values = self.discounted_value([policy.probabilities(s) for s in states], discount)
        return [value * (1 - discount) for value in values] if average else values


def assert_brackets(certificate, values):
    for lower, value, upper in zip(certificate.lower, values, certificate.upper, strict=True):
        assert Fraction(lower) - LIMIT_ERROR <= value <= Fraction(upper) + LIMIT_ERROR
