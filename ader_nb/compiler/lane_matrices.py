"""Matrices in the caller's memory, one for each lane: data that a game reads, and results that it writes."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir
from numba import types

from ader_nb.compiler.arrays import POINTER, Vector, View, Words, advance, held_in_words, load, store
from ader_nb.compiler.declarations import PerReplicate
from ader_nb.compiler.internals import cgutils
from ader_nb.compiler.primitives import operation, primitive
from ader_nb.compiler.values import DOUBLE, I32, I64, Lanes, join, shuffle, split, spread

# The entries of a row that are read at a time: a cache line's worth.
_TILE = 8


@held_in_words
class Table(Words):
    """`table[i, j]` gathers or scatters across the lanes.

    Its words are a slot with a number for each lane, an address, and the strides of that number, of i and of j.
    """

    size = 5

    def __init__(self, width: int) -> None:
        self.item = Lanes("Real", width)
        super().__init__(f"Table[{self.item}]")

    def row_type(self, row: Any) -> Any:
        return self.item if isinstance(row, Lanes) else types.int64

    def starts(self, builder: Any, table: Any, row: Any) -> list[Any]:
        """Emit the address of a row in each lane."""
        numbers, address, stride, row_stride, _ = cgutils.unpack_tuple(builder, table, self.size)
        rows = [row] * self.item.width if row.type == I64 else [builder.fptosi(x, I64) for x in split(builder, row)]
        found = []
        for lane, own in enumerate(rows):
            offset = builder.mul(load(builder, advance(builder, numbers, I64(lane), 8), I64), stride)
            found.append(builder.add(builder.add(address, offset), builder.mul(own, row_stride)))
        return found

    def entry(self, builder: Any, table: Any, start: Any, column: Any) -> Any:
        """Emit a pointer to an entry of a row."""
        return builder.inttoptr(builder.add(start, builder.mul(column, builder.extract_value(table, 4))), POINTER)

    def is_shared(self, builder: Any, table: Any, row: Any) -> Any:
        """Emit whether all lanes have the same row of the same matrix."""
        shared = builder.icmp_signed("==", builder.extract_value(table, 2), I64(0))
        return shared if row.type == I64 else cgutils.false_bit

    def read(self, builder: Any, table: Any, row: Any, use: Callable[[Callable[[Any], Any]], None]) -> None:
        """Emit `use(entry)`, where `entry(column)` emits a value. Data that all lanes share take one load each."""

        def number(start: Any, column: Any) -> Any:
            return load(builder, self.entry(builder, table, start, column), DOUBLE)

        with builder.if_else(self.is_shared(builder, table, row)) as (once, in_each_lane):
            with once:
                first = self.starts(builder, table, row)[0]
                use(lambda j: spread(builder, number(first, j), self.item.width))
            with in_each_lane:
                starts = self.starts(builder, table, row)
                use(lambda j: join(builder, [number(start, j) for start in starts]))


@operation(operator.getitem, Table, types.Type)
def _getitem(table: Table, index: Any) -> Any:
    def emit(context: Any, builder: Any, value: Any, pair: Any) -> Any:
        row, column = cgutils.unpack_tuple(builder, pair, 2)
        result = cgutils.alloca_once(builder, table.item.llvm)
        table.read(builder, value, row, lambda entry: builder.store(entry(column), result))
        return builder.load(result)

    return table.item(table, types.Tuple((table.row_type(index[0]), types.int64))), emit


@operation(operator.setitem, Table, types.Type, types.Type)
def _setitem(table: Table, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, words: Any, pair: Any, lanes: Any) -> None:
        row, column = cgutils.unpack_tuple(builder, pair, 2)
        for start, scalar in zip(table.starts(builder, words, row), split(builder, lanes), strict=True):
            store(builder, table.entry(builder, words, start, column), scalar)

    return types.none(table, types.UniTuple(types.int64, 2), table.item), emit


def read_row(table: PerReplicate, row: float, out: Vector, *coming: float) -> None:
    """Set out to a row of each replicate's data. The row may be a whole number that differs between the lanes.

    On the way it fetches the first half of a row that is `coming`. The CPU would drop most of a burst of such requests.
    """
    out[:] = table.array[0, int(row)]


def _joined(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        both = range(2 * parts[0].type.count)
        parts = [shuffle(builder, *pair, both) for pair in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def _tile(builder: Any, places: list[Any]) -> Iterator[Any]:
    """Emit the next columns of rows that lie at these places. Loads place pairs of entries, so few shuffles remain."""
    if (width := len(places)) == 1:
        yield load(builder, places[0], ir.VectorType(DOUBLE, _TILE))
        return
    for j in range(0, _TILE, 2):
        pairs = [load(builder, advance(builder, place, I64(j), 8), ir.VectorType(DOUBLE, 2)) for place in places]
        even, odd = _joined(builder, pairs[::2]), _joined(builder, pairs[1::2])
        for side in range(2):
            yield shuffle(builder, even, odd, [k + side - k % 2 + k % 2 * width for k in range(width)])


@primitive(read_row)
def _read_row(table: Table, row: Any, out: View, *coming: Any) -> Any:
    def emit(context: Any, builder: Any, words: Any, index: Any, view: Any, *later: Any) -> None:
        length, starts = builder.extract_value(view, 1), table.starts(builder, words, index)
        ahead = [start for each in later for start in table.starts(builder, words, each)]
        in_tiles = builder.icmp_signed("==", builder.extract_value(words, 4), I64(8))
        if len(starts) > 1:
            in_tiles = builder.and_(in_tiles, builder.not_(table.is_shared(builder, words, index)))
        whole = builder.select(in_tiles, builder.and_(length, I64(-_TILE)), I64(0))
        with cgutils.for_range_slice(builder, I64(0), whole, I64(_TILE)) as (j, _):
            places = [advance(builder, builder.inttoptr(start, POINTER), j, 8) for start in starts]
            for k, value in enumerate(_tile(builder, places)):
                out.write(context, builder, view, [builder.add(j, I64(k))], value)
            _prefetch(builder, ahead, builder.lshr(j, I64(1)))

        def copy(entry: Callable[[Any], Any]) -> None:
            with cgutils.for_range(builder, length, start=whole) as loop:
                out.write(context, builder, view, [loop.index], entry(loop.index))

        table.read(builder, words, index, copy)

    return types.none(table, table.row_type(row), out, *map(table.row_type, coming)), emit


def _prefetch(builder: Any, starts: list[Any], column: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [POINTER, I32, I32, I32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for start in starts:
        place = builder.inttoptr(builder.add(start, builder.mul(column, I64(8))), POINTER)
        builder.call(function, [place, I32(0), I32(2), I32(1)])


def fetch(table: PerReplicate, row: float, column: int) -> None:
    """Begin to bring an entry of each lane's row into the cache. One beyond the table does no harm."""


@primitive(fetch)
def _fetch(table: Table, row: Any, column: Any) -> Any:
    def emit(context: Any, builder: Any, words: Any, index: Any, j: Any) -> None:
        _prefetch(builder, table.starts(builder, words, index)[: getattr(row, "width", 1)], j)

    return types.none(table, table.row_type(row), types.int64), emit
