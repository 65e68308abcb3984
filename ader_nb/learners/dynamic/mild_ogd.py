"""Mild-OGD: Wan, Yao, Song and Zhang, "Non-stationary Online Convex Optimization with Arbitrary Delays", ICML 2024."""

import math
from typing import Any

import numpy as np

from ader_nb.games.game import Game
from ader_nb.games.records import Sums
from ader_nb.lanes import kernel
from ader_nb.learners.descent.ogd import descent_bound
from ader_nb.learners.dynamic.ader import decreasing_prior
from ader_nb.learners.ensembles.descents import descents
from ader_nb.learners.ensembles.mixing import WeightedMean
from ader_nb.learners.ensembles.surrogate import Surrogate
from ader_nb.learners.learner import RoundLoss
from ader_nb.learners.wrappers.delayed import Arrivals, Delay
from ader_nb.meta.hedge import Hedge
from ader_nb.meta.meta_learner import Contest


class MildOGD(WeightedMean):
    """Mild-OGD (Wan et al., 2024): improved Ader when the gradient of round t arrives at the end of round t + delay.

    ::

        play    x_t = Σ_i w_{t,i} x_{t,i},    g_t = ∇f_t(x_t)
        for each k with k + delay_k = t, the oldest first:
          weigh   w_i ∝ w_i exp(−α ⟨g_k, x_{k,i} − x_k⟩),    with the points of round k
          step    x_i = Π(x_i − η_i g_k)

        η_i = 2^(i−1) D/(G√β),    α = 1/(GD√β),    N = ⌈½ log₂(T + 1)⌉ + 1
        β = Σ_t (t − the number of gradients that arrived before round t) ≤ T(1 + the mean delay)

    The prior is Ader's, and the paper's d_t is our delay plus 1. If gradients arrive in order, its regret is
    O(√(β(1 + P))). Otherwise `bound`, which is derived for this library, adds min(GDT, 2GP × the range of the delays).
    It knows β beforehand. With no delay it is still not `ImprovedAder`, whose grid and rate differ by constants.

    Parameters
    ----------
    delay : int or sequence of int
        One for all rounds, or one for each.

    References
    ----------
    Wan, Yao, Song and Zhang, "Non-stationary Online Convex Optimization with Arbitrary Delays", ICML 2024.
    arXiv:2305.12131

    Examples
    --------
    >>> game = an.Tracking(an.Ball(4), drift=an.Switches(3))
    >>> result = an.simulate(an.MildOGD(delay=3), game, horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    26.3
    """

    delay: Delay

    def setup(self, game: Game) -> None:
        T, D, G = game.horizon, game.diameter, game.gradient_bound
        count = math.ceil(math.log2(T + 1) / 2) + 1
        self.arrivals = Arrivals(self.delay, game, notes=count)
        self._beta = beta = T + self.arrivals.waiting
        self._grid, alpha = 2.0 ** np.arange(count) * D / (G * math.sqrt(beta)), 1 / (G * D * math.sqrt(beta))
        self.surrogate, self.experts = Surrogate(game), descents(game, self._grid)
        self.meta_learner = Hedge().bind(Contest.of(game, decreasing_prior(count), alpha, None, G * D))

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        arrivals, surrogate = self.arrivals, self.surrogate.seen_from(self.x, loss)
        # The experts' losses wait with the gradient, so that their points need not.
        arrivals.gradient(t)[:] = surrogate.g
        arrivals.notes(t)[:] = self.experts.values(surrogate)
        for n in arrivals.at(t):
            k = arrivals.origin(n)
            self.meta_learner.update(n, arrivals.notes(k))
            self.experts.update(n, surrogate.along(arrivals.gradient(k)))

    def bound(self, game: Game, sums: Sums) -> Any:
        """min_i [ln(1/π_i)/α + (D² + 2DP)/(2η_i) + η_i G²(2β − T)/2] + αG²D²(2β − T)/8, and the price of disorder.

        In each round, each missing gradient costs an expert at most ηG², and the weights at most αG²D²/4.
        """
        T, D, G, P = game.horizon, game.diameter, game.gradient_bound, sums.path_length
        alpha, rounds = self.meta_learner.alpha, 2 * self._beta - T
        each = [
            -math.log(prior) / alpha + descent_bound(game, P, step, rounds * step)
            for prior, step in zip(self.meta_learner.game.prior, self._grid, strict=True)
        ]
        disorder = G * np.minimum(D * T, 2 * P * self.arrivals.disorder)
        return np.min(each, axis=0) + alpha * (G * D) ** 2 * rounds / 8 + disorder
