"""Several gradient steps on each loss."""

import math
from typing import Annotated, Any

import numpy as np

from ader_nb.games.game import Game, UnmetNeed
from ader_nb.games.records import Sums
from ader_nb.lanes import kernel
from ader_nb.learners.learner import Learner, RoundLoss
from ader_nb.parts import checks

# A round cannot be interrupted, so one that takes more steps than this would look like a hang.
_MOST_ITERATIONS = 10**6


class MultipleGradientDescent(Learner):
    """Take K projected gradient steps on each loss, after Zhang, Yang, Yi, Jin and Zhou (2017).

    ::

        step    y_0 = x_t,    y_k = Π(y_{k−1} − η ∇f_t(y_{k−1})),    x_{t+1} = y_K

    On μ-strongly convex, L-smooth losses with η ≤ 1/L, the K steps shrink the distance to the round's minimiser by the
    factor ρ = ((1 − ημ)/(1 + ημ))^(K/2). Let P* and S* be the minimisers' path length and squared path length, and
    A = Σ |∇f_t(x*_t)|². The regret, even to the minimisers, is then at most (as derived here) ::

        min( G(D + P*)/(1 − ρ),  √(AQ) + LQ/2 ),    Q = (D² + S*)/(1 − ρ)²

    S* is far below P* when the minimisers move smoothly. Like `Greedy`, it follows noise as readily as drift. With
    both arguments given it runs on any losses, and `bound` is NaN where the assumptions fail.

    Parameters
    ----------
    step : float, optional
        η; by default 1/L.
    iterations : int, optional
        K; by default ⌈(1/η + μ) ln 4/(2μ)⌉, which makes ρ at most ½.

    References
    ----------
    Zhang, Yang, Yi, Jin and Zhou, "Improved Dynamic Regret for Non-degenerate Functions", NeurIPS 2017.
    arXiv:1608.03933

    Examples
    --------
    >>> game = an.Tracking(an.Ball(4), drift=an.Switches(3))
    >>> result = an.simulate(an.MultipleGradientDescent(), game, horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    2.4
    """

    step: checks.OptionalPositive = None
    iterations: Annotated[int, checks.whole, 1, _MOST_ITERATIONS] | None = None

    measures = (
        "minimiser_path_length",
        "minimiser_squared_path_length",
        "minimiser_squared_gradients",
    )

    def setup(self, game: Game) -> None:
        game.require("whole_loss")
        if self.iterations is None:
            game.require("strong_convexity")
        if self.step is None and game.smoothness == 0:
            raise UnmetNeed(f"needs step=, since the losses of {game.source} are linear and 1/L is infinite")
        self.eta = self.step or 1 / game.smoothness
        wanted = self.iterations or (1 / self.eta + game.strong_convexity) * math.log(4) / (2 * game.strong_convexity)
        if wanted > _MOST_ITERATIONS:
            raise UnmetNeed(
                f"needs {wanted:.3g} iterations a round at step={self.eta:g}: raise it, or give iterations="
            )
        self.count = math.ceil(wanted)

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        for _ in range(self.count):
            self.domain.descend(self.x, self.eta, loss.gradient(self.x))

    def bound(self, game: Game, sums: Sums) -> Any:
        needs = ("diameter", "gradient_bound", "smoothness", "strong_convexity")
        if not all(map(game.has, needs)) or self.eta * game.smoothness > 1 + checks.TOLERANCE:
            return np.nan
        if game.smoothness < game.strong_convexity:  # No loss is like that, so the declared L is false.
            return np.nan
        D, pull = game.diameter, self.eta * game.strong_convexity
        progress = 1 - max(0.0, (1 - pull) / (1 + pull)) ** (self.count / 2)
        squares = (D**2 + sums["minimiser_squared_path_length"]) / progress**2
        # It can be met exactly, so it takes the same slack as G.
        return (1 + checks.TOLERANCE) * np.minimum(
            game.gradient_bound * (D + sums["minimiser_path_length"]) / progress,
            np.sqrt(sums["minimiser_squared_gradients"] * squares) + game.smoothness * squares / 2,
        )
