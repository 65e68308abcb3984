"""What a summary gathers as the replicates come, in any order and any pieces, always with the same bits."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np

from ader_nb.statistics.moments import Stacks, interval, merge, moments_of, student_quantile
from ader_nb.statistics.sample import Block, Floats
from ader_nb.statistics.tails import histograms, merged

STATISTICS, CONFIDENCE = ("mean", "sem", "lower", "upper", "min", "max"), 0.95


def _aligned(first: int, stop: int) -> Iterator[tuple[int, int]]:
    """The first replicate and the size of the largest nodes that cover a range."""
    while first < stop:
        size = min(first & -first or stop, 1 << ((stop - first).bit_length() - 1))
        yield first, size
        first += size


def _node(matrix: Floats) -> Floats:
    block = Block(np.ascontiguousarray(matrix, np.float64)[None], np.ones((1, len(matrix)), bool))
    return np.asarray(Stacks(1, matrix.shape[1], len(matrix)).add([block]).nodes[0, 0])


def _parent(nodes: Sequence[Floats], sizes: Sequence[int]) -> Floats:
    merge(copies := np.array([nodes]), np.array([sizes], np.int64))
    return np.array(copies[0, 0])


class Tally:
    """The largest complete `nodes` of the tree in `moments`, and the histograms of the cells whose `tails` are kept.

    A node has the shape (4, cells), and its key is its first replicate and its size. Replicates count from the tally's
    first. `tails` is one array of floats, or None.
    """

    def __init__(self) -> None:
        self.nodes: dict[tuple[int, int], Floats] = {}
        self.tails: Floats | None = None

    @classmethod
    def of(cls, matrices: Sequence[Floats], first: int, tails: Sequence[Floats] = ()) -> "Tally":
        """The tally of the replicates from `first` on. Each matrix has a row for each, and some of the cells."""
        # A call for each matrix would cost more than a copy of a few rows.
        tally, matrices = cls(), [np.hstack(matrices)] if sum(each.size for each in matrices) < 2**15 else matrices
        for start, size in _aligned(first, first + len(matrices[0])):
            tally.nodes[start, size] = np.hstack([_node(matrix[start - first :][:size]) for matrix in matrices])
        tally.tails = histograms(tails) if tails else None
        return tally

    def add(self, other: "Tally") -> None:
        """Take in the tally of other replicates. An interruption leaves this one as it was."""
        if self.nodes and (self.tails is None) != (other.tails is None):
            raise ValueError("a summary with tails cannot be joined with one that has none")
        tails = other.tails if self.tails is None or other.tails is None else merged(self.tails, other.tails)
        nodes = dict(self.nodes)
        for (first, size), node in other.nodes.items():
            while (sibling := nodes.pop((first ^ size, size), None)) is not None:
                node = _parent([sibling, node] if first & size else [node, sibling], [size, size])
                first, size = first & ~size, 2 * size
            nodes[first, size] = node
        self.nodes, self.tails = nodes, tails

    def missing(self, count: int) -> list[range]:
        """The ranges of the first `count` replicates that it lacks."""
        gaps, reached = [], 0
        for first, size in [*sorted(self.nodes), (count, 0)]:
            gaps.append(range(reached, min(first, count)))
            reached = first + size
        return [gap for gap in gaps if gap]

    def __len__(self) -> int:
        return sum(size for _, size in self.nodes)

    def statistics(self) -> Floats:
        """The `STATISTICS` of each cell."""
        keys = sorted(self.nodes)
        found = moments_of(_parent([self.nodes[key] for key in keys], [size for _, size in keys]), len(self))
        found |= interval(found, _quantile(CONFIDENCE, len(self)))
        return np.stack([found[name] for name in STATISTICS])


_quantile = functools.lru_cache(64)(student_quantile)
