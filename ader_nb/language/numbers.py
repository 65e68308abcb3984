"""Numbers during translation, and Python's and NumPy's operations on them."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from ader_nb.compiler.internals import cgutils
from ader_nb.compiler.values import DOUBLE, I64, Lanes, call_llvm, choose, join, split, spread
from ader_nb.lanes import maths, operations
from ader_nb.language.emitter import Unsupported, now

#: What can be a number before the game.
PLAIN = (bool, int, float, np.bool_, np.integer, np.floating)
_EXACT = 2.0**53


class Kind(NamedTuple):
    """What is known of a number."""

    #: "bool", "int", "float"; "number" for an int or a float; "word" for the bits of a float.
    dtype: str
    #: Whether it is in lanes. An int is then held as a float, as a "number" always is.
    varying: bool = False
    #: Whether it is Python's own and not NumPy's, or None if it may be either. They differ on errors and on `~`.
    native: bool | None = False

    def __or__(self, other: "Kind") -> "Kind":
        both = {self.dtype, other.dtype}
        dtype = self.dtype if len(both) == 1 else "int" if both == {"bool", "int"} else "number"
        return Kind(dtype, self.varying or other.varying, self.native if self.native == other.native else None)

    @property
    def llvm(self) -> Any:
        whole = self.dtype == "word" or (self.dtype == "int" and not self.varying)
        return Lanes(
            "Mask" if self.dtype == "bool" else "Word" if whole else "Real", now.width if self.varying else 1
        ).llvm


class Num:
    """A number that is known only during the game."""

    def __init__(self, value: Any, kind: Kind) -> None:
        self.value, self.kind = value, kind

    def to(self, kind: Kind) -> "Num":
        """Emit it as a wider kind."""
        builder, value, own = now.builder, self.value, self.kind.dtype
        if kind.dtype == "bool":
            value = value if own == "bool" else binary(operator.ne, self, 0).value
        elif kind.dtype == "word" or kind.llvm == I64:
            value = builder.zext(value, I64) if own == "bool" else value
        elif own == "bool" or value.type == I64:
            value = (builder.uitofp if own == "bool" else builder.sitofp)(value, Kind("float", self.kind.varying).llvm)
        return Num(spread(builder, value, now.width) if kind.varying and not self.kind.varying else value, kind)


def dtype_of(dtype: Any) -> str:
    """Our name for one of NumPy's types."""
    try:
        return {"float64": "float", "int64": "int", "bool": "bool"}[np.dtype(dtype).name]
    except (KeyError, TypeError):
        raise Unsupported(f"arrays are compiled with float64, int64 or bool entries, not {dtype!r}") from None


def kind_of_number(x: Any) -> Kind:
    """The kind of a `Num`, or of a plain number."""
    if isinstance(x, Num):
        return x.kind
    if not isinstance(x, PLAIN):
        raise Unsupported(f"a number is needed, and this is {'None' if x is None else 'something else'}")
    if isinstance(x, np.floating) and not isinstance(x, float):
        raise Unsupported(f"it reads a {x.dtype}")
    dtype = "bool" if isinstance(x, bool | np.bool_) else "int" if isinstance(x, int | np.integer) else "float"
    return Kind("number" if dtype == "int" and abs(int(x)) >= 2**63 else dtype, False, not isinstance(x, np.generic))


def number(x: Any) -> Num:
    """A plain number as a `Num`."""
    kind = kind_of_number(x)
    return x if isinstance(x, Num) else Num(kind.llvm(float(x) if kind.llvm == DOUBLE else int(x)), kind)


def whole(value: Any) -> Num:
    """A length or an index as one of Python's ints."""
    return Num(value, Kind("int", False, True))


def joint(*args: Any, dtype: str | None = None) -> Kind:
    """The kind of what arithmetic on these gives."""
    kinds = [kind_of_number(each) for each in args]
    dtypes, natives = {each.dtype for each in kinds}, {each.native for each in kinds}
    dtype = dtype or next((each for each in ("word", "float", "number") if each in dtypes), "int")
    return Kind(
        dtype, any(each.varying for each in kinds), False if False in natives else None if None in natives else True
    )


def values(kind: Kind, *args: Any) -> list[Any]:
    """Emit some numbers as one kind."""
    return [number(each).to(kind).value for each in args]


def anywhere(condition: Any) -> Any:
    """Emit whether a condition holds in any lane."""
    mask = truth(condition)
    packed = ir.IntType(now.width if mask.kind.varying else 1)
    return now.builder.icmp_unsigned("!=", now.builder.bitcast(mask.value, packed), packed(0))


def never(condition: Any, reason: str) -> None:
    """Emit a stop for when a condition holds in any lane."""
    if isinstance(condition, Num) or condition:
        now.insist(now.builder.not_(anywhere(condition)), reason)


def truth(x: Any) -> Num:
    """Emit bool(x), lane by lane."""
    return number(x).to(kind_of_number(x)._replace(dtype="bool"))


def decide(x: Any) -> Any:
    """Emit bool(x), for a branch."""
    if kind_of_number(x).varying:
        now.branches("it branches on a number that differs between replicates")
    return truth(x).value


def index(x: Any) -> Any:
    """Emit a number as a length or an index that all lanes share."""
    found = number(x)
    if found.kind.dtype == "float":
        raise Unsupported("a whole number is needed, and this is a float")
    if found.kind.varying:
        now.branches("a length, a slice or a loop depends on a number that differs between replicates")
    if found.value.type != DOUBLE:
        return found.value if found.value.type == I64 else now.builder.zext(found.value, I64)
    never(binary(operator.ne, found, _rounded("trunc", found)), "a whole number is needed")
    check_exact(found)
    return now.builder.fptosi(found.value, I64)


def check_exact(x: Num) -> None:
    """Emit a stop for a whole number that a float cannot hold."""
    never(binary(operator.ge, absolute(x), _EXACT), "a whole number is too large for a float")


def where(condition: Any, if_true: Any, if_false: Any, kind: Kind | None = None) -> Num:
    """Emit a choice in each lane."""
    kind = kind or kind_of_number(if_true) | kind_of_number(if_false)
    kind = kind._replace(varying=kind.varying or kind_of_number(condition).varying)
    mask = number(condition).to(Kind("bool", kind.varying))
    return Num(choose(now.builder, mask.value, *values(kind, if_true, if_false)), kind)


def promoted(*args: Any) -> Kind:
    """The kind in which NumPy chooses among some numbers."""
    return joint(*args, dtype="bool" if all(kind_of_number(x).dtype == "bool" for x in args) else None)._replace(
        native=False
    )


def fma(x: Any, y: Any, z: Any) -> Num:
    """Emit x·y + z with one rounding."""
    kind = joint(x, y, z, dtype="float")
    return Num(call_llvm(now.builder, "fma", *values(kind, x, y, z)), kind)


_SYMBOLS = {
    getattr(operator, name): symbol
    for name, symbol in zip(("lt", "le", "gt", "ge", "eq", "ne"), ("<", "<=", ">", ">=", "==", "!="), strict=True)
}
_SUMS = {operator.add: "add", operator.sub: "sub", operator.mul: "mul"}
_BITS = {
    operator.and_: "and_",
    operator.or_: "or_",
    operator.xor: "xor",
    operator.lshift: "shl",
    operator.rshift: "lshr",
}
BINARY = (*_SYMBOLS, *_SUMS, *_BITS, operator.truediv, operator.floordiv, operator.mod, operator.pow)


def binary(function: Any, a: Any, b: Any) -> Num:
    """Emit one of Python's binary operators."""
    builder, kind = now.builder, joint(a, b)
    masks = kind_of_number(a).dtype == kind_of_number(b).dtype == "bool"
    if function in _SYMBOLS:
        emit = builder.fcmp_unordered if function is operator.ne else builder.fcmp_ordered
        emit = builder.icmp_signed if kind.llvm == I64 else emit
        return Num(emit(_SYMBOLS[function], *values(kind, a, b)), kind._replace(dtype="bool"))
    if masks and function not in _BITS and function is not operator.truediv and not kind.native:
        if kind.native is None or function not in (operator.add, operator.mul):
            raise Unsupported("Python and NumPy do not agree on this arithmetic of truth values")
        function = operator.or_ if function is operator.add else operator.and_
    if function in _BITS:
        return _bits(function, a, b, kind._replace(dtype="bool") if masks else kind)
    if function is operator.pow:
        return _power(a, b, kind)
    if function not in _SUMS:
        if (kind.native is not False and now.strict) or (kind.llvm == I64 and function is not operator.truediv):
            never(b == 0 if isinstance(b, PLAIN) else binary(operator.eq, b, 0), "it divides by zero")
        if function is operator.truediv:
            kind = kind._replace(dtype="float")
            return Num(builder.fdiv(*values(kind, a, b)), kind)
        return _divide(a, b, kind)[function is operator.mod]
    if kind.llvm == I64 and kind.dtype == "int":
        pair = getattr(builder, f"s{_SUMS[function]}_with_overflow")(*values(kind, a, b))
        now.insist(builder.not_(builder.extract_value(pair, 1)), "a whole number does not fit 64 bits")
        return Num(builder.extract_value(pair, 0), kind)
    result = Num(getattr(builder, "f" * (kind.dtype != "word") + _SUMS[function])(*values(kind, a, b)), kind)
    if kind.dtype == "int" and function is operator.mul:
        check_exact(result)
    return result


def _bits(function: Any, a: Any, b: Any, kind: Kind) -> Num:
    shifts = function in (operator.lshift, operator.rshift)
    if kind.dtype == "word" or (kind.dtype == "bool" and not shifts):
        return Num(getattr(now.builder, _BITS[function])(*values(kind, a, b)), kind)
    kind = Kind("int", False, kind.native)
    a, b = Num(index(a), kind), Num(index(b), kind)
    if not shifts:
        return Num(getattr(now.builder, _BITS[function])(a.value, b.value), kind)
    now.insist(now.builder.icmp_unsigned("<", b.value, I64(63)), "a shift is negative, or too long for 64 bits")
    factor = Num(now.builder.shl(I64(1), b.value), kind)
    return binary(operator.mul if function is operator.lshift else operator.floordiv, a, factor)


def _divide(a: Any, b: Any, kind: Kind) -> tuple[Num, Num]:
    """The quotient and the remainder, which has the sign of b."""
    builder, (x, y), integer = now.builder, values(kind, a, b), kind.llvm == I64
    if kind.dtype != "float" and not integer:
        check_exact(Num(x, kind))
        never(binary(operator.eq, b, 0), "it divides by zero")
    rest = Num((builder.srem if integer else builder.frem)(x, y), kind)
    opposed = binary(operator.xor, binary(operator.lt, rest, 0), binary(operator.lt, b, 0))
    opposed = binary(operator.and_, opposed, binary(operator.ne, rest, 0))
    exact = builder.sdiv(x, y) if integer else call_llvm(builder, "rint", builder.fdiv(builder.fsub(x, rest.value), y))
    quotient = where(opposed, binary(operator.sub, Num(exact, kind), 1), Num(exact, kind), kind)
    if not integer:
        quotient = where(binary(operator.eq, b, 0), Num(builder.fdiv(x, y), kind), quotient, kind)
    return quotient, where(opposed, binary(operator.add, rest, b), rest, kind)


def _power(a: Any, b: Any, kind: Kind) -> Num:
    if isinstance(b, PLAIN) and b in ((1, 2, 3, 4) if kind.dtype == "float" else range(1, 9)):
        return functools.reduce(lambda x, y: binary(operator.mul, x, y), [number(a).to(kind)] * int(b))
    real, root = kind._replace(dtype="float"), isinstance(b, PLAIN) and b == 0.5
    result = Num(call_llvm(now.builder, *(("sqrt", *values(real, a)) if root else ("pow", *values(real, a, b)))), real)
    if kind.native is not False and now.strict:
        _check_finite(result, a, b)
    if kind.dtype == "int" and not kind.native:
        never(binary(operator.lt, b, 0), "one of NumPy's whole numbers has a negative power")
        check_exact(result)
        return Num(now.builder.fptosi(result.value, I64) if kind.llvm == I64 else result.value, kind)
    return Num(result.value, real._replace(dtype="float" if kind.dtype == "float" else "number"))


def _check_finite(result: Num, *args: Any) -> None:
    """Python raises where finite numbers give one that is not."""
    given = [binary(operator.lt, absolute(each), math.inf) for each in args]
    lost = logical_not(binary(operator.lt, absolute(result), math.inf))
    never(functools.reduce(lambda x, y: binary(operator.and_, x, y), given, lost), "a result is not a finite number")


def logical_not(x: Any) -> Num:
    """Emit `not x`, lane by lane."""
    mask = truth(x)
    return Num(now.builder.not_(mask.value), mask.kind)


def negative(x: Any) -> Num:
    """Emit −x."""
    kind = joint(x)
    if kind_of_number(x).dtype == "bool" and not kind.native:
        raise Unsupported("NumPy's truth values have no negative")
    return binary(operator.sub, 0, x) if kind.dtype == "int" else Num(now.builder.fneg(*values(kind, x)), kind)


def invert(x: Any) -> Num:
    """Emit ~x. Python's own True gives −2."""
    kind = kind_of_number(x)
    if kind.dtype == "bool" and (kind.native is False or not now.strict):
        return logical_not(x)
    if kind.dtype not in ("bool", "int") or (kind.dtype == "bool" and kind.native is None):
        raise Unsupported("`~` is compiled for NumPy's truth values and for whole numbers")
    return binary(operator.sub, -1, x)


def absolute(x: Any) -> Num:
    """Emit |x|."""
    found, kind = number(x), joint(x)
    if found.kind.dtype == "bool":
        return found.to(kind) if kind.native else found
    if kind.llvm == I64:
        return where(binary(operator.lt, found, 0), negative(found), found)
    return Num(call_llvm(now.builder, "fabs", found.value), kind)


def _rounded(name: str, x: Any) -> Num:
    found = number(x)
    return found if found.kind.dtype in ("int", "bool") else Num(call_llvm(now.builder, name, found.value), found.kind)


def convert(x: Any, dtype: str) -> Num:
    """Emit a number as an entry of an array of this type."""
    found = number(x)
    if dtype != "int" or found.kind.dtype in ("int", "bool"):
        return found.to(Kind(dtype, found.kind.varying))
    never(logical_not(binary(operator.lt, absolute(found), _EXACT)), "a float is too large for a whole number, or NaN")
    value = _rounded("trunc", found).value
    return Num(value if found.kind.varying else now.builder.fptosi(value, I64), Kind("int", found.kind.varying))


def extreme(function: Any, a: Any, b: Any) -> Num:
    """Emit NumPy's maximum or minimum, which gives any NaN."""
    return where(binary(operator.or_, binary(function, b, a), is_nan(b)), b, a, promoted(a, b))


def is_nan(x: Any) -> Num:
    """Emit whether x is NaN."""
    return binary(operator.ne, x, x)


def _real(emit: Callable[..., Any]) -> Callable[..., Num]:
    def function(*args: Any) -> Num:
        kind = joint(*args, dtype="float")
        return Num(emit(*values(kind, *args)), kind)

    return function


def _intrinsic(name: str) -> Callable[..., Num]:
    return _real(lambda *args: call_llvm(now.builder, name, *args))


def _lane_by_lane(function: Any) -> Callable[..., Num]:
    def emit(*args: Any) -> Any:
        name = "tgamma" if function is math.gamma else function.__name__
        call = cgutils.get_or_insert_function(now.builder.module, ir.FunctionType(DOUBLE, [DOUBLE] * len(args)), name)
        return join(
            now.builder,
            [now.builder.call(call, each) for each in zip(*(split(now.builder, x) for x in args), strict=True)],
        )

    return _real(emit)


def _as_in_kernels(function: Any) -> Callable[[Any], Num]:
    def emit(x: Any) -> Num:
        if (kind := kind_of_number(x)).dtype == "int" and not kind.varying:
            return _lane_by_lane(function)(x)
        return convert(now.call(maths.KERNELS[function], convert(x, "float")), "float")

    return emit


def _to_whole(name: str) -> Callable[[Any], Num]:
    def emit(x: Any) -> Num:
        found = _rounded(name, x).to(joint(x))
        if now.strict and found.kind.dtype != "int":
            never(
                logical_not(binary(operator.lt, absolute(found), math.inf)),
                "a NaN or an infinity is made a whole number",
            )
        return Num(found.value, Kind("int" if found.kind.dtype == "int" else "number", found.kind.varying, True))

    return emit


def _of_math(emit: Callable[..., Num]) -> Callable[..., Num]:
    def function(*args: Any) -> Num:
        result = emit(*args)
        if now.strict and result.kind.dtype == "float":
            _check_finite(result, *args)
        return Num(result.value, result.kind._replace(native=True))

    return function


def _polynomial(coefficients: Any, x: Any) -> Num:
    square = binary(operator.mul, x, x)
    even, odd = (
        functools.reduce(lambda total, term: fma(total, square, term), half[::-1])
        for half in (coefficients[::2], coefficients[1::2])
    )
    return fma(odd, x, even)


def _reread(x: Any, dtype: str) -> Num:
    kind = kind_of_number(x)._replace(dtype=dtype)
    return Num(now.builder.bitcast(number(x).value, kind.llvm), kind)


_BOTH: dict[str, Callable[..., Num]] = {
    **{name: _intrinsic(name) for name in ("sqrt", "copysign", "fabs")},
    **{name: _as_in_kernels(getattr(math, name)) for name in ("exp", "log", "log1p")},
    **{
        name: _lane_by_lane(getattr(math, name))
        for name in (
            "sin",
            "cos",
            "tan",
            "sinh",
            "cosh",
            "tanh",
            "expm1",
            "log2",
            "log10",
            "hypot",
            "asin",
            "acos",
            "atan",
            "atan2",
            "asinh",
            "acosh",
            "atanh",
        )
    },
    "pow": _intrinsic("pow"),
    "isnan": is_nan,
    "isinf": lambda x: binary(operator.eq, absolute(x), math.inf),
    "isfinite": lambda x: binary(operator.lt, absolute(x), math.inf),
}
#: Functions of numbers alone.
OF_NUMBERS: dict[Any, Callable[..., Any]] = {
    **{getattr(math, name): _of_math(emit) for name, emit in _BOTH.items()},
    **{
        getattr(math, name): _of_math(_lane_by_lane(getattr(math, name))) for name in ("erf", "erfc", "gamma", "lgamma")
    },
    **{getattr(math, name): _to_whole(name) for name in ("floor", "ceil", "trunc")},
    math.log: _of_math(
        lambda x, *base: binary(operator.truediv, _BOTH["log"](x), _BOTH["log"](*base)) if base else _BOTH["log"](x)
    ),
    int: _to_whole("trunc"),
    round: _to_whole("rint"),
    float: lambda x: number(x).to(Kind("float", kind_of_number(x).varying, True)),
    divmod: lambda a, b: (binary(operator.floordiv, a, b), binary(operator.mod, a, b)),
    np.float64: lambda x: convert(x, "float"),
    operations.sqrt: _BOTH["sqrt"],
    operations.to_bits: lambda x: _reread(x, "word"),
    operations.from_bits: lambda x: _reread(x, "float"),
    maths.polynomial: _polynomial,
}
_NUMPY_NAMES = {
    "less": "lt",
    "less_equal": "le",
    "greater": "gt",
    "greater_equal": "ge",
    "equal": "eq",
    "not_equal": "ne",
    "add": "add",
    "subtract": "sub",
    "multiply": "mul",
    "divide": "truediv",
    "floor_divide": "floordiv",
    "mod": "mod",
    "power": "pow",
}
#: NumPy's functions of each entry. They are given NumPy's numbers.
ENTRYWISE: dict[Any, Callable[..., Num]] = {
    **{getattr(np, name): emit for name, emit in _BOTH.items()},
    **{getattr(np, name): functools.partial(binary, getattr(operator, own)) for name, own in _NUMPY_NAMES.items()},
    **{getattr(np, name): functools.partial(_rounded, name) for name in ("floor", "ceil", "trunc", "rint")},
    **{
        getattr(np, f"logical_{name}"): lambda a, b, own=own: binary(own, truth(a), truth(b))
        for name, own in (("and", operator.and_), ("or", operator.or_), ("xor", operator.xor))
    },
    np.round: functools.partial(_rounded, "rint"),
    np.logical_not: logical_not,
    np.negative: negative,
    np.absolute: absolute,
    np.square: lambda x: binary(operator.mul, x, x),
    np.exp2: _intrinsic("exp2"),
    np.sign: lambda x: convert(
        now.call(maths.KERNELS[np.sign], convert(x, "float")), joint(x).dtype.replace("number", "float")
    ),
    np.maximum: functools.partial(extreme, operator.gt),
    np.minimum: functools.partial(extreme, operator.lt),
    operations.fma: fma,
}


def load(pointer: Any, kind: Kind) -> Num:
    """Emit a number from lanes of memory, where every kind is held as a float."""
    real = Kind("float", kind.varying)
    value = now.builder.load(now.builder.bitcast(pointer, real.llvm.as_pointer()), align=8)
    if kind.dtype == "bool":
        value = truth(Num(value, real)).value
    return Num(now.builder.fptosi(value, I64) if kind.llvm == I64 else value, kind)


def store(pointer: Any, x: Any) -> None:
    """Emit the reverse of `load`."""
    (value,) = values(Kind("float", True), x)
    now.builder.store(value, now.builder.bitcast(pointer, value.type.as_pointer()), align=8)


class Cell:
    """A number that the turns of a loop change."""

    def __init__(self, first: Any, kind: Kind) -> None:
        self.kind, self._place = kind, cgutils.alloca_once(now.builder, kind.llvm)
        self.set(first)

    def get(self) -> Num:
        return Num(now.builder.load(self._place), self.kind)

    def set(self, x: Any) -> None:
        now.builder.store(*values(self.kind, x), self._place)
