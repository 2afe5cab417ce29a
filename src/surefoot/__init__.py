"""A policy from a model, simulator, environment or log, with a certificate of how good it is."""

from surefoot import features, methods, problems
from surefoot.core.bins import Quantiles
from surefoot.core.certificate import Certificate
from surefoot.core.equilibrium import Equilibrium
from surefoot.core.errors import (
    DeviceError,
    InfiniteValueError,
    InputError,
    NotConvergedError,
    SimulatorError,
    SurefootError,
    UnknownLabelError,
)
from surefoot.core.game import Game, GeneralGame
from surefoot.core.improvement import Estimates, Improvement
from surefoot.core.log import Log
from surefoot.core.mdp import MDP
from surefoot.core.policy import Policy
from surefoot.core.simulator import Simulator
from surefoot.core.uncertainty import KL, TV, ChiSquare, Intervals
from surefoot.formats.environments import from_gymnasium
from surefoot.formats.functions import from_function
from surefoot.formats.logs import read_log
from surefoot.formats.models import read_model, write_model
from surefoot.formats.policies import read_policy
from surefoot.formats.vectorized import from_vectorized
from surefoot.formats.writing import write_table
from surefoot.methods.federated.site import Site
from surefoot.result import LinearResult, Result, load
from surefoot.studies.budget import budget
from surefoot.studies.grid import study
from surefoot.studies.outcome import Study
from surefoot.verbs.agent import Agent
from surefoot.verbs.compare import Comparison, compare
from surefoot.verbs.concentrability import concentrability
from surefoot.verbs.evaluate import evaluate
from surefoot.verbs.learn_federated import learn_federated
from surefoot.verbs.learn_from_simulator import learn_from_simulator
from surefoot.verbs.learn_offline import learn_offline
from surefoot.verbs.learn_online import learn_online
from surefoot.verbs.mixing import min_occupancy, mixing_time
from surefoot.verbs.occupancy import occupancy
from surefoot.verbs.rollout import rollout
from surefoot.verbs.solve import solve
from surefoot.verbs.spread import spread
from surefoot.verbs.to_gymnasium import to_gymnasium

__version__ = "0.2.0"

__all__ = [
    "KL",
    "MDP",
    "TV",
    "Agent",
    "Certificate",
    "ChiSquare",
    "Comparison",
    "DeviceError",
    "Equilibrium",
    "Estimates",
    "Game",
    "GeneralGame",
    "Improvement",
    "InfiniteValueError",
    "InputError",
    "Intervals",
    "LinearResult",
    "Log",
    "NotConvergedError",
    "Policy",
    "Quantiles",
    "Result",
    "Simulator",
    "SimulatorError",
    "Site",
    "Study",
    "SurefootError",
    "UnknownLabelError",
    "budget",
    "compare",
    "concentrability",
    "evaluate",
    "features",
    "from_function",
    "from_gymnasium",
    "from_vectorized",
    "learn_federated",
    "learn_from_simulator",
    "learn_offline",
    "learn_online",
    "load",
    "methods",
    "min_occupancy",
    "mixing_time",
    "occupancy",
    "problems",
    "read_log",
    "read_model",
    "read_policy",
    "rollout",
    "solve",
    "spread",
    "study",
    "to_gymnasium",
    "write_model",
    "write_table",
]
