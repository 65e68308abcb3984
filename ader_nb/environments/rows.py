"""A round's row of features z, and what is done with it."""

from typing import Any

from ader_nb.games.turn import Hint
from ader_nb.lanes import Real, Vector, counter, fma, kernel, state
from ader_nb.lanes.core import LONG, Compiled, PerReplicate, cold, fetch, read_row, when_short
from ader_nb.lanes.partial_sums import RUN, fold, run_at, run_like
from ader_nb.lanes.rows import in_turn, row_in_place, row_in_turn, turns


@kernel
def _finish(z: Vector, x: Vector, first: int, product: Real, square: Real) -> tuple[Real, Real]:
    for j in range(first, len(z)):
        product, square = fma(z[j], x[j], product), fma(z[j], z[j], square)
    return product, square


@kernel
def _short_products(z: Vector, x: Vector, row: "Row") -> tuple[Real, Real]:
    return _finish(z, x, 0, 0.0, 0.0)


@cold
def _long_products(z: Vector, x: Vector, row: "Row") -> tuple[Real, Real]:
    whole = len(z) - len(z) % RUN
    products, squares = run_like(0.0, x[0]), run_like(0.0, z[0])
    for j in range(0, whole, RUN):
        products = fma(run_at(z, j, products), run_at(x, j, products), products)
        squares = fma(run_at(z, j, squares), run_at(z, j, squares), squares)
        row.fetch(j, whole)
    return _finish(z, x, whole, fold(products, x[0]), fold(squares, z[0]))


@when_short(_short_products)
@kernel
def _products(z: Vector, x: Vector, row: "Row") -> tuple[Real, Real]:
    return _long_products(z, x, row) if len(z) >= LONG else _short_products(z, x, row)


class Row(Compiled):
    """The row that is in the state `z`."""

    def __init__(self, z: Vector) -> None:
        self.z = z

    @kernel
    def written(self) -> Vector:
        """Return z with all its entries in place."""
        return self.z

    @kernel
    def entries(self) -> Vector:
        """Return the row, wherever it lies, to be read."""
        return self.written()

    @kernel
    def fetch(self, column: int, columns: int) -> None:
        """Ask the memory for a piece of a coming row, while the arithmetic is at one of so many columns."""

    @kernel
    def products(self, x: Vector) -> tuple[Real, Real]:
        """Return ⟨z, x⟩ and |z|² in one pass. A dense row sums them as `dot` would."""
        return _products(self.entries(), x, self)

    @kernel
    def subtract(self, step: Real, slope: Real, x: Vector) -> None:
        """Subtract step times the gradient slope·z from x."""
        x -= step * (slope * self.entries())


class DenseTable(Row):
    """C-ordered features of shape (replicates, T, d). The replicates may play their rows `apart`.

    A row that all lanes play is read where it lies. Otherwise `read` puts each lane's row into z. A long row's
    successor is fetched bit by bit while the arithmetic runs: in `products`, and its first half in `read` if that
    copies.
    """

    def __init__(self, z: Vector, features: Vector, apart: bool) -> None:
        self.z, self.table = z, PerReplicate(features)
        self.number: Real = state() if apart or len(features) > 1 else counter()
        self.coming: Real = state() if apart else counter()

    @kernel
    def fetch(self, column: int, columns: int) -> None:
        fetch(self.table, self.coming, (columns + column) // 2 if turns(self.number) > 1 else column)

    @kernel
    def read(self, row: Real, coming: Real) -> None:
        self.number, self.coming, last = row, coming, len(self.z) - 1
        for j in range(last - RUN if len(self.z) >= LONG else 0, last + RUN, RUN):  # What those two leave out.
            fetch(self.table, coming, min(j, last))
        if turns(self.number) > 1:
            read_row(self.table, row, self.z, coming)

    @kernel
    def entries(self) -> Vector:
        return row_in_place(self.table, self.number, self.z)

    @kernel
    def written(self) -> Vector:
        if turns(self.number) == 1:
            self.z[:] = self.entries()
        return self.z


class SparseTable(Row):
    """A CSR matrix without duplicates, and its current row. Only `written` costs more than that row's entries.

    If the replicates play `apart`, they take turns, and a `pair` of numbers goes to or from each turn.
    """

    def __init__(self, z: Vector, matrix: Any, apart: bool) -> None:
        self.z, self.starts, self.columns, self.values = z, matrix.indptr, matrix.indices, matrix.data
        self.number: Real = state() if apart else counter()
        self.pair = state(2)

    @kernel
    def _turn(self, turn: int, x: Vector) -> Any:
        """The lanes of x and of `pair` whose turn it is, and where their row's entries start and stop."""
        number, row = self.number, row_in_turn(self.number, turn)
        return in_turn(x, number, turn), in_turn(self.pair, number, turn), self.starts[row], self.starts[row + 1]

    @kernel
    def read(self, row: Real, coming: Real) -> None:
        self.number = row

    @kernel
    def written(self) -> Vector:
        self.z[:] = 0.0
        for turn in range(turns(self.number)):
            z, _, first, stop = self._turn(turn, self.z)
            for e in range(first, stop):
                z[self.columns[e]] = self.values[e]
        return self.z

    @kernel
    def products(self, x: Vector) -> tuple[Real, Real]:
        for turn in range(turns(self.number)):
            own, pair, first, stop = self._turn(turn, x)
            product, square = 0.0, 0.0
            for e in range(first, stop):
                value = self.values[e]
                product, square = fma(value, own[self.columns[e]], product), fma(value, value, square)
            pair[0], pair[1] = product, square
        return self.pair[0], self.pair[1]

    @kernel
    def subtract(self, step: Real, slope: Real, x: Vector) -> None:
        self.pair[0], self.pair[1] = -step, slope
        for turn in range(turns(self.number)):
            own, pair, first, stop = self._turn(turn, x)
            back, scale = pair[0], pair[1]
            for e in range(first, stop):
                own[self.columns[e]] = fma(back, scale * self.values[e], own[self.columns[e]])


class Features(Hint):
    """A row, shown before the play."""

    def __init__(self, row: Row) -> None:
        self.row, self.length, self.features = row, len(row.z), True

    @kernel
    def fetch(self, t: int, out: Vector) -> None:
        out[:] = self.row.written()
