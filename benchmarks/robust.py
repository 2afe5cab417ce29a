"""Time robust solves beside QuantEcon's best plain solve, Storm, and a NumPy DRVI.

python benchmarks/robust.py

The error is a millionth of the largest |V*|. Each time is the fastest of several runs.
"""

import time

import numpy as np
import stormpy
from more_workloads import ring
from peers import QuantEcon
from workloads import garnet

import surefoot as sf

RADIUS = 0.1
WIDTH = 0.02  # of the intervals, to each side
WORKLOADS = {"garnet": lambda: garnet(10_000, 10, 20, 0.99), "ring": lambda: ring(10_000, 0.99)}
SETS = {
    "TV": sf.TV(RADIUS),
    "TV, nominal": sf.TV(RADIUS, support="nominal"),
    "chi-square": sf.ChiSquare(RADIUS),
    "KL": sf.KL(RADIUS),
    "intervals": sf.Intervals(WIDTH),
}


def fastest(function, *arguments, **keywords):
    """Milliseconds, and the answer."""
    times = []
    time.sleep(0.15)  # lets the last solver's idle threads stop spinning
    while len(times) < 7 and sum(times) < 2:
        started = time.perf_counter()
        answer = function(*arguments, **keywords)
        times.append(time.perf_counter() - started)
    return 1e3 * min(times), answer


def numpy_drvi(P, R, discount, epsilon):
    """For the TV ball, with the same span stopping rule. Short rows are padded with zeros."""
    lengths = np.diff(P.indptr)
    filled = np.arange(lengths.max()) < lengths[:, None]
    successor, probability = np.zeros(filled.shape, int), np.zeros(filled.shape)
    successor[filled], probability[filled] = P.indices, P.data
    values, ahead = np.zeros(len(R)), discount / (1 - discount)
    while True:
        order = np.argsort(onward := values[successor], axis=1)
        held = np.minimum(np.take_along_axis(probability, order, 1).cumsum(axis=1), 1 - RADIUS)
        kept = np.diff(held, axis=1, prepend=0) * np.take_along_axis(onward, order, 1)
        worst = kept.sum(axis=1) + RADIUS * values.min()
        change = (R + discount * worst.reshape(R.shape)).max(axis=1) - values
        values += change
        if ahead * np.ptp(change) <= epsilon:
            return values + ahead * (change.min() + change.max()) / 2


def storm_model(P, R, discount):
    """Storm's interval solver has no discount, so each step ends with probability 1 - discount."""
    (states, actions), interval = R.shape, stormpy.Interval
    builder = stormpy.datastructures.SparseMatrixBuilder[interval](has_custom_row_grouping=True)
    for pair in range(states * actions + 1):
        if pair % actions == 0:
            builder.new_row_group(pair)
        if pair == states * actions:
            builder.add_next_value(pair, states, interval(1, 1))
            break
        row = slice(*P.indptr[pair : pair + 2])
        for successor, p in zip(P.indices[row].tolist(), P.data[row].tolist(), strict=True):
            # Storm requires that no outcome can vanish.
            bounds = discount * max(p - WIDTH, 1e-12), discount * min(p + WIDTH, 1)
            builder.add_next_value(pair, successor, interval(*bounds))
        builder.add_next_value(pair, states, interval(1 - discount, 1 - discount))
    labels = stormpy.models.StateLabeling(states + 1)
    for name, state in (("init", 0), ("end", states)):
        labels.add_label(name)
        labels.add_label_to_state(name, state)
    rewards = [interval(r, r) for r in [*R.ravel().tolist(), 0]]
    paying = stormpy.models.SparseRewardModel[interval](optional_state_action_reward_vector=rewards)
    parts = stormpy.models.SparseModelComponents[interval](builder.build(), labels, {"": paying})
    return stormpy.models.SparseMdp[interval](parts)


def storm_solve(model, discount):
    formula = stormpy.parse_property('Rmax=? [F "end"]')
    settings = stormpy.Environment()
    settings.solver().min_max().method = stormpy.environments.MinMaxMethod.VALUE_ITERATION
    # Its rule is the relative change in one sweep; this setting just reaches the error.
    settings.solver().min_max().precision = stormpy.Rational(1e-6 * (1 - discount))
    mode = stormpy.UncertaintyResolutionMode.ROBUST
    result = stormpy.model_checking(
        model, formula, uncertainty_resolution_mode=mode, environment=settings
    )
    return np.array([result.get_value(state) for state in range(model.nr_states - 1)])


def main():
    print("| Model | Set | Default, ms | Plain QuantEcon, ms | Multiple | `drvi`, ms | Peer, ms |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for name, make in WORKLOADS.items():
        P, R, discount, _ = workload = make()
        mdp, peer = sf.MDP(P, R), QuantEcon(workload)
        model, epsilon = peer.build(), 1e-6 * sf.solve(mdp, discount).values.max()
        # Sparse LU fills in on a Garnet, and would not finish.
        settings = [s for s in peer.settings() if s["method"] != "pi" or name != "garnet"]
        plain = min(
            fastest(peer.solve, model, epsilon, **s)[0] for s in settings if s["method"] != "vi"
        )
        for title, uncertainty in SETS.items():
            truth = sf.solve(mdp, discount, uncertainty=uncertainty).values
            options = {"uncertainty": uncertainty, "epsilon": 1e-6 * truth.max()}
            ours, _ = fastest(sf.solve, mdp, discount, **options)
            named, _ = fastest(sf.solve, mdp, discount, **options, method="drvi")
            other = ""
            if title == "TV":
                milliseconds, values = fastest(numpy_drvi, P, R, discount, options["epsilon"])
                other = f"{milliseconds:,.0f} (NumPy)"
            if title == "intervals":
                milliseconds, values = fastest(storm_solve, storm_model(P, R, discount), discount)
                other = f"{milliseconds:,.0f} (Storm)"
            assert not other or np.abs(values - truth).max() <= 1.01 * options["epsilon"]
            figures = f"{ours:.1f} | {plain:.1f} | {ours / plain:.1f} | {named:,.0f}"
            print(f"| {name} | {title} | {figures} | {other} |", flush=True)


if __name__ == "__main__":
    main()
