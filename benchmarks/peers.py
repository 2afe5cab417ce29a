"""The other solvers, each with the settings worth trying."""

import mdpsolver
import numpy as np
from quantecon.markov import DiscreteDP, backward_induction
from scipy import sparse


class QuantEcon:
    name = "QuantEcon"

    def __init__(self, workload):
        self.workload = workload

    def settings(self):
        if self.workload.horizon:
            return [{}]
        sweeps = (20, 5, 2, 10, 50, 100, 300, 1000)
        return [*({"method": "mpi", "k": k} for k in sweeps), {"method": "pi"}, {"method": "vi"}]

    def build(self):
        P, R, discount, _ = self.workload
        if not sparse.issparse(P):
            return DiscreteDP(R, P, discount)
        available = np.isfinite(R)
        if not available.all():
            P = P[available.ravel()]
        return DiscreteDP(R[available], P, discount, *np.nonzero(available))

    def solve(self, model, epsilon, **setting):
        if self.workload.horizon:
            return backward_induction(model, self.workload.horizon)[0][0]
        return model.solve(epsilon=epsilon, max_iter=10**6, **setting).v


class MdpSolver:
    """Its input is nested lists, which are prepared once and left out of every timing."""

    name = "mdpsolver"

    def __init__(self, workload):
        self.workload = workload
        if workload.horizon:
            return
        states, actions = workload.R.shape
        P = sparse.csr_matrix(workload.P.reshape(states * actions, states))
        self.lists = {"rewards": [], "tranMatProbs": [], "tranMatColumns": []}
        for state, rewards in enumerate(workload.R):
            available = np.flatnonzero(np.isfinite(rewards))
            rows = [slice(*P.indptr[pair : pair + 2]) for pair in state * actions + available]
            self.lists["rewards"].append(rewards[available].tolist())
            self.lists["tranMatProbs"].append([P.data[row].tolist() for row in rows])
            self.lists["tranMatColumns"].append([P.indices[row].tolist() for row in rows])

    def settings(self):
        if self.workload.horizon:  # it has no finite horizon
            return []
        return [
            *({"algorithm": "mpi", "parIterLim": k} for k in (100, 10, 1000)),
            {"algorithm": "mpi", "parallel": False},
            {"algorithm": "mpi", "update": "gs"},
            {"algorithm": "mpi", "update": "sor", "SORrelaxation": 1.1},
            {"algorithm": "pi"},
            {"algorithm": "vi"},
            {"algorithm": "vi", "update": "gs"},
        ]

    def build(self):
        model = mdpsolver.model()
        model.mdp(discount=self.workload.discount, **self.lists)
        return model

    def solve(self, model, epsilon, **setting):
        model.solve(tolerance=epsilon, **setting)
        return np.array(model.getValueVector())
