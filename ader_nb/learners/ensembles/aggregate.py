"""A meta-learner's weights as the decision."""

import math
from typing import Any

import numpy as np

from ader_nb.domains.simplex import Simplex
from ader_nb.games.game import Game
from ader_nb.games.records import Record, Sums
from ader_nb.lanes import Vector, kernel, state
from ader_nb.lanes.core import Compiled
from ader_nb.learners.ensembles.mixing import normalised
from ader_nb.learners.learner import Gradient, Learner, RoundLoss
from ader_nb.meta.meta_learner import Contest, MetaLearner
from ader_nb.meta.ml_poly import MLPoly
from ader_nb.parts import checks


class _Gradient(Compiled):
    saving = None

    @kernel
    def losses(self, x: Vector, loss: RoundLoss) -> Gradient:
        return loss.gradient(x)


class _Vertices(Compiled):
    def __init__(self, game: Game) -> None:
        game.require("whole_loss")
        self.vertex, self.values, self.saving = state(game.dim), state(game.dim), state(1)

    @kernel
    def losses(self, x: Vector, loss: RoundLoss) -> Vector:
        for k in range(len(x)):
            self.vertex[k] = 1.0
            self.values[k] = loss.value(self.vertex)
            self.vertex[k] = 0.0
        least = self.values.min()
        self.saving[0] = x @ (self.values - least) - (loss.value(x) - least)
        return self.values


class Aggregate(Learner):
    """Combine forecasts, or any experts that are the coordinates of a simplex, by the weights of `meta`.

    ::

        play    x_t = w_t
        weigh   `meta` learns w_{t+1} from ℓ_t = ∇f_t(x_t),    or from ℓ_{t,k} = f_t(e_k) without the surrogate

    With a `Replay` whose columns are forecasts this is `mixture` of the R package opera, and `surrogate` is its
    `loss.gradient`. On the surrogate it competes with the best fixed mixture, and `bound` is the meta-learner's largest
    regret to an expert. Without it, a rule that counts regrets takes r_k = f_t(x_t) − f_t(e_k). It then competes only
    with the best single expert, and has a `bound` on linear losses alone. Neither holds for a comparator that moves,
    for which `ScaleFreeAder` is made.

    Parameters
    ----------
    meta : MetaLearner
        Its default rate is √(8 ln d/T)/c, where c is the range of a gradient's entries.
    surrogate : bool
    prior : sequence of float, optional
        The first weights, up to scale; by default equal. It takes the place of `start`.

    References
    ----------
    Cesa-Bianchi and Lugosi, "Prediction, Learning, and Games", Cambridge University Press, 2006, Section 2.5.

    Examples
    --------
    >>> from ader_nb import Replay, Simplex, SquaredLoss, simulate
    >>> data = Replay(Simplex(2), SquaredLoss(), [[9.0, 13.0]] * 200, [10.0] * 200)
    >>> simulate(Aggregate(), data, record="next_decision").next_decision.values[0, 0, -1].round(2)
    array([0.75, 0.25])
    """

    meta: MetaLearner = MLPoly()
    surrogate: bool = True
    prior: checks.PositiveSequence | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.start is not None:
            raise ValueError(f"Aggregate begins at its prior: give prior={self.start.tolist()} in place of start")

    def setup(self, game: Game) -> None:
        game.require_shape(Simplex)
        prior, c = normalised(self.prior, game.dim, "coordinates"), game.gradient_range
        rate = math.sqrt(8 * math.log(game.dim) / game.horizon) / c
        self.feedback = _Gradient() if self.surrogate else _Vertices(game)
        contest = Contest.of(game, prior, rate, None, c).replace(_saving=self.feedback.saving)
        self.meta_learner = self.meta.bind(contest)

    @kernel
    def play(self, t: int) -> None:
        self.x[:] = self.meta_learner.weights

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        self.meta_learner.update(t, self.feedback.losses(self.x, loss))

    def records(self) -> dict[str, Record]:
        return self.meta_learner.records()

    def bound(self, game: Game, sums: Sums) -> Any:
        to_experts = np.atleast_1d(self.meta_learner.bound(self.meta_learner.game, sums))
        return sums.static(to_experts.max(-1)) if self.surrogate or game.constants.linear else np.nan
