"""The games behind the lower bound, Theorem 2 of Zhang, Lu and Zhou (2018).

Each cuts the rounds into L = min(T, ⌊τ/D⌋ + 1) balanced blocks. The comparator is constant on a block, so its path
length is at most the budget τ. `ader_nb.bounds` has the games' exact values.
"""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from ader_nb.bounds import block_count
from ader_nb.domains.ball import Ball
from ader_nb.dynamics.dynamics import Dynamics
from ader_nb.environments.environment import LinearEnvironment
from ader_nb.environments.scores import BlockScore, Score
from ader_nb.games.constants import Constants
from ader_nb.games.game import Game
from ader_nb.games.segments import Segments
from ader_nb.lanes import Random, Real, Vector, dot, fma, kernel, state, where
from ader_nb.lanes.operations import from_bits, to_bits
from ader_nb.parts import checks


class _BlockGame(LinearEnvironment):
    path_budget: checks.NonNegative = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.domain.diameter < math.inf:
            raise ValueError(f"{type(self).__name__} needs a finite, positive diameter, which {self.domain!r} lacks")

    def constants(self) -> Constants:
        return dataclasses.replace(super().constants(), gradient_bound=1.0)

    def _cut(self, game: Game, diameter: float) -> None:
        self.blocks = Segments.balanced(game.horizon, int(block_count(game.horizon, self.path_budget, diameter)))

    def _inscribed(self) -> Ball:
        radius, _ = self.domain.inscribed_ball()
        if radius <= 0:
            raise ValueError(f"{type(self).__name__} plays in a ball inside the domain, but {self.domain!r} is flat")
        return Ball(self.domain.dim, radius, self.domain.center)


class RandomSigns(_BlockGame):
    """Independent fair signs ±G/√k on the first k axes, against the best point of each block in hindsight.

    Every learner's expected loss is 0. With `coordinates=1` this is the Rademacher game, whose expected regret on a
    ball is `bounds.rademacher_game`.

    Parameters
    ----------
    domain : Domain
    path_budget : float
        τ, the most that the comparator may move.
    coordinates : int, optional
        k; by default all.
    gradient_bound : float, optional
        G, the length of the gradients; by default 1.
    """

    coordinates: checks.Whole | None = None

    _ignores_play = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.domain.require("minimise_linear", purpose="RandomSigns")
        if self.coordinates is not None and self.coordinates > self.domain.dim:
            raise ValueError(f"coordinates={self.coordinates}, but the domain has dim={self.domain.dim}")

    def setup(self, game: Game) -> None:
        self._cut(game, game.diameter)
        self.random = Random()
        self.axes = self.coordinates or game.dim
        self.entry = state(initial=game.gradient_bound / math.sqrt(self.axes))

    def score(self, models: Sequence[Dynamics]) -> Score:
        return BlockScore(self, models, state(self.domain.dim))

    @kernel
    def best_point(self, total: Vector, out: Vector) -> None:
        self.domain.minimise_linear(total, out)

    @kernel
    def reveal(self, t: int, x: Vector) -> None:
        size = to_bits(self.entry)
        for first in range(0, self.axes, 64):
            word = self.random.word()
            for j in range(first, min(first + 64, self.axes)):
                self.g[j] = from_bits((word << 63) | size)
                word = word >> 1


class LowerBoundAdversary(_BlockGame):
    """The adaptive game: each gradient is orthogonal both to the play and to the block's gradient sum.

    The learner gains nothing and the sum grows as G√n, so in three or more dimensions every learner's regret is
    exactly `bounds.lower_bound_game`. In two, the gradient is orthogonal to the sum and points against the play, and
    the regret is at least that. On a box or a simplex the game is played in the inscribed ball, with its diameter and
    its dimension. The arguments are as for `RandomSigns`.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        self._inscribed()
        if self.domain.inscribed_ball()[1] < 2:
            raise ValueError(
                f"LowerBoundAdversary needs two dimensions to move in, and {self.domain!r} has one: "
                "use RandomSigns, which gives the lower bound in expectation"
            )

    def setup(self, game: Game) -> None:
        self.ball, dimensions = self._inscribed(), self.domain.inscribed_ball()[1]
        self._cut(game, self.ball.diameter)
        self.planar, self.length = dimensions == 2, game.gradient_bound
        self.block_sum, self.along_sum, self.along_play = state(game.dim), state(game.dim), state(game.dim)

    def score(self, models: Sequence[Dynamics]) -> Score:
        return BlockScore(self, models, self.block_sum)

    @kernel
    def best_point(self, total: Vector, out: Vector) -> None:
        self.ball.minimise_linear(total, out)

    @kernel
    def reveal(self, t: int, x: Vector) -> None:
        # An orthonormal pair (a, b) that spans the sum and the play, with zeros for a direction that is not there.
        # A cross product would not do: for OGD the two are parallel.
        a, b, g, center = self.along_sum, self.along_play, self.g, self.ball.center
        has_sum, inverse = _inverse_norm(self.block_sum, 1e-12 * self.length)
        a[:], b[:] = inverse * self.block_sum, x - center
        for _ in range(2):  # Once leaves too much rounding when little remains.
            self.domain.align(b)
            b -= dot(a, b) * a
        _, inverse = _inverse_norm(b, 1e-12 * self.ball.radius)
        b *= where(has_sum & self.planar, 0.0, inverse)

        # The axis that has least to do with them, made orthogonal to them. It keeps a fair part of its length.
        least, axis = math.inf, 0.0
        for j in range(len(x)):
            overlap = fma(a[j], a[j], b[j] * b[j])
            axis, least = where(overlap < least, j, axis), min(least, overlap)
        for j in range(len(x)):
            g[j] = where(axis == j, 1.0, 0.0)
        self.domain.align(g)
        g[:] = g - dot(b, g) * b - dot(a, g) * a
        factor = self.length / math.sqrt(dot(g, g))
        if self.planar:
            factor = where(dot(g, x) < dot(g, center), -factor, factor)
        g *= factor


@kernel
def _inverse_norm(v: Vector, negligible: float) -> tuple[bool, Real]:
    """Whether v is longer than `negligible`, and 1/|v| if so, or else 0."""
    square = dot(v, v)
    present = square > negligible * negligible
    return present, where(present, 1.0 / np.sqrt(square), 0.0)


class SwitchingAdversary(_BlockGame):
    """A constant gradient along the first axis, whose sign changes with each block.

    The comparator sits at the far end of the ball, so P = (L − 1)D exactly. Unlike the lower-bound game this ranks
    learners: OGD's regret grows linearly in P. On a box or a simplex the game is played in the inscribed ball. The
    arguments are as for `RandomSigns`.
    """

    _ignores_play = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._inscribed()

    def setup(self, game: Game) -> None:
        ball = self._inscribed()
        self._cut(game, ball.diameter)
        axis = np.eye(1, game.dim)[0]
        game.domain.align(axis)
        axis /= np.linalg.norm(axis)
        self.center, self.offset, self.push = ball.center, ball.radius * axis, game.gradient_bound * axis
        self.u, self.sign = state(game.dim), state(initial=-1.0)

    @kernel
    def comparator_moves_at(self, t: int) -> bool:
        return self.blocks.starts_at(t)

    @kernel
    def reveal(self, t: int, x: Vector) -> None:
        if self.blocks.starts_at(t):
            self.sign = -self.sign
            self.g[:] = self.sign * self.push
            self.u[:] = self.center - self.sign * self.offset
