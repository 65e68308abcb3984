"""Scream: dynamic regret when moving has a price."""

import math
from typing import Any

import numpy as np

from ader_nb.games.game import Game
from ader_nb.games.records import Sums
from ader_nb.lanes import kernel, state
from ader_nb.learners.descent.ogd import descent_bound
from ader_nb.learners.dynamic.ader import decreasing_prior, step_grid
from ader_nb.learners.ensembles.descents import descents
from ader_nb.learners.ensembles.mixing import Steps, WeightedMean
from ader_nb.learners.ensembles.surrogate import Surrogate
from ader_nb.learners.learner import RoundLoss
from ader_nb.meta.hedge import Hedge
from ader_nb.meta.meta_learner import Contest
from ader_nb.parts import checks


class Scream(WeightedMean):
    """Scream (Zhao, Wang and Zhou, AISTATS 2022): improved Ader in which each expert also pays for its last move.

    ::

        play    x_t = Σ_i w_{t,i} x_{t,i},    g_t = ∇f_t(x_t)
        weigh   w_{t+1,i} ∝ w_{t,i} exp(−α (⟨g_t, x_{t,i}⟩ + λ |x_{t,i} − x_{t−1,i}|))
        step    x_{t+1,i} = Π(x_{t,i} − η_i g_t)

        η_i = 2^(i−1) D/√(G(G + λ)T),    α = √(2/((2λ + G)(λ + G)D²T)),    N = ⌈½ log₂(1 + 2T)⌉ + 1

    The prior is Ader's. On convex losses, the regret plus λ Σ |x_t − x_{t−1}| is O(√(T(1 + P))), and `bound` limits
    that whole sum; `record="movement"` gives its second part. The bound is derived for this library. The price is a
    larger regret than Ader's when the comparator moves often.

    Parameters
    ----------
    switching_cost : float
        λ, the price of each unit of movement.
    steps : sequence of float, optional
        The grid, in ascending order.
    rate : float, optional
        α.

    References
    ----------
    Zhao, Wang and Zhou, "Non-stationary Online Learning with Memory and Non-stochastic Control", AISTATS 2022.
    arXiv:2102.03758

    Examples
    --------
    >>> result = an.simulate(an.Scream(), an.Tracking(an.Ball(4), drift=an.Switches(3)), horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    14.8
    """

    switching_cost: checks.NonNegative = 1.0
    steps: Steps | None = None
    rate: checks.OptionalPositive = None

    def setup(self, game: Game) -> None:
        T, D, G, price = game.horizon, game.diameter, game.gradient_bound, self.switching_cost
        grid = step_grid(game, with_dynamics=True) * math.sqrt(G / (G + price)) if self.steps is None else self.steps
        alpha = self.rate or math.sqrt(2 / ((2 * price + G) * (price + G) * T)) / D
        self.surrogate, self.experts, self.previous = Surrogate(game), descents(game, grid), descents(game, grid)
        self.meta_learner = Hedge().bind(Contest.of(game, decreasing_prior(len(grid)), alpha, None, G * D))
        self._grid, self.losses = grid, state(len(grid))

    @kernel
    def begin(self) -> None:
        self.experts.restart(self.x)
        self.previous.move_to(self.experts)

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        surrogate = self.surrogate.seen_from(self.x, loss)
        squared_moves = self.experts.squared_distances(self.previous)
        self.losses = self.experts.values(surrogate) + self.switching_cost * np.sqrt(squared_moves)
        self.meta_learner.update(t, self.losses)
        self.previous.move_to(self.experts)
        self.experts.update(t, surrogate)

    def bound(self, game: Game, sums: Sums) -> Any:
        """min_i [ln(1/π_i)/α + αT(c²/8 + λDc/4) + (D² + 2DP)/(2η_i) + η_i T(G²/2 + λG)], with c = (G + λ)D."""
        T, D, G = game.horizon, game.diameter, game.gradient_bound
        price, alpha = self.switching_cost, self.meta_learner.alpha
        c = (G + price) * D
        each = [
            -math.log(prior) / alpha + descent_bound(game, sums.path_length, step, T * step) + step * T * price * G
            for prior, step in zip(self.meta_learner.game.prior, self._grid, strict=True)
        ]
        return np.min(each, axis=0) + alpha * T * (c**2 / 8 + price * D * c / 4)
