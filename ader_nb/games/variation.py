"""How much the loss changes from one round to the next, when the change is an affine function."""

from typing import Any

from ader_nb.games.game import Game
from ader_nb.lanes import Real, dot, kernel, state
from ader_nb.lanes.core import Compiled


class Variation(Compiled):
    """An affine f_t − f_{t−1} is known from the values and gradients of both at one point, here the centre."""

    def __init__(self, game: Game) -> None:
        game.require("affine_changes", "diameter", "minimise_linear")
        self.domain, self.center = game.domain, state(game.dim, initial=game.domain.center)
        self.last_value, self.last_gradient = state(), state(game.dim)
        self.change, self.extreme = state(game.dim), state(game.dim)

    @kernel
    def step(self, t: int, loss: Any) -> tuple[Real, Real]:
        """Return max |f_t − f_{t−1}| and |∇f_t − ∇f_{t−1}|², which are 0 in round 1. Call it once a round."""
        value, gradient, change = loss.value(self.center), loss.inspect(self.center), self.change
        change[:] = gradient - self.last_gradient
        self.last_gradient[:] = gradient
        offset, largest = value - self.last_value, 0.0
        self.last_value = value
        for _ in range(2):  # Down the slope, and then up it.
            self.domain.minimise_linear(change, self.extreme)
            largest = max(largest, abs(offset + (dot(change, self.extreme) - dot(change, self.center))))
            change *= -1.0
            offset = -offset
        counted = 1.0 if t > 1 else 0.0
        return counted * largest, counted * dot(change, change)
