"""The mean, its standard error and the extremes of each cell, with the same bits however the replicates are split.

The replicates are the leaves of one binary tree. A node holds the mean, the summed squared deviations and the extremes
of the 2^k replicates below it, and is only ever made from its two children. The first n replicates are covered by one
node for each bit of n, and a stack holds those, the largest first.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ader_nb.lanes import kernel
from ader_nb.statistics.loops import BLOCK, FLOAT, array, loop
from ader_nb.statistics.sample import Block, Floats, Integers, Sample

# Values beyond this, or within its inverse, are scaled so that their squared differences stay among the normal floats.
_LARGE = 1e120
# A spread below this share of the values' size would be blurred by the rounding of the nodes' means.
_NARROW = 1e-6
_MEAN, _SQUARES, _LEAST, _GREATEST = range(4)


def student_quantile(confidence: float, replicates: ArrayLike) -> Any:
    """Return the half-width of Student's interval in standard errors, which is NaN for one replicate."""
    from scipy.special import stdtrit

    counts = np.asarray(replicates, np.float64)
    return -stdtrit(np.where(counts > 1, counts - 1, np.nan), (1 - confidence) / 2)


class Stacks:
    """The `nodes` over (group, depth, field, cell) of at most so many replicates, which come in order."""

    def __init__(self, groups: int, cells: int, most: int) -> None:
        self.nodes, self.seen = np.zeros((groups, max(most, 1).bit_length(), 4, cells)), np.zeros(groups, np.int64)

    def add(self, block: Block) -> None:
        _grow(*block, self.seen, self.nodes)

    def watching(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """Yield the blocks, and add each."""
        for block in blocks:
            self.add(block)
            yield block

    def moments(self) -> dict[str, Floats]:
        sizes: list[Integers] = []
        left = self.seen[:, None]
        while left.any() or not sizes:
            sizes.append(np.ldexp(0.5, np.frexp(left)[1]).astype(np.int64))
            left = left - sizes[-1]
        return folded(self.nodes.transpose(1, 2, 0, 3), sizes)


def moments(sample: Sample, stacks: Stacks | None = None) -> dict[str, Floats]:
    """Return a sample's moments over (group, cell), from the `stacks` if some have watched it."""

    def of(blocks: Iterable[Block], stacks: Stacks | None = None) -> dict[str, Floats]:
        stacks = stacks or Stacks(*sample.shape, sample.replicates)
        for block in blocks:
            stacks.add(block)
        return stacks.moments()

    found = of(() if stacks else sample, stacks)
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
        exact = of(Block(values * scale[:, None] - origin[:, None], played) for values, played in sample)
        return found | {"mean": (origin + exact["mean"]) / scale, "sem": exact["sem"] / scale}


def folded(nodes: Floats, sizes: Sequence[Any]) -> dict[str, Floats]:
    """The moments of nodes over (node, field, ...) that have these sizes. All are NaN where a replicate is."""
    done, (mean, squares, least, greatest) = np.asarray(sizes[0]), np.where(sizes[0] > 0, nodes[0], np.nan)
    # A diverged learner has infinite losses, and their spread is rightly NaN.
    with np.errstate(all="ignore"):
        for node, size in zip(nodes[1:], sizes[1:], strict=False):
            gap, share = node[_MEAN] - mean, size / (done + size)
            joined = (
                np.where(np.isfinite(gap), mean + gap * share, mean + node[_MEAN]),
                squares + node[_SQUARES] + gap * gap * (done * share),
                np.minimum(least, node[_LEAST]),
                np.maximum(greatest, node[_GREATEST]),
            )
            mean, squares, least, greatest = np.where(size > 0, joined, (mean, squares, least, greatest))
            done = done + size
        sem = np.where(np.isfinite(mean), np.sqrt(squares / (done - 1) / done), np.nan)
    return {"mean": mean, "sem": sem, "min": least, "max": greatest}


def interval(found: Mapping[str, Floats], quantile: Floats) -> dict[str, Floats]:
    """The ends of the interval that reaches so many standard errors from the mean."""
    with np.errstate(invalid="ignore", over="ignore"):
        return {"lower": found["mean"] - quantile * found["sem"], "upper": found["mean"] + quantile * found["sem"]}


@kernel
def _joined(left: tuple[float, ...], right: tuple[float, ...], count: float) -> tuple[float, float, float, float]:
    """The parent of two nodes of `count` replicates each. A NaN in either stays."""
    gap, least, greatest = right[_MEAN] - left[_MEAN], right[_LEAST], right[_GREATEST]
    return (
        0.5 * left[_MEAN] + 0.5 * right[_MEAN],
        left[_SQUARES] + right[_SQUARES] + gap * gap * (0.5 * count),
        least if (least < left[_LEAST]) | (least != least) else left[_LEAST],
        greatest if (greatest > left[_GREATEST]) | (greatest != greatest) else left[_GREATEST],
    )


@kernel
def _leaf(x: float) -> tuple[float, float, float, float]:
    return x, 0.0, x, x


@kernel
def _four(values: Floats, row: int, j: int) -> tuple[float, float, float, float]:
    """The node of four replicates in column `j`, from `row` on."""
    left = _joined(_leaf(values[row, j]), _leaf(values[row + 1, j]), 1.0)
    right = _joined(_leaf(values[row + 2, j]), _leaf(values[row + 3, j]), 1.0)
    return _joined(left, right, 2.0)


@kernel
def _join(left: Floats, right: Floats, count: float) -> None:
    for j in range(left.shape[1]):
        own, other = (
            (left[0, j], left[1, j], left[2, j], left[3, j]),
            (right[0, j], right[1, j], right[2, j], right[3, j]),
        )
        left[0, j], left[1, j], left[2, j], left[3, j] = _joined(own, other, count)


@loop(array("float64", 2), array("float64", 2), FLOAT)
def join(left: Floats, right: Floats, count: float) -> None:
    """Replace the node `left` by its parent."""
    _join(left, right, count)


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
                top[0, j], top[1, j], top[2, j], top[3, j] = _joined(_four(leaves, 0, j), _four(leaves, 4, j), 4.0)
            for j in range(top.shape[1] if taken == 1 else 0):
                top[0, j], top[1, j], top[2, j], top[3, j] = _leaf(leaves[0, j])
            size = taken
            while seen[group] & size:
                _join(stack[depth - 1], stack[depth], float(size))
                depth, size = depth - 1, 2 * size
            seen[group], row, depth = seen[group] + taken, row + taken, depth + 1
