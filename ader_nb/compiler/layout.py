"""Lay a tree of Python objects out for compiled code: its type, its constants, and the slots of its state."""

import functools
import math
import struct
from array import array as words_of
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import types

from ader_nb.compiler.arrays import INTERLEAVED, LONG, Vector, View
from ader_nb.compiler.attributes import constant, is_object_list, replaced_methods, seen_by_library
from ader_nb.compiler.declarations import (
    REPLICATE,
    Alike,
    ChangingInt,
    Compiled,
    Counter,
    Flat,
    Linked,
    PerReplicate,
    Scattered,
    StateArray,
    StateNumber,
    bases,
)
from ader_nb.compiler.kernels import Kernel
from ader_nb.compiler.lane_matrices import Table
from ader_nb.compiler.objects import FROM_TABLE, HEADER, LASTING, Field, Links, Object, ObjectList, Variant
from ader_nb.compiler.values import Lanes

_CACHE_LINE = 64
# Every call of `simulate` lays its game out anew, and making a type costs far more than looking it up.
_lanes, _view = functools.cache(Lanes), functools.cache(View)
_table, _links = functools.cache(Table), functools.cache(Links)
_object_type, _list_type = functools.lru_cache(1024)(Object), functools.lru_cache(1024)(ObjectList)

# The list of methods with which every table begins.
_NO_METHODS = words_of("q", [0, 0, 0])


#: An attribute's type and its words in the table, whether the first word is a slot, and whether it may be set.
_Entry = tuple[Any, list[int], bool, bool]


class _NotAllShort(Exception):
    """The layout must begin again, with vectors of any length."""


class Link(NamedTuple):
    """An object that is compiled apart. The address of its code belongs in `words[0]`."""

    type: Object
    words: Any


@functools.cache
def _compiled_class(cls: Any) -> type:
    """Recipes of the library that add no compiled method share the code of the class that has them."""
    while len(cls.__bases__) == 1 and cls.__bases__[0] is not Compiled:
        if any(isinstance(member, Kernel) for member in vars(cls).values()):
            break
        cls = cls.__bases__[0]
    return cls  # type: ignore[no-any-return]


def distinct(values: Sequence[Any]) -> Sequence[Any]:
    """One value for each of some `Alike` objects, or just one if it is the very same for all."""
    return values if len(values) == 1 or len(set(map(id, values))) > 1 else values[:1]


def differing(values: Sequence[Any]) -> Vector | None:
    """The floats of each of some `Alike` objects as a row, unless all have the same bits."""
    if len(values) == 1:
        return None
    rows = np.array(values, np.float64).reshape(len(values), -1)
    return rows if (rows.view(np.int64) != rows[0].view(np.int64)).any() else None


class Layout:
    """An object laid out for blocks of `width` lanes. It keeps alive all the memory that its tables point to.

    A block's state is `slots` values of `width` lanes each. An object or a declaration that is reached twice is
    laid out once, and so is shared.
    """

    def __init__(self, root: Compiled, width: int) -> None:
        self.width = width
        self._real, self._short = _lanes("Real", width), True
        try:
            self._lay_out(root)
        except _NotAllShort:
            self._short = False
            self._lay_out(root)

    def _lay_out(self, root: Compiled) -> None:
        """All state has one type of vector, which says whether all that are known of are short."""
        width = self.width
        self._alive: list[Any] = []
        self._objects: dict[tuple[int, ...], tuple[Variant, int]] = {}
        self._slots = {id(REPLICATE): 0}
        # For each slot, where a restart takes its value from, and that value if it is the same in all lanes.
        self._origins, self._initial = words_of("q", [LASTING]), words_of("d", [0.0])
        self._in_lanes: list[tuple[int, Vector]] = []
        self.links: list[Link] = []
        #: For the address of each table, the object, or the first of some that are `Alike`, its variant and the table.
        self.tables: dict[int, tuple[Compiled, Variant, Any]] = {}
        #: Each attribute that is state, with its first slot. Saved state fits only a layout with the same list.
        self.names: list[tuple[str, int]] = []
        variant, self.address = self._object([root])
        self.type, pairs = self.type_of(variant), np.empty((self.slots, 2), np.int64)
        pairs[:, 0], pairs.view(float)[:, 1] = self._origins, self._initial
        restarts = self._pin(pairs)
        for _, _, table in self.tables.values():
            table[0] = restarts
        lines = -(-self.slots * width * 8 // _CACHE_LINE)
        #: The bytes from one block's state to the next. No two threads write to one cache line, or to neighbours.
        self.stride = (lines + 2) * _CACHE_LINE

    @property
    def slots(self) -> int:
        return len(self._origins)

    def type_of(self, *variants: Variant) -> Object:
        """The type of an object that is one of these."""
        return _object_type(variants, _view(self._real, 1, 8 * self.width, False, self._short))

    def allocate(self, blocks: int) -> Vector:
        """Return aligned memory for state, of shape (blocks, slots, width), with a free line before each block."""
        raw = np.zeros(blocks * self.stride + 2 * _CACHE_LINE, np.uint8)
        shape, strides = (blocks, self.slots, self.width), (self.stride, 8 * self.width, 8)
        return np.ndarray(shape, np.float64, raw, _CACHE_LINE + -raw.ctypes.data % _CACHE_LINE, strides)

    def slot(self, declaration: Any) -> int:
        """The first slot of some state."""
        return self._slots[id(declaration)]

    def view(self, state: Vector, declaration: Any) -> Vector:
        """Return the part of `state` that a declaration names, with shape (blocks, size, width)."""
        first = self.slot(declaration)
        return state[:, first : first + np.size(declaration)]

    def choose(self, state: Vector, choices: Any) -> None:
        """Give each lane the numbers of one of the `Alike` objects. `choices` has shape (blocks, width)."""
        for first, rows in self._in_lanes:
            state[:, first : first + rows.shape[1]] = rows[choices].transpose(0, 2, 1)

    def _pin(self, array: Any) -> int:
        self._alive.append(array)
        return int(array.ctypes.data)

    def _reserve(self, origins: Sequence[int], initial: Any) -> int:
        first = len(self._origins)
        self._origins.extend(origins)
        self._initial.frombytes(initial.tobytes())
        return first

    def _put_in_lanes(self, rows: Vector) -> int:
        first = self._reserve([LASTING] * rows.shape[1], rows[0])
        self._in_lanes.append((first, rows))
        return first

    def _slot(self, declarations: Sequence[Any]) -> int:
        declaration = declarations[0]
        if (slot := self._slots.get(id(declaration))) is None:
            self._alive.append(declaration)
            initial = np.asarray(declaration, np.int64 if isinstance(declaration, Counter) else np.float64)
            origin = LASTING if getattr(declaration, "lasting", False) else FROM_TABLE
            origins: Sequence[int] = words_of("q", [origin]) * initial.size
            if (rows := differing(declarations)) is not None:
                origins = range(source := self._put_in_lanes(rows), source + initial.size)
            is_single_array = self.width == 1 and initial.ndim
            if is_single_array and initial.shape[-1] >= LONG:  # Or half its loads would span two lines.
                self._pad(-self.slots % (_CACHE_LINE // 8))
            slot = self._slots[id(declaration)] = self._reserve(origins, initial)
            if is_single_array and self._short:
                self._pad(-len(initial) % INTERLEAVED * math.prod(initial.shape[1:]))
        return slot

    def _pad(self, slots: int) -> int:
        return self._reserve([FROM_TABLE] * slots, np.zeros(slots))

    def _object(self, things: Sequence[Compiled]) -> tuple[Variant, int]:
        """The variant of an object, and the address of its table."""
        things = distinct(things)
        if (key := tuple(map(id, things))) not in self._objects:
            cls: Any = type(things[0])
            first, fields = len(self._origins), []
            found, *others = map(seen_by_library, things)
            words: list[int] = []
            # Linked objects come last, so that what they share with their holder lies within the holder's own slots.
            for _, name in sorted([(type(value) is Linked, name) for name, value in found.items()]):
                values = distinct([found[name], *[each.get(name) for each in others]]) if others else [found[name]]
                if entry := self._entry(values):
                    kind, own, in_state, changes = entry
                    fields.append(Field(name, kind, HEADER + len(words), in_state, changes))
                    words += own
                    if changes:
                        self.names.append((name, own[0]))
            if cls.__checked__:
                variant = Variant(_compiled_class(bases(cls, checked=False)[0]), tuple(fields), replaced_methods(cls))
                # A single replicate would take four rows side by side, and a user's projection takes one.
                projects = {("project_in_place", None), ("descend", None)} & {*variant.replaced}
                if projects and self._short and self.width == 1:
                    raise _NotAllShort
                users_table = self._own_table(things)
            else:
                variant, users_table = Variant(_compiled_class(cls), tuple(fields)), 0
            header = [0, first, self.slots, _NO_METHODS.buffer_info()[0], things[0]._vector_length(), users_table]
            address = (table := words_of("q", header + words)).buffer_info()[0]
            self._objects[key], self.tables[address] = (variant, address), (things[0], variant, table)
            self._alive += things
        return self._objects[key]

    def _own_table(self, things: Sequence[Any]) -> int:
        """Lay out what only its own code reads of a user's object, and return the address."""
        raise NotImplementedError

    def _vector(self, shape: tuple[int, ...]) -> View:
        if self._short and not (all(shape) and shape[-1] < LONG):
            raise _NotAllShort
        return _view(self._real, len(shape), 8 * self.width, False, self._short)

    def _entry(self, values: Sequence[Any]) -> _Entry | None:
        """None if the attribute is for Python only."""
        value = values[0]
        if isinstance(value, (StateNumber, ChangingInt, Counter)):
            return types.int64 if isinstance(value, Counter) else self._real, [self._slot(values)], True, True
        if isinstance(value, StateArray):
            return self._vector(value.shape), [self._slot(values), *value.shape], True, True
        if isinstance(value, Alike) or (isinstance(value, Compiled) and value._is_playable()):
            variant, address = self._object(value.objects if isinstance(value, Alike) else values)
            return self.type_of(variant), [address, 0], False, False
        if isinstance(value, Flat):
            slot, length = self._slot([each.source for each in values]), np.size(value.source)
            return self._vector((length,)), [slot, length], True, True
        if isinstance(value, PerReplicate):
            step, *strides = value.array.strides
            return _table(self.width), [0, self._pin(value.array), step * (len(value.array) > 1), *strides], True, False
        if isinstance(value, Scattered):
            return _table(self.width), [self._slot([value.places]), 0, 1, *value.strides], True, False
        if isinstance(value, Linked):
            items = [self._object([item]) for item in value.objects]
            pairs = np.array([(0, address) for _, address in items], np.int64)
            self.links += [Link(self.type_of(v), row) for (v, _), row in zip(items, pairs, strict=True)]
            return _links(), [self._pin(pairs), len(items)], False, False
        if is_object_list(value):
            items = [self._object(column) for column in zip(*values, strict=True)]
            variants = list(dict.fromkeys(variant for variant, _ in items))
            pairs = np.array([(address, variants.index(variant)) for variant, address in items], np.int64)
            return _list_type(self.type_of(*variants)), [self._pin(pairs), len(items)], False, False
        return self._constant(values)

    def _constant(self, values: Sequence[Any]) -> _Entry | None:
        if (value := constant(values[0])) is None:
            return None
        if isinstance(value, int):
            return types.boolean if isinstance(value, bool) else types.int64, [int(value)], False, False
        floats = isinstance(value, float) or value.dtype.kind == "f"
        if floats and (rows := differing(values)) is not None:
            kind = self._real if isinstance(value, float) else _view(self._real, value.ndim, 8 * self.width, True)
            return kind, [self._put_in_lanes(rows), *np.shape(value)], True, False
        if isinstance(value, float):
            return types.float64, [*struct.unpack("q", struct.pack("d", value))], False, False
        item = types.float64 if floats else types.int64
        return _view(item, value.ndim, 8, True), [self._pin(value), *value.shape], False, False
