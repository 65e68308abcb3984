"""Arrays as compiled code sees them: borrowed pointers with a shape, so nothing is allocated or counted."""

import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import TypingError, types
from numba.extending import infer_getattr, lower_getattr, models, register_model
from numpy.typing import NDArray

from ader_nb.compiler.internals import AttributeTemplate, cgutils
from ader_nb.compiler.primitives import operation
from ader_nb.compiler.values import I64

#: An array with one value for each replicate in every entry, or an array of numbers that all replicates share.
Vector: TypeAlias = NDArray[np.float64]


#: Vectors of this length or more are summed in runs. On shorter ones that costs more than it saves.
LONG = 32
#: A single replicate takes so many short rows side by side, and its arrays of state have room for whole groups.
INTERLEAVED = 4


class Words(types.Type):
    """A type that compiled code holds as `size` machine words: addresses, lengths and the like."""

    size: int


class _WordsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Words) -> None:
        super().__init__(manager, kind, ir.LiteralStructType([POINTER, *[I64] * (kind.size - 1)]))


POINTER = ir.IntType(8).as_pointer()


def held_in_words(kind: Any) -> Any:
    """Register a `Words` class. Its first word is a pointer, so that LLVM can tell what it points into."""
    register_model(kind)(_WordsModel)
    return kind


def advance(builder: Any, pointer: Any, count: Any, stride: int) -> Any:
    """Emit the address `count` items of `stride` bytes on from `pointer`."""
    item = ir.ArrayType(ir.IntType(8), stride)
    return builder.bitcast(builder.gep(builder.bitcast(pointer, item.as_pointer()), [count], inbounds=True), POINTER)


def load(builder: Any, pointer: Any, kind: Any, constant: bool = False) -> Any:
    """Emit a load. A `constant` one is of memory that no kernel writes, so LLVM may move it out of loops."""
    value = builder.load(builder.bitcast(pointer, kind.as_pointer()), align=8)
    if constant:
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def store(builder: Any, pointer: Any, value: Any) -> None:
    """Emit a store."""
    builder.store(value, builder.bitcast(pointer, value.type.as_pointer()), align=8)


def checked_index(context: Any, builder: Any, index: Any, length: Any) -> Any:
    """Return the index. Under NUMBA_BOUNDSCHECK=1, emit an IndexError for one that is out of range."""
    if context.enable_boundscheck:
        with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", index, length)):
            context.call_conv.return_user_exc(builder, IndexError, ("an index is out of range",))
    return index


def offset_of(context: Any, builder: Any, shape: Sequence[Any], indices: Sequence[Any]) -> Any:
    """Emit how many entries of a C-ordered array lie before the entry or the row with these indices."""
    offset = checked_index(context, builder, indices[0], shape[0])
    for axis, length in enumerate(shape[1:], 1):
        offset = builder.mul(offset, length)
        if axis < len(indices):
            offset = builder.add(offset, checked_index(context, builder, indices[axis], length))
    return offset


class Operand(types.Type):
    """An array, or an expression that stands for one, with `ndim` axes and entries of type `item`."""

    ndim: int
    item: Any
    #: Whether it is known to have entries, in rows shorter than LONG. No code is then compiled for other lengths.
    short: bool


@held_in_words
class View(Words, Operand):
    """A C-ordered array of state or of constants, with `stride` bytes an entry."""

    mutable = True

    def __init__(self, item: Any, ndim: int, stride: int, constant: bool = False, short: bool = False) -> None:
        self.short = short
        self.item, self.ndim, self.stride, self.constant, self.size = item, ndim, stride, constant, 1 + ndim
        super().__init__(f"{'Constants' if constant else 'Vector'}[{item}, {ndim}d, {stride}{'s' * short}]")

    def row(self, axes: int = 1) -> Any:
        """The type that so many indices give."""
        return (
            self.item
            if axes == self.ndim
            else View(self.item, self.ndim - axes, self.stride, self.constant, self.short)
        )

    def promise(self, builder: Any, shape: list[Any]) -> None:
        """Tell LLVM what the type says of lengths that have just been loaded. It then drops a test before each loop."""
        for length in shape if self.short else ():
            length.set_metadata(
                "range", builder.module.add_metadata([I64(1), I64(LONG if length is shape[-1] else 2**40)])
            )

    def locate(self, context: Any, builder: Any, view: Any, indices: list[Any]) -> tuple[Any, list[Any]]:
        """Emit the address of an entry or a row, and the shape that is left."""
        pointer, *shape = cgutils.unpack_tuple(builder, view, self.size)
        offset = offset_of(context, builder, shape, indices)
        return advance(builder, pointer, offset, self.stride), shape[len(indices) :]

    def read(self, context: Any, builder: Any, view: Any, indices: list[Any]) -> Any:
        pointer, shape = self.locate(context, builder, view, indices)
        if shape:
            return cgutils.make_anonymous_struct(builder, [pointer, *shape])
        return load(builder, pointer, context.get_value_type(self.item), self.constant)

    def write(self, context: Any, builder: Any, view: Any, indices: list[Any], value: Any) -> None:
        store(builder, self.locate(context, builder, view, indices)[0], value)


def index_type(array: View, index: Any) -> tuple[Any, int]:
    """The type that an index is cast to, and how many axes it picks from."""
    if isinstance(index, types.SliceType):  # Kernels write no slice but [:].
        return types.unliteral(index), 0
    each = list(index) if isinstance(index, types.BaseTuple) else [index]
    if not all(isinstance(one, types.Integer) for one in each) or len(each) > array.ndim:
        raise TypingError(f"{array} takes [:] or whole numbers that all lanes share, not {index}")
    return (types.UniTuple(types.int64, len(each)) if isinstance(index, types.BaseTuple) else types.int64), len(each)


def indices(builder: Any, index: Any) -> list[Any]:
    """Emit the whole numbers of an index."""
    return [index] if index.type == I64 else list(cgutils.unpack_tuple(builder, index))


@operation(operator.getitem, View, types.Type)
def _getitem(array: View, index: Any) -> Any:
    index, count = index_type(array, index)

    def emit(context: Any, builder: Any, view: Any, place: Any) -> Any:
        return array.read(context, builder, view, indices(builder, place)) if count else view

    return array.row(count)(array, index), emit


@operation(len, View)
def _len(array: View) -> Any:
    return types.int64(array), lambda context, builder, view: builder.extract_value(view, 1)


@infer_getattr
class _Attributes(AttributeTemplate):
    key = View

    def resolve_shape(self, array: View) -> Any:
        return types.UniTuple(types.int64, array.ndim)


@lower_getattr(View, "shape")
def _shape(context: Any, builder: Any, array: View, view: Any) -> Any:
    return cgutils.pack_array(builder, cgutils.unpack_tuple(builder, view, array.size)[1:])
