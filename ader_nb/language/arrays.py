"""Arrays during translation: views of memory, and arithmetic that waits until its entries are needed.

Waiting is what makes `x - step * g` one loop. It ends when the array gets a name, or what it reads may change.
"""

import copy
import operator
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ader_nb.compiler.arrays import POINTER, advance, load
from ader_nb.compiler.calls import word
from ader_nb.compiler.values import DOUBLE, I64, join, split
from ader_nb.language import numbers
from ader_nb.language.emitter import Unsupported, compare, known, loops, now, times
from ader_nb.language.numbers import Cell, Kind, Num

Entry = Callable[[Sequence[Any]], Any]


class Token(NamedTuple):
    """Some memory: "scratch", an "argument", "state" of a user's object, the "library"'s, or "fixed" and read-only."""

    sort: str
    owner: Hashable = None
    name: Hashable = None


LIBRARY, FIXED = Token("library"), Token("fixed")
#: A list that holds copies of the library's vectors. They would go out of date if it were kept.
SNAPSHOT = Token("scratch", "snapshot")


class Bundle(NamedTuple):
    """Some values that go together, such as a method and its object. The `tag` is known while compiling."""

    tag: Any
    parts: tuple[Any, ...]


class Array:
    """An array of a `shape`, which is in memory at `pointer`, or else has its entries emitted by `entry`."""

    pointer: Any = None
    #: The entries from one to the next along each axis, or None for C order.
    strides: tuple[Any, ...] | None = None
    #: What the memory holds: "lanes", or the "float"s or "int"s of a constant.
    storage = "lanes"
    #: The memory that it may lie in, and the one object whose attributes that is, if it is known.
    owners: frozenset[Token] = frozenset()
    holder: Hashable = None
    #: Whether it is a whole array or a row of one. Two such of as many axes are the same, or apart.
    plain = True
    #: How many entries further on each lane's view begins, if an index differs between replicates.
    skew: Num | None = None
    #: If it stands for a list or a tuple: the place that made it, or else True.
    listed: Hashable = None
    #: Until it is in memory: the arrays that it reads, each with whether only at the entry that is being made.
    reads: tuple[tuple["Array", bool], ...] = ()
    #: The factors of a product, which are rounded only once if it is added.
    factors: tuple[Entry, Entry] | None = None
    #: For x[mask], the mask. The shape is then that of x until the entries are moved together.
    mask: "Array | None" = None
    entry: Entry

    def __init__(self, dims: Sequence[Any], dtype: str, **rest: Any) -> None:
        self.dims, self.dtype = tuple(dims), dtype
        vars(self).update(rest)

    def changed(self, **changes: Any) -> "Array":
        other = copy.copy(self)
        vars(other).update(changes)
        return other

    @property
    def shape(self) -> tuple[Any, ...]:
        return self.dims if self.mask is None else self.stored().dims

    @property
    def ndim(self) -> int:
        return len(self.dims) if self.mask is None else 1

    @property
    def size(self) -> Any:
        return times(I64(1), *self.shape)

    @property
    def steps(self) -> tuple[Any, ...]:
        return self.strides or tuple(times(I64(1), *self.dims[k + 1 :]) for k in range(len(self.dims)))

    @property
    def item_bytes(self) -> int:
        return 8 * now.width if self.storage == "lanes" else 8

    @property
    def is_state(self) -> bool:
        """Whether the library's kernels could take it as it is."""
        return self.pointer is not None and self.storage == "lanes" and self.plain and self.skew is None

    def address(self, indices: Sequence[Any]) -> Any:
        pointer = self.pointer
        for each, step in zip(indices, self.steps, strict=False):
            pointer = advance(now.builder, pointer, times(each, step), self.item_bytes)
        return pointer

    def _in_each_lane(self, pointer: Any) -> list[Any]:
        assert self.skew is not None
        offsets = [now.builder.fptosi(each, I64) for each in split(now.builder, self.skew.value)]
        starts = [advance(now.builder, pointer, offset, self.item_bytes) for offset in offsets]
        return [
            advance(now.builder, start, I64(lane * (self.storage == "lanes")), 8) for lane, start in enumerate(starts)
        ]

    def at(self, indices: Sequence[Any]) -> Num:
        """Emit an entry."""
        if self.pointer is None:
            return numbers.convert(self.entry(indices), self.dtype)
        pointer, item = self.address(indices), I64 if self.storage == "int" else DOUBLE
        if self.skew is not None:
            found = [load(now.builder, each, item) for each in self._in_each_lane(pointer)]
            real = Num(
                join(now.builder, [now.builder.sitofp(x, DOUBLE) if item == I64 else x for x in found]),
                Kind("int", True),
            )
            return real.to(Kind(self.dtype, True))
        if self.storage == "lanes":
            return numbers.load(pointer, Kind(self.dtype, True))
        return Num(load(now.builder, pointer, item, True), Kind(self.storage)).to(Kind(self.dtype))

    def put(self, indices: Sequence[Any], value: Any) -> None:
        """Emit the setting of an entry."""
        entry = numbers.convert(value, self.dtype)
        if self.skew is None:
            return numbers.store(self.address(indices), entry)
        scalars = split(now.builder, *numbers.values(Kind("float", True), entry))
        for pointer, scalar in zip(self._in_each_lane(self.address(indices)), scalars, strict=True):
            now.builder.store(scalar, now.builder.bitcast(pointer, DOUBLE.as_pointer()))

    def stored(self) -> "Array":
        """End its waiting."""
        if self.pointer is None:
            self.__dict__ = vars(_compressed(self) if self.mask else copied(self))
        return self

    def leaves(self, straight: bool = True) -> tuple[tuple["Array", bool], ...]:
        """The arrays in memory that it is or reads, as in `reads`."""
        return (
            tuple((array, own and straight) for array, own in self.reads)
            if self.pointer is None
            else ((self, straight),)
        )

    def extent(self) -> tuple[Any, Any]:
        """Emit the first address of its memory, and the one past the last."""
        builder = now.builder
        if self.skew is not None:
            now.branches("a view that differs between replicates is kept")
            return self.unskewed().extent()
        low = high = builder.ptrtoint(self.pointer, I64)
        if self.strides is None:
            return low, builder.add(low, times(self.size, I64(self.item_bytes)))
        for length, step in zip(self.dims, self.steps, strict=True):
            reach = times(builder.sub(length, I64(1)), step, I64(self.item_bytes))
            back = compare(reach, "<", 0)
            low, high = (
                builder.add(low, builder.select(back, reach, I64(0))),
                builder.add(high, builder.select(back, I64(0), reach)),
            )
        return low, builder.add(high, I64(self.item_bytes))

    def unskewed(self) -> "Array":
        """The same view at one lane, where an index is a plain number."""
        if self.skew is None:
            return self
        return self.changed(
            pointer=advance(now.builder, self.pointer, numbers.index(self.skew), self.item_bytes), skew=None
        )


def empty(shape: Sequence[Any], dtype: str) -> Array:
    """Emit a new array."""
    found = Array(shape, "float" if dtype == "number" else dtype, owners=frozenset({Token("scratch", now.position)}))
    found.pointer = now.scratch(found.size)
    return found


def lazy(shape: Sequence[Any], dtype: str, entry: Entry, *sources: Array) -> Any:
    """An array that waits, and reads these others at any entries. Without axes it is a number."""
    dtype = "float" if dtype == "number" else dtype
    reads = tuple(leaf for each in sources for leaf in each.leaves(False))
    return Array(shape, dtype, entry=entry, reads=reads) if shape else numbers.convert(entry([]), dtype)


def copied(array: Array, dtype: str | None = None) -> Array:
    """Emit a copy."""
    out = empty(array.shape, dtype or array.dtype)
    with loops(out.dims) as at:
        out.put(at, array.at(at))
    return out


def copy_bits(source: Array, target: Array) -> None:
    """Emit the filling of one array in C order from another, entry after entry."""
    fill(Array([source.size], "float", pointer=target.pointer), Array([source.size], "float", pointer=source.pointer))


def _compressed(array: Array) -> Array:
    assert array.mask is not None
    now.branches("it keeps a choice of entries whose number differs between replicates")
    out, count = empty([times(*array.dims)], array.dtype), Cell(0, Kind("int"))
    with loops(array.dims) as at, now.builder.if_then(numbers.decide(array.mask.at(at))):
        out.put([count.get().value], array.at(at))
        count.set(numbers.binary(operator.add, count.get(), 1))
    return out.changed(dims=(count.get().value,))


def constant_array(array: Any) -> Array:
    """An array from outside the game. The code gets its address as a datum, and so can be cached."""
    dtype, storage = constant_kind(array)
    if id(array) not in now.constants:
        kept = np.array(array, np.float64 if storage == "float" else np.int64, order="C")
        now.constants[id(array)] = len(now.constants), kept, array
    pointer = load(now.builder, word(now.builder, now.datum, now.constants[id(array)][0]), POINTER, True)
    return Array(
        [I64(each) for each in array.shape], dtype, pointer=pointer, storage=storage, owners=frozenset({FIXED})
    )


def constant_kind(array: Any) -> tuple[str, str]:
    """The `dtype` and the `storage` of one of NumPy's arrays."""
    if array.dtype.name not in ("bool", "int32", "int64", "float64"):
        raise Unsupported(f"it reads an array of {array.dtype}")
    return {"f": ("float", "float"), "b": ("bool", "int")}.get(array.dtype.kind, ("int", "int"))


def arrays_in(value: Any) -> Iterator[Array]:
    """Each array within a value."""
    if isinstance(value, Array):
        yield value
    elif isinstance(value, Bundle) or type(value) is tuple:
        for part in value.parts if isinstance(value, Bundle) else value:
            yield from arrays_in(part)


def with_arrays(value: Any, change: Callable[[Array], Array]) -> Any:
    """A value with each of its arrays replaced."""
    if isinstance(value, Array):
        return change(value)
    if not any(True for _ in arrays_in(value)):
        return value
    parts = tuple(with_arrays(part, change) for part in (value.parts if isinstance(value, Bundle) else value))
    if all(map(operator.is_, parts, value.parts if isinstance(value, Bundle) else value)):
        return value
    return Bundle(value.tag, parts) if isinstance(value, Bundle) else parts


def settle(owners: frozenset[Token] | None = None) -> None:
    """End the waiting of each variable that reads this memory, or of every one."""
    for array in arrays_in(tuple(now.variables.values())):
        if array.pointer is None and (owners is None or any(leaf.owners & owners for leaf, _ in array.reads)):
            array.stored()


def before_writing(array: Array) -> None:
    """Note that an array is about to be changed in place."""
    if FIXED in array.stored().owners:
        raise Unsupported("it changes an array that is not the part's own")
    for token in array.owners:
        if token.sort in ("state", "argument"):
            now.inferred.note(now.inferred.written, token)
    now.inferred.written |= array.owners
    now.effects += 1
    settle(array.owners)


def note_copy(*arrays: Array) -> None:
    """Note that these are apart, where in Python they would share memory."""
    now.inferred.copied.update(dict.fromkeys((token for each in arrays for token in each.owners), now.site))


def note_keeping(array: Array) -> None:
    """Note that an array gets a name."""
    if SNAPSHOT in array.owners:
        now.inferred.copied[LIBRARY] = now.site


def is_named(array: Array) -> bool:
    """Whether anything but the result of the last operation may refer to its memory."""
    others = (
        each
        for key, value in now.variables.items()
        for each in arrays_in(value)
        if value is not array or not is_temporary(key)
    )
    return array.pointer is not None and (
        any(token.sort != "scratch" for token in array.owners) or any(each.owners & array.owners for each in others)
    )


def is_temporary(key: Any) -> bool:
    """Whether a variable is one of those that hold the parts of an expression."""
    return bool(key[1].startswith("$"))


def same_length(a: Any, b: Any, reason: str = "two arrays differ in shape, or an axis of length 1 is stretched") -> Any:
    """Emit the check that two axes are equally long, and return the length."""
    if a is not b and (known(a) is None or known(a) != known(b)):
        now.insist(compare(a, "==", b), reason)
    return b if known(b) is not None else a


def stretched(value: Any, shape: Sequence[Any]) -> tuple[Entry, bool]:
    """What emits a value's entries as broadcast to a shape, and whether they are just its own."""
    if not isinstance(value, Array):
        numbers.kind_of_number(value)
        return lambda at: value, True
    own = value.dims
    if len(own) > len(shape):
        raise Unsupported("an array has more axes than its place")
    kept = [
        known(length) != 1 or known(other) == 1
        for length, other in zip(own, shape[len(shape) - len(own) :], strict=True)
    ]
    for length, other, keeps in zip(own, shape[len(shape) - len(own) :], kept, strict=True):
        if keeps:
            same_length(length, other)
    if not (straight := all(kept) and len(own) == len(shape)):
        value.stored()  # Or each entry would be worked out many times.
    return lambda at: value.at(
        [i if keeps else I64(0) for i, keeps in zip(at[len(at) - len(own) :], kept, strict=True)]
    ), straight


def common_mask(*values: Any) -> Array | None:
    """The mask that all these arrays are chosen by. If they are not, their entries are moved together."""
    arrays = [each for each in values if isinstance(each, Array)]
    masks = [each.mask for each in arrays if each.mask is not None and len(each.dims) == len(arrays[0].dims)]
    if len(masks) < len(arrays) or not masks:
        for each in arrays:
            each.shape  # noqa: B018
        return None
    for other in masks[1:]:
        if other is not masks[0]:
            with loops([same_length(a, b) for a, b in zip(masks[0].dims, other.dims, strict=True)]) as at:
                numbers.never(numbers.binary(operator.xor, masks[0].at(at), other.at(at)), "two masks differ")
    return masks[0]


def entrywise(function: Callable[..., Any], *args: Any, operation: Any = None) -> Any:
    """Apply a function of numbers to each entry of some arrays. `operation` is the operator that it is, if any."""
    if not (arrays := [each for each in args if isinstance(each, Array)]):
        return function(*args)
    mask, ndim = common_mask(*args), max(len(each.dims) for each in arrays)
    axes = [[each.dims[k] for each in arrays if -k <= len(each.dims)] for k in range(-ndim, 0)]
    shape = [next((length for length in lengths if known(length) != 1), I64(1)) for lengths in axes]
    entries, straight = zip(*(stretched(each, shape) for each in args), strict=True)
    with now.discarded():
        dtype = function(
            *(numbers.convert(1, each.dtype) if isinstance(each, Array) else each for each in args)
        ).kind.dtype
    # A product of floats that is added is rounded once. Of two products, that is the second.
    sums = operation in (operator.add, operator.sub) and dtype == "float"
    fused = next(((k, args[k].factors) for k in (1, 0) if sums and getattr(args[k], "factors", None)), None)

    def entry(at: Sequence[Any]) -> Any:
        if fused is None:
            return function(*(each(at) for each in entries))
        a, b, c = (numbers.convert(each(at), "float") for each in (*fused[1], entries[1 - fused[0]]))
        if operation is operator.sub:
            a, c = (numbers.negative(a), c) if fused[0] else (a, numbers.negative(c))
        return numbers.fma(a, b, c)

    result: Array = lazy(shape, dtype, entry)
    result.reads = tuple(
        leaf for each, own in zip(args, straight, strict=True) if isinstance(each, Array) for leaf in each.leaves(own)
    )
    result.mask = mask
    result.factors = entries if operation is operator.mul and dtype == "float" else None
    return result


def fill(target: Array, value: Any, mask: Entry | None = None) -> None:
    """Emit `target[...] = value`, or that only where a mask holds. As in NumPy, the value is read before any is set."""
    if isinstance(value, Array) and mask is None:
        value.shape  # noqa: B018
    entry, straight = stretched(value, target.dims)
    for leaf, own in value.leaves(straight) if isinstance(value, Array) else ():
        aligned = leaf is target or (leaf.plain and target.plain and len(leaf.dims) == len(target.dims))
        if leaf.owners & target.owners and not (own and aligned):
            entry, _ = stretched(copied(value.changed(mask=None)), target.dims)
            break
    with loops(target.dims) as at:
        found = numbers.convert(entry(at), target.dtype)
        target.put(at, found if mask is None else numbers.where(mask(at), found, target.at(at)))
