"""Multiplicative updates on the simplex."""

import math
from typing import Any

import numpy as np

from ader_nb.domains.simplex import Simplex
from ader_nb.games.game import Game
from ader_nb.games.records import Record, Sums
from ader_nb.lanes import kernel, state
from ader_nb.learners.learner import Learner, RoundLoss
from ader_nb.meta.exponential_weights import softmax
from ader_nb.parts import checks


class ExponentiatedGradient(Learner):
    """Hedge on the coordinates of the simplex: x_{t+1,j} ∝ x_{t,j} exp(−η g_{t,j}) (Kivinen and Warmuth, 1997).

    Two entries of a gradient differ by at most c = √2·G. Hedge's lemma then bounds the static regret by
    ln(1/min_j x_{1,j})/η + ηTc²/8, which from the centre and with the default step is G√(T ln d). That choice of c is
    ours. If no entry exceeds b in size, the step √(2 ln d/T)/b gives b√(2T ln d), where the bound of `OGD` grows like
    b√(dT). It has no guarantee against a comparator that moves: a coordinate takes as long to come back as it took to
    fall, and one that starts at 0 stays there.

    Parameters
    ----------
    step : float, optional
        η; by default √(8 ln d/T)/c.

    References
    ----------
    Kivinen and Warmuth, "Exponentiated Gradient versus Gradient Descent for Linear Predictors", Information and
    Computation 132(1), 1997.

    Examples
    --------
    >>> result = an.simulate(an.ExponentiatedGradient(), an.Tracking(an.Simplex(4)), horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    1.6
    """

    step: checks.OptionalPositive = None

    def setup(self, game: Game) -> None:
        game.require_shape(Simplex)
        game.require("diameter")
        self.eta = self.step or math.sqrt(4 * math.log(game.dim) / game.horizon) / game.gradient_bound
        self.logs, self.handicap = state(game.dim), state()

    @kernel
    def begin(self) -> None:
        self.logs = np.log(np.maximum(self.x, 0.0))
        self.handicap = max(0.0, -self.logs.min())

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        self.logs -= self.eta * loss.gradient(self.x)
        softmax(self.logs, self.x)

    def records(self) -> dict[str, Record]:
        return {"handicap": Record(self.handicap, keep="for bound")}

    def bound(self, game: Game, sums: Sums) -> Any:
        if not game.has("gradient_bound"):
            return np.nan
        return sums.static(sums["handicap"] / self.eta + self.eta * game.horizon * game.gradient_bound**2 / 4)
