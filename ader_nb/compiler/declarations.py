"""The Python objects that stand for state and data in compiled code."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypeVar, cast

import numpy as np

from ader_nb.compiler.arrays import Vector
from ader_nb.compiler.fingerprint import is_builtin

C = TypeVar("C", bound="Compiled")


class Compiled:
    """An object that compiled code can hold.

    Its numbers, arrays, state and other such objects, alone or in lists, are attributes there too, and its methods
    are compiled when they are called.
    """

    #: Whether the class is a user's. Its code then gets index checks and plain errors, and is not cached on disk.
    __checked__: ClassVar[bool] = False
    #: What to say when compiled code asks for a name that the object lacks. "*" stands for any, and {name} for it.
    __hints__: ClassVar[Mapping[str, str]] = {}
    #: The names that a base class of the library has in the digests of users' subclasses, if they are not its own.
    __digested_as__: ClassVar[tuple[str, ...]]
    #: Methods that a released version wrote into those subclasses, and which stores thus have in their digests.
    __digested_with__: ClassVar[tuple[str, ...]]

    def __init_subclass__(cls) -> None:
        cls.__checked__ = not is_builtin(cls)


def bases(cls: type, *, checked: bool) -> list[Any]:
    """A class and its bases, nearest first: those that a user wrote, or else the library's."""
    return [base for base in cls.__mro__[:-1] if vars(base).get("__checked__", True) == checked]


class StateArray(np.ndarray[Any, Any]):
    """The declaration of an array of state. It holds the initial values."""

    #: Whether a restart of its owner leaves it as it is.
    lasting = False


class StateNumber(float):
    """The declaration of one number of state."""


class Counter(int):
    """The declaration of a whole number of state that is the same in every replicate."""


#: The number of the replicate in each lane, as the bits of a word.
REPLICATE = StateNumber()


def lasting(length: int) -> Any:
    """Declare a vector of state that has no initial value, and that no restart touches."""
    declaration = np.zeros(length).view(StateArray)
    declaration.lasting = True
    return declaration


class Flat:
    """The declaration that `flat` makes."""

    def __init__(self, source: Any) -> None:
        self.source = source


def flat(source: Any) -> Vector:
    """Another name for some state, through which it is a vector whatever its shape."""
    return cast(Vector, Flat(source))


class PerReplicate:
    """A (replicates, rows, columns) array of which each lane reads its own replicate's entries.

    A first axis of length 1 serves every replicate. The row may be a whole number that differs between the lanes.
    """

    def __init__(self, array: Vector) -> None:
        self.array = array

    def __getitem__(self, index: tuple[float, int]) -> float:
        return float(self.array[0, int(index[0]), index[1]])


class Scattered:
    """A matrix for each lane to write to, anywhere in memory. Whoever runs the block puts the addresses in `places`."""

    def __init__(self, strides: Sequence[int]) -> None:
        self.strides, self.places = tuple(strides), lasting(1)

    def __setitem__(self, index: tuple[int, int], value: float) -> None:
        raise NotImplementedError("it exists only in compiled code")


class Alike:
    """The declaration that `alike` makes."""

    def __init__(self, objects: Sequence[Compiled]) -> None:
        self.objects = tuple(objects)


def alike(objects: Sequence[C]) -> C:
    """Objects of one shape, which compiled code sees as one. The numbers in which they differ are held in lanes."""
    return cast(C, Alike(objects))


class Linked:
    """Objects that share their holder's block of state, but are compiled apart from it and called by address."""

    def __init__(self, objects: Sequence[Compiled]) -> None:
        self.objects = tuple(objects)
