"""Prod, with a rate for each expert."""

import math
from typing import Any

import numpy as np

from ader_nb.games.records import Record, Sums
from ader_nb.lanes import Vector, kernel, state
from ader_nb.meta.exponential_weights import softmax
from ader_nb.meta.meta_learner import Contest, MetaLearner
from ader_nb.meta.regrets import Regrets


class AdaptMLProd(MetaLearner):
    """Adapt-ML-Prod, whose regret to an expert grows with the squares of the differences from that expert.

    ::

        count   r_k = (⟨w_t, ℓ_t⟩ − ℓ_{t,k})/c,    V_k = Σ r_k²,    η_{t,k} = min(1/2, √(ln K/(1 + V_k)))
        grow    v_k ← (v_k (1 + η_{t−1,k} r_k))^(η_{t,k}/η_{t−1,k}),    from v = π
        weigh   w_{t+1,k} ∝ η_{t,k} v_k

    The paper's losses lie in [0, 1], so ours are divided by c, the most by which two experts' can differ: GD, or
    Ader's `loss_range`. Where they differ by far less it learns slowly, and `MLPoly` does not. Its regret to expert k
    is at most c (C √((1 + V_k)/ln K) + 2C + 2 ln(1/(Kπ_k))), with C = 3 ln K + ln(1 + K (1 + ln(t + 1))/(2e)). That is
    Corollary 4, and the prior's term of Theorem 3. opera's "MLprod" is another rule. It refuses an ensemble's `rate`.

    References
    ----------
    Gaillard, Stoltz and van Erven, "A Second-order Bound with Excess Losses", COLT 2014, Algorithm 2.
    https://arxiv.org/abs/1402.2044

    Examples
    --------
    >>> from ader_nb import Aggregate, Online, Simplex
    >>> online = Online(Aggregate(AdaptMLProd()), Simplex(2), gradient_bound=0.5**0.5)
    >>> online.update([0.0, 1.0])
    >>> online.predict()
    array([0.625, 0.375])
    """

    def setup(self, game: Contest) -> None:
        game.refuse_rate(self)
        count, self.unit, self.round = len(game.prior), game._unit(), Regrets(game)
        self.log_count, self.squares, self.scores = math.log(max(count, 2)), state(count), state(count)
        # `gains` is ln(v)/η, which the power in the rule leaves as it is.
        self.rates, self.gains = state(count, initial=0.5), state(count, initial=np.log(game.prior) / 0.5)

    @kernel
    def update(self, t: int, losses: Vector) -> None:
        # It is below −1 only if c is false, and could then leave no logarithm.
        r = np.maximum(self.unit * self.round.of(self.weights, losses), -1.0)
        self.squares += r * r
        self.gains += np.log1p(self.rates * r) / self.rates
        self.rates = np.minimum(0.5, np.sqrt(self.log_count / (1.0 + self.squares)))
        self.scores = np.log(self.rates) + self.rates * self.gains
        softmax(self.scores, self.weights)

    def records(self) -> dict[str, Record]:
        return {"squared_regrets": Record(self.squares, dim="expert", keep="for bound")}

    def bound(self, game: Contest, sums: Sums) -> Any:
        K, t = max(len(game.prior), 2), np.asarray(sums.time, float)[..., None]
        C, V = 3 * math.log(K) + np.log1p(K * (1 + np.log1p(t)) / (2 * math.e)), sums.recorded.get("squared_regrets", t)
        return game.spread * (C * np.sqrt((1 + V) / math.log(K)) + 2 * C - 2 * np.log(K * game.prior))
