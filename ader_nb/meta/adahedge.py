"""Exponential weights that tune their own rate."""

from typing import Any

import numpy as np

from ader_nb.games.records import Record, Sums
from ader_nb.lanes import Real, Vector, kernel, state
from ader_nb.lanes.maths import exp_moderate
from ader_nb.meta.meta_learner import Contest, MetaLearner
from ader_nb.parts import checks

# While the gap is 0 the rate is infinite. One as large as this behaves the same, and makes no NaN.
_FASTEST = 1e200
# Weights stop falling here, so that no product with one is denormal. The summed losses are not cut.
_LOWEST_EXPONENT = -600.0


class AdaHedge(MetaLearner):
    """Hedge whose rate falls as it pays for hedging, after de Rooij, van Erven, Grünwald and Koolen (2014).

    ::

        weigh   w_{t,i} ∝ π_i exp(−α_t Σ_{s<t} ℓ_{s,i}),    α_t = κ/Δ_{t−1}
        tune    Δ_t = Δ_{t−1} + ⟨w_t, ℓ_t⟩ − m_t,           m_t = −ln(Σ_i w_{t,i} exp(−α_t ℓ_{t,i}))/α_t

    It needs neither T nor the range of the losses, and scaling the losses leaves its weights as they are. Its regret to
    expert i is at most (1 + ln(1/π_i)/κ) Δ_T, which stays bounded when one expert is clearly best. Like `Hedge` it
    never forgets, so a new best expert must first make up all its past losses. The free κ, the prior and the bound in
    this form are not the authors', who take κ = ln N and a uniform prior. It refuses an ensemble's `rate`.

    Parameters
    ----------
    kappa : float
        κ. The default suits Ader's prior.

    References
    ----------
    de Rooij, van Erven, Grünwald and Koolen, "Follow the Leader If You Can, Hedge If You Must", JMLR 15,
    1281–1316, 2014. arXiv:1301.0534

    Examples
    --------
    >>> gradients = np.repeat([[1.0, 0.0], [-1.0, 0.0], [1.0, 0.0]], 100, axis=0)
    >>> game = an.Replay(an.Ball(2), an.LinearLoss(), gradients, comparator=-gradients)
    >>> result = an.simulate(an.ImprovedAder(meta=an.AdaHedge()), game, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    7.9
    """

    kappa: checks.Positive = 1.0

    def setup(self, game: Contest) -> None:
        if game.given_rate is not None:
            raise ValueError(f"AdaHedge tunes its own rate, so leave out rate={game.given_rate}, or set its kappa")
        self.prior, self.gap, self.alpha = game.prior, state(), state(initial=_FASTEST)
        # Each expert's summed loss less the leader's, and the sum of the weights before they were normalised.
        self.behind, self.total = state(len(game.prior)), state(initial=1.0)

    @kernel
    def update(self, t: int, losses: Vector) -> None:
        # Measured from the least, equal losses add exactly nothing to the gap.
        least = losses.min()
        mean = self.weights @ (losses - least)
        self.behind += losses - least
        leader = self.behind.min()
        self.behind -= leader
        mix_loss = leader - np.log(self._weigh() / self.total) / self.alpha
        self.gap += max(0.0, mean - mix_loss)
        self.alpha = self.kappa / max(self.gap, self.kappa / _FASTEST)
        self.total = self._weigh()
        self.weights *= 1.0 / self.total

    @kernel
    def _weigh(self) -> Real:
        """Set the weights at the current rate, and return their sum, which is at least the leader's prior."""
        for i in range(len(self.weights)):
            self.weights[i] = self.prior[i] * exp_moderate(max(-self.alpha * self.behind[i], _LOWEST_EXPONENT))
        total: Real = self.weights.sum()
        return total

    def records(self) -> dict[str, Record]:
        return {"mixability_gap": Record(self.gap, keep="for bound")}

    def bound(self, game: Contest, sums: Sums) -> Any:
        return sums["mixability_gap"][..., None] * (1 - np.log(game.prior) / self.kappa)
