"""Arithmetic on whole vectors. An expression is only its operands, until an assignment runs it as one loop.

Entry j of the result depends on entry j of each operand alone, and two vectors are either the same or apart. So a
vector may stand on both sides of an assignment.
"""

import itertools
import operator
from collections.abc import Callable, Iterator
from typing import Any

from numba import types
from numba.extending import lower_cast, models, register_model

from ader_nb.compiler.arrays import Operand, View, checked_index, index_type, indices
from ader_nb.compiler.internals import cgutils
from ader_nb.compiler.primitives import operation, primitive
from ader_nb.compiler.values import COMPARISONS, Lanes, call_llvm, common

_LOGIC = (operator.and_, operator.or_, operator.xor, operator.invert)

#: Emits a vector's entry or a number as lanes, given its type and its value.
Leaf = Callable[[Any, Any], Any]


class Expression(Operand):
    """A `function` of some `operands`, entry by entry."""

    ndim = 1

    def __init__(self, function: Any, operands: tuple[Any, ...]) -> None:
        self.function, self.operands = function, operands
        self.kind = "Mask" if function in (*COMPARISONS, *_LOGIC) else "Real"
        widths = [item.width for item in map(item_of, operands) if isinstance(item, Lanes)]
        self.short = any(getattr(each, "short", False) for each in operands)
        self.width = max(widths, default=1)
        self.item = Lanes(self.kind, self.width) if widths else common(self.kind)
        super().__init__(f"Expression[{function.__name__}{operands}]")

    def unify(self, context: Any, other: Any) -> Any:
        """A number that starts as a float and becomes lanes in a loop is first inferred as the one, then as both."""
        if not isinstance(other, Expression) or other.function is not self.function:
            return None
        operands = tuple(map(context.unify_pairs, self.operands, other.operands))
        return None if None in operands else Expression(self.function, operands)

    def parts(self, builder: Any, value: Any) -> list[tuple[Any, Any]]:
        return [(kind, builder.extract_value(value, k)) for k, kind in enumerate(self.operands)]


@register_model(Expression)
class _Model(models.StructModel):
    def __init__(self, manager: Any, kind: Expression) -> None:
        super().__init__(manager, kind, [(f"operand_{k}", each) for k, each in enumerate(kind.operands)])


@lower_cast(Expression, Expression)
def _widen(context: Any, builder: Any, source: Expression, target: Expression, value: Any) -> Any:
    pairs = zip(source.parts(builder, value), target.operands, strict=True)
    return cgutils.make_anonymous_struct(
        builder, [context.cast(builder, v, kind, wanted) for (kind, v), wanted in pairs]
    )


def item_of(kind: Any) -> Any:
    """The type of a vector's entries, or of a number."""
    return kind.item if isinstance(kind, Operand) else kind


def _is_mask(kind: Any) -> bool:
    return common("Mask", item_of(kind)) is not None


def vectors_in(builder: Any, kind: Any, value: Any) -> Iterator[Any]:
    """Emit each vector that an operand reads."""
    if isinstance(kind, View):
        yield value
    elif isinstance(kind, Expression):
        for part in kind.parts(builder, value):
            yield from vectors_in(builder, *part)


def evaluate(context: Any, builder: Any, kind: Any, value: Any, width: int, leaf: Leaf) -> Any:
    """Emit one entry of an operand in `width` lanes. A product that is added is rounded only once, as by `fma`."""
    if not isinstance(kind, Expression):
        return leaf(kind, value)
    real = Lanes("Real", width)

    def as_real(part: tuple[Any, Any]) -> Any:
        result = evaluate(context, builder, *part, width, leaf)
        return builder.uitofp(result, real.llvm) if _is_mask(part[0]) else result

    parts = kind.parts(builder, value)
    if kind.function in (operator.add, operator.sub):
        for k in (1, 0):
            if getattr(parts[k][0], "function", None) is operator.mul:
                a, b = map(as_real, parts[k][0].parts(builder, parts[k][1]))
                c = as_real(parts[1 - k])
                if kind.function is operator.sub:
                    a, c = (builder.fneg(a), c) if k else (a, builder.fneg(c))
                return call_llvm(builder, "fma", a, b, c)
    given = [Lanes("Mask" if _is_mask(each) else "Real", width) for each in kind.operands]
    signature = context.typing_context.resolve_function_type(kind.function, tuple(given), {})
    args = [
        context.cast(builder, evaluate(context, builder, *part, width, leaf), own, wanted)
        for part, own, wanted in zip(parts, given, signature.args, strict=True)
    ]
    return context.get_function(kind.function, signature)(builder, args)


def _entry(context: Any, builder: Any, kind: Any, value: Any, index: Any, width: int) -> Any:
    unchecked = context.subtarget(enable_boundscheck=False)

    def leaf(own: Any, found: Any) -> Any:
        if isinstance(own, View):
            found = own.read(unchecked, builder, found, [index])
        return context.cast(builder, found, item_of(own), Lanes("Mask" if _is_mask(own) else "Real", width))

    return evaluate(context, builder, kind, value, width, leaf)


def _operands(args: tuple[Any, ...]) -> tuple[Any, ...] | None:
    """The types of an expression's operands, or None if these make none."""
    if not any(isinstance(each, Operand) for each in args) or not common("Real", *map(item_of, args)):
        return None
    return None if any(getattr(each, "ndim", 1) > 1 for each in args) else tuple(map(types.unliteral, args))


def on_vectors(count: int, *functions: Any) -> None:
    """Let functions of `count` numbers in lanes take vectors too, entry by entry."""
    patterns = [each for each in itertools.product((Operand, types.Any), repeat=count) if Operand in each]
    for function in functions:

        def rule(*args: Any, function: Any = function) -> Any:
            if len(args) != count or (operands := _operands(args)) is None:
                return None
            if function in _LOGIC and not all(map(_is_mask, operands)):
                return None
            kind = Expression(function, operands)
            return kind(*operands), lambda context, builder, *values: cgutils.make_anonymous_struct(builder, values)

        primitive(function, on=patterns)(rule)


def assign(context: Any, builder: Any, target: View, view: Any, kind: Any, value: Any) -> None:
    """Emit the loop that fills a vector of state."""
    unchecked, width = context.subtarget(enable_boundscheck=False), target.item.width
    with cgutils.for_range(builder, builder.extract_value(view, 1)) as loop:
        entry = _entry(context, builder, kind, value, loop.index, width)
        entry = builder.uitofp(entry, target.item.llvm) if _is_mask(kind) else entry
        target.write(unchecked, builder, view, [loop.index], entry)


def _is_state(array: Any) -> bool:
    return isinstance(array, View) and not array.constant


def _in_place(name: str) -> None:
    def rule(target: Any, other: Any) -> Any:
        if not _is_state(target) or (operands := _operands((target, other))) is None:
            return None
        kind = Expression(getattr(operator, name), operands)

        def emit(context: Any, builder: Any, view: Any, value: Any) -> Any:
            assign(context, builder, target, view, kind, cgutils.make_anonymous_struct(builder, (view, value)))
            return view

        return target(*operands), emit

    primitive(getattr(operator, f"i{name}"), on=[(View, types.Any)])(rule)


for _name in ("add", "sub", "mul", "truediv", "pow"):
    on_vectors(2, getattr(operator, _name))
    _in_place(_name)
on_vectors(2, *COMPARISONS, *_LOGIC[:3])
on_vectors(1, operator.neg, operator.pos, operator.invert, abs)


@primitive(operator.setitem, on=[(View, types.Any, types.Any)])
def _setitem(array: Any, index: Any, value: Any) -> Any:
    if not _is_state(array):
        return None
    index, count = index_type(array, index)
    if count == array.ndim:
        if not array.item.accepts(value):
            return None
        signature = types.none(array, index, array.item)
        return signature, lambda context, builder, a, i, x: array.write(context, builder, a, indices(builder, i), x)
    if (operands := _operands((row := array.row(count), value))) is None or not array.item.accepts(item_of(value)):
        return None

    def emit(context: Any, builder: Any, view: Any, place: Any, found: Any) -> None:
        target = array.read(context, builder, view, indices(builder, place)) if count else view
        assign(context, builder, row, target, operands[1], found)

    return types.none(array, index, operands[1]), emit


@operation(operator.getitem, Expression, types.Integer)
def _getitem(kind: Expression, index: Any) -> Any:
    def emit(context: Any, builder: Any, value: Any, place: Any) -> Any:
        length = builder.extract_value(next(vectors_in(builder, kind, value)), 1)
        return _entry(context, builder, kind, value, checked_index(context, builder, place, length), kind.width)

    return kind.item(kind, types.int64), emit


@operation(len, Expression)
def _len(kind: Expression) -> Any:
    return types.int64(kind), lambda _, builder, value: builder.extract_value(next(vectors_in(builder, kind, value)), 1)
