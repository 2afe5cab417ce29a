"""The instances behind the lower bounds. Each is hard at the discount that it is built for."""

from collections.abc import Sequence
from math import sqrt

import numpy as np

from surefoot.core.arguments import fraction, positive_number, random_generator, whole_number
from surefoot.core.errors import InputError
from surefoot.core.labels import Labels
from surefoot.core.mdp import MDP
from surefoot.core.outcomes import Outcomes
from surefoot.core.rows import check_size
from surefoot.core.stage import Naming
from surefoot.core.types import Seed

Coin = tuple[int, int, float, float, int, int]  # state, action, reward, chance, heads, tails
BYTES_A_COIN_SIDE = 300


def hard_z(
    choices: int = 4,
    actions: int = 2,
    *,
    discount: float = 0.9,
    epsilon: float = 0.1,
    rng: Seed = 0,
) -> MDP:
    """No method does with fewer than SA G^3 / epsilon^2 samples (Azar, Munos and Kappen 2013).

    In the first `choices` states, each action leads to its own state, which pays 1 until it drops
    to an absorbing one. A coin decides which actions are worth over 2 epsilon more than the rest.
    """
    pairs = whole_number("choices", choices) * whole_number("actions", actions)
    stay = _stay(discount)
    check_size(6 * pairs, BYTES_A_COIN_SIDE)
    extra = 2 * (1 - discount * stay) ** 2 * positive_number("epsilon", epsilon) / discount**2
    coins: list[Coin] = []
    for pair, is_better in enumerate(random_generator(rng).random(pairs) < 0.5):
        paying, spent = choices + pair, choices + pairs + pair
        coins.append((pair // actions, pair % actions, 0, 1, paying, paying))
        coins.append((paying, 0, 1, _chance(stay + extra) if is_better else stay, paying, spent))
        coins.append((spent, 0, 0, 1, spent, spent))
    return _of_coins(coins, start=dict.fromkeys(range(choices), 1 / choices))


def hard_w(actions: int = 2, *, discount: float = 0.9) -> MDP:
    """Q-learning over-estimates state 1, whose actions are all worth 3G/4 (Wainwright 2019)."""
    check_size(2 * whole_number("actions", actions), BYTES_A_COIN_SIDE)
    copies = range(actions)
    return _of_coins([(0, 0, 0, 1, 0, 0), *((1, a, 1, _stay(discount), 1, 0) for a in copies)], 1)


def hard_f(*, discount: float = 0.9) -> MDP:
    """Q-learning needs G^4 rounds here (Li, Cai, Chen, Wei and Chi 2024).

    The values are 0, 3G/4, 3G/4 and G.
    """
    stay = _stay(discount)
    tied: list[Coin] = [(1, action, 1, stay, 1, 0) for action in range(2)]
    return _of_coins([(0, 0, 0, 1, 0, 0), *tied, (2, 0, 1, stay, 2, 0), (3, 0, 1, 1, 3, 3)], 1)


def hard_tv(*, discount: float = 0.9, radius: float = 0.1, epsilon: float = 0.01) -> MDP:
    """For `TV(radius)`, after Shi et al. (2023). Action 0 is likelier to reach the paying state."""
    scale = max(1 - fraction("discount", discount), fraction("radius", radius))
    lead = 32 * (1 - discount) * scale * positive_number("epsilon", epsilon)
    return _two_states(1.5 * scale - lead, lead)


def hard_chi_square(*, discount: float = 0.9, radius: float = 0.1, lead: float = 0.01) -> MDP:
    """As `hard_tv`, for `ChiSquare(radius)`. Action 0's chance is higher by `lead`.

    The other's moves smoothly between the paper's two cases, 1 - g and radius / (1 + radius).
    """
    leak = 1 - fraction("discount", discount)
    odds = (sqrt(positive_number("radius", radius)) + sqrt(radius + 4 * leak)) ** 2 / 4
    return _two_states(odds / (1 + odds), fraction("lead", lead))


def _two_states(chance: float, lead: float) -> MDP:
    better, worse = _chance(chance + lead), _chance(chance)
    return _of_coins([(0, 0, 0, better, 1, 0), (0, 1, 0, worse, 1, 0), (1, 0, 1, 1, 1, 1)], 0)


def _stay(discount: float) -> float:
    if not 0.25 < fraction("discount", discount) < 1:
        raise InputError(f"This problem needs a discount between 0.25 and 1, not {discount}.")
    return (4 * discount - 1) / (3 * discount)


def _chance(chance: float) -> float:
    if not 0 <= chance <= 1:
        raise InputError(f"These settings give a probability of {chance:.3g}. Choose smaller ones.")
    return chance


def _of_coins(coins: Sequence[Coin], start: object) -> MDP:
    state, action, reward, chance, heads, tails = map(np.array, zip(*coins, strict=True))
    outcomes = Outcomes(
        np.tile(state, 2),
        np.tile(action, 2),
        np.append(heads, tails),
        np.append(chance, 1.0 - chance),
        np.tile(reward, 2).astype(np.float64),
        np.zeros(2 * len(coins), bool),
    )
    naming = Naming(Labels(int(state.max()) + 1), Labels(int(action.max()) + 1), False)
    return MDP.from_outcomes(outcomes, naming, start)
