"""Partial sums for long vectors, so that a single replicate fills a register too.

A run is RUN consecutive coordinates. They are contiguous, so they load as one value with RUN times the lanes, and
the usual arithmetic on it keeps RUN partial sums in the same order at any width. In Python a run has a first axis.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from ader_nb.compiler.arrays import Operand, Vector, View, checked_index, load
from ader_nb.compiler.expressions import evaluate, item_of
from ader_nb.compiler.primitives import primitive
from ader_nb.compiler.values import DOUBLE, I32, I64, Lanes, common, shuffle, spread
from ader_nb.lanes.operations import Real

RUN = 8


def _pick(builder: Any, vector: Any, places: Iterable[int]) -> Any:
    return shuffle(builder, vector, vector, places)


def run_like(value: Real, like: Real) -> Any:
    """Return a run of copies of `value`, for lanes as wide as those of `like`."""
    return np.broadcast_to(value, (RUN, *np.shape(like)))


@primitive(run_like)
def _run_like(value: Any, like: Any) -> Any:
    width = getattr(like, "width", 1)
    lanes = Lanes("Real", width)

    def emit(context: Any, builder: Any, x: Any, _: Any) -> Any:
        return spread(builder, x, RUN) if width == 1 else _pick(builder, x, list(range(width)) * RUN)

    return Lanes("Real", RUN * width)(lanes, like), emit


def run_at(x: Vector, first: int, like: Any) -> Any:
    """Return the run of x that starts at `first`, as wide as the run `like`."""
    return x[first : first + RUN]


@primitive(run_at)
def _run_at(x: Operand, first: Any, like: Lanes) -> Any:
    def emit(context: Any, builder: Any, operand: Any, start: Any, _: Any) -> Any:
        def leaf(kind: Any, value: Any) -> Any:
            own = getattr(item_of(kind), "width", 1)
            if not isinstance(kind, View):
                value = context.cast(builder, value, kind, Lanes("Mask" if common("Mask", kind) else "Real", own))
                return (
                    spread(builder, value, like.width)
                    if own == 1
                    else _pick(builder, value, [k % own for k in range(like.width)])
                )
            assert kind.stride == 8 * own, "a run needs adjacent entries"
            checked_index(context, builder, builder.add(start, I64(RUN - 1)), builder.extract_value(value, 1))
            element = I64 if kind.item == types.int64 else DOUBLE
            run = load(builder, kind.locate(context, builder, value, [start])[0], ir.VectorType(element, RUN * own))
            run = run if element == DOUBLE else builder.sitofp(run, ir.VectorType(DOUBLE, RUN * own))
            wide = like.width // RUN  # More than its own if the vector is shared, by replicates or by interleaved rows.
            return _pick(builder, run, [k // wide * own + k % own for k in range(like.width)])

        run = evaluate(context, builder, x, operand, like.width, leaf)
        return builder.uitofp(run, like.llvm) if common("Mask", x.item) else run

    return like(x, types.int64, like), emit


def put_run(run: Any, x: Vector, first: int) -> None:
    """Store a run where `run_at` would read it. x must be state."""
    x[first : first + RUN] = run


@primitive(put_run)
def _put_run(run: Lanes, x: View, first: Any) -> Any:
    signature = types.none(run, x, types.int64)
    return signature, lambda context, builder, value, view, start: x.write(context, builder, view, [start], value)


def fold(run: Any, like: Real) -> Real:
    """Return the sum over a run's coordinates, as lanes or as a plain number, whichever `like` is."""
    total: Real = run.sum(axis=0)
    return total


@primitive(fold)
def _fold(run: Lanes, like: Any) -> Any:
    width = run.width // RUN

    def emit(context: Any, builder: Any, total: Any, _: Any) -> Any:
        while (half := total.type.count // 2) >= width:
            total = builder.fadd(_pick(builder, total, range(half)), _pick(builder, total, range(half, 2 * half)))
        return total if width > 1 else builder.extract_element(total, I32(0))

    return (like if isinstance(like, Lanes) else types.float64)(run, like), emit
