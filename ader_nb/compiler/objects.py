"""Objects in compiled code: their Numba types, attributes and methods.

An object is two pointers: to its table of constants, which all blocks share, and to the state of the current block.
Attributes are loads from these and methods are inlined, so composing parts costs nothing at run time. The type says
only what kind each attribute is, so changing a number or a length never compiles anything.
"""

import difflib
import functools
import hashlib
import inspect
import operator
from collections.abc import Callable
from types import FunctionType
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing import templates

from ader_nb.compiler.arrays import POINTER, Vector, View, Words, advance, checked_index, held_in_words, load, store
from ader_nb.compiler.declarations import Compiled, bases
from ader_nb.compiler.errors import PartError, hint, plain
from ader_nb.compiler.policy import Kernel, call_rule, method_template, primitive
from ader_nb.compiler.values import DOUBLE, I64, Lanes, common, spread

#: A table opens with the address of the restart table, and the first and last slot that the object owns.
HEADER = 3
#: The restart table has two words for each slot: one of these or another slot to copy, and the initial value.
LASTING, FROM_TABLE = -1, 0


class Field(NamedTuple):
    """An attribute: its type, its place in the table, whether the word there is a slot, and whether it may be set."""

    name: str
    type: Any
    place: int
    in_state: bool
    changes: bool


class Variant(NamedTuple):
    """A class with the kinds of its attributes. `digest` is that of a user's code, and empty for the library's."""

    cls: type
    digest: str
    fields: tuple[Field, ...]

    def field(self, name: str) -> Field | None:
        return next((field for field in self.fields if field.name == name), None)

    def method(self, name: str) -> Kernel | None:
        found = inspect.getattr_static(self.cls, name, None)
        if isinstance(found, FunctionType):  # A user's methods need no decorator.
            return kernel if (kernel := Kernel(found)).checked else None
        return found if isinstance(found, Kernel) else None

    def __str__(self) -> str:
        identity = f"{self.digest}{id(self.cls)}" if self.digest else ""
        return f"{self.cls.__module__}.{self.cls.__qualname__}{identity}{[tuple(map(str, f)) for f in self.fields]}"


@held_in_words
class Object(Words):
    """An object, or an item of a list of objects, which may be any of several variants.

    Its words are its table, the block's state and the number of its variant.
    """

    size = 3

    def __init__(self, variants: tuple[Variant, ...], width: int) -> None:
        self.variants, self.width = variants, width
        self.label = " or ".join(variant.cls.__name__ for variant in variants)
        digest = hashlib.sha256(f"{width}{[str(variant) for variant in variants]}".encode()).hexdigest()
        kinds = [field.type for variant in variants for field in variant.fields]
        inner = [kind.item if isinstance(kind, ObjectList) else kind for kind in kinds]
        #: Whether any of its code is a user's, and the modules of the library's classes in it.
        self.checked: bool = any(v.digest for v in variants) or any(getattr(kind, "checked", False) for kind in inner)
        self.modules: frozenset[str] = frozenset(
            base.__module__ for variant in variants for base in bases(variant.cls, checked=False)
        ).union(*(kind.modules for kind in inner if isinstance(kind, Object)))
        super().__init__(f"{self.label}#{digest[:20]}")


@held_in_words
class ObjectList(Words):
    """A list of objects. Its words are an array of (table, variant) pairs, the block's state and the length."""

    size = 3

    def __init__(self, item: Object) -> None:
        self.item = item
        super().__init__(f"List[{item}]")


@held_in_words
class Links(Words):
    """`Linked` objects. Its words are an array of (code, table) pairs, the block's state and the length."""

    size = 3

    def __init__(self) -> None:
        super().__init__("Links")


def _word(builder: Any, table: Any, place: Any, kind: Any = I64) -> Any:
    return load(builder, advance(builder, table, I64(place) if isinstance(place, int) else place, 8), kind, True)


def _slot(builder: Any, owner: Object, value: Any, number: Any) -> Any:
    return advance(builder, builder.inttoptr(builder.extract_value(value, 1), POINTER), number, 8 * owner.width)


def _read(context: Any, builder: Any, owner: Object, value: Any, field: Field) -> Any:
    table, state = builder.extract_value(value, 0), builder.extract_value(value, 1)
    kind, place = field.type, field.place

    def words(first: int, count: int) -> list[Any]:
        return [_word(builder, table, place + first + k) for k in range(count)]

    if field.in_state:
        pointer = _slot(builder, owner, value, _word(builder, table, place))
        if not isinstance(kind, Words):
            return load(builder, pointer, context.get_value_type(kind))
        shape = words(1, kind.size - 1)
        if isinstance(kind, View):
            kind.promise(builder, shape)
        return cgutils.make_anonymous_struct(builder, [pointer, *shape])
    if kind == types.boolean:
        return builder.icmp_signed("!=", _word(builder, table, place), I64(0))
    if isinstance(kind, types.Dummy):
        return context.get_dummy_value()
    if not isinstance(kind, Words):
        return _word(builder, table, place, context.get_value_type(kind))
    rest = words(1, kind.size - 1) if isinstance(kind, View) else [state, *words(1, 1)]
    return cgutils.make_anonymous_struct(builder, [_word(builder, table, place, POINTER), *rest])


def _for_each_variant(builder: Any, owner: Object, value: Any, kind: Any, emit: Callable[[int], Any]) -> Any:
    """Emit a switch on the variant. Objects that are not from a mixed list have one, and need none."""
    if len(owner.variants) == 1:
        return emit(0)
    result = cgutils.alloca_once_value(builder, ir.Constant(kind, None))
    for number in range(len(owner.variants)):
        with builder.if_then(builder.icmp_signed("==", builder.extract_value(value, 2), I64(number))):
            builder.store(emit(number), result)
    return builder.load(result)


def _call_method(name: str, owner: Object, *args: Any) -> Any:
    args = tuple(types.unliteral(each) for each in args)
    calls = []
    for variant in owner.variants:
        method = variant.method(name)
        assert method is not None
        label, taken = f"{variant.cls.__name__}.{name}", list(inspect.signature(method.py_func).parameters)
        if len(taken) != len(args) + 1 and method.checked:
            raise PartError(
                f"{label} takes ({', '.join(taken)}), but is called with self and {len(args)} more. "
                "Compiled methods take all their arguments by position, and have no defaults."
            )
        calls.append(call_rule(method, label, Object((variant,), owner.width), *args))
        if method.checked:
            _check_result(variant.cls, name, calls[-1][0].return_type)
    results = [signature.return_type for signature, _ in calls] or [types.none]
    result = next((each for each in results if isinstance(each, Lanes)), results[0])

    def emit(context: Any, builder: Any, value: Any, *rest: Any) -> Any:
        def one(number: int) -> Any:
            returned = calls[number][1](context, builder, value, *rest)
            variant = owner.variants[number]
            if variant.digest and _promised(variant.cls, name) == Vector and [type(each) for each in args] == [View]:
                _check_length(context, builder, f"{variant.cls.__name__}.{name}", returned, rest[0])
            return context.cast(builder, returned, results[number], result)

        return _for_each_variant(builder, owner, value, context.get_value_type(result), one)

    return result(owner, *args), emit


def _check_length(context: Any, builder: Any, label: str, result: Any, point: Any) -> None:
    """The library's code has no index checks, so the vector that a user's method gives for a point must be as long."""
    differ = builder.icmp_signed("!=", builder.extract_value(result, 1), builder.extract_value(point, 1))
    with cgutils.if_unlikely(builder, differ):
        message = f"{label} returns a vector of another length than x. Declare it as lanes.state(game.dim)."
        context.call_conv.return_user_exc(builder, ValueError, (message,))


def _promised(cls: type, name: str) -> Any:
    """What the library's method of this name is annotated to return."""
    model = next((vars(base)[name] for base in bases(cls, checked=False) if name in vars(base)), None)
    return getattr(getattr(model, "py_func", None), "__annotations__", {}).get("return", Any)


def _check_result(cls: type, name: str, result: Any) -> None:
    """Refuse a user's method that does not return what the library's method of that name does."""
    wanted = _promised(cls, name)
    label = f"{cls.__name__}.{name}"
    if wanted is None and result != types.none:
        raise PartError(
            f"{label} returns a value, which would be ignored. Make the change in place, and return nothing."
        )
    if wanted is float:
        kind, fits = "a number", common("Real", result) is not None
    elif wanted is bool:
        kind, fits = "True or False, the same in every replicate", isinstance(result, types.Boolean)
    elif wanted == Vector:
        kind, fits = (
            "a vector that was declared with lanes.state(game.dim)",
            isinstance(result, View) and not result.constant,
        )
    else:
        return
    if result == types.none or isinstance(result, types.Optional):
        raise PartError(f"{label} can end without returning anything. Add `return`, with {kind}.")
    if not fits:
        raise PartError(f"{label} must return {kind}, not {plain(str(result))}.")


@functools.cache
def _method(name: str) -> Any:
    return method_template(("ader_nb", name), functools.partial(_call_method, name), Object)


@templates.infer_getattr
class _Attributes(templates.AttributeTemplate):
    key = Object

    def generic_resolve(self, owner: Object, name: str) -> Any:
        fields = [variant.field(name) for variant in owner.variants]
        if fields and all(fields) and len({field.type for field in fields if field}) == 1:
            return fields[0] and fields[0].type
        if all(variant.method(name) for variant in owner.variants):
            return types.BoundFunction(_method(name), owner)
        lacking = (variant for variant in owner.variants if not (variant.field(name) or variant.method(name)))
        raise hint(_missing(next(lacking, owner.variants[0]), name))


def _missing(variant: Variant, name: str) -> str:
    """Say why compiled code cannot find an attribute, and what to write instead."""
    member, owner = inspect.getattr_static(variant.cls, name, None), variant.cls.__name__
    # A user's method that replaces one of the library's ordinary ones is not for compiled code either.
    ordinary = {
        key for base in bases(variant.cls, checked=False) for key, m in vars(base).items() if inspect.isfunction(m)
    }
    methods = [each for each in dir(variant.cls) if variant.method(each) and each[0] != "_" and each not in ordinary]
    hints = {key: text for base in bases(variant.cls, checked=False)[::-1] for key, text in base.__hints__.items()}
    if text := hints.get(name, hints.get("*")):
        return str(text.format(name=name))
    if isinstance(member, property) and variant.digest:
        return f"{owner}.{name} is a property, which is read once, before the game. Make it a method: self.{name}()."
    if isinstance(member, staticmethod | classmethod):
        return f"{owner}.{name} is a {type(member).__name__}. Make it an ordinary method, which takes self."
    known = [field.name for field in variant.fields if field.name[0] != "_"]
    close = difflib.get_close_matches(name, known + methods, 1, 0.75)
    return (
        f"{owner} has no `{name}` in compiled code{f' (did you mean `{close[0]}`?)' if close else ''}. Only numbers, "
        "arrays, parts and lanes.state() that are set by the end of setup() exist there, and no strings or None. "
        f"It has: {', '.join(known + [f'{each}()' for each in methods])}."
    )


@lower_getattr_generic(Object)
def _getattr(context: Any, builder: Any, owner: Object, value: Any, name: str) -> Any:
    fields: list[Any] = [variant.field(name) for variant in owner.variants]
    kind = context.get_value_type(fields[0].type)
    return _for_each_variant(builder, owner, value, kind, lambda k: _read(context, builder, owner, value, fields[k]))


@lower_setattr_generic(Object)
def _setattr(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    owner = signature.args[0]
    field = owner.variants[0].field(name) if len(owner.variants) == 1 else None
    if field is None or not field.changes:
        raise hint(
            f"`{name}` is a constant. To change it during the game, write self.{name} = lanes.state() in setup()."
        )
    value = context.cast(builder, args[1], signature.args[1], field.type)
    store(
        builder, _slot(builder, owner, args[0], _word(builder, builder.extract_value(args[0], 0), field.place)), value
    )


@primitive(len, on=[(ObjectList,)])
def _len(items: Any) -> Any:
    if not isinstance(items, ObjectList):
        return None
    return types.int64(
        items
    ), lambda _, builder, value: builder.extract_value(value, 2) if items.item.variants else I64(0)


@primitive(operator.getitem, on=[(ObjectList, types.Integer)])
def _getitem(items: Any, index: Any) -> Any:
    if not isinstance(items, ObjectList) or not isinstance(index, types.Integer):
        return None

    def emit(context: Any, builder: Any, value: Any, position: Any) -> Any:
        pairs, state, length = cgutils.unpack_tuple(builder, value, items.size)
        pair = advance(builder, pairs, checked_index(context, builder, position, length), 16)
        return cgutils.make_anonymous_struct(
            builder, [_word(builder, pair, 0, POINTER), state, _word(builder, pair, 1)]
        )

    return items.item(items, types.int64), emit


def reset(part: Compiled) -> None:
    """Put the state of a part, and of the parts that it holds, back to its initial values. Random streams go on."""
    raise NotImplementedError("lanes.reset exists only in compiled code")


@primitive(reset)
def _reset(owner: Any) -> Any:
    def emit(context: Any, builder: Any, value: Any) -> None:
        table = builder.extract_value(value, 0)
        restarts, first, stop = _word(builder, table, 0, POINTER), _word(builder, table, 1), _word(builder, table, 2)
        with cgutils.for_range(builder, stop, start=first) as loop:
            pair, slot = advance(builder, restarts, loop.index, 16), _slot(builder, owner, value, loop.index)
            origin = _word(builder, pair, 0)
            with builder.if_then(builder.icmp_signed("==", origin, I64(FROM_TABLE))):
                store(builder, slot, spread(builder, _word(builder, pair, 1, DOUBLE), owner.width))
            with builder.if_then(builder.icmp_signed(">", origin, I64(FROM_TABLE))):
                lanes = Lanes("Real", owner.width).llvm
                store(builder, slot, load(builder, _slot(builder, owner, value, origin), lanes))

    return (types.none(owner), emit) if isinstance(owner, Object) else None
