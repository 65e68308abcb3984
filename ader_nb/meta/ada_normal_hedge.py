"""Weights that need no rate."""

import math
from typing import Any

import numpy as np

from ader_nb.games.records import Record, Sums
from ader_nb.lanes import Vector, kernel, state
from ader_nb.meta.meta_learner import Contest, MetaLearner
from ader_nb.meta.regrets import Regrets


@kernel
def _log_potential(regrets: Vector, totals: Vector) -> Any:
    return np.maximum(regrets, 0.0) ** 2 / (3.0 * totals)


@kernel
def normal_weights(prior: Vector, regrets: Vector, totals: Vector, out: Vector) -> None:
    """Set out to AdaNormalHedge's weights, for the sums R and C. An expert with no prior weight is asleep."""
    out[:] = np.where(prior > 0.0, _log_potential(regrets + 1.0, totals + 1.0), 0.0)
    # Potentials are taken relative to the largest, so that losses beyond their declared range cannot overflow them.
    lower, largest = _log_potential(regrets - 1.0, totals + 1.0), out.max()
    out[:] = np.where(out > 0.0, prior * (np.exp(out - largest) - np.exp(lower - largest)), 0.0)
    out[:] = np.where(out.sum() > 0.0, out, prior)
    out *= 1.0 / out.sum()


def potential_limit(horizon: int) -> float:
    """B, which the prior's mean of the potentials never exceeds."""
    return 2.5 + 1.5 * math.log1p(horizon)


class AdaNormalHedge(MetaLearner):
    """AdaNormalHedge (Luo and Schapire, COLT 2015), which has no rate to tune.

    ::

        weigh   w_{t,i} ∝ π_i (Φ(R_i + 1, C_i + 1) − Φ(R_i − 1, C_i + 1)),    Φ(R, C) = exp(max(R, 0)²/(3C))
        count   R_i ← R_i + r_i,    C_i ← C_i + |r_i|,    r_i = (⟨w_t, ℓ_t⟩ − ℓ_{t,i})/c

    The paper's losses lie in [0, 1], so ours are divided by c, the most by which two experts' can differ: GD, or
    Ader's `loss_range`. Its regret to expert i is at most c√(3C_i ln(B/π_i)), with B = 5/2 + (3/2) ln(1 + T). An expert
    with R_i ≤ −1 has no weight at all, and if that is so of every one, the prior is played. It refuses an ensemble's
    `rate`.

    References
    ----------
    Luo and Schapire, "Achieving All with No Parameters: AdaNormalHedge", COLT 2015, 1286–1304. arXiv:1502.05934

    Examples
    --------
    >>> targets = np.repeat([[0.5, 0.0], [-0.5, 0.0], [0.5, 0.0]], 100, axis=0)
    >>> game = an.Tracking(an.Ball(2), drift=an.Path(targets), noise=0.4)
    >>> result = an.simulate(an.ImprovedAder(meta=an.AdaNormalHedge()), game, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    6.4
    """

    def setup(self, game: Contest) -> None:
        game.refuse_rate(self)
        self.prior, self.unit, self.round = game.prior, game._unit(), Regrets(game)
        self.regrets, self.totals = state(len(game.prior)), state(len(game.prior))

    @kernel
    def update(self, t: int, losses: Vector) -> None:
        r = self.unit * self.round.of(self.weights, losses)
        self.regrets += r
        self.totals += np.abs(r)
        normal_weights(self.prior, self.regrets, self.totals, self.weights)

    def records(self) -> dict[str, Record]:
        return {"absolute_regrets": Record(self.totals, dim="expert", keep="for bound")}

    def bound(self, game: Contest, sums: Sums) -> Any:
        totals = sums.recorded.get("absolute_regrets", game.horizon)
        return game.spread * np.sqrt(3 * totals * np.log(potential_limit(game.horizon) / game.prior))
