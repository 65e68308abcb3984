"""Coin Betting for Changing Environments."""

import math
from typing import Any

import numpy as np

from ader_nb.games.game import Game
from ader_nb.games.records import Sums
from ader_nb.lanes import kernel, state, where
from ader_nb.learners.adaptive.covering import CoveringLearner, age
from ader_nb.learners.learner import RoundLoss

# One positive bet, however small, takes all the weight, so rounding must not break a tie. A smaller regret is a tie.
_TIE = 1e-12


class CBCE(CoveringLearner):
    """Coin Betting for Changing Environments (Jun, Orabona, Wright and Willett, AISTATS 2017), over OGD experts.

    The levels, their steps and r_k are those of `SAOL`. For a level that last restarted in round q::

        restart  Z_k = 0,    W_k = 1,    π_k = 1/(q² (1 + ⌊log₂ q⌋))
        bet      b_k = W_k Z_k/(t − q + 1)
        play     x_t = Σ_k p_k x_{t,k},    p_k ∝ π_k max(b_k, 0), or p ∝ π if no bet is positive
        settle   c_k = r_k if b_k > 0, else max(r_k, 0);    Z_k ← Z_k + c_k,    W_k ← W_k + c_k b_k

    On any n rounds of convex losses that end at round s, the regret to a fixed point is at most
    GD√n (4/(√2 − 1) + 8√(7 ln s + 5)). `bound` is this for the whole game, and is NaN once the comparator has moved. It
    exceeds the trivial GDT unless T is in the thousands. The weights jump when a bet turns positive, so the play can
    too; an |r_k| below 1e-12 counts as 0, lest rounding decide that.

    Parameters
    ----------
    warm_start : bool
        Whether a level restarts from the last play, as above, or afresh from `start`, as PyNOL's does.

    References
    ----------
    Jun, Orabona, Wright and Willett, "Improved Strongly Adaptive Online Learning using Coin Betting", AISTATS 2017.

    Examples
    --------
    >>> result = an.simulate(an.CBCE(), an.Tracking(an.Ball(4), drift=an.Switches(3)), horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    5.9
    """

    def setup(self, game: Game) -> None:
        super().setup(game)
        self.coins, self.wealth, self.bets, self.priors = (state(len(self.weights)) for _ in range(4))

    @kernel
    def play(self, t: int) -> None:
        for k in range(len(self.weights)):
            if age(k, t) == 1:
                self._restart(k)
                # The factor 1/(1 + ⌊log₂ q⌋) of the prior is the same for all the levels that are awake, and cancels.
                self.coins[k], self.wealth[k], self.priors[k] = 0.0, 1.0, 1.0 / t / t
            if age(k, t):
                self.bets[k] = self.wealth[k] * self.coins[k] * (1.0 / age(k, t))
        self.weights = self.priors * np.maximum(self.bets, 0.0)
        self.weights = where(self.weights.sum() > 0.0, self.weights, self.priors)
        self.weights *= 1.0 / self.weights.sum()
        self.x = self.experts.mean(self.weights)

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        regrets = self._step(t, loss)
        for k in range(len(regrets)):
            if age(k, t):
                regret = where(abs(regrets[k]) < _TIE, 0.0, regrets[k])
                coin = where(self.bets[k] > 0.0, regret, max(regret, 0.0))
                self.coins[k] += coin
                self.wealth[k] += coin * self.bets[k]

    def bound(self, game: Game, sums: Sums) -> Any:
        return self._static_bound(game, sums, 8 * math.sqrt(7 * math.log(game.horizon) + 5))
