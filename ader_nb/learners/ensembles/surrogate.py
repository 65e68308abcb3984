"""The linear loss that stands in for the true one, so that one gradient serves every expert."""

from ader_nb.environments.environment import LinearEnvironment
from ader_nb.games.game import Game
from ader_nb.lanes import Vector, counter, kernel, state
from ader_nb.lanes.core import Compiled
from ader_nb.learners.learner import RoundLoss


class Surrogate(Compiled):
    """The loss x ↦ ⟨g, x⟩.

    Papers write ⟨g_t, x − x_t⟩, which differs from it by the same amount for every expert. No weight depends on that.
    """

    def __init__(self, game: Game) -> None:
        self.domain, self.g = game.domain, state(game.dim)
        #: How many losses it has been, so that what was worked out for one is not taken for the next.
        self.number = counter()

    def _vector_length(self) -> int:
        return len(self.g)

    @kernel
    def along(self, g: Vector) -> "Surrogate":
        """Become the loss with the gradient g, and return it."""
        self.g[:] = g
        self.number += 1
        return self

    @kernel
    def seen_from(self, x: Vector, loss: RoundLoss) -> "Surrogate":
        """Become the tangent of a loss at x."""
        return self.along(loss.gradient(x))

    value, minimiser = LinearEnvironment.value, LinearEnvironment.minimiser
    gradient = inspect = witness = LinearEnvironment.gradient
