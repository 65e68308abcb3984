"""The exact minimax player for linear losses on a ball."""

import math
from typing import Any

from ader_nb.domains.ball import Ball
from ader_nb.games.game import Game
from ader_nb.games.records import Record, Sums
from ader_nb.lanes import distance, kernel, state
from ader_nb.learners.learner import Learner, RoundLoss
from ader_nb.parts import checks


class Minimax(Learner):
    """The best possible player against a comparator that stands still (Abernethy et al., 2008).

    On a ball with centre c and radius r, in the form that McMahan and Orabona (2014) give::

        x_{t+1} = c − r S_t/√(|S_t|² + G²(T − t)),    S_t = g_1 + … + g_t

    Its static regret is at most rG√T. In two or more dimensions `LowerBoundAdversary` forces that much on every
    learner, so it is the control for `worst_case`. It has no guarantee against a comparator that moves, and it does
    not gain from easy losses. A `start` changes the first play only, and adds G|x_1 − c| to the bound.

    References
    ----------
    Abernethy, Bartlett, Rakhlin and Tewari, "Optimal Strategies and Minimax Lower Bounds for Online Convex Games", COLT
    2008.

    McMahan and Orabona, "Unconstrained Online Linear Learning in Hilbert Spaces: Minimax Algorithms and Normal
    Approximations", COLT 2014.

    Examples
    --------
    >>> result = an.simulate(an.Minimax(), an.Tracking(an.Ball(4)), horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    6.7
    """

    def setup(self, game: Game) -> None:
        game.require_shape(Ball)
        self.center, self.radius, self.horizon = game.domain.center, game.diameter / 2, game.horizon
        # The sum is kept in units of G, so that its square cannot overflow.
        self.unit, self.total, self.handicap = 1 / game.gradient_bound, state(game.dim), state()

    @kernel
    def begin(self) -> None:
        self.handicap = distance(self.x, self.center)

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        self.total += self.unit * loss.gradient(self.x)
        if t < self.horizon:
            pull = self.radius / math.sqrt(self.total @ self.total + (self.horizon - t))
            self.x = self.center - pull * self.total

    def records(self) -> dict[str, Record]:
        return {"handicap": Record(self.handicap, keep="for bound")}

    def bound(self, game: Game, sums: Sums) -> Any:
        value = game.gradient_bound * (self.radius * math.sqrt(game.horizon) + sums["handicap"])
        # It is met exactly, so it takes the same slack as G.
        return sums.static(value * (1 + checks.TOLERANCE))
