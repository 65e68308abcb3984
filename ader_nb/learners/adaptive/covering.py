"""The geometric covering of the rounds, over which SAOL and CBCE run their experts."""

import math
from typing import Any

import numpy as np

from ader_nb.games.game import Game
from ader_nb.games.records import Record, Sums
from ader_nb.lanes import Vector, kernel, state
from ader_nb.learners.ensembles.descents import descents
from ader_nb.learners.ensembles.mixing import weights_record
from ader_nb.learners.ensembles.surrogate import Surrogate
from ader_nb.learners.learner import Learner, RoundLoss


@kernel
def age(level: int, t: int) -> int:
    """Level k wakes in round 2^k, and has a new expert whenever 2^k divides t. Return that one's age, or 0."""
    length = 1 << level
    return (t & (length - 1)) + 1 if t >= length else 0


class CoveringLearner(Learner):
    """One gradient descent for each level k, with the step D/(G√(2^k)). A subclass sets their `weights`."""

    warm_start: bool = True

    anytime = True  # The horizon sets only how many levels there is room for.

    def setup(self, game: Game) -> None:
        D, G, levels = game.diameter, game.gradient_bound, game.last_play.bit_length()
        self._steps = D / (G * np.sqrt(2.0 ** np.arange(levels)))
        self.surrogate, self.experts = Surrogate(game), descents(game, self._steps)
        self.unit, self.weights, self.regrets, self.first = 1 / (G * D), state(levels), state(levels), state(game.dim)

    @kernel
    def begin(self) -> None:
        self.first[:] = self.x

    @kernel
    def _restart(self, level: int) -> None:
        self.experts.restart_one(level, self.x if self.warm_start else self.first)

    @kernel
    def _step(self, t: int, loss: RoundLoss) -> Vector:
        """Step each level along g_t, and return r_k = ⟨g_t, x_t − x_{t,k}⟩/(GD)."""
        surrogate = self.surrogate.seen_from(self.x, loss)
        losses = self.experts.values(surrogate)
        # Measured from the first level's, equal losses give a regret of exactly 0.
        self.regrets[:] = losses - losses[0]
        self.regrets[:] = self.unit * ((self.weights * self.regrets).sum() - self.regrets)
        self.experts.update(t, surrogate)
        return self.regrets

    def records(self) -> dict[str, Record]:
        return weights_record(self.weights, self._steps)

    def _static_bound(self, game: Game, sums: Sums, mixing: float) -> Any:
        unit = game.gradient_bound * game.diameter * math.sqrt(game.horizon)
        return sums.static(unit * (4 / (math.sqrt(2) - 1) + mixing))
