"""`learn_online`: learn while acting, and lose as little as possible on the way."""

from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import Any

import numpy as np

from surefoot.core.arguments import budget, refuse
from surefoot.core.errors import InputError
from surefoot.core.game import MarkovGame
from surefoot.core.types import Floats, Seed
from surefoot.formats.parallel_envs import ParallelGame
from surefoot.methods.online.regret import regret_from
from surefoot.methods.table import game_explorer
from surefoot.sampling.live import Course, pair_to_play, play_episodes
from surefoot.verbs.agent import Agent
from surefoot.verbs.learn_game import contest_of, learn_by_playing
from surefoot.verbs.learn_linear import Asked, from_environment
from surefoot.verbs.monitor import Monitor, Status
from surefoot.verbs.surroundings import Surroundings

MOST_EPISODES = 200_000_000
SLICE = 0.1  # seconds between looks for Ctrl-C


def learn_online(
    env: Any,
    discount: float | None = None,
    *,
    horizon: int | None = None,
    episodes: int,
    method: Any = None,
    confidence: float = 0.95,
    reward_range: tuple[float, float] | None = None,
    return_range: tuple[float, float] | None = None,
    stationary: bool = True,
    certify: bool = False,
    agent: Agent | None = None,
    progress: Callable[[Status], None] | None = None,
    log: Any = None,
    features: Any = None,
    rollouts: int = 100,
    rng: Seed = None,
) -> Any:
    """Play episodes, exploring as a method sees fit, and return the policy to keep.

    Args:
        env: A Gymnasium environment with finite spaces, its id, or an `MDP` standing in. For
            several players, a `Game`, a `GeneralGame` or a PettingZoo parallel environment.
        discount: Within an episode; 1 by default.
        horizon: The most steps in an episode. By default, the environment's time limit.
        episodes: How many to play.
        method: A name or settings from `surefoot.methods`.
        confidence: Of the certificate.
        reward_range: The lowest and highest reward (or cost) that can ever occur.
        return_range: The same for the total from any state on. The certificate needs one of them.
        stationary: With False, each step has its own counts.
        certify: Keep counts for a model-free method too, and so give it a certificate.
        agent: An `Agent` to go on with, which has its own settings.
        progress: Called now and then, with episodes as its samples.
        log: Past decisions in this environment, to start from: a `Log`, a table or its path.
        features: Learn Q as a linear function of these. Observations may then be continuous.
        rollouts: With features, the further episodes that estimate the policy's value.
        rng: A seed or a Generator. It also seeds the environment.
    """
    episodes = budget("episodes", episodes, MOST_EPISODES)
    if isinstance(env, MarkovGame) or hasattr(env, "possible_agents"):
        refuse("a game", return_range=return_range)
        refuse("a game", agent=agent, certify=certify, log=log, features=features)
        game = env if isinstance(env, MarkovGame) else ParallelGame(env)
        contest = contest_of(game, discount, horizon, reward_range, confidence)
        monitor = Monitor(progress, lambda: None, 0, "episodes")
        return learn_by_playing(game, contest, game_explorer(method)[0], episodes, monitor, rng)
    if features is not None:
        refuse("features", agent=agent, certify=certify, log=log)
        asked = Asked(
            features,
            discount,
            horizon,
            method,
            confidence,
            reward_range,
            stationary,
            rollouts,
            progress,
            rng,
        )
        return from_environment(env, episodes, asked)
    place = Surroundings.of(env)
    options: dict[str, Any] = {
        "horizon": horizon,
        "discount": discount,
        "method": method,
        "reward_range": reward_range,
        "return_range": return_range,
        "log": log,
        "rng": rng,
    }
    if agent is None:
        more = {"confidence": confidence, "stationary": stationary, "certify": certify}
        agent = Agent(place, episodes=episodes, **options, **more)  # type: ignore[arg-type]
    elif (
        certify
        or not stationary
        or confidence != 0.95
        or any(v is not None for v in options.values())
    ):
        raise InputError("An agent has its own settings. With agent=, give only env and episodes.")
    else:
        _check_fit(agent, place)
    if place.model is not None:
        agent.meet(place.model)
    if agent.step:
        agent.close_episode(agent.step)
    monitor = Monitor(progress, lambda: None, agent.engine.episodes, "episodes")
    monitor.expect(agent.engine.episodes + episodes)
    try:
        if place.model is None:
            for size in agent.engine.blocks(episodes):
                _play_live(agent, place, size, monitor)
            return agent.result()
        course, before = Course.of(place.model, agent.engine.setting.steps), agent.engine.copy()
        for size in agent.engine.blocks(episodes):
            _play_compiled(agent, course, size, monitor)
    except BaseException as error:
        error.agent = agent  # type: ignore[attr-defined]
        if agent.engine.episodes:
            error.add_note(
                f"The error's .agent has learned from {agent.engine.episodes:,} episodes."
            )
        raise
    # Evaluating every policy can cost more than learning, so it waits until it is asked for.
    return agent.result(losses=partial(regret_from, before, course, episodes))


def _check_fit(agent: Agent, place: Surroundings) -> None:
    if not isinstance(agent, Agent):
        raise InputError("agent must be an Agent. Open a saved one with Agent.load.")
    setting, outline = agent.engine.setting, place.outline
    if setting.outline.naming[:2] != outline.naming[:2] or len(setting.outline.stages) != len(
        outline.stages
    ):
        raise InputError("The agent was made for other states or actions.")
    for own, other in zip(setting.outline.stages, outline.stages, strict=True):
        if not all(
            map(
                np.array_equal,
                (own.rows.pair_start, own.action),
                (other.rows.pair_start, other.action),
            )
        ):
            raise InputError("The agent was made for other available actions.")
    if place.model is not None and place.rewards.within(setting.rewards) != place.rewards:
        raise InputError("The model has rewards outside the agent's stated range.")


def _play_compiled(agent: Agent, course: Course, episodes: int, monitor: Monitor) -> None:
    engine, done, size = agent.engine, 0, 1
    while done < episodes:
        returns: Floats = np.empty(min(size, episodes - done))
        started, no_starts, before = monotonic(), np.empty(0, np.int64), engine.episodes
        engine.make_room()
        try:
            play_episodes(engine.learner, engine.arena, course, engine.world, returns, no_starts)
        finally:  # an interrupt surfaces just as the kernel returns
            played = engine.episodes - before
            agent.returns.frombytes(returns[:played].tobytes())
        done = done + played
        size = min(4 * size, 10**6) if monotonic() - started < SLICE / 4 else size
        monitor.sampled(engine.episodes, True)


def _play_live(agent: Agent, place: Surroundings, episodes: int, monitor: Monitor) -> None:
    """As `act` and `observe`, with every lookup made once."""
    assert place.spaces is not None
    (observations, actions), env, engine = place.spaces, place.env, agent.engine
    positions = {label: position for position, label in enumerate(observations.labels)}
    members, key = [actions.member(label) for label in actions.labels], observations.key
    arena, horizon, sink = engine.arena, engine.setting.steps, len(positions)
    view: Any = memoryview  # reads and writes single entries faster than NumPy
    policy, path, rewards = view(arena.policy), view(arena.path), view(arena.rewards)
    low, high = engine.paid.within(engine.setting.rewards)
    discount, count, strays = arena.discount, len(members), arena.epsilon > 0

    def position_of(observation: Any) -> int:
        try:
            return positions[observation if key is None else key(observation)]
        except (KeyError, TypeError):
            return observations.labels.index(observation, "observation")

    seed = _resume_randomness(agent, env)
    for episode in range(episodes):
        state = position_of((env.reset(seed=seed) if seed is not None else env.reset())[0])
        seed, total, weight = None, 0.0, 1.0
        for step in range(horizon):
            pair = int(pair_to_play(arena, step, state)) if strays else policy[step, state]
            path[0, step], path[1, step] = state, pair
            observation, reward, terminated, truncated, _ = env.step(members[pair % count])
            if type(reward) not in (float, int) or not low <= reward <= high:
                reward = agent.admitted(reward, 1.0, step)
                low, high = engine.paid.within(engine.setting.rewards)
            rewards[step], total, weight = reward, total + weight * reward, weight * discount
            state = sink if terminated else position_of(observation)
            if terminated or truncated:
                break
        if state == sink and not low <= 0 <= high:
            engine.admit_ending()
            low, high = engine.paid.within(engine.setting.rewards)
        path[0, step + 1] = state
        agent.close_episode(step + 1, total)
        if step > 100 or not episode % 16 or episode < 16:
            monitor.sampled(engine.episodes, True)
    bits = getattr(getattr(env, "np_random", None), "bit_generator", None)
    agent.env_state = dict(bits.state) if isinstance(bits, np.random.PCG64) else None


def _resume_randomness(agent: Agent, env: Any) -> int | None:
    """Put the environment's random numbers where the agent left them, or else return a seed."""
    if agent.env_state is None:
        return int(agent.engine.world[0] >> 1) ^ agent.engine.episodes
    env.np_random = np.random.default_rng()
    env.np_random.bit_generator.state, agent.env_state = agent.env_state, None
    return None
