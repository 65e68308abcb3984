"""Learners against a swept parameter, as a table for a paper."""

import math

import numpy as np
import pandas as pd
import xarray as xr

from ader_nb.parts import checks
from ader_nb.statistics.estimates import estimate
from ader_nb.statistics.inputs import (
    cell_dims,
    check_confidence,
    get_variable,
    is_summary,
    last_round,
    listing,
    long_name,
    with_replicates,
)
from ader_nb.statistics.markup import BEST, TIED, Table
from ader_nb.statistics.summary import held_differences


def table(
    result: xr.Dataset,
    along: str | None = None,
    variable: str = "regret",
    confidence: float = 0.95,
    *,
    best: str | None = "min",
) -> Table:
    """Tabulate each learner's mean at the last round, ± the half-width of its confidence interval.

    Parameters
    ----------
    along : str, optional
        The swept dimension of the columns; by default the last. Any others join the learners in the rows.
    confidence : float
        The level of the intervals, and of the comparisons.
    best : {"min", "max", None}
        Which mean is marked ``*`` at each point. A ``†`` marks the learners whose paired interval for their difference
        from it contains zero. A summary pairs learners with its ``baseline=`` only, so more of them may get one.

    Returns
    -------
    pandas.DataFrame
        Of text, with a description in ``attrs["caption"]``. Its ``to_latex()``, ``to_markdown()`` and ``to_csv()`` keep
        labels as text, and the first two set the best in bold.

    Examples
    --------
    >>> regret = ("learner", "replicate"), [[9.8, 10.0, 10.2], [9.7, 10.1, 10.5], [10.8, 11.0, 11.3]]
    >>> print(table(xr.Dataset({"regret": regret}, {"learner": ["A", "B", "C"]})).to_markdown())
    | learner | regret |
    | :-- | --: |
    | A | **10.00 ± 0.50** |
    | B | 10.10 ± 0.99 † |
    | C | 11.03 ± 0.63 |
    <BLANKLINE>
    """
    result, confidence = with_replicates(result), check_confidence(confidence)
    best = None if best is None else checks.choice("best", best, ("min", "max"))
    array = last_round(get_variable(result, variable))
    array = array if "learner" in array.dims else array.expand_dims("learner")
    dims = cell_dims(array)
    swept = [dim for dim in dims if dim != "learner"]
    if along is not None and along not in swept:
        raise ValueError(f"along={along!r} is not swept in this result, which has {listing(swept)}")

    def mean_and_error(values: xr.DataArray) -> tuple[xr.Variable, xr.Variable]:
        found, own = estimate(values, confidence), cell_dims(values)
        return xr.Variable(own, found["mean"]), xr.Variable(own, found["upper"] - found["lower"]) / 2

    mean, error = mean_and_error(array)
    marks, caption = np.full(mean.shape, "", object), f"Mean {long_name(array)}"
    caption += f" ± half of its {100 * confidence:g}% interval." if (spread := (error > 0).any()) else "."
    if best is not None and array.sizes["learner"] > 1:
        score = (mean if best == "min" else -mean).fillna(np.inf)
        leader = xr.Variable("learner", range(array.sizes["learner"])) == score.argmin("learner")
        if is_summary(array):
            # An error of a difference is at most the sum of two errors, whether of the means or from the baseline.
            held = held_differences(result, variable)
            errors = [error, *([] if held is None else [mean_and_error(last_round(held))[1]])]
            gap = mean - _of(mean, leader)
            margin = xr.Variable.concat([each + _of(each, leader) for each in errors], "way_").min("way_")
        else:
            values = array.astype(np.float64, copy=False)
            gap, margin = mean_and_error(values - _of(values.variable, leader))
        marks[(abs(gap) <= margin).transpose(*dims).to_numpy()] = f" {TIED}"
        marks[((score == score.min("learner")) & (score < np.inf)).to_numpy()] = f" {BEST}"
        caption += f" The {'lowest' if best == 'min' else 'highest'} is marked"
        caption += f", and {TIED} cannot be told from it." if spread else "."

    entries = np.array([*map(_entry, mean.values.flat, error.values.flat)], object).reshape(mean.shape) + marks
    along = along or (swept[-1] if swept else None)
    rows = [*(dim for dim in swept if dim != along), "learner"]
    labels = [pd.Index(array[dim].to_numpy(), name=dim) for dim in rows]
    index = pd.MultiIndex.from_product(labels) if len(rows) > 1 else labels[0]
    columns = [long_name(array)] if along is None else pd.Index(array[along].to_numpy(), name=along)
    found = Table(xr.Variable(dims, entries).transpose(*rows, ...).to_numpy().reshape(len(index), -1), index, columns)
    found.attrs["caption"] = caption
    return found


def _of(values: xr.Variable, leader: xr.Variable) -> xr.Variable:
    """The leader's values at each point. A masked sum keeps a store's chunks as they are."""
    return values.where(leader, 0).sum("learner", skipna=False)  # type: ignore[no-any-return]


def _entry(mean: float, error: float) -> str:
    """The error to two digits and the mean to the same place, but to at most seven. Without an error it has four."""
    if not math.isfinite(mean):
        return "–" if math.isnan(mean) else str(mean)
    # Identical replicates, or those that differ by rounding, have no error to show.
    error = error if 1e-12 * abs(mean) < error < math.inf else 0.0
    size = _power(max(abs(mean), error))
    power = 0 if -4 < size < 7 else size
    last = max(_power(error) - 1, size - 6) if error else size - 3
    digits = max(power - last, 0)  # Whole numbers are not rounded to tens.
    shown = f"{mean / 10.0**power:z.{digits}f}"
    if error:
        shown += f" ± {max(error / 10.0**power, 10.0**-digits):.{digits}f}"
    return shown if not power else f"({shown})e{power}" if error else f"{shown}e{power}"


def _power(value: float) -> int:
    """The power of ten of a value's first digit, once it is rounded to two."""
    return int(f"{value:.1e}".partition("e")[2])
