"""Histograms that merge exactly, from which a summary gives quantiles.

A cell's bins are [k w, (k + 1) w), where w is the power of two that divides the range of its finite values into 1,024
to 2,048 bins. As the range grows, whole bins are joined. So a histogram depends on the values alone, and not on their
order or on how they were split, and it places each within 1/1,024 of the range.

A histogram is one row of floats: the fields below, and then the counts of -inf, of each bin and of inf.
"""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from ader_nb.lanes import kernel
from ader_nb.statistics.inputs import cell_dims, last_round
from ader_nb.statistics.loops import array, loop
from ader_nb.statistics.sample import Floats, Integers

#: What a summary adds to a variable's name for its histograms, and the dimension along their rows.
TAIL, ENTRY = "_tail", "tail_entry"
# The extremes of the finite values; 1 if any is not a bin's left edge; the count of NaN; and always 1, by which
# arithmetic on a summary shows.
LEAST, GREATEST, _INEXACT, GAPS, UNIT, COUNTS = range(6)
_FIRST, _BINS = COUNTS + 1, 2049
ENTRIES = _FIRST + _BINS + 1


def histograms(matrices: Sequence[Floats]) -> Floats:
    """A histogram for each column of each matrix."""
    found = []
    for matrix in (np.ascontiguousarray(each, np.float64) for each in matrices):
        # Reductions under a mask are several times slower.
        finite = bool(np.isfinite(matrix).all()) or np.isfinite(matrix)
        rows = _empty(matrix.min(0, initial=np.inf, where=finite), matrix.max(0, initial=-np.inf, where=finite))
        _count(matrix, *_grid(rows), rows)
        found.append(rows)
    return np.concatenate(found)


def merged(left: Floats, right: Floats) -> Floats:
    """The histograms of the values of both."""
    rows = _empty(np.minimum(left[:, LEAST], right[:, LEAST]), np.maximum(left[:, GREATEST], right[:, GREATEST]))
    for each in (left, right):
        _rebin(each, *_grid(each), *_grid(rows), rows)
    return rows


class Histograms:
    """The histograms of a summary's variable. It stands in for a `Sample` in which each cell is a group."""

    def __init__(self, summary: xr.Dataset, array: xr.DataArray, final: bool = False) -> None:
        if (name := f"{array.name}{TAIL}") not in summary:
            raise ValueError(
                f"this summary has no {name!r}, and quantiles need that or the replicates: run the study with "
                f'keep="summary", tails={array.name!r}, and keep {name!r} in a selection of its variables'
            )
        self.dims = cell_dims(array)
        self._sizes = [array.sizes[dim] for dim in self.dims]
        kept = (last_round(summary[name]) if final else summary[name]).variable
        kept = kept.squeeze([dim for dim, size in kept.sizes.items() if size == 1 and dim not in self.dims])
        whole = dict(kept.sizes) == dict(zip(self.dims, self._sizes, strict=True)) | {ENTRY: ENTRIES}
        if not (whole and _describes(rows := kept.transpose(*self.dims, ...).values.reshape(-1, ENTRIES), array)):
            raise ValueError(
                f"{name!r} no longer describes {array.name!r}, as after arithmetic on the summary or without its "
                "statistics 'min' and 'max': take the quantiles first, and work on those"
            )
        self._bins, self._known = rows[:, COUNTS:], rows[:, [GAPS]] == 0
        self.counts: Integers = (self._bins.sum(axis=1, keepdims=True) + rows[:, [GAPS]]).astype(np.int64)
        width, origin = (each[:, None] for each in _grid(rows))
        bins = origin + np.arange(_BINS)
        with np.errstate(over="ignore"):
            ends = (np.array([bins, bins + rows[:, [_INEXACT]]]) * width).clip(rows[:, [LEAST]], rows[:, [GREATEST]])
        # The least and the greatest that a value can be, over (2, cell, bin).
        low, high = self._ends = np.pad(ends, [(0, 0), (0, 0), (1, 1)], constant_values=(-np.inf, np.inf))
        widths = np.subtract(high, low, np.zeros_like(low), where=low < high)
        self.error = np.where(self._known, widths.max(axis=1, keepdims=True), np.nan)

    def unflatten(self, values: Floats) -> Floats:
        return values.reshape(*values.shape[:-2], *self._sizes)

    def at_ranks(self, ranks: Integers) -> Floats:
        """The least and the greatest that the values at these ranks can be."""
        ends = self._bins.cumsum(axis=1)[:, :-1]
        bins = np.stack([each.searchsorted(ranks[:, :, cell], "right") for cell, each in enumerate(ends)], axis=2)
        return np.where(self._known, self._ends[:, np.arange(len(ends))[:, None], bins], np.nan)

    def above(self, thresholds: Floats) -> Floats:
        """The fewest and the most replicates that can exceed each of a cell's row of thresholds."""
        return np.stack([(self._ends[:, k, None] > x[:, None]) @ self._bins[k] for k, x in enumerate(thresholds)], 1)


def _describes(rows: Floats, array: xr.DataArray) -> bool:
    """Whether histograms are as a run left them, and have the finite extremes that stand beside them."""
    if not {"min", "max"} <= set(array["statistic"].values):
        return False
    own = array.sel(statistic=["min", "max"]).transpose(..., "statistic").values.reshape(-1, 2)
    same = (own == rows[:, [LEAST, GREATEST]]) | ~np.isfinite(own)
    return bool(same.all() and (rows[:, UNIT] == 1).all() and (rows[:, COUNTS:] % 1 == 0).all())


def _empty(least: Floats, greatest: Floats) -> Floats:
    rows = np.zeros((len(least), ENTRIES))
    # Adding zero makes -0.0 and 0.0 one value, whichever came first.
    rows[:, LEAST], rows[:, GREATEST], rows[:, UNIT] = least + 0.0, greatest + 0.0, 1.0
    return rows


def _grid(rows: Floats) -> tuple[Floats, Floats]:
    """Each histogram's w, which is never finer than its floats, and the k of its first bin."""
    least, greatest = np.where(rows[:, LEAST] <= rows[:, GREATEST], rows[:, [LEAST, GREATEST]].T, 0.0)
    finest = np.maximum(np.maximum(abs(least), abs(greatest)) * 2.0**-52, np.finfo(float).tiny)
    width = np.ldexp(0.5, np.frexp(np.maximum(greatest / 1024 - least / 1024, finest))[1])
    return width, least // width


_ROWS, _EACH = array("float64", 2, readonly=True), array("float64", 1)


@kernel
def _add(x: float, count: float, width: float, origin: float, rows: Floats, cell: int) -> None:
    k = np.floor(x / width)
    # A tiny negative quotient may have been rounded to zero.
    rows[cell, _FIRST + int(k - origin) - (k * width > x)] += count
    if k * width != x:
        rows[cell, _INEXACT] = 1.0


@loop(_ROWS, _EACH, _EACH, array("float64", 2))
def _count(values: Floats, width: Floats, origin: Floats, rows: Floats) -> None:
    for row in range(len(values)):
        for cell in range(len(rows)):
            x = values[row, cell]
            if np.isfinite(x):
                _add(x, 1.0, width[cell], origin[cell], rows, cell)
            else:
                rows[cell, COUNTS if x < 0 else ENTRIES - 1 if x > 0 else GAPS] += 1.0


@loop(_ROWS, _EACH, _EACH, _EACH, _EACH, array("float64", 2))
def _rebin(old: Floats, old_width: Floats, old_origin: Floats, width: Floats, origin: Floats, rows: Floats) -> None:
    """Add histograms to those of a wider range. A bin's values go where its left edge does."""
    for cell in range(len(rows)):
        rows[cell, _INEXACT] = max(rows[cell, _INEXACT], old[cell, _INEXACT])
        for field in (GAPS, COUNTS, ENTRIES - 1):
            rows[cell, field] += old[cell, field]
        # In units of the old bins nothing overflows. No k reaches 2^60, so a wider bin takes the same ones.
        ratio = min(width[cell] / old_width[cell], 2.0**60)
        for k in range(_BINS):
            if old[cell, _FIRST + k] > 0:
                _add(old_origin[cell] + k, old[cell, _FIRST + k], ratio, origin[cell], rows, cell)
