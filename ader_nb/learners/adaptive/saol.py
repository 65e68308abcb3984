"""The Strongly Adaptive Online Learner."""

import math
from typing import Any

import numpy as np

from ader_nb.games.game import Game
from ader_nb.games.records import Sums
from ader_nb.lanes import kernel, state
from ader_nb.learners.adaptive.covering import CoveringLearner, age
from ader_nb.learners.learner import RoundLoss

# No weight falls below this, so that none is denormal or lost for good.
_LEAST_WEIGHT = 1e-250


class SAOL(CoveringLearner):
    """The Strongly Adaptive Online Learner (Daniely, Gonen and Shalev-Shwartz, ICML 2015), over OGD experts.

    ::

        restart  level k, whenever 2^k divides t:  x_{t,k} = x_{t−1},    w_k = a_k = min(½, 2^(−k/2))
        play     x_t = Σ_k w_k x_{t,k} / Σ_k w_k,    g_t = ∇f_t(x_t),    over the levels with 2^k ≤ t
        weigh    w_k ← w_k (1 + a_k r_k),    r_k = ⟨g_t, x_t − x_{t,k}⟩/(GD)
        step     x_{t+1,k} = Π(x_{t,k} − η_k g_t),    η_k = D/(G√(2^k))

    The paper draws one expert by weight; for convex losses the mean does as well. On any n rounds that end at round s,
    the regret to a fixed point is at most GD√n (4/(√2 − 1) + 40 log₂(s + 1)). `bound` is this for the whole game, and
    is NaN once the comparator has moved. It exceeds the trivial GDT unless T is in the hundreds of thousands. The
    short-lived levels always hold much of the weight, so it is noisy when nothing drifts. A level that is still
    asleep has the weight 0.

    Parameters
    ----------
    warm_start : bool
        Whether a level restarts from the last play, as above, or afresh from `start`, as PyNOL's does.

    References
    ----------
    Daniely, Gonen and Shalev-Shwartz, "Strongly Adaptive Online Learning", ICML 2015. arXiv:1502.07073

    Examples
    --------
    >>> result = an.simulate(an.SAOL(), an.Tracking(an.Ball(4), drift=an.Switches(3)), horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    6.2
    """

    def setup(self, game: Game) -> None:
        super().setup(game)
        levels = len(self.weights)
        self.rates, self.masses = np.minimum(0.5, 2 ** (-np.arange(levels) / 2)), state(levels)

    @kernel
    def play(self, t: int) -> None:
        for k in range(len(self.masses)):
            if age(k, t) == 1:
                self._restart(k)
                self.masses[k] = self.rates[k]
        self.weights = self.masses * (1.0 / self.masses.sum())
        self.x = self.experts.mean(self.weights)

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        regrets = self._step(t, loss)
        for k in range(len(regrets)):
            if age(k, t):
                self.masses[k] = max(self.masses[k] * (1.0 + self.rates[k] * regrets[k]), _LEAST_WEIGHT)

    def bound(self, game: Game, sums: Sums) -> Any:
        return self._static_bound(game, sums, 40 * math.log2(game.horizon + 1))
