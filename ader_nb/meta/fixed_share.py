"""Exponential weights that never give up on an expert."""

from typing import Any

import numpy as np

from ader_nb.games.records import Sums
from ader_nb.lanes import Vector, kernel, state
from ader_nb.meta.exponential_weights import softmax
from ader_nb.meta.meta_learner import Contest, MetaLearner
from ader_nb.parts import checks


class FixedShare(MetaLearner):
    """Hedge that hands a share λ of the weight back to the prior each round, after Herbster and Warmuth (1998).

    ::

        weigh   v_i ∝ w_{t,i} exp(−α ℓ_{t,i})
        share   w_{t+1,i} = λ π_i + (1 − λ) v_i

    No weight falls below λπ_i, so an expert that becomes the best takes over in a time that does not depend on how long
    it was bad. When one expert is best throughout, that costs about λT/α more than `Hedge`. Herbster and Warmuth share
    a fraction a among the *other* experts: with a uniform prior, λ = aN/(N − 1).

    Parameters
    ----------
    share : float, optional
        λ. For m changes of the best expert take m/(T − 1); the default is that for m = 1.
    rate : float, optional
        α; by default the ensemble's `rate`, which is √(8/(Tc²)) unless it is given.

    References
    ----------
    Herbster and Warmuth, "Tracking the Best Expert", Machine Learning 32(2), 151–178, 1998.
    doi:10.1023/A:1007424614876

    Examples
    --------
    >>> gradients = np.repeat([[1.0, 0.0], [-1.0, 0.0], [1.0, 0.0]], 100, axis=0)
    >>> game = an.Replay(an.Ball(2), an.LinearLoss(), gradients, comparator=-gradients)
    >>> result = an.simulate(an.ImprovedAder(meta=an.FixedShare()), game, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    17.2
    """

    share: checks.Fraction | None = None
    rate: checks.OptionalPositive = None

    def setup(self, game: Contest) -> None:
        self.alpha = game.rate_for(self, self.rate)
        self.lam = 1 / max(game.horizon - 1, 1) if self.share is None else self.share
        self.floor, self.sharing = self.lam * game.prior, self.lam > 0
        self.log_weights = state(len(game.prior), initial=np.log(game.prior))

    @kernel
    def update(self, t: int, losses: Vector) -> None:
        self.log_weights -= self.alpha * losses
        softmax(self.log_weights, self.weights)
        # With nothing shared a weight can underflow, and only its logarithm can bring it back.
        if self.sharing:
            self.weights = self.floor + (1.0 - self.lam) * self.weights
            self.log_weights = np.log(self.weights)

    def bound(self, game: Contest, sums: Sums) -> Any:
        """Hedge's bound, and the cost of sharing, which leaves expert i at least 1 − λ(1 − π_i) of its weight."""
        T = game.horizon
        lost = -np.log(game.prior) - (T - 1) * np.log1p(-self.lam * (1 - game.prior))
        return lost / self.alpha + self.alpha * T * game.spread**2 / 8
