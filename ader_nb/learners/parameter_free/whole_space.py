"""Learners for all of R^d, and how they play on a smaller domain."""

from typing import Any

from ader_nb.games.game import Game
from ader_nb.games.records import Sums
from ader_nb.lanes import Vector, kernel, state, where
from ader_nb.learners.learner import Gradient, Learner, RoundLoss
from ader_nb.parts import checks

# A gap below this share of |y| is rounding, and its direction is not normal to the domain.
_ROUNDING = 1e-12


@kernel
def corrected(g: Gradient, y: Vector, x: Vector, out: Vector) -> Vector:
    """Set out to g less the part whose descent would push y farther from its projection x, and return it."""
    out[:] = y - x
    square: Any = out @ out
    inward = where(square > _ROUNDING**2 * (y @ y), min(0.0, g @ out) / square, 0.0)
    out[:] = g - inward * out
    return out


class WholeSpaceLearner(Learner):
    """A subclass proposes y_t = x_1 + w_t, for any vector w_t. It plays and learns as `OneProjection` does."""

    epsilon: checks.Positive = 1.0

    measures = ("first_distance",)

    def setup(self, game: Game) -> None:
        self.first, self.w, self.y, self.h = (state(game.dim) for _ in range(4))

    @kernel
    def begin(self) -> None:
        self.first[:] = self.x

    @kernel
    def play(self, t: int) -> None:
        self.y = self.first + self.w
        self.x[:] = self.y
        self.domain.project_in_place(self.x)

    @kernel
    def _corrected_gradient(self, loss: RoundLoss) -> Gradient:
        return corrected(loss.gradient(self.x), self.y, self.x, self.h)

    def _reach(self, game: Game, sums: Sums) -> Any:
        """A limit on the comparator's distance from x_1."""
        return game.diameter if game.has("diameter") else sums["first_distance"] + sums.path_length
