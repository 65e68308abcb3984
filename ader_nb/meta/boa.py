"""Bernstein online aggregation."""

import numpy as np

from ader_nb.lanes import Vector, kernel, state
from ader_nb.meta.exponential_weights import softmax
from ader_nb.meta.meta_learner import Contest, MetaLearner
from ader_nb.meta.regrets import Regrets


class BOA(MetaLearner):
    """Bernstein online aggregation, with the rates of the R package opera, version 1.2.2.

    ::

        count   r_k = ⟨w_t, ℓ_t⟩ − ℓ_{t,k},    V_k = Σ r_k²,    η_k = 1/√(2.2 V_k)
        charge  S_k ← S_k + r_k − η_k r_k²
        weigh   w_{t+1,k} ∝ π_k η_k exp(η_k S_k)

    An expert whose V_k is still 0 keeps its π_k, and the others share the rest. It needs neither T nor a range, and
    scaling the losses leaves its weights as they are. The paper's theorems are for other rates, which are chosen before
    the round and capped by the range, so `bound` is NaN. It refuses an ensemble's `rate`.

    References
    ----------
    Wintenberger, "Optimal Learning with Bernstein Online Aggregation", Machine Learning 106, 2017.
    https://arxiv.org/abs/1404.1356

    Examples
    --------
    >>> from ader_nb import Aggregate, Online, Simplex
    >>> online = Online(Aggregate(BOA()), Simplex(3))
    >>> online.update([0.0, 1.0, 5.0])
    >>> online.predict().round(3)
    array([0.315, 0.63 , 0.055])
    """

    def setup(self, game: Contest) -> None:
        game.refuse_rate(self)
        self.prior, self.round = game.prior, Regrets(game)
        self.squares, self.eta, self.scores, self.logs = (state(len(game.prior)) for _ in range(4))

    @kernel
    def update(self, t: int, losses: Vector) -> None:
        r, shrink = self.round.relative(self.weights, losses), self.round.shrink
        self.squares = shrink * shrink * self.squares + r * r
        self.eta = np.where(self.squares > 0.0, 1.0 / np.sqrt(2.2 * self.squares), 0.0)
        self.scores = shrink * self.scores + r - self.eta * r * r
        self.logs = np.where(self.eta > 0.0, self.eta * self.scores, -1e300)
        softmax(self.logs, self.weights)
        self.weights *= self.prior * self.eta
        factor = np.where(self.eta > 0.0, self.prior, 0.0).sum() / self.weights.sum()
        self.weights = np.where(self.eta > 0.0, factor * self.weights, self.prior)
