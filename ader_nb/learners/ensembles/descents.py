"""Gradient descents with constant steps on linear losses, as one table. The tuning of ensembles lives here.

Each row does what `PlainExpert` in dynamic/ader.py does.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ader_nb.domains.ball import Ball
from ader_nb.domains.domain import has_shape
from ader_nb.domains.simplex import Simplex, cut_once, plan_cut, step_all
from ader_nb.games.game import Game
from ader_nb.games.records import Sums
from ader_nb.lanes import Real, Vector, any_lane, counter, dot, fma, kernel, squared_distance, state, where
from ader_nb.lanes.core import LONG, cold, when_short
from ader_nb.lanes.interleaving import interleaved, member
from ader_nb.lanes.operations import lowest_bit
from ader_nb.lanes.partial_sums import RUN, fold, run_at, run_like
from ader_nb.lanes.rows import turns
from ader_nb.learners.descent.ogd import OGD, descent_bound
from ader_nb.learners.ensembles.experts import Experts, Listed
from ader_nb.learners.ensembles.surrogate import Surrogate
from ader_nb.learners.learner import Learner

# The rounds after which the ball's table computes its norms anew, before their rounding errors add up.
_RENEWAL = 32
# A step of this many radii ends where any longer one would, and its square cannot overflow.
_LONGEST = 1e20
# The simplex's table keeps a set of rows, or of their `interleaved` groups, as the bits of a whole number.
_MOST_ROWS = 62


def on_surrogate(game: Game, learners: Sequence[Learner]) -> Experts:
    """These learners as experts on a `Surrogate`: a table if they are all plain gradient descents, or else a list."""
    steps = [each.step for each in learners if type(each) is OGD and each.arguments().keys() == {"step"}]
    if len(steps) == len(learners) and all(isinstance(step, float) for step in steps):
        return descents(game, np.array(steps))
    return Listed(game.linearised(), learners)


def descents(game: Game, steps: Vector) -> "Table":
    """The experts x_i ← Π(x_i − η_i g), one for each of the steps η_i."""
    linear = game.linearised()
    if has_shape(game.domain, Ball):
        return BallTable(linear, steps, game.domain)
    if has_shape(game.domain, Simplex) and game.dim < LONG and len(steps) <= _MOST_ROWS:
        return SimplexTable(linear, steps)
    return Table(linear, steps)


@when_short(kernel(lambda g, a, b, c, d: (0, 0.0, 0.0, 0.0, 0.0)))
@kernel
def _runs(g: Vector, a: Vector, b: Vector, c: Vector, d: Vector) -> tuple[int, Real, Real, Real, Real]:
    """How many entries of a long g lie in whole runs, and their products with four rows."""
    whole = len(g) - len(g) % RUN if len(g) >= LONG else 0
    pa = pb = pc = pd = run_like(0.0, a[0])
    for j in range(0, whole, RUN):
        run = run_at(g, j, pa)
        pa, pb = fma(run, run_at(a, j, pa), pa), fma(run, run_at(b, j, pa), pb)
        pc, pd = fma(run, run_at(c, j, pa), pc), fma(run, run_at(d, j, pa), pd)
    return whole, fold(pa, a[0]), fold(pb, a[0]), fold(pc, a[0]), fold(pd, a[0])


class Table(Experts):
    """It must always be given the same `Surrogate`. Until an expert is first restarted, it and all later ones sleep."""

    def __init__(self, game: Game, steps: Vector) -> None:
        super().__init__(game, len(steps))
        self.domain, self.awake = game.domain, counter()
        self.points, self.steps = state(self.count, game.dim), state(self.count, initial=steps)
        self.losses, self.distances = state(self.count), state(self.count)

    @kernel
    def restart_one(self, i: int, x: Vector) -> None:
        self._point(i)[:] = x
        self.awake = max(self.awake, i + 1)

    @kernel
    def _point(self, i: int) -> Vector:
        return member(self.points, i)

    @kernel
    def values(self, loss: Surrogate) -> Vector:
        self._multiply(loss.g, self.losses)
        return self.losses

    @kernel
    def _multiply(self, g: Vector, out: Vector) -> None:
        """Set out to ⟨g, ·⟩ of each row. Rows go four at a time, as `dot` would sum them, with g loaded once."""
        points, products = interleaved(self.points, self.awake), interleaved(out, self.awake)
        if len(g) >= LONG and turns(g[0]) > 1:  # In several lanes, the runs of one row fill the registers.
            for i in range(len(points)):
                products[i] = g @ points[i]
            return
        last = len(points) - 1
        for i in range(0, len(points), 4):
            k, m, n = min(i + 1, last), min(i + 2, last), min(i + 3, last)
            a, b, c, d = points[i], points[k], points[m], points[n]
            whole, pa, pb, pc, pd = _runs(g, a, b, c, d)
            for j in range(whole, len(g)):
                pa, pb, pc, pd = fma(g[j], a[j], pa), fma(g[j], b[j], pb), fma(g[j], c[j], pc), fma(g[j], d[j], pd)
            products[i], products[k], products[m], products[n] = pa, pb, pc, pd

    @kernel
    def update(self, t: int, loss: Surrogate) -> None:
        points, steps = interleaved(self.points, self.awake), interleaved(self.steps, self.awake)
        for i in range(len(points)):
            self.domain.descend(points[i], steps[i], loss.g)

    @kernel
    def mean(self, weights: Vector) -> Vector:
        return self._weighted_sum(0.0, weights, self.awake)

    @kernel
    def move_to(self, other: "Table") -> None:
        """Put each expert where its namesake in another table of the same game is."""
        self.awake = other.awake
        points, others = interleaved(self.points, self.awake), interleaved(other.points, self.awake)
        for i in range(len(points)):
            points[i] = others[i]

    @kernel
    def squared_distances(self, other: "Table") -> Vector:
        """Return each expert's squared distance from its namesake in another table."""
        points, others = interleaved(self.points, self.awake), interleaved(other.points, self.awake)
        for i in range(len(points)):
            interleaved(self.distances, self.awake)[i] = squared_distance(points[i], others[i])
        return self.distances

    def bounds(self, sums: Sums) -> list[Any]:
        P, T = sums.under([]).path_length, self.game.horizon
        return [descent_bound(self.game, P, step, T * step) for step in self.steps.tolist()]


class SimplexTable(Table):
    """Short rows take turns at the cuts of their projections, so that none waits for its own sum and division."""

    def __init__(self, game: Game, steps: Vector) -> None:
        super().__init__(game, steps)
        self.shifts, self.kept = state(self.count), state(self.count)

    @kernel
    def update(self, t: int, loss: Surrogate) -> None:
        points, steps = interleaved(self.points, self.awake), interleaved(self.steps, self.awake)
        shifts, kept = interleaved(self.shifts, self.awake), interleaved(self.kept, self.awake)
        for i in range(len(points)):
            _, total, positive = step_all(points[i], steps[i], loss.g)
            shifts[i], kept[i] = plan_cut(points[i], total, positive)
        unfinished = (1 << len(points)) - 1
        while unfinished:
            waiting, unfinished = unfinished, 0
            while waiting:
                i, waiting = lowest_bit(waiting), waiting & (waiting - 1)
                shifts[i], kept[i], again = cut_once(points[i], shifts[i], kept[i])
                unfinished |= int(again) << i


class BallTable(Table):
    """The points are kept as offsets y from the centre, with their squared norms.

    Since |y − ηg|² = |y|² − 2η⟨g, y⟩ + η²|g|², the factor of the projection is known before the step. So a step is
    one pass over y.
    """

    def __init__(self, game: Game, steps: Vector, ball: Ball) -> None:
        super().__init__(game, steps)
        self.center, self.radius, self.shifted = ball.center, ball.radius, bool(ball.center.any())
        self.longest_step = float(steps.max())
        self.norms, self.slopes = state(self.count), state(self.count)
        #: Which of the surrogate's losses `slopes` are for, and the rounds left until the norms are renewed.
        self.measured, self.fresh_for = counter(), counter()

    @kernel
    def restart_one(self, i: int, x: Vector) -> None:
        self._point(i)[:] = x - self.center
        self.norms[i] = squared_distance(x, self.center)
        self.awake, self.measured = max(self.awake, i + 1), 0

    @kernel
    def _measure(self, loss: Surrogate) -> None:
        if self.measured != loss.number:
            self._multiply(loss.g, self.slopes)
            self.measured = loss.number

    @kernel
    def values(self, loss: Surrogate) -> Vector:
        self._measure(loss)
        if not self.shifted:
            return self.slopes
        self.losses[:] = self.slopes + loss.g @ self.center
        return self.losses

    @kernel
    def update(self, t: int, loss: Surrogate) -> None:
        self._measure(loss)
        g, radius, points = loss.g, self.radius, interleaved(self.points, self.awake)
        if self.fresh_for == 0:
            self._renew()
        self.fresh_for, self.measured = self.fresh_for - 1, 0
        length, limit = dot(g, g), math.inf
        too_long = length * self.longest_step * self.longest_step > (_LONGEST * radius) ** 2
        if any_lane(too_long):
            limit = where(too_long, _LONGEST * radius / math.sqrt(length), limit)
        # Each row's root and division are begun a row early, and so run beside the pass over the row before.
        factor, pull = self._foresee(0, length, limit)
        for i in range(len(points)):
            moved = factor * points[i] - pull * g
            if i + 1 < len(points):
                factor, pull = self._foresee(i + 1, length, limit)
            points[i] = moved

    @kernel
    def _foresee(self, i: int, length: Real, limit: Real) -> tuple[Real, Real]:
        """Return a and b such that row i steps to a·y − b·g, and note its squared norm there."""
        count, radius = self.awake, self.radius
        norms, step = interleaved(self.norms, count), min(interleaved(self.steps, count)[i], limit)
        square = fma(step, fma(step, length, -2.0 * interleaved(self.slopes, count)[i]), norms[i])
        norms[i], outside, factor = min(square, radius * radius), square > radius * radius, 1.0
        if any_lane(outside):
            factor = where(outside, math.sqrt(square) * (radius / square), 1.0)
        return factor, factor * step

    @cold
    def _renew(self) -> None:
        points = interleaved(self.points, self.awake)
        for i in range(len(points)):
            interleaved(self.norms, self.awake)[i] = points[i] @ points[i]
        self.fresh_for = _RENEWAL

    @kernel
    def mean(self, weights: Vector) -> Vector:
        return self._weighted_sum(self.center, weights, self.awake)

    _copy_points = Table.move_to

    @kernel
    def move_to(self, other: "BallTable") -> None:  # type: ignore[override]
        self._copy_points(other)
        self.norms[:] = other.norms
        self.measured, self.fresh_for = 0, other.fresh_for
