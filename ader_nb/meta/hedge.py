"""Exponential weights."""

import math
from typing import Annotated, Any

import numpy as np

from ader_nb.games.records import Sums
from ader_nb.lanes import Vector, kernel
from ader_nb.lanes.core import cold
from ader_nb.lanes.operations import sqrt
from ader_nb.meta.exponential_weights import ExponentialWeights
from ader_nb.meta.meta_learner import Contest, MetaLearner
from ader_nb.parts import checks


def _rate_rule(name: str, rate: Any) -> Any:
    return checks.choice(name, rate, ("anytime",)) if isinstance(rate, str) else checks.optional_positive(name, rate)


class Hedge(MetaLearner):
    """Exponential weights: w_{t,i} ∝ π_i exp(−α_t Σ_{s<t} ℓ_{s,i}).

    Weights are kept as logarithms, so an expert that falls any distance behind can still come back.

    Parameters
    ----------
    rate : None, float or "anytime"
        α_t. None is the ensemble's `rate`, by default √(8/(Tc²)). "anytime" is that default with t for T, or the
        ensemble's `rate`/√t.

    References
    ----------
    Freund and Schapire, "A Decision-Theoretic Generalization of On-Line Learning and an Application to Boosting",
    Journal of Computer and System Sciences 55(1), 119–139, 1997. doi:10.1006/jcss.1997.1504

    Examples
    --------
    >>> game = an.Tracking(an.Ball(4), drift=an.Switches(3))
    >>> result = an.simulate(an.ImprovedAder(meta=an.Hedge("anytime")), game, horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    7.5
    """

    rate: Annotated[Any, _rate_rule] = None

    def setup(self, game: Contest) -> None:
        self.falling = self.rate == "anytime"
        if self.falling:
            self.alpha = game.given_rate or game.rate * math.sqrt(game.horizon)
        else:
            self.alpha = game.rate_for(self, self.rate)
        self.log_prior = np.log(game.prior)
        self.exponential = ExponentialWeights(self.weights, game.prior)

    @kernel
    def update(self, t: int, losses: Vector) -> None:
        if self.falling:
            self._fall(t, losses)
        else:
            self.exponential.discount(self.alpha, losses)

    @cold
    def _fall(self, t: int, losses: Vector) -> None:
        """The new rate applies to the past losses too, but not to the prior."""
        logs = self.exponential.logs
        logs[:] = self.log_prior + sqrt(t / (t + 1)) * (logs - self.log_prior) - self.alpha / sqrt(t + 1) * losses
        self.exponential.renew()

    def bound(self, game: Contest, sums: Sums) -> Any:
        """ln(1/π_i)/α_T + (c²/8) Σ α_t."""
        root = math.sqrt(game.horizon)
        last, total = (
            (self.alpha / root, 2 * root * self.alpha) if self.falling else (self.alpha, game.horizon * self.alpha)
        )
        return -self.log_prior / last + total * game.spread**2 / 8
