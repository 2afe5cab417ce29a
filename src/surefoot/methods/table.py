"""The method table. A method listed here gets a name, a place in `surefoot methods`, and the tests."""

from typing import Any, NamedTuple

from surefoot.core.errors import InputError
from surefoot.core.labels import header_key
from surefoot.methods.federated.averaging import FedAsynQ, FedAsynQEqual, FedSynQ
from surefoot.methods.games.q_ftrl import QFTRL
from surefoot.methods.games.v_learning import VLearning
from surefoot.methods.linear.lsvi_ucb import LSVIUCB
from surefoot.methods.linear.pevi import PEVI
from surefoot.methods.linear.phased import PhasedParametricQLearning
from surefoot.methods.offline.base import OfflineMethod
from surefoot.methods.offline.baselines import SPIBB, BehaviourCloning
from surefoot.methods.offline.cautious import Cautious
from surefoot.methods.offline.lcb_q import LCBQ, LCBQAdvantage
from surefoot.methods.offline.pevi_advantage import PEVIAdvantage
from surefoot.methods.offline.plug_in import PlugIn
from surefoot.methods.offline.robust import DRVILCB, OfflineDRVI
from surefoot.methods.offline.vi_lcb import VILCB, VILCBHoeffding
from surefoot.methods.online.advantage import EarlySettledAdvantage, UCBQAdvantage
from surefoot.methods.online.base import OnlineMethod
from surefoot.methods.online.eager import Eager
from surefoot.methods.online.hybrid import HyQ, RewardAgnostic
from surefoot.methods.online.momentum import UCBMQ
from surefoot.methods.online.mvp import MVP, MVP2020
from surefoot.methods.online.psrl import PSRL
from surefoot.methods.online.two_sided import EULER, ORLC
from surefoot.methods.online.ucb_q import UCB2Q, UCBQ, EpsilonGreedy, UCBQBernstein
from surefoot.methods.online.ucb_vi import UBEV, UCBVI, UCBVIHoeffding
from surefoot.methods.simulator.base import SimulatorMethod
from surefoot.methods.simulator.monotone import SublinearRandomizedVI, VarianceReducedQVI
from surefoot.methods.simulator.plug_in import EmpiricalQVI, PerturbedPlugIn, SampledPlugIn
from surefoot.methods.simulator.primal_dual import RandomizedPrimalDual
from surefoot.methods.simulator.synchronous import DoubleQLearning, QLearning, TDLearning
from surefoot.methods.simulator.trajectory import SARSA, AsynchronousQLearning
from surefoot.methods.simulator.until_proved import UntilProved
from surefoot.methods.simulator.variance_reduced_q import VarianceReducedQLearning
from surefoot.planning.games.extragradient import Extragradient
from surefoot.planning.games.position import GameMethod
from surefoot.planning.games.shapley import GuardedNewton, Shapley
from surefoot.planning.methods.adaptive import Adaptive
from surefoot.planning.methods.base import PlanningMethod, RobustMethod
from surefoot.planning.methods.gauss_seidel import GaussSeidel
from surefoot.planning.methods.linear_program import LinearProgram
from surefoot.planning.methods.modified_policy_iteration import ModifiedPolicyIteration
from surefoot.planning.methods.partial_policy_iteration import PartialPolicyIteration
from surefoot.planning.methods.policy_iteration import PolicyIteration
from surefoot.planning.methods.robust_value_iteration import DRVI
from surefoot.planning.methods.value_iteration import ValueIteration

LEGEND = "S states, A and B actions, N transitions, G = 1/(1 - discount), H the horizon, K episodes, p features, C the concentrability, m the least occupancy, e the error. Orders of growth."


class Entry(NamedTuple):
    name: str
    short: str
    verb: str
    paper: str
    rate: str
    memory: str  # beyond the model
    settings: type[Any]
    burn_in: str = ""  # the samples or episodes from which the rate holds, where that is known


# The first entry for a verb is its default.
# fmt: off
TABLE = (
    Entry("adaptive", "auto", "solve", "combines the four below", "adapts to the model", "SA + N", Adaptive),
    Entry("value-iteration", "vi", "solve", "Bellman 1957", "G log(G/e) sweeps", "SA + (N / A)", ValueIteration),
    Entry("policy-iteration", "pi", "solve", "Howard 1960", "SAG log G linear solves", "SA + N", PolicyIteration),
    Entry("modified-policy-iteration", "mpi", "solve", "Puterman and Shin 1978", "G log(G/e) sweeps", "SA + (N / A)", ModifiedPolicyIteration),
    Entry("gauss-seidel", "gs", "solve", "Hastings 1968", "G log(G/e) sweeps", "SA + (N / A)", GaussSeidel),
    Entry("linear-program", "lp", "solve", "d'Epenoux 1963", "as HiGHS", "as HiGHS", LinearProgram),
    Entry("partial-policy-iteration", "ppi", "robust solve", "Ho, Petrik and Wiesemann 2021", "adapts to the model", "SA + N", PartialPolicyIteration),
    Entry("drvi", "robust-vi", "robust solve", "Iyengar 2005; Nilim and El Ghaoui 2005", "G log(G/e) sweeps", "SA + N", DRVI),
    Entry("guarded-newton", "auto", "game solve", "Pollatschek and Avi-Itzhak 1969, guarded", "adapts to the game", "SAB + N", GuardedNewton),
    Entry("shapley", "vi", "game solve", "Shapley 1953", "G log(G/e) sweeps", "SAB", Shapley),
    Entry("extragradient", "pu", "game solve", "Cen, Wei and Chi 2021", "G^3/e updates", "SAB", Extragradient),
    Entry("cautious", "auto", "learn", "empirical Bayes, with a held-out check", "adapts to the log", "N", Cautious),
    Entry("plug-in", "ce", "learn", "certainty equivalence", "needs every pair covered", "N", PlugIn),
    Entry("vi-lcb", "vi-lcb-bernstein", "learn", "Li, Shi, Chen, Chi and Wei 2024", "SCG^3/e^2 rows", "N", VILCB, "SCG"),
    Entry("vi-lcb-hoeffding", "vi-lcb-h", "learn", "Rashidinejad et al. 2021", "SCG^5/e^2 rows", "N", VILCBHoeffding),
    Entry("pevi-advantage", "pevi-adv", "learn", "Xie et al. 2021", "SCH^3/e^2 episodes", "HN", PEVIAdvantage, "SCH^8"),
    Entry("lcb-q", "lcbq", "learn", "Shi et al. 2022; Yan et al. 2023", "SCG^5/e^2 rows", "SA", LCBQ),
    Entry("lcb-q-advantage", "lcb-q-adv", "learn", "Shi et al. 2022; Yan et al. 2023", "SCG^3/e^2 rows", "SA", LCBQAdvantage, "SCG^5"),
    Entry("spibb", "pi-b-spibb", "learn", "Laroche et al. 2019", "no worse than practice", "N", SPIBB),
    Entry("behaviour-cloning", "bc", "learn", "logged practice", "does not improve", "SA", BehaviourCloning),
    Entry("drvi-lcb", "robust-lcb", "robust learn", "Shi and Chi 2024", "SCG^4/e^2 rows", "N", DRVILCB),
    Entry("drvi", "robust-vi", "robust learn", "Shi et al. 2023", "needs every pair covered", "N", OfflineDRVI),
    Entry("until-proved", "auto", "simulate", "adaptive plug-in, stopped by its certificate", "adapts to the model", "N", UntilProved),
    Entry("plug-in", "drvi", "simulate", "Azar et al. 2013; Shi et al. 2023", "SAG^3/e^2 samples", "N", SampledPlugIn, "SAG^2"),
    Entry("perturbed-plug-in", "perturbed", "simulate", "Li, Wei, Chi and Chen 2020", "SAG^3/e^2 samples", "N", PerturbedPlugIn, "SAG"),
    Entry("empirical-qvi", "qvi", "simulate", "Azar, Munos and Kappen 2013", "SAG^3/e^2 samples", "N", EmpiricalQVI, "S^2 AG^2"),
    Entry("q-learning", "q", "simulate", "Watkins 1989; Li et al. 2024", "SAG^4/e^2 samples", "SA", QLearning, "SAG^4"),
    Entry("td-learning", "td", "simulate", "Sutton 1988; Li et al. 2024", "SG^3/e^2 samples", "SA", TDLearning),
    Entry("asynchronous-q-learning", "async-q", "simulate", "Li, Wei, Chi, Gu and Chen 2022", "G^4/(m e^2) samples", "SA", AsynchronousQLearning),
    Entry("sarsa", "sarsa", "simulate", "Rummery and Niranjan 1994", "converges", "SA", SARSA),
    Entry("double-q-learning", "double-q", "simulate", "van Hasselt 2010", "converges", "SA", DoubleQLearning),
    Entry("variance-reduced-q-learning", "vr-q", "simulate", "Wainwright 2019", "SAG^3/e^2 samples", "SA", VarianceReducedQLearning, "SAG^3"),
    Entry("sublinear-randomized-vi", "sublinear-vi", "simulate", "Sidford, Wang, Wu and Ye 2018", "SAG^4/e^2 samples", "SA", SublinearRandomizedVI, "SAG^2"),
    Entry("variance-reduced-qvi", "vr-qvi", "simulate", "Sidford et al. 2018", "SAG^3/e^2 samples", "SA", VarianceReducedQVI, "SAG^3"),
    Entry("randomized-primal-dual", "primal-dual", "simulate", "Wang 2017", "SAG^4/e^2 samples", "SA", RandomizedPrimalDual, "SAG^2"),
    Entry("eager", "auto", "explore", "optimism, with tuned bonuses", "adapts to the model", "N + HS", Eager),
    Entry("ucb-vi", "ucbvi", "explore", "Azar, Osband and Munos 2017", "sqrt(SAH^3 K) regret", "N + HS", UCBVI, "S^3 AH^3"),
    Entry("ucb-vi-hoeffding", "ucbvi-h", "explore", "Azar, Osband and Munos 2017", "sqrt(SAH^4 K) regret", "N + HS", UCBVIHoeffding),
    Entry("ubev", "ubev", "explore", "Dann, Lattimore and Brunskill 2017", "sqrt(SAH^4 K) regret", "N + HS", UBEV),
    Entry("euler", "euler", "explore", "Zanette and Brunskill 2019", "sqrt(SAH^3 K) regret", "N + HS", EULER, "S^2 AH^3 (sqrt(S) + sqrt(H))"),
    Entry("orlc", "orlc", "explore", "Dann, Li, Wei and Brunskill 2019", "sqrt(SAH^3 K) regret", "N + HS", ORLC, "S^3 AH^5"),
    Entry("mvp", "mvp-2024", "explore", "Zhang, Chen, Lee and Du 2024", "sqrt(SAH^3 K) regret", "N + HS", MVP, "1"),
    Entry("mvp-2020", "mvp20", "explore", "Zhang, Ji and Du 2020", "sqrt(SAH^3 K) regret", "N + HS", MVP2020, "S^3 AH"),
    Entry("psrl", "thompson", "explore", "Osband, Russo and Van Roy 2013", "sqrt(S^2 AH^3 K) Bayesian regret", "S^2 A + HS", PSRL),
    Entry("ucb-q", "ucb-q-hoeffding", "explore", "Jin et al. 2018", "sqrt(SAH^5 K) regret", "SAH", UCBQ),
    Entry("ucb-q-bernstein", "ucb-q-b", "explore", "Jin et al. 2018", "sqrt(SAH^4 K) regret", "SAH", UCBQBernstein),
    Entry("ucb2-q", "ucb2", "explore", "Bai, Xie, Jiang and Wang 2019", "sqrt(SAH^5 K) regret", "SAH", UCB2Q),
    Entry("ucb-q-advantage", "ucb-advantage", "explore", "Zhang, Zhou and Ji 2020", "sqrt(SAH^3 K) regret", "SAH", UCBQAdvantage, "S^6 A^4 H^27"),
    Entry("ucb-m-q", "momentum", "explore", "Menard et al. 2021", "sqrt(SAH^3 K) regret", "S^2 AH", UCBMQ, "SAH^5"),
    Entry("q-early-settled-advantage", "early-settled", "explore", "Li, Shi, Chen, Gu and Chi 2021", "sqrt(SAH^3 K) regret", "SAH", EarlySettledAdvantage, "SAH^9"),
    Entry("epsilon-greedy", "q-learning", "explore", "Watkins 1989", "linear regret", "SAH", EpsilonGreedy),
    Entry("hy-q", "hyq", "explore", "Song et al. 2022", "needs a log that covers the best policy", "N + HS", HyQ),
    Entry("reward-agnostic", "fine-tuning", "explore", "Li, Zhan, Lee, Chi and Chen 2023", "S(A+C)H^3/e^2 episodes", "N + HS", RewardAgnostic),
    Entry("plug-in", "auto", "game simulate", "Zhang, Kakade, Basar and Yang 2020", "SABH^4/e^2 samples", "N", SampledPlugIn),
    Entry("q-ftrl", "ftrl", "game simulate", "Li, Chi, Wei and Chen 2022", "S(A+B)H^4/e^2 samples", "SH(A+B)", QFTRL, "S(A+B)H^2"),
    Entry("v-learning", "auto", "game explore", "Jin, Liu, Wang and Yu 2021", "S(A+B)H^6/e^2 samples", "KH(A+B)", VLearning),
    Entry("pevi", "auto", "linear learn", "Jin, Yang and Wang 2021", "as the log covers the best policy", "p^2 + pAN", PEVI),
    Entry("phased-parametric-q-learning", "ppq", "linear simulate", "Yang and Wang 2019", "pG^7/e^2 samples", "p^2", PhasedParametricQLearning),
    Entry("lsvi-ucb", "auto", "linear explore", "Jin, Yang, Wang and Jordan 2020", "sqrt(p^3 H^4 K) regret", "p^2 + pAHK", LSVIUCB),
    Entry("fed-syn-q", "synchronous", "federate", "Woo, Joshi and Chi 2023", "SAG^5/e^2 samples in all", "SA a site", FedSynQ),
    Entry("fed-asyn-q", "importance", "federate", "Woo, Joshi and Chi 2023", "G^5/(m e^2) samples in all", "SA a site", FedAsynQ),
    Entry("fed-asyn-q-equal", "equal", "federate", "Woo, Joshi and Chi 2023", "more, as the sites differ", "SA a site", FedAsynQEqual),
)

# No method can do better on every problem.
LOWER_BOUNDS = {
    "simulate": ("Azar, Munos and Kappen 2013", "SAG^3/e^2 samples"),
    "learn": ("Li, Shi, Chen, Chi and Wei 2024", "SCG^3/e^2 rows"),
    "explore": ("Domingues, Menard, Kaufmann and Valko 2021", "sqrt(SAH^3 K) regret"),
    "game simulate": ("Li, Chi, Wei and Chen 2022", "S(A+B)H^4/e^2 samples"),
}
# fmt: on

_WITH = "without", "with"
_NAMES = {entry.settings: entry.name for entry in TABLE}


def planning_method(
    method: PlanningMethod | str | None, robust: bool
) -> tuple[PlanningMethod, str]:
    """The settings that `method=` stands for, and their name."""
    chosen = _named(method, "solve", robust)
    if not isinstance(chosen, PlanningMethod) or isinstance(chosen, RobustMethod) != robust:
        raise _no_such(chosen, "solve", robust, f"a model {_WITH[robust]} uncertainty")
    return chosen, _name_of(chosen)


def offline_method(method: OfflineMethod | str | None, robust: bool) -> tuple[OfflineMethod, str]:
    chosen = _named(method, "learn", robust)
    if not isinstance(chosen, OfflineMethod) or chosen.robust != robust:
        raise _no_such(chosen, "learn", robust, f"a log {_WITH[robust]} uncertainty")
    return chosen, _name_of(chosen)


def simulator_method(method: Any) -> tuple[SimulatorMethod, str]:
    method = "plug-in" if isinstance(method, PlugIn) else method
    return _chosen(method, "simulate", SimulatorMethod, "a simulator")


def online_method(method: Any) -> tuple[OnlineMethod, str]:
    return _chosen(method, "explore", OnlineMethod, "online learning")


def game_method(method: Any) -> tuple[GameMethod, str]:
    return _chosen(method, "game solve", GameMethod, "a game")


def game_learner(method: Any) -> tuple[SampledPlugIn | QFTRL, str]:
    method = "plug-in" if isinstance(method, PlugIn) else method
    return _chosen(method, "game simulate", SampledPlugIn | QFTRL, "a game's simulator")


def game_explorer(method: Any) -> tuple[VLearning, str]:
    return _chosen(method, "game explore", VLearning, "playing a game")


def linear_method(method: Any, verb: str) -> tuple[Any, str]:
    return _chosen(
        method, f"linear {verb}", _entries(f"linear {verb}", False)[0].settings, "features"
    )


def federated_method(method: Any) -> tuple[FedAsynQ, str]:
    return _chosen(method, "federate", FedAsynQ, "federated learning")


def named_method(name: str, verbs: list[str]) -> tuple[Any, str]:
    """The first of that name, under any of the verbs."""
    for verb in verbs:
        if not isinstance(chosen := _named(name, verb, False), str):
            return chosen, _name_of(chosen)
    raise _no_such(name, verbs[0], False, verbs[0])


def _chosen(method: Any, verb: str, kind: Any, source: str) -> tuple[Any, str]:
    chosen = _named(method, verb, False)
    if not isinstance(chosen, kind):
        raise _no_such(chosen, verb, False, source)
    return chosen, _name_of(chosen)


def _entries(verb: str, robust: bool) -> list[Entry]:
    return [entry for entry in TABLE if entry.verb == "robust " * robust + verb]


def _named(method: Any, verb: str, robust: bool) -> Any:
    if method is not None and not isinstance(method, str):
        return method
    key = None if method is None else header_key(method).replace("behavior", "behaviour")
    for entry in _entries(verb, robust):
        if key in (None, header_key(entry.name), header_key(entry.short)):
            return entry.settings()
    return method


def _name_of(method: Any) -> str:
    return _NAMES.get(type(method), type(method).__name__)


def _no_such(method: Any, verb: str, robust: bool, source: str) -> InputError:
    return InputError(
        f"There is no method {method!r} for {source}. "
        f"Choose from {', '.join(entry.name for entry in _entries(verb, robust))}."
    )
