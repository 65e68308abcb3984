"""Objects in compiled code: their Numba types, attributes and methods.

An object is two pointers: to its table of constants, which all blocks share, and to the state of the current block.
Attributes are loads from these and methods are inlined, so composing parts costs nothing at run time. The type says
only what kind each attribute is, so changing a number or a length never compiles anything.
"""

import functools
import hashlib
import inspect
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.extending import infer_getattr, lower_getattr_generic, lower_setattr_generic

from ader_nb.compiler.arrays import POINTER, View, Words, advance, checked_index, held_in_words, load, store
from ader_nb.compiler.calls import users_method
from ader_nb.compiler.declarations import Compiled, bases
from ader_nb.compiler.errors import PartError
from ader_nb.compiler.internals import AttributeTemplate, cgutils
from ader_nb.compiler.kernels import Kernel, call_rule
from ader_nb.compiler.primitives import method_template, operation, primitive
from ader_nb.compiler.values import DOUBLE, I64, Lanes, spread

#: A table opens with the address of the restart table, the first and last slot that the object owns, and three words
#: for calls by address.
HEADER = 6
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
    """One of the library's classes, with the kinds of its attributes.

    A user's object is seen as its base. `replaced` has the methods that its class changes: None for the user's own.
    """

    cls: type
    fields: tuple[Field, ...]
    replaced: tuple[tuple[str, Kernel | None], ...] = ()

    def field(self, name: str) -> Field | None:
        return next((field for field in self.fields if field.name == name), None)

    def method(self, name: str) -> Kernel | None:
        """The kernel of this name. If the user has replaced it, that which says how the user's is called."""
        found = dict(self.replaced).get(name) or inspect.getattr_static(self.cls, name, None)
        return found if isinstance(found, Kernel) else None

    def __str__(self) -> str:
        replaced = [(name, each and each.py_func.__qualname__) for name, each in self.replaced]
        return f"{self.cls.__module__}.{self.cls.__qualname__}{replaced}{[tuple(map(str, f)) for f in self.fields]}"


@held_in_words
class Object(Words):
    """An object, or an item of a list of objects, which may be any of several variants.

    Its words are its table, the block's state and the number of its variant.
    """

    size = 3

    def __init__(self, variants: tuple[Variant, ...], vector: View) -> None:
        #: `vector` is the type of the layout's vectors of state.
        self.variants, self.vector, self.width = variants, vector, vector.item.width
        self.label = " or ".join(variant.cls.__name__ for variant in variants)
        digest = hashlib.sha256(f"{vector}{[str(variant) for variant in variants]}".encode()).hexdigest()
        kinds = [field.type for variant in variants for field in variant.fields]
        inner = [kind.item if isinstance(kind, ObjectList) else kind for kind in kinds]
        #: The modules of the classes in it.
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


def call_by_name(name: str, owner: Object, *args: Any) -> Any:
    """The signature and the emitter of a call of a method."""
    args = tuple(types.unliteral(each) for each in args)
    calls = []
    for variant in owner.variants:
        method, alone = variant.method(name), Object((variant,), owner.vector)
        assert method is not None
        if (name, None) in variant.replaced:
            calls.append(users_method(name, method.py_func, owner.vector, alone, *args))
        else:
            calls.append(call_rule(method, alone, *args))
    results = [signature.return_type for signature, _ in calls] or [types.none]
    result = next((each for each in results if isinstance(each, Lanes)), results[0])

    def emit(context: Any, builder: Any, value: Any, *rest: Any) -> Any:
        def one(number: int) -> Any:
            returned = calls[number][1](context, builder, value, *rest)
            return context.cast(builder, returned, results[number], result)

        return _for_each_variant(builder, owner, value, context.get_value_type(result), one)

    return result(owner, *args), emit


@functools.cache
def _method(name: str) -> Any:
    return method_template(("ader_nb", name), functools.partial(call_by_name, name), Object)


@infer_getattr
class _Attributes(AttributeTemplate):
    key = Object

    def generic_resolve(self, owner: Object, name: str) -> Any:
        fields = [variant.field(name) for variant in owner.variants]
        if fields and all(fields) and len({field.type for field in fields if field}) == 1:
            return fields[0] and fields[0].type
        if all(variant.method(name) for variant in owner.variants):
            return types.BoundFunction(_method(name), owner)
        lacking = (variant for variant in owner.variants if not (variant.field(name) or variant.method(name)))
        raise PartError(f"{next(lacking, owner.variants[0]).cls.__name__} has no `{name}` during a game.")


@lower_getattr_generic(Object)
def _getattr(context: Any, builder: Any, owner: Object, value: Any, name: str) -> Any:
    fields: list[Any] = [variant.field(name) for variant in owner.variants]
    kind = context.get_value_type(fields[0].type)
    return _for_each_variant(builder, owner, value, kind, lambda k: _read(context, builder, owner, value, fields[k]))


@lower_setattr_generic(Object)
def _setattr(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    owner = signature.args[0]
    field = owner.variants[0].field(name) if len(owner.variants) == 1 else None
    if field is None or not field.changes or isinstance(field.type, View):
        raise PartError(f"{owner.label}.{name} cannot be assigned: it is a constant, or a vector to fill through [:].")
    value = context.cast(builder, args[1], signature.args[1], field.type)
    slot = _word(builder, builder.extract_value(args[0], 0), field.place)
    store(builder, _slot(builder, owner, args[0], slot), value)


@operation(len, ObjectList)
def _len(items: ObjectList) -> Any:
    def emit(context: Any, builder: Any, value: Any) -> Any:
        return builder.extract_value(value, 2) if items.item.variants else I64(0)

    return types.int64(items), emit


@operation(operator.getitem, ObjectList, types.Integer)
def _getitem(items: ObjectList, index: Any) -> Any:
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
