"""The SIMD value type, one replicate in each lane, and its operators.

Every operation acts on each lane alone and is exactly rounded or built from ones that are, so a lane's bits do not
depend on the width.
"""

import math
import operator
from collections.abc import Callable, Iterable
from operator import eq, ge, gt, le, lt, ne
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_cast, models, register_model

from ader_nb.compiler.internals import Conversion, cgutils
from ader_nb.compiler.primitives import primitive
from ader_nb.compiler.target import has_avx512

I32, I64, DOUBLE = ir.IntType(32), ir.IntType(64), ir.DoubleType()
_ELEMENT = {"Real": DOUBLE, "Word": I64, "Mask": ir.IntType(1)}
_SCALAR = {"Real": types.float64, "Word": types.int64, "Mask": types.boolean}
_ACCEPTS = {"Real": (types.Float, types.Integer, types.Boolean), "Word": types.Integer, "Mask": types.Boolean}
#: For each function that `elementwise` defines, its emitter for floats, in lanes or not.
ON_REALS: dict[Any, Callable[..., Any]] = {}
COMPARISONS: dict[Any, str] = {lt: "<", le: "<=", gt: ">", ge: ">=", eq: "==", ne: "!="}


class Lanes(types.Type):
    """Numba's type for `width` values of one `kind`: Real, Word or Mask."""

    def __init__(self, kind: str, width: int) -> None:
        self.kind, self.width = kind, width
        super().__init__(f"{kind}x{width}")

    @property
    def llvm(self) -> Any:
        # LLVM makes much slower code of a vector of one than of a scalar.
        return _ELEMENT[self.kind] if self.width == 1 else ir.VectorType(_ELEMENT[self.kind], self.width)

    def accepts(self, other: Any) -> bool:
        if isinstance(other, Lanes):
            # One lane goes into many as a plain number does, which rows that share a register rely on.
            return other.width in (1, self.width) and (
                other.kind == self.kind or (other.kind, self.kind) == ("Mask", "Real")
            )
        return isinstance(other, _ACCEPTS[self.kind])

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if self.accepts(other) else None

    def unify(self, context: Any, other: Any) -> Any:
        return self if self.accepts(other) else None


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.llvm)


def spread(builder: Any, value: Any, width: int) -> Any:
    """Emit a scalar's copy in every lane."""
    if width == 1:
        return value
    first = builder.insert_element(ir.VectorType(value.type, width)(ir.Undefined), value, I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(I32, width)(None))


def shuffle(builder: Any, one: Any, other: Any, places: Iterable[int]) -> Any:
    """Emit the lanes at these places of two vectors, which are counted through."""
    mask = [I32(place) for place in places]
    return builder.shuffle_vector(one, other, ir.Constant(ir.VectorType(I32, len(mask)), mask))


def split(builder: Any, value: Any) -> list[Any]:
    """Emit the scalars in a value's lanes."""
    if not isinstance(value.type, ir.VectorType):
        return [value]
    return [builder.extract_element(value, I32(lane)) for lane in range(value.type.count)]


def join(builder: Any, scalars: list[Any]) -> Any:
    """Emit the value that has these scalars in its lanes."""
    if len(scalars) == 1:
        return scalars[0]
    value = ir.VectorType(scalars[0].type, len(scalars))(ir.Undefined)
    for lane, scalar in enumerate(scalars):
        value = builder.insert_element(value, scalar, I32(lane))
    return value


def call_llvm(builder: Any, name: str, *args: Any) -> Any:
    """Emit a call to one of LLVM's floating-point intrinsics."""
    kind = args[0].type
    suffix = f"v{kind.count}f64" if isinstance(kind, ir.VectorType) else "f64"
    function = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(kind, [kind] * len(args)), f"llvm.{name}.{suffix}"
    )
    return builder.call(function, args)


@lower_cast(types.Number, Lanes)
@lower_cast(types.Boolean, Lanes)
@lower_cast(types.IntegerLiteral, Lanes)
@lower_cast(types.BooleanLiteral, Lanes)
def _from_scalar(context: Any, builder: Any, source: Any, target: Lanes, value: Any) -> Any:
    return spread(builder, context.cast(builder, value, source, _SCALAR[target.kind]), target.width)


@lower_cast(Lanes, Lanes)
def _from_lanes(context: Any, builder: Any, source: Lanes, target: Lanes, value: Any) -> Any:
    value = value if source.width == target.width else spread(builder, value, target.width)
    return value if source.kind == target.kind else builder.uitofp(value, target.llvm)


def common(kind: str, *args: Any) -> Any:
    """The lanes of this kind that all of `args` convert to, or None. It is a scalar type if none of them is lanes."""
    widths = [each.width for each in args if isinstance(each, Lanes)]
    lanes = Lanes(kind, max(widths, default=1))
    if not all(lanes.accepts(each) for each in args):
        return None
    return lanes if widths else _SCALAR[kind]


def elementwise(*functions: Any, count: int, result: str | None = None, **emitters: Callable[..., Any]) -> None:
    """Define Python's or NumPy's functions on lanes, by an `emitter(builder, *values)` for each kind of lanes."""

    def rule(*args: Any) -> Any:
        if len(args) == count and any(isinstance(each, Lanes) for each in args):
            for kind, emit in emitters.items():
                if lanes := common(kind, *args):
                    signature = Lanes(result or kind, lanes.width)(*[lanes] * count)
                    return signature, lambda context, builder, *values, emit=emit: emit(builder, *values)
        return None

    primitive(*functions, on=[(Lanes,) * count])(rule)
    if "Real" in emitters:
        ON_REALS.update(dict.fromkeys(functions, emitters["Real"]))


def _intrinsic(name: str) -> Callable[..., Any]:
    return lambda builder, *values: call_llvm(builder, name, *values)


def _comparison(symbol: str) -> Callable[..., Any]:
    compare = ir.IRBuilder.fcmp_unordered if symbol == "!=" else ir.IRBuilder.fcmp_ordered
    return lambda builder, x, y: compare(builder, symbol, x, y)


def choose(builder: Any, mask: Any, if_true: Any, if_false: Any) -> Any:
    """Emit a choice in each lane. The fence keeps `a = where(c, b, a)` from a masked store, which is slow with AVX2."""
    chosen = builder.select(mask, if_true, if_false)
    fenced = getattr(chosen.type, "element", None) == DOUBLE and not has_avx512()
    return call_llvm(builder, "arithmetic.fence", chosen) if fenced else chosen


def _extreme(symbol: str, keep_nan: bool) -> Callable[..., Any]:
    """Python's max and min return their first argument when either is NaN, and NumPy's return the NaN."""

    def emit(builder: Any, x: Any, y: Any) -> Any:
        second = builder.fcmp_ordered(symbol, y, x)
        if keep_nan:
            second = builder.or_(second, builder.fcmp_unordered("uno", y, y))
        return choose(builder, second, y, x)

    return emit


_B = ir.IRBuilder
elementwise(operator.add, operator.iadd, count=2, Word=_B.add, Real=_B.fadd)
elementwise(operator.sub, operator.isub, count=2, Word=_B.sub, Real=_B.fsub)
elementwise(operator.mul, operator.imul, count=2, Word=_B.mul, Real=_B.fmul)
elementwise(operator.truediv, operator.itruediv, count=2, Real=_B.fdiv)
elementwise(operator.pow, operator.ipow, math.pow, np.power, count=2, Real=_intrinsic("pow"))
elementwise(operator.and_, operator.iand, count=2, Mask=_B.and_, Word=_B.and_)
elementwise(operator.or_, operator.ior, count=2, Mask=_B.or_, Word=_B.or_)
elementwise(operator.xor, operator.ixor, count=2, Mask=_B.xor, Word=_B.xor)
elementwise(operator.lshift, count=2, Word=_B.shl)
elementwise(operator.rshift, count=2, Word=_B.lshr)
elementwise(operator.neg, count=1, Real=_B.fneg)
elementwise(operator.pos, count=1, Real=lambda builder, x: x)
elementwise(operator.invert, count=1, Mask=_B.not_)
elementwise(abs, math.fabs, np.abs, count=1, Real=_intrinsic("fabs"))
elementwise(math.sqrt, np.sqrt, count=1, Real=_intrinsic("sqrt"))
elementwise(math.floor, np.floor, count=1, Real=_intrinsic("floor"))
elementwise(math.ceil, np.ceil, count=1, Real=_intrinsic("ceil"))
elementwise(np.square, count=1, Real=lambda builder, x: builder.fmul(x, x))
elementwise(round, np.rint, count=1, Real=_intrinsic("rint"))
elementwise(math.copysign, np.copysign, count=2, Real=_intrinsic("copysign"))
elementwise(math.isnan, np.isnan, count=1, result="Mask", Real=lambda b, x: b.fcmp_unordered("uno", x, x))
elementwise(max, count=2, Real=_extreme(">", keep_nan=False))
elementwise(min, count=2, Real=_extreme("<", keep_nan=False))
elementwise(np.maximum, count=2, Real=_extreme(">", keep_nan=True))
elementwise(np.minimum, count=2, Real=_extreme("<", keep_nan=True))
for _function, _symbol in COMPARISONS.items():
    elementwise(_function, count=2, result="Mask", Real=_comparison(_symbol))
