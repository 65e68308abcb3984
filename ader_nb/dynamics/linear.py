"""Linear models."""

import math
from typing import Annotated, Any

import numpy as np

from ader_nb.data import tables as data
from ader_nb.dynamics.dynamics import Dynamics
from ader_nb.games.game import Game
from ader_nb.lanes import Vector, copy, dot, kernel, state
from ader_nb.parts import checks


def _nonexpansive(name: str, value: Any) -> Vector:
    """A square matrix, or one for each round, whose spectral norm is at most 1."""
    matrices = checks.array(name, value, 2, 3)
    if matrices.shape[-1] != matrices.shape[-2]:
        raise ValueError(f"{name} must be square, but has shape {matrices.shape}")
    each = matrices.reshape(-1, *matrices.shape[-2:])
    norms = np.linalg.norm(each, 2, axis=(1, 2))
    for k in np.flatnonzero(norms > 1 + checks.TOLERANCE):
        slack = checks.SINGLE_TOLERANCE * math.sqrt(len(each[k]))
        if norms[k] > 1 + slack or not data.is_single_precision(each[k]).all():
            which = f"{name}[{k}]" if matrices.ndim == 3 else name
            raise ValueError(f"{which} expands: its spectral norm is {norms[k]:.10g}, and must be at most 1")
        each[k] /= norms[k]  # Only the rounding of float32 made it expand.
    return matrices


def _two_axes(name: str, value: Any) -> tuple[int, ...]:
    axes = tuple(checks.whole(f"an axis of {name}", axis, 0) for axis in np.ravel(value))
    if len(axes) != 2 or axes[0] == axes[1]:
        raise ValueError(f"{name} must be two different axes, such as (0, 1), not {value!r}")
    return axes


class LinearDynamics(Dynamics):
    """Φ_t(x) = A_t x, about the origin.

    Parameters
    ----------
    matrix : array_like, shape (d, d) or (T, d, d)
        Each must have a spectral norm of at most 1. Eigenvalues of at most 1 are not enough.
    """

    matrix: Annotated[Any, _nonexpansive]

    nonexpansive = True

    def derive(self) -> None:
        self._matrices = self.matrix.reshape(-1, *self.matrix.shape[-2:])
        self.time_varying = self.matrix.ndim == 3

    def setup(self, game: Game) -> None:
        if self.matrix.shape[-1] != game.dim:
            raise ValueError(f"the dynamics matrix has shape {self.matrix.shape}, but the domain has dim={game.dim}")
        if self.time_varying:
            checks.long_enough("the sequence of dynamics matrices", len(self.matrix), game.horizon)
        self.before = state(game.dim)

    @kernel
    def apply(self, t: int, x: Vector) -> None:
        matrix = self._matrices[t - 1 if self.time_varying else 0]
        copy(x, self.before)
        for j in range(len(x)):
            x[j] = dot(matrix[j], self.before)


class Rotation(Dynamics):
    """A turn by `angle` radians a round about the domain's centre, from the first axis of `plane` to the second."""

    angle: Annotated[float, checks.number]
    plane: Annotated[tuple[int, int], _two_axes] = (0, 1)

    nonexpansive = True
    time_varying = False

    def setup(self, game: Game) -> None:
        if max(self.plane) >= game.dim:
            raise ValueError(f"Rotation turns in plane={self.plane}, but the domain has dim={game.dim}")
        self.first, self.second = self.plane
        self.cosine, self.sine = math.cos(self.angle), math.sin(self.angle)
        self.center = game.domain.center

    @kernel
    def apply(self, t: int, x: Vector) -> None:
        i, j = self.first, self.second
        a, b = x[i] - self.center[i], x[j] - self.center[j]
        x[i] = self.center[i] + (self.cosine * a - self.sine * b)
        x[j] = self.center[j] + (self.sine * a + self.cosine * b)
