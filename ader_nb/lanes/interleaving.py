"""Rows of state side by side in a register, so that a single replicate fills one too.

Several lanes or long rows fill the registers already, and there `interleaved` changes nothing. Otherwise four rows
are interleaved and stand in for lanes. Each row sees the same operations either way, and so gets the same bits.
"""

from typing import Any, cast

from numba import types

from ader_nb.compiler.arrays import INTERLEAVED, Vector, View, advance
from ader_nb.compiler.internals import cgutils
from ader_nb.compiler.kernels import Kernel, call_rule, kernel
from ader_nb.compiler.primitives import primitive
from ader_nb.compiler.values import I64, Lanes


def _together(array: View) -> int:
    return INTERLEAVED if array.item.width == 1 and array.short else 1


def interleaved(array: Vector, rows: int) -> Vector:
    """The groups that hold the first `rows` rows of a matrix, or entries of a vector. A group acts as one of them."""
    raise NotImplementedError("it exists only in compiled code")


@primitive(interleaved)
def _interleaved(array: View, rows: Any) -> Any:
    size = _together(array)

    def emit(context: Any, builder: Any, view: Any, count: Any) -> Any:
        return builder.insert_value(view, builder.udiv(builder.add(count, I64(size - 1)), I64(size)), 1)

    return View(Lanes("Real", size * array.item.width), array.ndim, size * array.stride, False, array.short)(
        array, types.int64
    ), emit


def as_state(vector: Vector, spare: Vector) -> Vector:
    """A vector that `interleaved` can take: this one if it is state, or else a copy in `spare`, which is as long."""
    raise NotImplementedError("it exists only in compiled code")


@kernel
def _copied(vector: Vector, spare: Vector) -> Vector:
    spare[:] = vector
    return spare


@primitive(as_state)
def _as_state(vector: Any, spare: View) -> Any:
    if vector != spare:
        return call_rule(cast(Kernel, _copied), vector, spare)
    return vector(vector, spare), lambda context, builder, view, other: view


def member(matrix: Vector, row: int) -> Vector:
    """One row of a matrix that is otherwise used through `interleaved`. `matrix[row]` is not that row."""
    raise NotImplementedError("it exists only in compiled code")


@primitive(member)
def _member(matrix: View, row: Any) -> Any:
    size = _together(matrix)

    def emit(context: Any, builder: Any, view: Any, index: Any) -> Any:
        pointer, _, length = cgutils.unpack_tuple(builder, view, 3)
        within = builder.urem(index, I64(size))
        offset = builder.add(builder.mul(builder.sub(index, within), length), within)
        return cgutils.make_anonymous_struct(builder, [advance(builder, pointer, offset, matrix.stride), length])

    return View(matrix.item, 1, size * matrix.stride, False, matrix.short)(matrix, types.int64), emit
