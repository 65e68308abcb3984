"""The matrix-norm step on a box or a simplex."""

import math

import numpy as np

from ader_nb.domains.box import Box
from ader_nb.domains.simplex import Simplex
from ader_nb.lanes import Mask, Real, Vector, any_lane, kernel, state, where
from ader_nb.lanes.core import cold
from ader_nb.learners.second_order.metric import Metric, factorise, solve

# A coordinate is freed only if the slope that pulls it inside is this much of the step's, and so not rounding.
_PULL = 1e-13


class PolytopeMetric(Metric):
    """The domain is low ≤ x ≤ high, and for the simplex also Σ x = 1.

    The projection of x − B⁻¹s minimises ⟨s, z − x⟩ + ½ (z − x)′B(z − x) over the domain. A primal active-set method
    finds it, from z = x. Each of its passes costs O(d³), and fixes or frees one coordinate.
    """

    def __init__(self, domain: Box | Simplex, weight: float) -> None:
        dim = domain.dim
        super().__init__(dim, weight)
        self.flat = isinstance(domain, Simplex)
        self.low: Vector = domain.low if isinstance(domain, Box) else np.zeros(dim)
        self.high: Vector = domain.high if isinstance(domain, Box) else np.full(dim, math.inf)
        #: 1 for a coordinate that may move, and 0 for one that is fixed at a face.
        self.free = state(dim)
        self.reduced, self.origin, self.slope, self.move = state(dim, dim), state(dim), state(dim), state(dim)

    @kernel
    def descend(self, x: Vector, step: Real, g: Vector) -> None:
        self.free[:] = 1.0
        self.slope = step * g
        self._level()
        self._newton_move(self.factor)
        self.work = x + self.move
        outside = np.maximum(self.low - self.work, self.work - self.high).max() > 0.0
        x[:] = where(outside, x, self.work)
        if any_lane(outside):
            self._search(x, step, g, outside)
        if self.flat:
            x *= 1.0 / x.sum()  # Rounding would add up over the rounds.

    @kernel
    def _level(self) -> None:
        """Take from the slope what the simplex's own multiplier would balance."""
        if self.flat:
            self.slope -= self.slope @ self.free / self.free.sum()

    @kernel
    def _newton_move(self, factor: Vector) -> None:
        """Set `move` to the best change of the free coordinates, whatever their limits."""
        self.move = -self.slope * self.free
        solve(factor, self.move)
        if self.flat:
            self.work[:] = self.free
            solve(factor, self.work)
            self.move -= self.move.sum() / self.work.sum() * self.work

    @cold
    def _search(self, x: Vector, step: Real, g: Vector, going: Mask) -> None:
        """A lane that has arrived keeps its point while others go on."""
        size, free, slope = len(x), self.free, self.slope
        self.origin[:] = x
        free[:] = (x > self.low) & (x < self.high)
        slope[:] = step * g
        least_pull = _PULL * np.abs(slope).max()
        self._level()
        # The limit guards against a cycle by rounding. Every pass leaves x in the domain, and no worse.
        for _ in range(10 * size + 20):
            for i in range(size):
                self.reduced[i] = free[i] * free * self.matrix[i]
                self.reduced[i, i] += 1.0 - free[i]
            factorise(self.reduced, 0.0, self.reduced)
            self._newton_move(self.reduced)
            blocked = self._advance(x, going)

            self.work = x - self.origin
            for i in range(size):
                slope[i] = step * g[i] + self.matrix[i] @ self.work
            self._level()
            going = self._release(x, where(blocked, math.inf, least_pull), going) | (going & blocked)
            if not any_lane(going):
                break

    @kernel
    def _advance(self, x: Vector, going: Mask) -> Mask:
        """Go along `move` up to the first face, and fix that coordinate. Return whether a face was in the way."""
        move, faces, share, first = self.move, self.work, 1.0, -1.0
        faces[:] = where(move < 0.0, self.low, self.high)
        for j in range(len(x)):
            room = max((faces[j] - x[j]) / move[j], 0.0)
            nearer = (move[j] != 0.0) & (room < share)
            share, first = where(nearer, room, share), where(nearer, j, first)
        for j in range(len(x)):
            moved = min(max(x[j] + share * move[j], self.low[j]), self.high[j])
            x[j] = where(going, where(first == j, faces[j], moved), x[j])
            self.free[j] = where(first == j, 0.0, self.free[j])
        return first >= 0.0

    @kernel
    def _release(self, x: Vector, least_pull: Real, going: Mask) -> Mask:
        """Free the fixed coordinate that the slope pulls inside the most. Return whether there was one."""
        strongest, chosen = least_pull, -1.0
        for j in range(len(x)):
            slope = self.slope[j]
            pull = max(where(x[j] < self.high[j], -slope, 0.0), where(x[j] > self.low[j], slope, 0.0))
            stronger = going & (self.free[j] == 0.0) & (pull > strongest)
            strongest, chosen = where(stronger, pull, strongest), where(stronger, j, chosen)
        for j in range(len(x)):
            self.free[j] = where(chosen == j, 1.0, self.free[j])
        return chosen >= 0.0
