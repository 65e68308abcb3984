"""What kernels need for rows of data: parts of a vector, one lane at a time, and a choice by an object's class."""

from collections.abc import Callable
from typing import Any

from numba import types

from ader_nb.compiler.arrays import POINTER, Vector, View, advance
from ader_nb.compiler.declarations import PerReplicate
from ader_nb.compiler.internals import cgutils
from ader_nb.compiler.kernels import Kernel, call_rule
from ader_nb.compiler.primitives import primitive
from ader_nb.compiler.values import I64, Lanes


def unless_offered(function: Callable[..., Any]) -> None:
    """Let kernels call a function, but prefer a method of its first argument that has its name after an underscore."""
    fallback = Kernel(function)

    @primitive(function)
    def rule(first: Any, *rest: Any) -> Any:
        offered = [each.method(f"_{function.__name__}") for each in getattr(first, "variants", ())]
        return call_rule((len(offered) == 1 and offered[0]) or fallback, first, *rest)


def address(x: Vector) -> int:
    """Where a vector lies in memory."""
    return x.ctypes.data


@primitive(address)
def _address(x: View) -> Any:
    return types.int64(x), lambda context, builder, view: builder.ptrtoint(builder.extract_value(view, 0), I64)


def section(x: Vector, k: int, length: int) -> Vector:
    """The k-th stretch of so many entries."""
    return x[k * length : (k + 1) * length]


@primitive(section)
def _section(x: View, k: Any, length: Any) -> Any:
    def emit(context: Any, builder: Any, view: Any, number: Any, size: Any) -> Any:
        first = advance(builder, builder.extract_value(view, 0), builder.mul(number, size), x.stride)
        return cgutils.make_anonymous_struct(builder, [first, size])

    return x(x, types.int64, types.int64), emit


def row_in_place(table: PerReplicate, row: float, copy: Vector) -> Vector:
    """A row of a C-ordered table where it lies, if all lanes have the same one. Otherwise their `copy` of it."""
    return table.array[0, int(row), :]


@primitive(row_in_place)
def _row_in_place(table: Any, row: Any, copy: View) -> Any:
    if getattr(row, "width", 1) > 1:
        return copy(table, row, copy), lambda context, builder, words, number, view: view

    def emit(context: Any, builder: Any, words: Any, number: Any, view: Any) -> Any:
        return builder.insert_value(view, builder.inttoptr(table.starts(builder, words, number)[0], POINTER), 0)

    return View(types.float64, 1, 8, True, copy.short)(table, table.row_type(row), copy), emit


def turns(row: float) -> int:
    """Lanes whose whole number `row` may differ take turns. If they share it, there is one turn for all."""
    return 1


@primitive(turns)
def _turns(row: Any) -> Any:
    return types.int64(row), lambda context, builder, value: I64(getattr(row, "width", 1))


def row_in_turn(row: float, turn: int) -> int:
    """The row of one turn."""
    return int(row)


@primitive(row_in_turn)
def _row_in_turn(row: Any, turn: Any) -> Any:
    def emit(context: Any, builder: Any, value: Any, lane: Any) -> Any:
        if not isinstance(row, Lanes):
            return value
        return builder.fptosi(builder.extract_element(value, lane) if row.width > 1 else value, I64)

    return types.int64(row, types.int64), emit


def in_turn(x: Vector, row: float, turn: int) -> Vector:
    """The lanes of a vector of state whose turn it is."""
    return x


@primitive(in_turn)
def _in_turn(x: View, row: Any, turn: Any) -> Any:
    def emit(context: Any, builder: Any, view: Any, _: Any, lane: Any) -> Any:
        return builder.insert_value(view, advance(builder, builder.extract_value(view, 0), lane, 8), 0)

    own = View(Lanes("Real", 1), 1, x.stride, False, x.short) if isinstance(row, Lanes) else x
    return own(x, row, types.int64), emit
