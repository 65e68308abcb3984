"""The matrix norm of second-order learners, and projection onto a ball in that norm."""

import numpy as np

from ader_nb.domains.ball import Ball
from ader_nb.lanes import Real, Vector, any_lane, fma, kernel, norm, squared_distance, state, where
from ader_nb.lanes.core import Compiled, cold

# Newton's method gets this near the sphere in a handful of iterations. The limit guards against rounding and NaN.
_NEAR, _MOST_ITERATIONS = 1 + 1e-12, 60

# A factor of the matrix U′ diag(p) U holds the pivots p on its diagonal, and the unit triangular U above it.


@kernel
def factorise(matrix: Vector, shift: Real, factor: Vector) -> None:
    """Set factor to that of matrix + shift·I, for a matrix that is at least I. The two may be one."""
    size = len(matrix)
    for i in range(size):
        row = factor[i]
        for j in range(i, size):
            row[j] = matrix[i, j]
        row[i] += shift
        for k in range(i):
            multiple = -factor[k, i] * factor[k, k]
            for j in range(i, size):
                row[j] = fma(multiple, factor[k, j], row[j])
        row[i] = max(row[i], 1.0 + shift)  # Only rounding could take it lower.
        inverse = 1.0 / row[i]
        for j in range(i + 1, size):
            row[j] *= inverse


@kernel
def _eliminate(factor: Vector, v: Vector) -> Real:
    """Take v halfway to M⁻¹v, for the matrix M of this factor, and return v′M⁻¹v."""
    form = 0.0
    for i in range(len(v)):
        entry = v[i]
        for j in range(i + 1, len(v)):
            v[j] = fma(-entry, factor[i, j], v[j])
        v[i] = entry / factor[i, i]
        form = fma(entry, v[i], form)
    return form


@kernel
def solve(factor: Vector, v: Vector) -> None:
    """Replace v by M⁻¹v."""
    _eliminate(factor, v)
    for i in range(len(v) - 2, -1, -1):
        entry = v[i]
        for j in range(len(v) - 1, i, -1):
            entry = fma(-factor[i, j], v[j], entry)
        v[i] = entry


class Metric(Compiled):
    """The matrix B = I + weight·Σ g g′. A round costs O(d²), or O(d³) if some replicate leaves the domain."""

    def __init__(self, dim: int, weight: float) -> None:
        self.weight, self.work = weight, state(dim)
        # B is kept beside its factor: an inverse that is updated round by round drifts, and a factor does not.
        self.matrix, self.factor = state(dim, dim), state(dim, dim)
        np.fill_diagonal(self.matrix, 1.0)
        np.fill_diagonal(self.factor, 1.0)

    @kernel
    def add(self, g: Vector) -> None:
        """Add weight·g g′ to B."""
        rest, weight = self.work, self.weight
        rest[:] = g
        for i in range(len(g)):
            self.matrix[i] += self.weight * g[i] * g
            # Row i of the factor takes up its part of the update, and leaves a smaller one for the rows below.
            row, entry = self.factor[i], rest[i]
            pivot = fma(weight * entry, entry, row[i])
            share = weight / pivot
            gain, weight, row[i] = share * entry, share * row[i], pivot
            for j in range(i + 1, len(g)):
                rest[j] = fma(-entry, row[j], rest[j])
                row[j] = fma(gain, rest[j], row[j])

    def descend(self, x: Vector, step: Real, g: Vector) -> None:
        """Replace x, a point of the domain, by the one that is nearest, in the norm of B, to x − step·B⁻¹g."""
        raise NotImplementedError


class BallMetric(Metric):
    """The domain is a ball."""

    def __init__(self, ball: Ball, weight: float) -> None:
        dim = ball.dim
        super().__init__(dim, weight)
        self.center, self.radius = ball.center, ball.radius
        self.shifted, self.point, self.pulled = state(dim, dim), state(dim), state(dim)

    @kernel
    def descend(self, x: Vector, step: Real, g: Vector) -> None:
        self.work[:] = g
        solve(self.factor, self.work)
        x -= step * self.work
        if any_lane(squared_distance(x, self.center) > self.radius * self.radius):
            self._project(x)

    @cold
    def _project(self, x: Vector) -> None:
        """With y = x − centre, the answer is (B + νI)⁻¹By for the ν ≥ 0 that puts it on the sphere.

        The reciprocal of its length is concave in ν and nearly linear, so Newton's method rises to the root from 0
        without overshooting (Moré and Sorensen, 1983). A lane that has arrived keeps its point while others go on.
        """
        point, work, radius = self.point, self.work, self.radius
        point[:] = x - self.center
        for j in range(len(x)):
            self.pulled[j] = self.matrix[j] @ point
        length = norm(point)
        outside = squared_distance(x, self.center) > radius * radius
        shift, factor = 0.0, self.factor
        for _ in range(_MOST_ITERATIONS):
            going = outside & (length > radius * _NEAR)
            if not any_lane(going):
                break
            work[:] = point
            shift += where(going, (length / radius - 1.0) * length * length / _eliminate(factor, work), 0.0)
            factor = self.shifted
            factorise(self.matrix, shift, factor)
            work[:] = self.pulled
            solve(factor, work)
            point[:] = where(going, work, point)
            length = norm(point)
        x[:] = where(outside, self.center + radius / length * point, x)
