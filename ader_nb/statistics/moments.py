"""The mean, its standard error and the extremes of each cell, with the same bits however the replicates are split.

The replicates are the leaves of one binary tree. A node holds the mean, the summed squared deviations and the extremes
of the 2^k replicates below it, and is only ever made from its two children. The first n replicates are covered by one
node for each bit of n, and a stack holds those, the largest first.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ader_nb.lanes import kernel
from ader_nb.statistics.loops import BLOCK, array, loop
from ader_nb.statistics.sample import Block, Floats, Integers, Sample

# Values beyond this, or within its inverse, are scaled so that their squared differences stay among the normal floats.
_LARGE = 1e120
# A spread below this share of the values' size would be blurred by the rounding of the nodes' means.
_NARROW = 1e-6
_MEAN, _SQUARES, _LEAST, _GREATEST = range(4)
_Node = tuple[float, float, float, float]


def student_quantile(confidence: float, replicates: ArrayLike) -> Any:
    """Return the half-width of Student's interval in standard errors, which is NaN for one replicate."""
    from scipy.special import stdtrit

    counts = np.asarray(replicates, np.float64)
    return -stdtrit(np.where(counts > 1, counts - 1, np.nan), (1 - confidence) / 2)


class Stacks:
    """The `nodes` over (group, depth, field, cell) of at most so many replicates, which come in order."""

    def __init__(self, groups: int, cells: int, most: int) -> None:
        self.nodes, self.seen = np.zeros((groups, max(most, 1).bit_length(), 4, cells)), np.zeros(groups, np.int64)

    def add(self, blocks: Iterable[Block]) -> Self:
        for block in blocks:
            _grow(*block, self.seen, self.nodes)
        return self

    def adding(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """Add each block and pass it on, so that one reading serves something else too."""
        for block in blocks:
            self.add([block])
            yield block

    def moments(self) -> dict[str, Floats]:
        """The moments over (group, cell). This uses up the nodes."""
        bits = self.seen[:, None] & (1 << np.arange(self.nodes.shape[1]))
        merge(self.nodes, -np.sort(-bits))
        return moments_of(self.nodes[:, 0].swapaxes(0, 1), self.seen[:, None])


def moments_of(node: Floats, count: Any) -> dict[str, Floats]:
    """The statistics of a node of `count` replicates. All are NaN where a replicate is, or where there is none."""
    mean, squares, least, greatest = np.where(count > 0, node, np.nan)
    # A diverged learner has infinite losses, and their spread is rightly NaN.
    with np.errstate(all="ignore"):
        sem = np.where(np.isfinite(mean), np.sqrt(squares / (count - 1) / count), np.nan)
    return {"mean": mean, "sem": sem, "min": least, "max": greatest}


def refined(found: dict[str, Floats], sample: Sample) -> dict[str, Floats]:
    """Read a sample again, scaled and shifted, if its moments have lost digits to its size or its narrow spread."""
    with np.errstate(invalid="ignore", over="ignore"):
        size, spread = np.maximum(abs(found["min"]), abs(found["max"])), found["max"] - found["min"]
        # Below this, a spread is the rounding of a constant, which is common and not worth another pass.
        narrow = (spread < _NARROW * size) & (spread > 2.0**-46 * size)
        again = np.isfinite(size) & (spread > 0) & (narrow | (size > _LARGE) | (size < 1 / _LARGE))
        if not again.any():
            return found
        # Scaling by a power of two is exact, and so is the difference of two close floats.
        scale = np.ldexp(1.0, np.where(again, -np.frexp(size)[1].clip(-1000, 1000), 0))
        origin = np.where(narrow, found["min"] * scale, 0.0)
        moved = (Block(values * scale[:, None] - origin[:, None], played) for values, played in sample)
        exact = Stacks(*sample.shape, sample.replicates).add(moved).moments()
        return found | {"mean": (origin + exact["mean"]) / scale, "sem": exact["sem"] / scale}


def interval(found: Mapping[str, Floats], quantile: Floats) -> dict[str, Floats]:
    """The ends of the interval that reaches so many standard errors from the mean."""
    with np.errstate(invalid="ignore", over="ignore"):
        return {"lower": found["mean"] - quantile * found["sem"], "upper": found["mean"] + quantile * found["sem"]}


@kernel
def _joined(left: _Node, right: _Node, count: float, share: float) -> _Node:
    """The node of the `count` replicates of `left` and those of `right`, which are this `share` of all. A NaN stays."""
    gap, least, greatest = right[_MEAN] - left[_MEAN], right[_LEAST], right[_GREATEST]
    # The second form keeps a constant exact at any share, but would make NaN of an infinite mean.
    halves = (share == 0.5) | (not np.isfinite(gap))
    return (
        0.5 * left[_MEAN] + 0.5 * right[_MEAN] if halves else left[_MEAN] + gap * share,
        left[_SQUARES] + right[_SQUARES] + gap * gap * (count * share),
        least if (least < left[_LEAST]) | (least != least) else left[_LEAST],
        greatest if (greatest > left[_GREATEST]) | (greatest != greatest) else left[_GREATEST],
    )


@kernel
def _four(values: Floats, row: int, j: int) -> _Node:
    """The node of four replicates in column `j`, from `row` on."""
    a, b, c, d = values[row, j], values[row + 1, j], values[row + 2, j], values[row + 3, j]
    left = _joined((a, 0.0, a, a), (b, 0.0, b, b), 1.0, 0.5)
    right = _joined((c, 0.0, c, c), (d, 0.0, d, d), 1.0, 0.5)
    return _joined(left, right, 2.0, 0.5)


@kernel
def _join(left: Floats, right: Floats, count: float, share: float) -> None:
    """Replace each cell's node in `left` by that of both."""
    for j in range(left.shape[1]):
        own = left[0, j], left[1, j], left[2, j], left[3, j]
        other = right[0, j], right[1, j], right[2, j], right[3, j]
        left[0, j], left[1, j], left[2, j], left[3, j] = _joined(own, other, count, share)


@loop(array("float64", 4), array("int64", 2))
def merge(nodes: Floats, sizes: Integers) -> None:
    """Merge each group's nodes into its first. They have these `sizes`, with any zeros last."""
    for group in range(len(nodes)):
        count = sizes[group, 0]
        for k in range(1, sizes.shape[1]):
            size = sizes[group, k]
            if size > 0:
                _join(nodes[group, 0], nodes[group, k], float(count), size / (count + size))
                count += size


@loop(*BLOCK, array("int64", 1), array("float64", 4))
def _grow(values: Floats, played: NDArray[np.bool_], seen: Integers, nodes: Floats) -> None:
    for group in range(len(values)):
        stack, row, depth, bits = nodes[group], 0, 0, seen[group]
        while bits:
            depth, bits = depth + 1, bits & (bits - 1)
        while row < values.shape[1]:
            if not played[group, row]:
                row += 1
                continue
            # Eight leaves at once are joined in registers, which saves most of the loads and stores.
            taken = 8 if seen[group] % 8 == 0 and played[group, row : row + 8].sum() == 8 else 1
            top, leaves = stack[depth], values[group, row : row + taken]
            for j in range(top.shape[1] if taken == 8 else 0):
                top[0, j], top[1, j], top[2, j], top[3, j] = _joined(_four(leaves, 0, j), _four(leaves, 4, j), 4.0, 0.5)
            for j in range(top.shape[1] if taken == 1 else 0):
                top[0, j], top[1, j], top[2, j], top[3, j] = leaves[0, j], 0.0, leaves[0, j], leaves[0, j]
            size = taken
            while seen[group] & size:
                _join(stack[depth - 1], stack[depth], float(size), 0.5)
                depth, size = depth - 1, 2 * size
            seen[group], row, depth = seen[group] + taken, row + taken, depth + 1
