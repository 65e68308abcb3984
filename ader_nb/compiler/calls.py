"""Calls by address, which is how the library's code and a user's reach each other.

Neither is compiled into the other. So a game's loop is the same for every user's part of one kind, and an edit to a
part compiles that part alone. The arguments go through a *frame* in memory, in a form that the annotations of the
library's method fix. Each object's table leads to a list of (key, address, datum), which grows as calls are first made.
"""

import functools
import hashlib
import inspect
import typing
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types

from ader_nb.compiler.arrays import POINTER, Operand, Vector, View, load, store
from ader_nb.compiler.errors import PartError
from ader_nb.compiler.expressions import assign, vectors_in
from ader_nb.compiler.internals import cgutils
from ader_nb.compiler.values import I64, Lanes

#: Every entry takes (table, state, first round, last round), or (table, state, frame, datum).
ENTRY_ARGUMENTS = (types.int64,) * 4
#: The words of a table that lead to its methods, give the length of the vectors that they take or −1, and lead to
#: what only a user's code reads of the object.
METHODS, LENGTH, OWN = 3, 4, 5
#: The words before a block's state: the free part of its scratch memory, why it stopped, and who finds methods.
TOP, END, FAULT, FINDER = range(-4, 0)
#: The faults that are not a line's.
NO_ROOM, IN_PYTHON = 1, 2
_KINDS: dict[Any, str] = {int: "int", float: "real", bool: "bool", Vector: "vector"}


class Fault(Exception):
    """Compiled code has stopped, and left the reason in the word FAULT."""


class Convention(NamedTuple):
    """The kinds of a method's arguments and results, which follow one another in its frame."""

    takes: tuple[str, ...]
    gives: tuple[str, ...]
    #: The annotations of the arguments.
    classes: tuple[Any, ...]
    #: For each argument, whether it is a vector that the method changes.
    writes: tuple[bool, ...]


@functools.cache
def convention(function: Any) -> Convention:
    """What the annotations of one of the library's methods say."""
    _, *parameters = inspect.signature(function).parameters.values()
    classes, result = tuple(each.annotation for each in parameters), function.__annotations__.get("return", Any)
    results = () if result is None else typing.get_args(result) if typing.get_origin(result) is tuple else (result,)
    if not all(each in _KINDS for each in results):
        raise PartError(f"{function.__qualname__} is for the library's own use: a part cannot call or rewrite it.")
    takes, gives = tuple(_KINDS.get(each, "object") for each in classes), tuple(_KINDS[each] for each in results)
    changes = function.__name__ == "descend" or not (gives or function.__name__ == "restart")
    return Convention(takes, gives, classes, tuple(changes and each.name in ("x", "v", "out") for each in parameters))


@functools.cache
def key_of(name: str) -> int:
    """The number that stands for a name in machine code."""
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:7]) + 256


def word(builder: Any, address: Any, place: int) -> Any:
    """Emit a pointer to one of the words at an address."""
    return builder.gep(builder.inttoptr(address, I64.as_pointer()), [I64(place)])


def stop(context: Any, builder: Any, state: Any, fault: Any = None) -> None:
    """Emit the end of a block's game in the library's code, for this reason or for one that is already noted."""
    if fault is not None:
        builder.store(fault, word(builder, state, FAULT))
    context.call_conv.return_user_exc(builder, Fault, ())


def take_scratch(builder: Any, top: Any, state: Any, size: Any, insist: Callable[[Any, int], None]) -> Any:
    """Emit the address of `size` bytes of scratch memory, and move the pointer `top` past them."""
    first = builder.load(top)
    insist(builder.icmp_unsigned("<=", size, builder.sub(builder.load(word(builder, state, END)), first)), NO_ROOM)
    builder.store(builder.add(first, size), top)
    return builder.inttoptr(first, POINTER)


class Frame:
    """The memory of one call. A place holds a number in lanes, or an address and a length."""

    def __init__(self, builder: Any, width: int, address: Any) -> None:
        self.builder, self.width, self.address = builder, width, address

    @classmethod
    def new(cls, builder: Any, width: int, called: Convention) -> "Frame":
        memory = cgutils.alloca_once(builder, ir.ArrayType(I64, max(width, 2) * len(called.takes + called.gives) + 1))
        memory.align = 64
        return cls(builder, width, builder.ptrtoint(memory, I64))

    def put(self, place: int, *values: Any) -> None:
        for k, value in enumerate(values):
            store(self.builder, word(self.builder, self.address, place * max(self.width, 2) + k), value)

    def get(self, place: int, kind: str) -> list[Any]:
        parts = {"real": [Lanes("Real", self.width).llvm], "vector": [POINTER, I64]}.get(kind, [I64])
        first = place * max(self.width, 2)
        return [load(self.builder, word(self.builder, self.address, first + k), each) for k, each in enumerate(parts)]

    def send(self, context: Any, place: int, kind: str, given: Any, value: Any) -> None:
        """Put a value of the library's code, of the Numba type `given`."""
        builder = self.builder
        if kind == "vector":
            if not isinstance(given, View) or given.stride != 8 * self.width:
                raise PartError("a vector that goes between the library's code and a user's must be state.")
            self.put(place, *cgutils.unpack_tuple(builder, value, 2))
        elif kind == "object":
            self.put(place, builder.extract_value(value, 0))
        else:
            wanted = Lanes("Real", self.width) if kind == "real" else types.int64
            self.put(place, context.cast(builder, value, given, wanted))

    def receive(self, place: int, kind: str, state: Any) -> Any:
        """Get a value for the library's code."""
        found = self.get(place, kind)
        if kind == "object":
            table = self.builder.inttoptr(found[0], POINTER)
            return cgutils.make_anonymous_struct(self.builder, [table, state, I64(0)])
        if kind == "bool":
            return self.builder.icmp_signed("!=", found[0], I64(0))
        return cgutils.make_anonymous_struct(self.builder, found) if kind == "vector" else found[0]


def numba_type(kind: str, vector: View) -> Any:
    """The type that `Frame.receive` gives, in a layout whose vectors have this one."""
    return {"bool": types.boolean, "real": Lanes("Real", vector.item.width), "vector": vector}.get(kind, types.int64)


def call_entry(context: Any, builder: Any, address: Any, args: Sequence[Any]) -> Any:
    """Emit a call of the entry at an address, and return its status."""
    function = builder.inttoptr(address, context.call_conv.get_function_type(types.none, ENTRY_ARGUMENTS).as_pointer())
    return context.call_conv.call_function(builder, function, types.none, ENTRY_ARGUMENTS, args)[0]


def call_method(
    context: Any, frame: Frame, table: Any, state: Any, key: int, other: Any, stop: Callable[..., None]
) -> None:
    """Emit a call of a method of the object with this table. `stop` emits the end of the game.

    `other` is the table of an object that it is given, or 0. The library's methods are compiled for its class.
    """
    builder = frame.builder
    wanted = builder.add(I64(key), other)
    start, look, differs, missing, found = (builder.append_basic_block() for _ in range(5))
    builder.branch(start)
    builder.position_at_end(start)
    first = builder.load(word(builder, table, METHODS))
    builder.branch(look)
    builder.position_at_end(look)
    row = builder.phi(I64)
    held = builder.load(word(builder, row, 0))
    builder.cbranch(builder.icmp_signed("==", held, wanted), found, differs).set_weights([9, 1])
    builder.position_at_end(differs)
    row.add_incoming(first, start)
    row.add_incoming(builder.add(row, I64(24)), differs)
    builder.cbranch(builder.icmp_signed("==", held, I64(0)), missing, look).set_weights([1, 999])
    builder.position_at_end(missing)
    finder = builder.inttoptr(builder.load(word(builder, state, FINDER)), ir.FunctionType(I64, [I64] * 3).as_pointer())
    with builder.if_then(builder.icmp_signed("!=", builder.call(finder, [table, I64(key), other]), I64(1))):
        stop(context, builder, state, I64(IN_PYTHON))
    builder.branch(start)
    builder.position_at_end(found)
    address, datum = (builder.load(word(builder, row, k)) for k in (1, 2))
    status = call_entry(context, builder, address, [table, state, frame.address, datum])
    with cgutils.if_unlikely(builder, status.is_error):
        with builder.if_then(status.is_python_exc):  # As a user's code returns, which holds no exception.
            stop(context, builder, state)
        context.call_conv.return_status_propagate(builder, status)


def users_method(name: str, model: Any, vector: View, owner: Any, *args: Any) -> tuple[Any, Callable[..., Any]]:
    """The signature and the emitter of the library's call of a user's method, which replaces the function `model`."""
    called, width = convention(model), vector.item.width
    results = [numba_type(kind, vector) for kind in called.gives]
    result = types.none if not results else results[0] if len(results) == 1 else types.BaseTuple.from_types(results)

    def emit(context: Any, builder: Any, receiver: Any, *values: Any) -> Any:
        table, state = builder.ptrtoint(builder.extract_value(receiver, 0), I64), builder.extract_value(receiver, 1)
        frame, top = Frame.new(builder, width, called), word(builder, state, TOP)
        before = builder.load(top)

        def insist(holds: Any, fault: int) -> None:
            with cgutils.if_unlikely(builder, builder.not_(holds)):
                stop(context, builder, state, I64(fault))

        for place, (kind, given, value) in enumerate(zip(called.takes, args, values, strict=True)):
            if isinstance(given, Operand) and (given.item, getattr(given, "stride", 0)) != (vector.item, vector.stride):
                length = builder.extract_value(next(vectors_in(builder, given, value)), 1)
                memory = take_scratch(builder, top, state, builder.mul(length, I64(vector.stride)), insist)
                copy = cgutils.make_anonymous_struct(builder, [memory, length])
                assign(context, builder, vector, copy, given, value)
                value = copy
            frame.send(context, place, kind, vector if kind == "vector" else given, value)
        call_method(context, frame, table, state, key_of(name), I64(0), stop)
        builder.store(before, top)
        found = [frame.receive(len(args) + k, kind, state) for k, kind in enumerate(called.gives)]
        return context.make_tuple(builder, result, found) if len(found) > 1 else (*found, context.get_dummy_value())[0]

    return result(owner, *args), emit
