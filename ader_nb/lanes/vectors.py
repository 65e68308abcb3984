"""Small vector routines. Sums are taken in an order that depends on the length alone, never on the lane width."""

import math
import operator
from typing import Any

import numpy as np
from numba import types
from numba.extending import infer_getattr

from ader_nb.compiler.arrays import LONG, Operand, Vector
from ader_nb.compiler.expressions import on_vectors
from ader_nb.compiler.internals import AttributeTemplate
from ader_nb.compiler.kernels import call_rule, cold, kernel, when_short
from ader_nb.compiler.primitives import method_template, primitive
from ader_nb.lanes.operations import Real, fma, where
from ader_nb.lanes.partial_sums import RUN, fold, run_at, run_like

on_vectors(1, np.abs, np.sqrt, np.square, np.exp, np.log, np.log1p, np.expm1, np.sign, np.tanh, np.floor, np.ceil)
on_vectors(2, np.minimum, np.maximum, np.power, np.copysign)
on_vectors(3, where, np.where, np.clip, fma)


@cold
def _long_dot(x: Vector, y: Vector) -> Real:
    whole = len(x) - len(x) % RUN
    sums = run_like(0.0, x[0] * y[0])
    for j in range(0, whole, RUN):
        sums = fma(run_at(x, j, sums), run_at(y, j, sums), sums)
    total = fold(sums, x[0] * y[0])
    for j in range(whole, len(x)):
        total = fma(x[j], y[j], total)
    return total


@kernel
def _short_dot(x: Vector, y: Vector) -> Real:
    total = 0.0
    for j in range(len(x)):
        total = fma(x[j], y[j], total)
    return total


@when_short(_short_dot)
@kernel
def dot(x: Vector, y: Vector) -> Real:
    """Return ⟨x, y⟩."""
    return _long_dot(x, y) if len(x) >= LONG else _short_dot(x, y)


@kernel
def norm(x: Vector) -> Real:
    """Return the Euclidean norm of x."""
    return math.sqrt(dot(x, x))


@kernel
def squared_distance(x: Vector, y: Vector) -> Real:
    """Return |x − y|²."""
    total = 0.0
    for j in range(len(x)):
        difference = x[j] - y[j]
        total = fma(difference, difference, total)
    return total


@kernel
def distance(x: Vector, y: Vector) -> Real:
    """Return |x − y|."""
    return math.sqrt(squared_distance(x, y))


@kernel
def copy(source: Vector, out: Vector) -> None:
    """Set out to source."""
    for j in range(len(out)):
        out[j] = source[j]


@kernel
def fill(value: Real, out: Vector) -> None:
    """Set every coordinate of out to value."""
    out[:] = value


@kernel
def scale(factor: Real, x: Vector) -> None:
    """Multiply x by factor, in place."""
    x *= factor


@kernel
def add_scaled(factor: Real, x: Vector, out: Vector) -> None:
    """Add factor·x to out."""
    for j in range(len(out)):
        out[j] = fma(factor, x[j], out[j])


@kernel
def _sum(x: Vector) -> Real:
    total = 0.0
    for j in range(len(x)):
        total += x[j]
    return total


@kernel
def _least(x: Vector) -> Real:
    least = math.inf
    for j in range(len(x)):
        least = min(least, x[j])
    return least


@kernel
def _greatest(x: Vector) -> Real:
    greatest = -math.inf
    for j in range(len(x)):
        greatest = max(greatest, x[j])
    return greatest


_METHODS: dict[str, Any] = {}


@infer_getattr
class _Methods(AttributeTemplate):
    key = Operand

    def generic_resolve(self, vector: Operand, name: str) -> Any:
        return types.BoundFunction(_METHODS[name], vector) if name in _METHODS else None


def _reduction(implementation: Any, count: int, *functions: Any, method: str = "") -> None:
    def rule(*args: Any) -> Any:
        if len(args) != count or not all(isinstance(each, Operand) and each.ndim == 1 for each in args):
            return None
        return call_rule(implementation, *args)

    primitive(*functions, on=[(Operand,) * count])(rule)
    if method:
        _METHODS[method] = method_template(("vector", method), rule, Operand)


_reduction(dot, 2, operator.matmul, np.dot)
_reduction(norm, 1, np.linalg.norm)
_reduction(_sum, 1, sum, np.sum, method="sum")
_reduction(_least, 1, min, np.min, method="min")
_reduction(_greatest, 1, max, np.max, method="max")
