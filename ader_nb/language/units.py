"""Translate the users' methods of one game. A translation serves again while all that it saw is the same."""

import collections
import dataclasses
import functools
import hashlib
import inspect
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from ader_nb.compiler.arrays import advance, load
from ader_nb.compiler.attributes import replaced_methods
from ader_nb.compiler.calls import ENTRY_ARGUMENTS, OWN, Convention, Frame, convention, word
from ader_nb.compiler.declarations import Compiled, ScalarFunction, bases
from ader_nb.compiler.fragments import link, target_context
from ader_nb.compiler.launch import Code, compile_code
from ader_nb.compiler.outermost import compiling
from ader_nb.compiler.values import I64
from ader_nb.language import library, numbers, sequences, translator
from ader_nb.language.anatomy import RESULT, Anatomy, Node
from ader_nb.language.arrays import LIBRARY, Array, Bundle, Token, copied, fill
from ader_nb.language.attributes import Attribute, publish, reference
from ader_nb.language.emitter import Branches, Inferred, Site, Unreachable, Unsupported, loop, now
from ader_nb.language.joins import split

_NAME, _MOST_PASSES, _KEPT = "users_method", 40, 64
_units: collections.deque[tuple[Hashable, "Unit"]] = collections.deque(maxlen=_KEPT)


@dataclasses.dataclass
class Unit:
    """The LLVM of each method, by the number of its root and its name, or else the `error` that kept it from that."""

    texts: dict[tuple[int, str], str]
    error: Unsupported | None
    #: The first branch on data, and the reason for each stop.
    branch: Branches | None
    faults: dict[int, Unsupported]
    inferred: Inferred
    log: list[Any]
    facts: list[Callable[[], bool]]
    constants: list[Any]

    @functools.cached_property
    def datum(self) -> Any:
        """The addresses of the constants."""
        return np.array([0, *(each.ctypes.data for each in self.constants)], np.int64)[1:]

    @functools.cached_property
    def code(self) -> dict[tuple[int, str], Code]:
        return {key: _compiled(text) for key, text in self.texts.items()}


def methods_of(cls: type) -> dict[str, Any]:
    """The methods of a user's class that the library calls, each with the library's function that it replaces."""
    base = bases(cls, checked=False)[0]
    return {name: inspect.getattr_static(base, name).py_func for name, own in replaced_methods(cls) if own is None}


def translated(users: Sequence[Sequence[Compiled]], width: int) -> tuple[Anatomy, Unit]:
    """The unit for some columns of users' objects, with what it has found in them."""
    with compiling():
        key = (width, *(type(column[0]) for column in users))
        for own, unit in _units:
            if own == key and (anatomy := Anatomy(users)).repeats(unit.log) and all(fact() for fact in unit.facts):
                return anatomy, unit
        unit = _translate(anatomy := Anatomy(users), width)
        _units.appendleft((key, unit))
        return anatomy, unit


def _translate(anatomy: Anatomy, width: int) -> Unit:
    now.context, now.inferred, now.constants = target_context(), Inferred(), {}
    for _ in range(_MOST_PASSES):
        now.inferred.stale, now.inferred.copied, changing = False, {}, now.inferred.changing
        now.branch, now.faults, now.facts, texts, error = None, {}, [], {}, None
        for root in anatomy.roots:
            for name, model in methods_of(root.cls).items():
                now.width = width
                try:
                    texts[root.number, name] = _method(root, name, convention(model))
                except Unsupported as found:
                    error = error or found
        if not now.inferred.stale:
            break
        if now.inferred.changing != changing:  # This pass took some of them for constants, and so did its loops.
            now.inferred.forget_loops()
    else:
        error = Unsupported("a variable takes ever more kinds of values")
    for token, site in now.inferred.copied.items():
        if token in now.inferred.written or token == LIBRARY:
            error = error or Unsupported(
                "two names share an array in a way that is not compiled, and one changes it", site
            )
    texts = {} if error else {key: str(module) for key, module in texts.items()}
    constants = [kept for _, kept, _ in now.constants.values()]
    # A unit outlives its game, so it keeps nothing that leads to the parts and their data.
    now.inferred.forget_loops()
    now.variables, faults = {}, {key: each.again() for key, each in now.faults.items()}
    return Unit(
        texts,
        error and error.again(),
        now.branch and now.branch.again(),
        faults,
        now.inferred,
        list(anatomy.log),
        now.facts,
        constants,
    )


def _method(root: Node, name: str, called: Convention) -> Any:
    context, member = now.context, inspect.getattr_static(root.cls, name)
    module = context.create_module(_NAME)
    function = ir.Function(module, context.call_conv.get_function_type(types.none, ENTRY_ARGUMENTS), _NAME)
    function.attributes.add("alwaysinline")
    builder = ir.IRBuilder(function.append_basic_block())
    table, state, address, datum = context.call_conv.get_arguments(function)
    code = getattr(getattr(member, "py_func", member), "__code__", None)
    now.position, now.site = (
        (f"{root.cls.__name__}.{name}",),
        Site(f"{root.cls.__name__}.{name}", *((code.co_filename, code.co_firstlineno) if code else ("", 0))),
    )
    now.strict = not translator.uses_lanes(getattr(root.cls, "setup", None))
    now.facts.append(lambda cls=root.cls: inspect.getattr_static(cls, name) is member)  # type: ignore[misc]
    now.open(builder, state, datum)
    owner, frame = (
        reference(root, load(builder, word(builder, table, OWN), I64, True)),
        Frame(builder, now.width, address),
    )
    try:
        if issubclass(root.cls, ScalarFunction):
            _lane_by_lane(owner, name, called, frame)
        else:
            _in_lanes(owner, name, called, frame, table)
        context.call_conv.return_native_none(builder)
    except Unreachable:
        pass
    now.close()
    return module


def _in_lanes(owner: Bundle, name: str, called: Convention, frame: Frame, table: Any) -> None:
    for other, value in vars(owner.tag.columns[0][0]).items():
        if isinstance(value, np.ndarray) and owner.tag.anatomy.sharing(owner.tag.columns[0][0], other, value) != (
            None,
            False,
        ):
            Attribute(owner, other)  # It may be changed through the array that it shares memory with.
    publish(owner, inwards=True)
    args, outputs, inferred = [], [], now.inferred
    for place, (kind, cls, writes) in enumerate(zip(called.takes, called.classes, called.writes, strict=True)):
        token = Token("argument", now.position, place)
        value = library.received(frame, place, "int" if kind == "object" else kind, owners=frozenset({token}))
        if token in inferred.kept or (token in inferred.written and not writes):
            outputs += [(value, key := (None, f"argument {place}"))] * writes
            value = now.variables[None, f"argument {place}"] = copied(value)
        args.append(Bundle(cls, (value,)) if kind == "object" else value)

    def give(result: Any) -> None:
        if isinstance(result, Array) and not called.gives:
            raise Unsupported("it returns an array, which the library would not see")
        results = sequences.unpacked(result, len(called.gives)) if len(called.gives) > 1 else [result]
        for place, (kind, value) in enumerate(zip(called.gives, results, strict=False), len(args)):
            split(functools.partial(send, place, kind), value)

    def send(place: int, kind: str, value: Any) -> None:
        if kind == "vector":
            vector = library.fitting(value, table)
            value = Attribute(owner, RESULT).home()
            fill(value, vector)
        library.send(frame, place, kind, value)

    split(give, translator.call(translator.get_attribute(owner, name), *args))
    for target, key in outputs:
        fill(target, now.variables[key])


def _lane_by_lane(owner: Bundle, name: str, called: Convention, frame: Frame) -> None:
    """A function of plain numbers has no state, so it can run at one lane within a block of many."""
    builder, width, branch, top = now.builder, now.width, now.branch, now.builder.load(now.top)
    now.width, real = 1, numbers.Kind("float", True)
    with loop(I64(width)) as lane:
        places = [
            builder.gep(word(builder, frame.address, k * max(width, 2)), [lane])
            for k in range(len(called.takes + called.gives))
        ]
        args: list[Any] = []
        for place, kind in enumerate(called.takes):
            value: Any = numbers.load(places[place], real) if kind == "real" else library.received(frame, place, kind)
            if kind == "vector":
                given = value.changed(pointer=advance(builder, value.pointer, lane, 8), strides=(I64(width),))
                value = now.variables[None, "vector"] = copied(given)
            args.append(value)
        result = translator.call(getattr(owner.tag.cls, name), owner, *args)
        if called.gives:
            for pointer, value in zip(places[len(args) :], split(sequences.unpacked, result, 2), strict=True):
                split(numbers.store, pointer, value)
        else:
            fill(given, now.variables.pop((None, "vector")))
        builder.store(top, now.top)
    now.branch = branch


@functools.lru_cache(512)
def _compiled(text: str) -> Code:
    name = f"{_NAME}_{hashlib.sha256(text.encode()).hexdigest()}"

    def emit(context: Any, builder: Any, receiver: Any, frame: Any, datum: Any) -> None:
        table, state = builder.ptrtoint(builder.extract_value(receiver, 0), I64), builder.extract_value(receiver, 1)
        link(context, text.replace(_NAME, name))
        callee = ir.Function(builder.module, context.call_conv.get_function_type(types.none, ENTRY_ARGUMENTS), name)
        status, _ = context.call_conv.call_function(
            builder, callee, types.none, ENTRY_ARGUMENTS, [table, state, frame, datum]
        )
        with builder.if_then(status.is_error, likely=False):
            context.call_conv.return_status_propagate(builder, status)

    return compile_code(name, lambda: emit)
