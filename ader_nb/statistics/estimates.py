"""Means with their intervals, whether from the replicates or from a summary of them."""

import numpy as np
import xarray as xr

from ader_nb.statistics.inputs import is_summary, listing
from ader_nb.statistics.moments import Stacks, interval, refined, student_quantile
from ader_nb.statistics.ranks import at_ranks, halfway
from ader_nb.statistics.sample import Floats, Sample
from ader_nb.statistics.spans import SPAN, played_counts

STATISTICS = ("mean", "sem", "lower", "upper", "median", "min", "max")


def replicate_counts(array: xr.DataArray) -> xr.Variable:
    """How many replicates are behind each value of a result or a summary.

    Selecting from summaries, or joining them, can lose the label that says so or leave that of another point. But each
    value carries its own count, since its interval is Student's quantile times its standard error.
    """
    from scipy.special import stdtridf

    if not is_summary(array):
        return played_counts(array)
    about, labelled = array["statistic"].attrs, SPAN[1] in array.coords
    stated = array[SPAN[1]].variable.compute() if labelled else xr.Variable((), about.get("replicates", 0))
    if not ("confidence" in about and {"sem", "lower", "upper"} <= set(array["statistic"].to_numpy())):
        if labelled:
            return stated
        raise ValueError(
            "this summary does not show how many replicates it is of: keep the statistics 'sem', 'lower' and 'upper' "
            f"and their attributes, or say so with summary.assign_coords({SPAN[1]}=...)"
        )
    sem, lower, upper = (array.sel(statistic=name).variable.compute() for name in ("sem", "lower", "upper"))
    rounding = 8 * np.finfo(array.dtype).eps * (abs(lower) + abs(upper)) + np.finfo(array.dtype).tiny

    def contradicted(counts: xr.Variable) -> xr.Variable:
        width = 2 * sem * counts.copy(data=student_quantile(about["confidence"], counts.to_numpy()))
        # Versions of SciPy differ in the quantile's eighth digit.
        return np.isfinite(upper - lower) & (sem != 0) & ~(abs(upper - lower - width) <= rounding + 1e-7 * abs(width))  # type: ignore[no-any-return]

    with np.errstate(all="ignore"):
        if not (wrong := contradicted(stated)).any():
            return stated
        freedom = stdtridf((1 + about["confidence"]) / 2, ((upper - lower) / (2 * sem)).to_numpy())
        counts: xr.Variable = wrong.copy(data=np.round(freedom + 1)).where(wrong, stated)
        if contradicted(counts).any():
            raise ValueError(
                f"the intervals of {array.name!r} are not Student's at confidence {about['confidence']:g}, as after "
                "arithmetic on a summary or joining two levels: do that after summarize, or on the replicates"
            )
    # A value without spread says nothing of its count.
    counts = counts.where(wrong | (upper > lower), counts.where(wrong).min())
    return counts.astype(np.int64)


def estimate(array: xr.DataArray, confidence: float, *, median: bool = False) -> dict[str, Floats]:
    """Return each statistic over the other dimensions. A summary gives those that it has, and at least an interval."""
    if is_summary(array):
        return _reread(array, confidence)
    sample = Sample(array)
    stacks, found = Stacks(*sample.shape, sample.replicates), {}
    if median:
        middle = np.array([[(sample.counts - 1) // 2, sample.counts // 2]])
        found["median"] = halfway(*at_ranks(sample, middle, stacks.adding(sample))[0])
    else:
        stacks.add(sample)
    found |= refined(stacks.moments(), sample)
    found |= interval(found, student_quantile(confidence, sample.counts))
    return {name: sample.unflatten(found[name]) for name in STATISTICS if name in found}


def _reread(array: xr.DataArray, confidence: float) -> dict[str, Floats]:
    values = array.variable.transpose("statistic", ...).astype(np.float64)
    found = dict(zip(map(str, array["statistic"].to_numpy()), values.to_numpy(), strict=True))
    if array["statistic"].attrs.get("confidence") == confidence and {"mean", "lower", "upper"} <= found.keys():
        return found
    if not {"mean", "sem"} <= found.keys():
        raise ValueError(f"an interval needs the statistics 'mean' and 'sem', and this summary has {listing(found)}")
    counts = replicate_counts(array)
    quantile = xr.Variable(counts.dims, student_quantile(confidence, counts.to_numpy()))
    return found | interval(found, quantile.set_dims(values[0].sizes).to_numpy())
