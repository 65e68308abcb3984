"""An Ader that needs neither G nor T."""

import math
from typing import Any

import numpy as np

from ader_nb.games.game import Game
from ader_nb.lanes import any_lane, kernel, where
from ader_nb.learners.descent.adagrad_norm import AdaGradNorm, adaptive_step
from ader_nb.learners.ensembles.experts import Listed
from ader_nb.learners.ensembles.mixing import WeightedMean
from ader_nb.learners.ensembles.surrogate import Surrogate
from ader_nb.learners.learner import RoundLoss
from ader_nb.meta.meta_learner import Contest
from ader_nb.meta.ml_poly import MLPoly

_POWERS = np.arange(-6, 10)


class _CappedAdaGrad(AdaGradNorm):
    """For losses that are never negative. The cap on its step keeps the bound of `AdaGradNorm`."""

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        value = loss.value(self.x)
        if any_lane(value < 0.0):
            raise ValueError("a loss is negative, although the losses were declared to be nonnegative")
        g = loss.gradient(self.x)
        square = g @ g
        self.squares += square
        step = adaptive_step(self.scale, self.squares)
        self.domain.descend(self.x, where(step * square > 2.0 * value, 2.0 * value / square, step), g)


class ScaleFreeAder(WeightedMean):
    """An Ader for data, with nothing to tune: `MLPoly` over AdaGrad experts. The combination is this library's own.

    ::

        play    x_t = Σ_i w_{t,i} x_{t,i}
        weigh   `MLPoly` learns w_{t+1} from ⟨∇f_t(x_t), x_{t,i}⟩,    π_i ∝ 1/(1 + max(i, 0)),    i = −6, ..., 9
        tune    η_{t,i} = s_i/√S_{t,i},    s_i = 4^i D,    S_{t,i} = Σ_{s≤t} |g_{s,i}|²,    g_{t,i} = ∇f_t(x_{t,i})
        step    x_{t+1,i} = Π(x_{t,i} − min(η_{t,i}, 2 f_t(x_{t,i})/|g_{t,i}|²) g_{t,i})

    The cap in the last line is used only where the losses are known never to be negative. On the squared loss it is
    the step that just fits the row, so the large scales do not overshoot. In `Online`, say `nonnegative=True` to get
    it, and pass each loss as a function. It asks for 17 gradients a round, and needs a bounded domain. Scaling the
    losses changes no play but by rounding.

    `bound` is the least over i of ((D² + 2DP)/(2s_i) + s_i)√S_{T,i} plus `MLPoly`'s regret to expert i. Up to
    T = 10¹¹ that is O(G√(T(D² + DP + D² ln T))), while the size of the gradients stays within a power of T. Proof: with
    or without the cap, a step gives f_t(x) − f_t(u) ≤ (|x − u|² − |x′ − u|²)/(2η) + η|g|²/2. For a capped step γ < η,
    convexity gives |x − u|² − |x′ − u|² ≥ −2γ f_t(u), and f_t(x) < η|g|²/2. Then sum as for `AdaGradNorm`.

    References
    ----------
    Zhang, Lu and Zhou, "Adaptive Online Learning in Dynamic Environments", NeurIPS 2018, for the two layers.
    https://arxiv.org/abs/1810.10815

    Examples
    --------
    >>> from ader_nb import Ball, Online
    >>> online = Online(ScaleFreeAder(), Ball(1, 1000.0), nonnegative=True)
    >>> for t in range(100):
    ...     online.update(lambda x: ((x[0] - 350) ** 2 / 2, x - 350))
    >>> online.predict().round(2)
    array([350.])
    """

    anytime = True

    def setup(self, game: Game) -> None:
        self._grid, prior = game.diameter * 4.0**_POWERS, 1 / (1 + np.maximum(_POWERS, 0))
        expert: Any = _CappedAdaGrad if game.has("nonnegative") else AdaGradNorm
        self.experts, self.surrogate = Listed(game, [expert(s) for s in self._grid.tolist()]), Surrogate(game)
        self.meta_learner = MLPoly().bind(Contest.of(game, prior / prior.sum(), 0.0, None, math.inf))

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        self.meta_learner.update(t, self.experts.values(self.surrogate.seen_from(self.x, loss)))
        self.experts.update(t, loss)
