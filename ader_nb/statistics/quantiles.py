"""Quantiles, and chances of exceeding a value, from the replicates or from the tails that a summary kept."""

import warnings
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from ader_nb.statistics.inputs import check_confidence, get_variable, is_summary, long_name, sample_dim
from ader_nb.statistics.ranks import at_ranks, halfway
from ader_nb.statistics.sample import Floats, Sample
from ader_nb.statistics.tails import Histograms

STATISTICS = ("estimate", "lower", "upper")


def quantiles(result: xr.Dataset, q: ArrayLike, variable: str = "regret", confidence: float = 0.95) -> xr.Dataset:
    """Estimate quantiles over the replicates, with intervals that hold for any distribution.

    Parameters
    ----------
    result : xarray.Dataset
        From `simulate`, `sweep` or `load`. A summary must come from a run with ``tails=variable``.
    q : float or sequence of float
        The levels, from 0 to 1.
    confidence : float
        The least probability with which an interval covers its quantile. An end for which there are too few
        replicates is infinite, with a warning.

    Returns
    -------
    xarray.Dataset
        In memory. The variable has ``quantile`` and ``statistic`` in place of ``replicate``: the ``estimate``, which
        is that of `numpy.quantile`, and the order statistics ``lower`` and ``upper``. All are NaN where a replicate
        is. From a summary there is also ``<variable>_error``, the most by which they differ from those of the
        replicates. It is below 0.1 % of the range, and the interval errs outwards only.

    Examples
    --------
    >>> result = xr.Dataset({"regret": ("replicate", np.arange(101.0))})
    >>> quantiles(result, [0.5, 0.9]).regret.values
    array([[50., 40., 60.],
           [90., 84., 96.]])
    """
    from scipy.stats import binom

    array, levels, confidence = get_variable(result, variable), check_levels("q", q), check_confidence(confidence)
    if "quantile" in array.coords or "quantile" in array.dims:
        raise ValueError("the result has a 'quantile' of its own: write result.rename(quantile='quantile_choice')")
    source = Histograms(result, array) if is_summary(array) else Sample(array)
    counts, level, risk = source.counts, levels[:, None, None], (1 - confidence) / 2
    # The number of replicates below the true quantile is binomial, whatever the distribution.
    distinct, places = np.unique(counts, return_inverse=True)
    first, last = (binom.ppf(p, distinct, levels[:, None])[:, places].astype(np.int64) for p in (risk, 1 - risk))
    position = level * (counts - 1)
    ranks = np.stack([np.floor(position), np.ceil(position), first - 1, last], axis=1).astype(np.int64)
    inside = ranks.clip(0, np.maximum(counts - 1, 0))
    low, high = source.at_ranks(inside) if isinstance(source, Histograms) else (at_ranks(source, inside),) * 2
    middle = halfway(low, high)
    ends = np.where(first > 0, low[:, 2], -np.inf), np.where(last < counts, high[:, 3], np.inf)
    found = np.stack([_between(middle[:, 0], middle[:, 1], position % 1), *ends], axis=1)
    found = np.where(np.isnan(low[:, :1]), np.nan, found)

    if (unbounded := ((first == 0) | (last == counts)).any(axis=(1, 2))).any():
        worst = max(levels[unbounded].tolist(), key=lambda each: abs(each - 0.5))
        inner = max(worst, 1 - worst)
        needed = f"{int(np.log(risk) / np.log(inner)) + 1:,} are needed" if inner < 1 else "no number is enough"
        warnings.warn(
            f"too few replicates to bound the {worst:g} quantile at confidence {confidence:g}, so its interval has an "
            f"infinite end: there are {counts.min():,}, and {needed}",
            stacklevel=2,
        )
    place, name = array.dims.index(sample := sample_dim(array)), f"quantile of {long_name(array)}"
    values = xr.Variable(("quantile", "statistic", *source.dims), source.unflatten(found), array.attrs)
    variables: Any = {variable: values.transpose(*array.dims[:place], ...)}
    variables[variable].attrs["long_name"] = name
    if isinstance(source, Histograms):
        about = {"long_name": f"most error in a {name}"}
        variables[f"{variable}_error"] = source.dims, source.unflatten(source.error), about
    coords: Any = {key: coord.variable.compute() for key, coord in array.coords.items() if sample not in coord.dims}
    coords |= {"quantile": levels, "statistic": ("statistic", list(STATISTICS), {"confidence": confidence})}
    return xr.Dataset(variables, coords, dict(result.attrs)).drop_encoding()


def exceedance(result: xr.Dataset, final: xr.DataArray, thresholds: Floats, confidence: float) -> Floats:
    """The chance that a variable's `final` value exceeds a threshold, and the ends of Clopper and Pearson's interval.

    `thresholds` has a row for each learner, and so has each of the three. From a summary's tails, the interval allows
    for wherever the replicates lie within their bins.
    """
    from scipy.special import betaincinv

    if is_summary(final):
        kept = Histograms(result, final, final=True)
        counts, (fewest, most) = kept.counts, kept.above(thresholds)
    else:
        counts, fewest = (sample := Sample(final)).counts, np.zeros(thresholds.shape)
        for block in sample:
            for cell, column in enumerate(np.sort(block.matrix(-np.inf).T)):
                fewest[cell] += len(column) - column.searchsorted(thresholds[cell], "right")
        most = fewest
    risk = (1 - check_confidence(confidence)) / 2
    lower = np.where(fewest == 0, 0.0, betaincinv(fewest, counts - fewest + 1, risk))
    upper = np.where(most == counts, 1.0, betaincinv(most + 1, counts - most, 1 - risk))
    return np.stack([(fewest + most) / (2 * np.maximum(counts, 1)), lower, upper])


def check_levels(name: str, value: Any) -> Floats:
    """Return one or several levels of quantiles as a vector."""
    levels = np.atleast_1d(value)
    if levels.dtype.kind not in "iuf" or levels.ndim > 1:
        raise TypeError(f"{name} must be a number such as 0.99, or a list of them, got {value!r:.80}")
    if not (len(levels) and ((levels >= 0) & (levels <= 1)).all()):
        raise ValueError(f"{name} must lie between 0 and 1, such as 0.99, got {value!r:.80}")
    return levels.astype(np.float64)


def _between(low: Floats, high: Floats, share: Any) -> Floats:
    """Interpolate as `numpy.quantile` does, but so that an infinite end gives no NaN."""
    with np.errstate(invalid="ignore", over="ignore"):
        gap = high - low
        found = np.where(share < 0.5, low + gap * share, high - gap * (1 - share))
        return np.where(low == high, low, np.where(np.isfinite(gap), found, (1 - share) * low + share * high))
