"""Tell which objects differ only in floats, so that they can share a block with those floats in lanes."""

import weakref
from collections.abc import Hashable
from typing import Any

import numpy as np

from ader_nb.compiler.attributes import attributes, constant, is_object_list
from ader_nb.compiler.declarations import Compiled, Counter, Flat, PerReplicate, StateArray, StateNumber
from ader_nb.compiler.scalars import ScalarFunction

# A longer array is data, which is not copied into lanes. Up to the second size, equal copies of it are recognised.
_MOST_IN_LANES, _MOST_COMPARED = 2**9, 2**14
_FOR_PYTHON = frozenset({type(None), str, dict, set})

#: For each class, the constants that its code needs as plain numbers, as an `if` does. Compiling finds them.
PLAIN: weakref.WeakKeyDictionary[type, set[str]] = weakref.WeakKeyDictionary()


class Shapes:
    """Numbers for the shapes of objects, which must outlive it. Objects with the same number are `Alike`."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._known: dict[int, int] = {}

    def of(self, thing: Compiled) -> int:
        """The number of an object's shape."""
        if (number := self._known.get(id(thing))) is None:
            plain = PLAIN.get(type(thing), ())
            key: list[Any] = [type(thing)]
            arrays: dict[int, str] = {}
            for name, value in attributes(thing).items():
                if (kind := type(value)) is StateArray:
                    key.append((name, value.shape, arrays.setdefault(id(value), name)))
                elif kind is StateNumber or (kind is float and name not in plain):
                    key.append((name, kind))
                elif kind in (bool, int, Counter):
                    key.append((name, kind, value))
                elif kind not in _FOR_PYTHON:
                    key.append((name, self._kind(value, name in plain)))
            number = self._known[id(thing)] = self._numbers.setdefault(tuple(key), len(self._numbers))
        return number

    def _kind(self, value: Any, plain: bool) -> object:
        kind = type(value)
        if isinstance(value, Compiled):
            return self.of(value)
        if kind is list and not value:
            return kind
        if kind in (list, tuple) and is_object_list(value):
            return list, *map(self.of, value)
        if kind is Flat:
            return kind, np.size(value.source)
        if kind is PerReplicate:
            return kind, value.array.ctypes.data, value.array.shape, value.array.strides
        if kind is ScalarFunction:
            return kind, value.function
        if (found := constant(value)) is None:
            return None
        if isinstance(found, np.ndarray):
            if found.dtype.kind == "f" and found.size <= _MOST_IN_LANES and not plain:
                return np.ndarray, found.shape
            # A copy that `constant` made is gone after this, so its address would say nothing.
            lives = found is value and found.size > _MOST_COMPARED
            return found.dtype.kind, found.shape, found.ctypes.data if lives else found.tobytes()
        return float if isinstance(found, float) and not plain else repr(found)
