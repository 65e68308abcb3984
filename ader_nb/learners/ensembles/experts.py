"""What an ensemble can ask of its experts, and any learners as experts."""

from collections.abc import Sequence
from typing import Any

from ader_nb.games.game import Game
from ader_nb.games.records import Sums
from ader_nb.lanes import Vector, kernel, state
from ader_nb.lanes.core import Compiled
from ader_nb.learners.learner import Learner, RoundLoss
from ader_nb.learners.wrappers.held import Held


class Experts(Compiled):
    """So many learners in one game, with the decisions x_1, ..., x_N. A returned vector lasts until the next call."""

    def __init__(self, game: Game, count: int) -> None:
        self.game, self.count, self.partial = game, count, state(game.dim)

    @kernel
    def restart(self, x: Vector) -> None:
        """Let every expert begin afresh from x."""
        for i in range(self.count):
            self.restart_one(i, x)

    def restart_one(self, i: int, x: Vector) -> None:
        """Let expert i begin afresh from x."""
        raise NotImplementedError

    def values(self, loss: Any) -> Vector:
        """Return each expert's loss."""
        raise NotImplementedError

    def update(self, t: int, loss: Any) -> None:
        """Let each expert learn from the loss of round t."""
        raise NotImplementedError

    def mean(self, weights: Vector) -> Vector:
        """Return Σ w_i x_i, as arithmetic that is to be assigned to a vector."""
        raise NotImplementedError

    def bounds(self, sums: Sums) -> list[Any]:
        """Each expert's bound on its regret."""
        raise NotImplementedError

    def _point(self, i: int) -> Vector:
        raise NotImplementedError

    @kernel
    def _weighted_sum(self, origin: Any, weights: Vector, count: int) -> Vector:
        """Return origin + Σ w_i·_point(i), over the first `count` experts."""
        # Four experts a pass: the same sum in the same order, with a quarter of the stores. The caller's assignment is
        # the last pass.
        last = max(count - 1, 0) // 4 * 4
        if last > 0:
            self.partial[:] = self._plus_four(origin, weights, 0, count)
        else:
            self.partial[:] = origin
        for i in range(4, last, 4):
            self.partial[:] = self._plus_four(self.partial, weights, i, count)
        return self._plus_four(self.partial, weights, last, count)

    @kernel
    def _plus_four(self, total: Any, w: Vector, i: int, count: int) -> Vector:
        two: Vector = total + self._term(w, i, count) + self._term(w, i + 1, count)
        return two + self._term(w, i + 2, count) + self._term(w, i + 3, count)

    @kernel
    def _term(self, weights: Vector, i: int, count: int) -> Vector:
        """w_i x_i, or zero beyond the last expert."""
        within = i if i < count else 0
        return (weights[within] if i < count else 0.0) * self._point(within)


class Listed(Experts):
    """The learners, which may be unlike, are `held` in `game`. One that has a `start` of its own begins there."""

    def __init__(self, game: Game, learners: Sequence[Learner]) -> None:
        game.require("whole_loss")
        super().__init__(game, len(learners))
        self.held, self.losses = [Held(learner, game, asleep=True) for learner in learners], state(len(learners))

    @kernel
    def restart_one(self, i: int, x: Vector) -> None:
        self.held[i]._open(x)

    @kernel
    def values(self, loss: RoundLoss) -> Vector:
        for i in range(self.count):
            self.losses[i] = loss.value(self.held[i].x)
        return self.losses

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        for i in range(self.count):
            self.held[i].update(t, loss)

    @kernel
    def charge_and_update(self, t: int, loss: RoundLoss) -> Vector:
        """`values` and then `update`, expert by expert, so that a value and the gradient there share their work."""
        for i in range(self.count):
            self.losses[i] = loss.value(self.held[i].x)
            self.held[i].update(t, loss)
        return self.losses

    @kernel
    def mean(self, weights: Vector) -> Vector:
        return self._weighted_sum(0.0, weights, self.count)

    @kernel
    def _point(self, i: int) -> Vector:
        return self.held[i].x

    def bounds(self, sums: Sums) -> list[Any]:
        return [each.bound(sums) for each in self.held]
