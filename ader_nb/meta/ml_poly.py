"""Polynomial weights, with a rate for each expert."""

from typing import Any

import numpy as np

from ader_nb.games.records import Record, Sums
from ader_nb.lanes import Vector, kernel, state
from ader_nb.meta.meta_learner import Contest, MetaLearner
from ader_nb.meta.regrets import Regrets


class MLPoly(MetaLearner):
    """ML-Poly, in the scale-free form of the R package opera.

    ::

        count   r_k = ⟨w_t, ℓ_t⟩ − ℓ_{t,k},    R_k = Σ r_k,    V_k = Σ r_k²,    b = the largest r_k² so far
        weigh   w_{t+1,k} ∝ π_k η_k max(R_k, 0),    η_k = 1/(b + V_k),    or π if no R_k is positive

    The paper has 1 for b, and losses in [0, 1]. This form needs neither T nor a range, and scaling the losses leaves
    its weights as they are. With equal π it is opera's "MLpol". It refuses an ensemble's `rate`.

    Its regret to expert k is at most √(Z (b + V_k)/π_k), where Z sums min(1, Σ_k π_k η_k r_k²) over the rounds, with
    each round's η from before it. Z grows like ln T, and by at most 1 when b jumps. The proof is this library's. A
    round adds at most Σ π_k η_k r_k² to Φ = Σ π_k η_k max(R_k, 0)², since Σ w_k r_k = 0 and no η_k grows. It also adds
    at most 1, since (R + r)²/(A + r²) ≤ R²/A + 1. So Φ ≤ Z.

    References
    ----------
    Gaillard, Stoltz and van Erven, "A Second-order Bound with Excess Losses", COLT 2014, Algorithm 3.
    https://arxiv.org/abs/1402.2044

    Examples
    --------
    >>> from ader_nb import Aggregate, Online, Simplex
    >>> online = Online(Aggregate(MLPoly()), Simplex(3))
    >>> online.update([0.0, 1.0, 5.0])
    >>> online.predict().round(3)
    array([0.606, 0.394, 0.   ])
    """

    def setup(self, game: Contest) -> None:
        game.refuse_rate(self)
        count, self.prior, self.round = len(game.prior), game.prior, Regrets(game)
        self.regrets, self.squares, self.growth = state(count), state(count), state()
        self.rates = state(count, initial=game.prior)  # π_k η_k

    @kernel
    def update(self, t: int, losses: Vector) -> None:
        r, shrink = self.round.relative(self.weights, losses), self.round.shrink  # In these units b = 1.
        self.growth += min(1.0, np.dot(self.rates, r * r) / (shrink * shrink))
        self.regrets = shrink * self.regrets + r
        self.squares = shrink * shrink * self.squares + r * r
        self.rates = self.prior / (1.0 + self.squares)
        self.weights = self.rates * np.maximum(self.regrets, 0.0)
        self.weights = np.where(self.weights.sum() > 0.0, self.weights, self.prior)
        self.weights *= 1.0 / self.weights.sum()

    def records(self) -> dict[str, Record]:
        return {
            "polynomial_rates": Record(self.rates, dim="expert", keep="for bound"),
            "potential_growth": Record(self.growth, keep="for bound"),
            "largest_regret": Record(self.round.peak, keep="for bound"),
        }

    def bound(self, game: Contest, sums: Sums) -> Any:
        if "polynomial_rates" not in sums.recorded:
            return np.nan
        return (sums["largest_regret"] * np.sqrt(sums["potential_growth"]))[..., None] / sums["polynomial_rates"] ** 0.5
