"""Gradient descent whose step follows the gradients that it has seen."""

import math
from typing import Any

import numpy as np

from ader_nb.games.game import Game
from ader_nb.games.records import Record, Sums
from ader_nb.lanes import Real, kernel, state, where
from ader_nb.learners.descent.ogd import path_cost
from ader_nb.learners.learner import Learner, RoundLoss
from ader_nb.parts import checks


@kernel
def adaptive_step(scale: Real, squares: Real) -> Real:
    """a/√S, or 0 while S is."""
    return where(squares > 0.0, scale / math.sqrt(squares), 0.0)


class AdaGradNorm(Learner):
    """AdaGrad with one step for all coordinates (Streeter and McMahan, 2010), as Orabona (2019) states it.

    ::

        tune    S_t = Σ_{s≤t} |g_s|²
        step    x_{t+1} = Π(x_t − a g_t/√S_t),    with no move while S_t = 0

    It needs neither T nor G, and scaling the losses changes no play. `bound`, derived here, is
    ((D² + 2DP)/(2a) + a)√S_T, which by default is √2 (D + P)√S_T. So it gains from small gradients, but like `OGD` it
    pays linearly for the path length.

    Parameters
    ----------
    step : float, optional
        a, the length of the first step; by default D/√2. Given one, it also runs on an unbounded domain.

    References
    ----------
    Streeter and McMahan, "Less Regret via Online Conditioning", 2010. arXiv:1002.4862

    Orabona, "A Modern Introduction to Online Learning", 2019. arXiv:1912.13213

    Examples
    --------
    >>> game = an.Tracking(an.Ball(4), drift=an.Switches(3))
    >>> result = an.simulate(an.AdaGradNorm(), game, horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    2.8
    """

    step: checks.OptionalPositive = None

    def setup(self, game: Game) -> None:
        self.scale, self.squares = self.step or game.diameter / math.sqrt(2), state()

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        g = loss.gradient(self.x)
        self.squares += g @ g
        self.domain.descend(self.x, adaptive_step(self.scale, self.squares), g)

    def records(self) -> dict[str, Record]:
        return {"squared_gradients": Record(self.squares, keep="for bound")}

    def bound(self, game: Game, sums: Sums) -> Any:
        return (path_cost(game, sums.path_length, self.scale) + self.scale) * np.sqrt(summed_squares(game, sums))


def summed_squares(game: Game, sums: Sums) -> Any:
    """Σ |g_t|² as it was recorded, or else G²T."""
    return sums.recorded.get("squared_gradients", game.constants.gradient_bound**2 * game.horizon)
