"""The cases of `everything.py`. Each prepares an input of a given size, and then times one call."""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import inputs
import numpy as np
from inputs import depot, depot_rows, links, named_depot

import surefoot as sf


class Case(NamedTuple):
    name: str
    unit: str
    sizes: tuple[int, int, int]
    prepare: Callable[[int], Callable[[], object]]


CASES = []


def add(name, usual, unit, build, call, small=None):
    sizes = small or max(usual // 100, 10), usual, 10 * usual
    CASES.append(Case(name, unit, sizes, lambda size: partial(call, build(size))))


def methods(verb):
    return [entry.name for entry in sf.methods.TABLE if entry.verb == verb]


def solved(build, **options):
    return lambda size: sf.solve(build(size), **(options or {"discount": 0.5}))


def with_policy(build, **options):
    return lambda size: (mdp := build(size), sf.solve(mdp, **(options or {"discount": 0.5})))


def written(name, build):
    def write(size):
        sf.write_table(build(size), name)
        return name

    return write


def saved(build):
    def save(size):
        build(size).save("result.npz")
        return "result.npz"

    return save


def table(states):
    return named_depot(states).to_frame()


def in_pandas(frame):
    import pandas as pd

    return pd.DataFrame({column.name: column.to_numpy() for column in frame})


def log(rows, **options):
    return sf.read_log(depot_rows(rows, **options))


def command(words):
    def run(source):
        given = words.replace("SOURCE", str(source)).split()
        subprocess.run([sys.executable, "-m", "surefoot", *given], check=True, capture_output=True)

    return run


# fmt: off
CRITERIA = {"discount": {"discount": 0.99}, "horizon": {"horizon": 100}, "average": {"average": True}}
SETS = {"TV": sf.TV(0.1), "chi-square": sf.ChiSquare(0.1), "KL": sf.KL(0.1), "intervals": sf.Intervals(0.02)}

# Models in.
add("MDP, sparse", 100_000, "states", inputs.depot_arrays, lambda arrays: sf.MDP(*arrays))
add("MDP, dense", 1_000_000, "entries", lambda n: (np.full((s := round((n / 4) ** 0.5), 4, s), 1 / s), np.ones(s)), lambda arrays: sf.MDP(*arrays))
add("MDP, named states", 100_000, "states", lambda n: (inputs.depot_arrays(n), [f"bay {i}" for i in range(n)]), lambda given: sf.MDP(*given[0], states=given[1]))
add("from_function", 1000, "states", inputs.depot_function, lambda f: sf.from_function(f, 0, range(4)))
add("from_vectorized", 100_000, "states", lambda n: (inputs.depot_function(n), np.arange(n)), lambda given: sf.from_vectorized(given[0], 0, range(4), states=given[1]))
add("from_gymnasium", 2500, "states", inputs.lake, sf.from_gymnasium)
add("read_model, Polars", 10_000, "states", table, sf.read_model)
add("read_model, pandas", 10_000, "states", lambda n: in_pandas(table(n)), sf.read_model)
for suffix, usual in (("csv", 10_000), ("parquet", 10_000), ("xlsx", 500)):
    add(f"read_model, {suffix}", usual, "states", written(f"model.{suffix}", table), sf.read_model)
    add(f"write_model, {suffix}", usual, "states", named_depot, partial(sf.write_model, path=f"model.{suffix}"))

# Planning.
for name, criterion in CRITERIA.items():
    add(f"solve, {name}", 30_000, "states", depot, partial(sf.solve, **criterion))
    add(f"evaluate, {name}", 30_000, "states", with_policy(depot, **criterion), lambda given, criterion=criterion: sf.evaluate(*given, **criterion))
    add(f"occupancy, {name}", 10_000, "states", with_policy(depot, **criterion), lambda given, criterion=criterion: sf.occupancy(*given, **criterion))
add("solve, total", 10_000, "states", inputs.closing_depot, partial(sf.solve, discount=1))
for name in methods("solve")[1:]:
    add(f"solve, {name}", 300 if name == "linear-program" else 10_000, "states", depot, partial(sf.solve, discount=0.99, method=name))
for name, ball in SETS.items():
    add(f"solve, {name}", 10_000, "states", depot, partial(sf.solve, discount=0.99, uncertainty=ball))
add("solve, drvi", 1000, "states", depot, partial(sf.solve, discount=0.99, uncertainty=SETS["TV"], method="drvi"))
add("fragility", 1000, "states", solved(depot, discount=0.99, uncertainty=SETS["TV"]), sf.Result.fragility)
add("worst_case_model", 10_000, "states", solved(depot, discount=0.99, uncertainty=SETS["TV"]), sf.Result.worst_case_model)
add("evaluate, a function", 10_000, "states", depot, lambda mdp: sf.evaluate(mdp, lambda state: state % 4, 0.99))
add("evaluate, a random policy", 30_000, "states", depot, lambda mdp: sf.evaluate(mdp, np.full((len(mdp.states), 4), 0.25), 0.99))
add("compare", 30_000, "states", with_policy(depot), lambda given: repr(sf.compare(*given, np.zeros(len(given[0].states), int), 0.99)))
add("rollout", 1_000_000, "rows", lambda rows: (*with_policy(depot)(1000), rows), lambda given: sf.rollout(*given[:2], horizon=100, episodes=given[2] // 100))
add("min_occupancy", 10_000, "states", depot, sf.min_occupancy)
add("mixing_time", 100, "states", depot, sf.mixing_time)

# Results out, with a million text labels at the largest size.
for name, show in {
    "repr": repr,
    "to_frame": sf.Result.to_frame,
    "to_dict": sf.Result.to_dict,
    "q_frame": sf.Result.q_frame,
    "report": lambda result: result.report("report.html"),
    "save": lambda result: result.save("result.npz"),
    "policy.to_frame": lambda result: result.policy.to_frame(),
}.items():
    add(f"labels: {name}", 100_000, "states", solved(links), show)
add("labels: load", 100_000, "states", saved(solved(links)), sf.load)
add("labels: read_model", 100_000, "states", written("model.csv", lambda n: links(n).to_frame()), sf.read_model)
add("labels: read_policy", 100_000, "states", written("policy.csv", lambda n: solved(links)(n).policy.to_frame()), sf.read_policy)
add("labels: policy.apply", 100_000, "states", lambda n: (found := solved(links)(n), found.to_frame().select("state")), lambda given: given[0].policy.apply(given[1]))
add("labels: evaluate a table", 100_000, "states", lambda n: (mdp := links(n), sf.solve(mdp, 0.5).policy.to_frame().reverse()), lambda given: sf.evaluate(*given, 0.5))
add("labels: learn_offline", 100_000, "states", lambda n: depot_rows(2 * n, n, 2, links), lambda rows: sf.learn_offline(sf.read_log(rows), 0.5))

# Logs.
add("read_log, Polars", 300_000, "rows", depot_rows, sf.read_log)
add("read_log, pandas", 300_000, "rows", lambda n: in_pandas(depot_rows(n, build=named_depot)), sf.read_log)
for suffix, usual in (("csv", 300_000), ("parquet", 300_000), ("xlsx", 10_000)):
    add(f"read_log, {suffix}", usual, "rows", written(f"log.{suffix}", partial(depot_rows, build=named_depot)), sf.read_log, 1000)
for name in methods("learn"):
    criterion = {"horizon": 20} if name == "pevi-advantage" else {"discount": 0.95}
    add(f"learn_offline, {name}", 300_000, "rows", log, partial(sf.learn_offline, method=name, reward_range=(0, 1), **criterion))
for name in methods("robust learn"):
    add(f"learn_offline, {name}", 300_000, "rows", log, partial(sf.learn_offline, discount=0.95, method=name, uncertainty=SETS["TV"]))
add("learn_offline, more states", 3000, "states", lambda n: log(100 * n, states=n), partial(sf.learn_offline, discount=0.95, reward_range=(0, 1)))
add("learn_offline, by step", 300_000, "rows", log, partial(sf.learn_offline, horizon=50, stationary=False, reward_range=(0, 1)))
add("learn_offline, pevi", 300_000, "rows", log, partial(sf.learn_offline, discount=0.95, features=sf.features.Tiles(0, 200)))
add("evaluate, a log", 300_000, "rows", log, lambda rows: sf.evaluate(rows, lambda state: 1, 0.95, reward_range=(0, 1)))
add("report, a log", 300_000, "rows", lambda n: sf.learn_offline(log(n), 0.95), lambda result: result.report("report.html"))
add("concentrability", 300_000, "rows", log, lambda rows: sf.concentrability(rows, depot(200), 0.95))

# Simulators.
for name in methods("simulate"):
    add(f"simulate, {name}", 3_000_000, "samples", int, lambda n, name=name: sf.learn_from_simulator(depot(50), 0.9, samples=n, method=name, rng=0), 300_000)
add("simulate, to epsilon", 2000, "states", depot, partial(sf.learn_from_simulator, discount=0.9, epsilon=0.1, rng=0))
add("simulate, under TV", 200, "states", depot, partial(sf.learn_from_simulator, discount=0.9, epsilon=0.3, uncertainty=SETS["TV"], rng=0))
add("simulate, a batched function", 1_000_000, "samples", int, lambda n: sf.learn_from_simulator(inputs.depot_simulator(200), 0.9, samples=n, rng=0))
add("simulate, a plain function", 30_000, "samples", int, lambda n: sf.learn_from_simulator(inputs.depot_simulator(20, False), 0.9, samples=n, rng=0))
add("simulate, features", 100_000, "samples", int, lambda n: sf.learn_from_simulator(depot(1000), 0.9, samples=n, features=sf.features.Tiles(0, 1000), rng=0), 10_000)
add("simulate, discount near 1", 1000, "steps ahead", int, lambda n: sf.learn_from_simulator(depot(50), 1 - 1 / n, epsilon=n / 100, rng=0))

# Environments.
for name in methods("explore"):
    add(f"explore, {name}", 1000, "episodes", int, lambda n, name=name: sf.learn_online(depot(50), horizon=20, episodes=n, method=name, rng=0), 100)
add("explore, more states", 2000, "states", depot, partial(sf.learn_online, horizon=20, episodes=1000, rng=0))
add("explore, regret", 10_000, "episodes", int, lambda n: sf.learn_online(depot(50), horizon=20, episodes=n, rng=0).regret)
add("explore, Gymnasium", 1000, "episodes", lambda n: (inputs.lake(64), n), lambda given: sf.learn_online(given[0], episodes=given[1], rng=0))
add("explore, to_gymnasium", 500, "episodes", int, lambda n: sf.learn_online(sf.to_gymnasium(depot(50), 20), episodes=n, rng=0))
add("explore, from a log", 300_000, "rows", log, lambda rows: sf.learn_online(depot(200), horizon=20, episodes=100, log=rows, rng=0))
add("explore, lsvi-ucb", 500, "episodes", int, lambda n: sf.learn_online(depot(200), horizon=20, episodes=n, features=sf.features.Tiles(0, 200), rng=0))

# Games.
for name in methods("game solve"):
    add(f"game, {name}", 30 if name == "extragradient" else 3000, "states", sf.problems.random_game, partial(sf.solve, discount=0.9, method=name))
add("game, one matrix", 200_000, "entries", inputs.matrix_game, partial(sf.solve, horizon=1))
add("game, evaluate", 3000, "states", with_policy(sf.problems.random_game, discount=0.9), lambda given: sf.evaluate(*given, 0.9))
for name in methods("game simulate"):
    add(f"game, simulate {name}", 1_000_000, "samples", int, lambda n, name=name: sf.learn_from_simulator(sf.problems.random_game(), horizon=5, samples=n, method=name, rng=0))
add("game, v-learning", 30_000, "episodes", int, lambda n: sf.learn_online(sf.problems.random_game(), horizon=5, episodes=n, rng=0).equilibrium.gap)

# Sites and studies.
for name in methods("federate"):
    add(f"federate, {name}", 3_000_000, "samples", int, lambda n, name=name: sf.learn_federated([depot(50)] * 3, 0.9, samples=n, method=name, rng=0))
add("study", 30, "seeds", int, lambda n: repr(sf.study(depot(20), ["plug-in", "q-learning"], {"discount": 0.9, "samples": [1e3, 1e4]}, seeds=n)), 3)

# Awkward shapes.
SHAPES = {
    "many actions": (inputs.many_actions, 10_000, "actions"),
    "long row": (inputs.long_row, 100_000, "successors"),
    "chain": (inputs.chain, 100_000, "states"),
    "slippery chain": (inputs.slippery_chain, 100_000, "states"),
    "ladder": (inputs.ladder, 10_000, "rungs"),
}
for shape, (build, usual, unit) in SHAPES.items():
    is_chain = "chain" in shape
    add(f"{shape}: solve", usual, unit, build, partial(sf.solve, discount=0.9999))
    add(f"{shape}: average", usual, unit, build, partial(sf.solve, average=True))
    add(f"{shape}: occupancy", usual, unit, with_policy(build), lambda given: sf.occupancy(*given, 0.9999))
    add(f"{shape}: report", usual, unit, solved(build), lambda result: result.report("report.html"))
    if is_chain:
        add(f"{shape}: total", usual, unit, build, partial(sf.solve, discount=1))
    for name, ball in SETS.items():
        if name == "TV" or not (is_chain or shape == "ladder"):
            add(f"{shape}: {name}", usual, unit, build, partial(sf.solve, discount=0.99, uncertainty=ball))
    add(f"{shape}: simulate", usual // 10, unit, build, partial(sf.learn_from_simulator, discount=0.9, samples=10**8, rng=0))
    add(f"{shape}: explore", usual // 10, unit, build, partial(sf.learn_online, horizon=10, episodes=1000, rng=0))
for name, call in {
    "solve": lambda n: sf.solve(depot(1000), horizon=n),
    "solve TV": lambda n: sf.solve(depot(100), horizon=n, uncertainty=SETS["TV"]),
    "evaluate": lambda n: sf.evaluate(depot(1000), np.zeros(1000, int), horizon=n),
    "occupancy": lambda n: sf.occupancy(depot(100), np.zeros(100, int), horizon=n),
    "rollout": lambda n: sf.rollout(*with_policy(depot, horizon=n)(100), horizon=n, episodes=10),
    "save and load": lambda n: sf.load(saved(solved(depot, horizon=n))(100)),
    "table and back": lambda n: sf.evaluate(depot(100), sf.solve(depot(100), horizon=n).policy.to_frame(), horizon=n),
    "report": lambda n: sf.solve(depot(100), horizon=n).report("report.html"),
    "game": lambda n: sf.solve(sf.problems.random_game(), horizon=n),
    "learn_offline": lambda n: sf.learn_offline(log(10_000, states=20), horizon=n, reward_range=(0, 1)),
    "simulate": lambda n: sf.learn_from_simulator(depot(20), horizon=n, epsilon=n / 50, rng=0),
    "explore": lambda n: sf.learn_online(depot(20), horizon=n, episodes=100, rng=0),
}.items():
    add(f"long horizon: {name}", 1000, "steps", int, call)

# The command line, from start to exit.
for words in ("", " --json", " --out policy.csv", " --out result.npz", " --report report.html"):
    add(f"surefoot solve{words}", 10_000, "states", written("model.csv", table), command(f"solve SOURCE --discount 0.99{words}"))
add("surefoot solve, built in", 100_000, "states", int, command("solve queue:SOURCE --discount 0.99"))
add("surefoot evaluate", 10_000, "states", lambda n: (solved(named_depot)(n).save("result.npz"), written("model.csv", table)(n))[1], command("evaluate SOURCE result.npz --discount 0.99"))
add("surefoot learn", 300_000, "rows", written("log.csv", depot_rows), command("learn SOURCE --discount 0.95 --report report.html"))
add("surefoot simulate", 1000, "states", int, command("simulate garnet:SOURCE --discount 0.9 --epsilon 0.1"))
add("surefoot explore", 3000, "episodes", int, command("explore FrozenLake-v1 --episodes SOURCE"))
add("surefoot federate", 300_000, "rows", written("log.csv", depot_rows), command("federate SOURCE SOURCE --discount 0.9"))
# fmt: on
