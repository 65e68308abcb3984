"""Coin betting with the Krichevsky-Trofimov estimate."""

from typing import Any

import numpy as np

from ader_nb.games.game import Game
from ader_nb.games.records import Sums
from ader_nb.lanes import kernel, state
from ader_nb.learners.learner import RoundLoss
from ader_nb.learners.parameter_free.whole_space import WholeSpaceLearner


class CoinBetting(WholeSpaceLearner):
    """The Krichevsky-Trofimov bettor (Orabona and Pál, 2016), which has no step, and needs neither D nor T.

    ::

        play    x_t = x_1 + w_t,    w_t = (W_{t−1}/t) Σ_{s<t} c_s,    c_t = −g_t/G
        settle  W_t = W_{t−1} + ⟨c_t, w_t⟩,    W_0 = ε

    Its regret to a fixed point at the distance U from x_1 is at most Gε + GU√(T ln(1 + 24T²U²/ε²)). That is `bound`,
    with U = D on a bounded domain, and it is NaN once the comparator has moved. There it plays the projection of its
    bet, and drops the part of g_t that would push the bet farther out (Cutkosky, 2020). On `Unconstrained`, losses that
    fall without limit let the wealth grow exponentially, until it overflows.

    Parameters
    ----------
    epsilon : float
        ε, the first wealth. It is a length: a rough guess at U does best.

    References
    ----------
    Orabona and Pál, "Coin Betting and Parameter-Free Online Learning", NeurIPS 2016. arXiv:1602.04128

    Examples
    --------
    >>> result = an.simulate(an.CoinBetting(), an.Tracking(an.Ball(4)), horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    3.6
    """

    anytime = True

    def setup(self, game: Game) -> None:
        super().setup(game)
        self.unit, self.wealth, self.coins = 1 / game.gradient_bound, state(initial=self.epsilon), state(game.dim)

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        g = self._corrected_gradient(loss)
        self.wealth -= self.unit * (g @ self.w)
        self.coins -= self.unit * g
        self.w = self.wealth / (t + 1) * self.coins

    def bound(self, game: Game, sums: Sums) -> Any:
        T, G, U = game.horizon, game.gradient_bound, self._reach(game, sums)
        return sums.static(G * self.epsilon + G * U * np.sqrt(T * np.log1p(24 * (T * U / self.epsilon) ** 2)))
