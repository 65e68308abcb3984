"""Numbers in lanes, and the operations on them that Python has no operator for. In Python they take NumPy arrays."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias, overload

import numpy as np
from llvmlite import ir
from numba import types

from ader_nb.compiler.arrays import Vector
from ader_nb.compiler.primitives import primitive
from ader_nb.compiler.target import has_avx512
from ader_nb.compiler.values import DOUBLE, Lanes, call_llvm, choose, common, spread

#: One number for each replicate, and one truth value for each. Type checkers see them as their scalar counterparts.
Real: TypeAlias = float
Mask: TypeAlias = bool
Word: TypeAlias = int


@overload
def where(condition: Mask, if_true: Real, if_false: Real) -> Real: ...
@overload
def where(condition: Any, if_true: Vector, if_false: Any) -> Vector: ...
@overload
def where(condition: Any, if_true: Any, if_false: Vector) -> Vector: ...
def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    """Choose in each lane. Both values are always computed, and the one not chosen may be NaN."""
    return np.where(condition, if_true, if_false)[()]


@primitive(where)
@primitive(np.where, on=[(Lanes, Lanes, Lanes)])
def _where(*args: Any) -> Any:
    if len(args) != 3 or not common("Mask", args[0]) or not (real := common("Real", *args)):
        return None
    mask = Lanes("Mask", real.width) if isinstance(real, Lanes) else types.boolean
    return real(mask, real, real), lambda context, builder, *values: choose(builder, *values)


def fma(x: Real, y: Real, z: Real) -> Real:
    """Return x·y + z. In compiled code it is one instruction, with one rounding."""
    return x * y + z


@primitive(fma)
def _fma(*args: Any) -> Any:
    if len(args) != 3 or not (real := common("Real", *args)):
        return None
    return real(real, real, real), lambda context, builder, *values: call_llvm(builder, "fma", *values)


def sqrt(x: Real) -> Real:
    """Return √x as one instruction, also for a plain number, for which `math.sqrt` would call the C library."""
    return math.sqrt(x)


@primitive(sqrt)
def _sqrt(x: Any) -> Any:
    real = common("Real", x)
    return (real(real), lambda context, builder, value: call_llvm(builder, "sqrt", value)) if real else None


def any_lane(condition: Mask) -> bool:
    """Whether the condition holds in any replicate of the block.

    Use it to skip work or to end a loop. For results to reproduce, the work must leave the other lanes unchanged.
    """
    return bool(np.any(condition))


@primitive(any_lane)
def _any_lane(condition: Any) -> Any:
    if not (mask := common("Mask", condition)):
        return None
    packed = ir.IntType(getattr(mask, "width", 1))
    return types.boolean(mask), lambda _, builder, x: builder.icmp_unsigned("!=", builder.bitcast(x, packed), packed(0))


def lowest_bit(number: int) -> int:
    """The place of the lowest bit that is set in a whole number above 0."""
    return (number & -number).bit_length() - 1


@primitive(lowest_bit)
def _lowest_bit(number: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, value: builder.cttz(value, ir.IntType(1)(1))


#: Where a count that `tick` advances starts. From here on, the next float is the next whole number.
NO_TICKS = 2.0**52


def tick(count: Real, condition: Mask) -> Real:
    """Add 1 where the condition holds, to a count that began at NO_TICKS. Compiled, it is one instruction."""
    return count + condition


@primitive(tick)
def _tick(count: Any, condition: Any) -> Any:
    width = getattr(common("Real", count, condition), "width", 1)
    real, words = Lanes("Real", width), Lanes("Word", width).llvm

    def emit(context: Any, builder: Any, total: Any, mask: Any) -> Any:
        if has_avx512():
            return builder.select(mask, builder.fadd(total, spread(builder, DOUBLE(1), width)), total)
        # Without registers for masks, a true lane is the whole number −1.
        return builder.bitcast(builder.sub(builder.bitcast(total, words), builder.sext(mask, words)), real.llvm)

    return real(real, Lanes("Mask", width)), emit


def to_bits(x: Real) -> Word:
    """Read a float's bits as a word, which wraps round and shifts as an unsigned 64-bit integer does."""
    return np.asarray(x, np.float64).view(np.uint64)[()]  # type: ignore[return-value]


def from_bits(word: Word) -> Real:
    """Read a word's bits as a float."""
    return np.asarray(word, np.uint64).view(np.float64)[()]  # type: ignore[return-value]


def _bitcast(source: str, target: str) -> Callable[[Any], Any]:
    def rule(x: Any) -> Any:
        if not isinstance(x, Lanes) or x.kind != source:
            return None
        result = Lanes(target, x.width)
        return result(x), lambda context, builder, value: builder.bitcast(value, result.llvm)

    return rule


primitive(to_bits)(_bitcast("Real", "Word"))
primitive(from_bits)(_bitcast("Word", "Real"))
