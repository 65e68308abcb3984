"""The exact values at given ranks of each cell, nearly always from one pass and in bounded memory.

A window holds the values nearest to the wanted share of those seen so far, and only counts the others. Replicates come
in random order, so the final value lies within a few √n ranks of any earlier one, and stays in the window. Where it
does not, as in sorted data, the counts show that, and the cell is read again with a window that holds all of it.
"""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ader_nb.statistics.loops import BLOCK, INDEX, array, loop
from ader_nb.statistics.sample import Block, Floats, Integers, Sample

# The most values that the windows of one pass hold together, unless a single one is larger.
HELD_VALUES = 2**23
# The final value's rank in an earlier part of n replicates has a deviation of at most √n / 4. A window that has just
# been trimmed is half full, so it reaches six deviations to either side.
_ROOM = 6
# So many rows stay in the cache while their cells take turns.
_ROWS = 256
# Values that equal an end are counted and not held, or a constant or a count would flood the window.
_BELOW, _AT_LOW, _HELD, _AT_HIGH, _GAPS = range(5)


def at_ranks(sample: Sample, ranks: Integers, blocks: Iterable[Block] | None = None) -> Floats:
    """Return the values that have `ranks` others before them, or NaN where a replicate is NaN.

    `ranks` broadcasts to (set, rank, group, cell). The ranks of a set share a window, so they should lie close
    together. Whoever wants to see the sample's `blocks` on the way may pass them in.
    """
    ranks = np.broadcast_to(ranks, (*ranks.shape[:2], *sample.shape))
    _, groups, cells = np.indices((len(ranks), *sample.shape)).reshape(3, -1)
    wanted = np.moveaxis(ranks, 1, -1).reshape(len(cells), -1)
    found, todo, most = np.empty(wanted.shape), np.arange(len(cells)), max(4, int(sample.counts.max()))
    for room in (min(most, 64 + _ROOM * math.isqrt(most) + 2 * int(np.ptp(wanted, axis=1).max())), most):
        missed, size = np.zeros(len(cells), bool), max(1, HELD_VALUES // room)
        for some in (todo[first : first + size] for first in range(0, len(todo), size)):
            windows = _Windows(groups[some], cells[some], wanted[some], sample.counts[groups[some], 0], room)
            for block in blocks or sample:
                windows.add(block)
            (found[some], missed[some]), blocks = windows.values(), None
        todo = np.flatnonzero(missed)
    return np.moveaxis(found.reshape(len(ranks), *sample.shape, -1), -1, 1)


def halfway(low: Floats, high: Floats) -> Floats:
    """The mean of two values, without overflow."""
    with np.errstate(invalid="ignore"):
        return np.where(low == high, low, low / 2 + high / 2)


class _Windows:
    """A window of so much `room` for each row of `ranks`, in a cell that has `counts` replicates."""

    def __init__(self, groups: Integers, cells: Integers, ranks: Integers, counts: Integers, room: int) -> None:
        self._groups, self._cells, self._ranks, self._holds_all = groups, cells, ranks, room >= counts.max()
        self._shares = (ranks.min(axis=1) + ranks.max(axis=1) + 1) / (2 * np.maximum(counts, 1))
        self._seen, self._tally = np.zeros(len(cells), np.int64), np.zeros((len(cells), _GAPS + 1), np.int64)
        self._ends, self._held = np.tile([-np.inf, np.inf], (len(cells), 1)), np.full((len(cells), room), np.inf)

    def add(self, block: Block) -> None:
        first, rows, room = 0, block.played.shape[1], self._held.shape[1]
        while first < rows:
            free = rows if self._holds_all else room - int(self._tally[:, _HELD].max())
            if free < room // 8 and not self._holds_all:
                self._held.sort()
                _trim(self._seen * self._shares, self._ends, self._tally, self._held)
                continue
            stop = min(first + free, rows)
            _admit(*block, first, stop, self._groups, self._cells, self._ends, self._tally, self._held)
            self._seen += block.played[:, first:stop].sum(axis=1)[self._groups]
            first = stop

    def values(self) -> tuple[Floats, NDArray[np.bool_]]:
        """The values at the ranks, and whether a window has missed one."""
        self._held.sort()
        starts = self._tally[:, :_GAPS].cumsum(axis=1).T[..., None]
        held = np.take_along_axis(self._held, (self._ranks - starts[_AT_LOW]).clip(0, self._held.shape[1] - 1), axis=1)
        found = np.select(list(self._ranks < starts), [np.nan, self._ends[:, :1], held, self._ends[:, 1:]], np.nan)
        known = (self._tally[:, _GAPS] == 0) & (self._seen > 0)
        return np.where(known[:, None], found, np.nan), known & np.isnan(found).any(axis=1)


_STATE = array("float64", 2), array("int64", 2), array("float64", 2)


@loop(*BLOCK, INDEX, INDEX, array("int64", 1), array("int64", 1), *_STATE)
def _admit(
    values: Floats,
    played: NDArray[np.bool_],
    first: int,
    stop: int,
    groups: Integers,
    cells: Integers,
    ends: Floats,
    tally: Integers,
    held: Floats,
) -> None:
    """Count or hold each value of the rows from `first` to `stop`, for all of which the windows have room."""
    inside = np.empty(_ROWS)
    for start in range(first, stop, _ROWS):
        for k in range(len(cells)):
            # Unsigned indices spare the test for negative ones.
            group, cell, low, high = np.uint64(groups[k]), np.uint64(cells[k]), ends[k, 0], ends[k, 1]
            below, count = 0, np.uint64(0)
            # A branch on a value would often be mispredicted, so each is written, and most are written over.
            for row in range(np.uint64(start), np.uint64(min(start + _ROWS, stop))):
                if played[group, row]:
                    inside[count] = x = values[group, row, cell]
                    below += x < low
                    count += np.uint64(not (x < low) | (x > high))
            tally[k, _BELOW] += below
            for x in inside[:count]:
                if low < x < high:
                    held[k, tally[k, _HELD]] = x
                    tally[k, _HELD] += 1
                else:
                    tally[k, _AT_LOW if x == low else _AT_HIGH if x == high else _GAPS] += 1


@loop(array("float64", 1), *_STATE)
def _trim(centres: Floats, ends: Floats, tally: Integers, held: Floats) -> None:
    """Cut each sorted window down to half of its room, about the rank at its centre."""
    kept = held.shape[1] // 2
    for k in range(len(held)):
        own, window = tally[k], held[k]
        if own[_HELD] <= kept:
            continue
        start = min(max(int(centres[k]) - own[_BELOW] - own[_AT_LOW] - kept // 2, 0), own[_HELD] - kept)
        if start > 0:
            own[_BELOW] += own[_AT_LOW] + start - 1
            ends[k, 0], own[_AT_LOW] = window[start - 1], 1
        if start + kept < own[_HELD]:
            ends[k, 1], own[_AT_HIGH] = window[start + kept], 1
        for place in range(own[_HELD]):
            window[place] = window[start + place] if place < kept else np.inf
        own[_HELD] = kept
