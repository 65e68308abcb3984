"""MetaGrad: second-order experts, one for each learning rate."""

import math
from typing import Any

import numpy as np

from ader_nb.games.game import Game
from ader_nb.games.records import Record, Sums
from ader_nb.lanes import Real, Vector, kernel, state
from ader_nb.lanes.core import Compiled
from ader_nb.learners.dynamic.ader import decreasing_prior
from ader_nb.learners.ensembles.mixing import weights_record
from ader_nb.learners.learner import Learner, RoundLoss
from ader_nb.learners.second_order.newton import METRIC_SHAPES, curvature, new_metric
from ader_nb.meta.exponential_weights import softmax


class _Expert(Compiled):
    """The expert for one η. Its metric holds D² A_t, which starts at I whatever the units."""

    def __init__(self, game: Game, eta: float) -> None:
        self.x, self.eta = state(game.dim), eta
        self.metric, self.reach = new_metric(game, 2 * (eta * game.diameter) ** 2), eta * game.diameter**2

    @kernel
    def step(self, g: Vector, r: Real) -> None:
        self.metric.add(g)
        self.metric.descend(self.x, self.reach * (1.0 + 2.0 * self.eta * r), g)


class MetaGrad(Learner):
    """Full-matrix MetaGrad (van Erven and Koolen, NeurIPS 2016), for convex losses on a ball, box or simplex.

    ::

        play    x_t = Σ_i w_{t,i} η_i x_{t,i} / Σ_i w_{t,i} η_i,    g_t = ∇f_t(x_t),    r_i = ⟨g_t, x_{t,i} − x_t⟩
        weigh   w_{t+1,i} ∝ w_{t,i} exp(−η_i r_i − η_i² r_i²)
        step    A_{t,i} = I/D² + 2η_i² Σ_{s≤t} g_s g_s′
                x_{t+1,i} = the point nearest to x_{t,i} − η_i (1 + 2η_i r_i) A_{t,i}⁻¹ g_t, in the norm of A_{t,i}

        η_i = 2^(−i)/(5DG),    π_i = (1 + 1/N)/((i + 1)(i + 2)),    i = 0, ..., N − 1 = ⌈½ log₂ T⌉

    Its regret to a fixed point is about √T on any convex losses, and O(d log T) on exp-concave ones, without its being
    told which they are. It does not follow a drift: `bound`, which is derived for this library, is NaN once the
    comparator has moved. A round costs O(Nd²), or O(Nd³) when the steps leave the domain, and each expert keeps three
    d × d matrices.

    The recorded `weights` are those of the play, with the factor η_i, and `step_size` is η_i, the largest first.

    References
    ----------
    van Erven and Koolen, "MetaGrad: Multiple Learning Rates in Online Learning", NeurIPS 2016. arXiv:1604.08740

    Examples
    --------
    >>> result = an.simulate(an.MetaGrad(), an.Tracking(an.Ball(4)), horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    1.0
    """

    def setup(self, game: Game) -> None:
        game.require_shape(*METRIC_SHAPES)
        count = math.ceil(math.log2(game.horizon) / 2) + 1
        self._rates = 0.5 ** np.arange(count) / (5 * game.diameter * game.gradient_bound)
        self.experts = [_Expert(game, eta) for eta in self._rates.tolist()]
        self.log_weights = state(count, initial=np.log(decreasing_prior(count) * self._rates))
        self.weights, self.squared_gradients = state(count), state()

    @kernel
    def begin(self) -> None:
        for i in range(len(self.experts)):
            self.experts[i].x[:] = self.x

    @kernel
    def play(self, t: int) -> None:
        softmax(self.log_weights, self.weights)
        self.x[:] = 0.0
        for i in range(len(self.experts)):
            self.x += self.weights[i] * self.experts[i].x

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        g = loss.gradient(self.x)
        self.squared_gradients += g @ g
        for i in range(len(self.experts)):
            expert = self.experts[i]
            r = g @ (expert.x - self.x)
            self.log_weights[i] -= expert.eta * r + (expert.eta * r) ** 2
            expert.step(g, r)

    def records(self) -> dict[str, Record]:
        for_bound = {"squared_gradients": Record(self.squared_gradients, keep="for bound")}
        return weights_record(self.weights, self._rates) | for_bound

    def bound(self, game: Game, sums: Sums) -> Any:
        """min_i [max(η_i − γ/2, 0) S + (ln(1/π_i) + ½ + (d/2) ln(1 + 2η_i² S/d))/η_i], with S = D² Σ |g_t|².

        With V = Σ ⟨g_t, x_t − u⟩², the linearised regret is at most η_i V + (ln(1/π_i) + ½ + ½ ln det(D² A_i))/η_i, and
        the regret is less by γV/2, for the γ of `OnlineNewtonStep`. Then V ≤ S, and the trace limits the determinant.
        """
        d, gamma, S = game.dim, curvature(game), game.diameter**2 * sums["squared_gradients"]
        each = [
            max(eta - gamma / 2, 0) * S + (0.5 - math.log(prior) + d / 2 * np.log1p(2 * eta**2 * S / d)) / eta
            for prior, eta in zip(decreasing_prior(len(self.experts)), self._rates, strict=True)
        ]
        return sums.static(np.min(each, axis=0))
