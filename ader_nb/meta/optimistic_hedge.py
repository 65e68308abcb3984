"""Exponential weights that count a guess of the coming losses as if it had already happened."""

import math

from ader_nb.games.game import Game
from ader_nb.lanes import Real, Vector, kernel, state, where
from ader_nb.meta.exponential_weights import softmax
from ader_nb.meta.meta_learner import MetaLearner


class OptimisticHedge(MetaLearner):
    """The meta-learner of Sword and Sword++, from a uniform prior. After each `update`, call `anticipate`.

    ::

        p_{t,i} ∝ exp(−ε_t (Σ_{s<t} ℓ_{s,i} + m_{t,i})),    ε_t = min(cap, √(ln N / (D² Σ_{s<t} |g_s − M_s|²)))
    """

    cap: float

    def setup(self, game: Game) -> None:
        count = len(self.weights)
        self.budget = math.log(count) / game.diameter**2
        self.totals, self.log_weights = state(count), state(count)

    @kernel
    def update(self, t: int, losses: Vector) -> None:
        self.totals += losses

    @kernel
    def anticipate(self, guesses: Vector, hint_error: Real) -> None:
        """Set the weights, given the guesses m_i of the next round's losses and Σ |g_s − M_s|² so far."""
        rate = where(hint_error > 0.0, min(self.cap, math.sqrt(self.budget / hint_error)), self.cap)
        # The new rate applies to all the past losses, so the weights cannot be carried over from the last round.
        self.log_weights = -rate * (self.totals + guesses)
        softmax(self.log_weights, self.weights)
