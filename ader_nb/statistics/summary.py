"""Summaries over the replicates: of a result, and of the paired differences between its learners."""

import warnings
from collections.abc import Hashable

import numpy as np
import xarray as xr

from ader_nb.statistics.estimates import STATISTICS, estimate
from ader_nb.statistics.inputs import (
    cell_dims,
    check_confidence,
    check_result,
    get_variable,
    is_summary,
    listing,
    long_name,
    sample_dim,
)
from ader_nb.statistics.spans import SPAN, played_counts


def summarize(result: xr.Dataset, confidence: float = 0.95) -> xr.Dataset:
    """Replace the dimension ``replicate`` by ``statistic``.

    Parameters
    ----------
    result : xarray.Dataset
        From `simulate`, `sweep` or `load`. A lazy one is read a few chunks at a time, and never held whole. A
        summary is returned with its interval at this `confidence`.

    Returns
    -------
    xarray.Dataset
        In memory, with the result's attributes. The statistics are ``mean``, its standard error ``sem``, the ends
        ``lower`` and ``upper`` of Student's interval for it, the exact ``median``, ``min`` and ``max``. Variables
        without replicates are kept as they are. No replicate is dropped: where one is NaN, all statistics are.

    Examples
    --------
    >>> result = xr.Dataset({"regret": ("replicate", [1.0, 2.0, 6.0])})
    >>> summarize(result).regret.sel(statistic=["mean", "median"]).values
    array([3., 2.])
    """
    check_result(result)
    confidence = check_confidence(confidence)
    names = result["statistic"].to_numpy().tolist() if is_summary(result) else list(STATISTICS)
    variables = {}
    for name in map(str, result.data_vars):
        if sample_dim(result) in result[name].dims:
            found = estimate(array := get_variable(result, name), confidence, median=True)
            dims = ["statistic" if dim == "replicate" else dim for dim in array.dims]
            values = np.stack([found[each] for each in names], axis=dims.index("statistic"))
            variables[name] = xr.Variable(dims, values, array.attrs | {"long_name": long_name(array)})
        else:
            variables[name] = result[name].variable.compute()
    coords = {name: coord.variable.compute() for name, coord in result.coords.items() if "replicate" not in coord.dims}
    if is_summary(result):
        about = result["statistic"].attrs | {"confidence": confidence}
    else:
        about = {"long_name": "statistic", "confidence": confidence, "replicates": result.sizes["replicate"]}
        # If some replicates were selected, a later interval must not count the others.
        if SPAN[1] in coords and ((counts := played_counts(result)) != coords[SPAN[1]]).any():
            coords[SPAN[1]] = xr.Variable(counts.dims, counts.to_numpy(), coords[SPAN[1]].attrs)
    coords["statistic"] = xr.Variable("statistic", names, about)
    return xr.Dataset(variables, coords, dict(result.attrs)).drop_encoding()


def compare(
    result: xr.Dataset, baseline: Hashable = "OGD", variable: str = "regret", confidence: float = 0.95
) -> xr.Dataset:
    """Summarise each learner's difference from the one labelled `baseline`, replicate by replicate.

    All learners face the same random environment in a replicate. Pairing them cancels the noise that they share, so
    the paired t interval is usually much narrower than those of `summarize`.

    Parameters
    ----------
    result : xarray.Dataset
        From `simulate`, `sweep` or `load`, with at least two learners. A summary must come from a run with this
        ``baseline=``.

    Returns
    -------
    xarray.Dataset
        As from `summarize`, for the other learners. Its one variable has the name `variable` and holds the learner's
        value minus the baseline's: ``upper`` below zero means less regret than the baseline. Identical replicates,
        whose interval has no width, get a warning.

    Examples
    --------
    >>> regret = ("learner", "replicate"), [[1.0, 11.0], [3.0, 13.0]]
    >>> result = xr.Dataset({"regret": regret}, {"learner": ["Ader", "OGD"]})
    >>> compare(result).regret.sel(learner="Ader", statistic=["lower", "upper"]).values
    array([-2., -2.])
    """
    array = get_variable(result, variable)
    array = _kept_differences(result, baseline, variable) if is_summary(array) else array
    array = array if "learner" in array.dims else array.expand_dims("learner")
    labels = array["learner"].to_numpy().tolist()
    if not (others := [place for place, label in enumerate(labels) if str(label) != str(baseline)]):
        raise ValueError(f"compare needs at least two learners, but {variable!r} in this result has only one")
    if not is_summary(array):
        if labels.count(baseline) != 1:
            raise ValueError(f"baseline={baseline!r} must name exactly one of the learners {listing(labels)}")
        about = {"long_name": f"{long_name(array)} minus that of {baseline}", "baseline": str(baseline)}
        # Unsigned counts would wrap round, and booleans cannot be subtracted.
        array = array.astype(np.float64, copy=False)
        array = array - array.variable.isel(learner=labels.index(baseline))
        array.attrs = about
    paired = summarize(xr.Dataset({variable: array.isel(learner=others)}, attrs=result.attrs), confidence)
    _warn_of_copies(result, baseline, paired[variable])
    return paired


def held_differences(summary: xr.Dataset, variable: str) -> xr.DataArray | None:
    """Return the differences in a variable that a summary has, from a run with a baseline or from `compare`."""
    held = (summary[name] for name in (f"{variable}_difference", variable) if name in summary)
    return next((each for each in held if "baseline" in each.attrs), None)


def _kept_differences(summary: xr.Dataset, baseline: Hashable, variable: str) -> xr.DataArray:
    array = held_differences(summary, variable)
    if array is None or array.attrs["baseline"] != str(baseline):
        other = "" if array is None else f", only from {array.attrs['baseline']!r}"
        raise ValueError(
            f"this summary holds no differences in {variable!r} from {baseline!r}{other}, and pairing needs the "
            f'replicates: compare those, or run the study with keep="summary", baseline={baseline!r}, which keeps the '
            "differences in loss, regret and mistakes"
        )
    return array


def _warn_of_copies(result: xr.Dataset, baseline: Hashable, paired: xr.DataArray) -> None:
    """Deterministic learners on one data set repeat one run, and an interval of no width would pass for certainty."""
    if not (suspects := _without_spread(paired)):
        return
    # A difference can be constant by right, as one in the gradient queries is. The losses show whether runs differ.
    runs = result["loss" if "loss" in result else paired.name]
    if "learner" not in runs.dims or sample_dim(result) not in runs.dims:
        return
    copied = _without_spread(summarize(runs.to_dataset())[runs.name])
    if str(baseline) in copied and (labels := [label for label in suspects if label in copied]):
        warnings.warn(
            f"the replicates of {listing([*labels, baseline])} are identical, so their intervals have no width and "
            "show nothing about chance. To vary the order of one data set between replicates, use Replay.shuffled",
            stacklevel=3,
        )


def _without_spread(summary: xr.DataArray) -> list[str]:
    """The learners that, at some point of a sweep, have an interval but never one of any width."""
    found = estimate(summary, summary["statistic"].attrs["confidence"])
    dims = cell_dims(summary)
    widths = xr.Variable(dims, np.where(found["upper"] > found["lower"], 2, found["upper"] == found["lower"]))
    within = dims[dims.index("learner") + 1 :]
    flat = (widths.max(within) == 1).transpose("learner", ...).to_numpy()
    return [str(label) for label, own in zip(summary["learner"].to_numpy(), flat, strict=True) if own.any()]
