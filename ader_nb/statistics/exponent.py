"""The exponents of a power law through the means or a quantile, with bootstrap intervals."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from ader_nb.parts import checks
from ader_nb.statistics.bootstrap import percentiles, resampled_means, resampled_quantiles
from ader_nb.statistics.estimates import estimate, replicate_counts
from ader_nb.statistics.inputs import (
    cell_dims,
    check_confidence,
    get_variable,
    is_summary,
    last_checkpoint,
    listing,
    long_name,
    sample_dim,
    with_replicates,
)
from ader_nb.statistics.quantiles import check_levels, quantiles
from ader_nb.statistics.sample import Floats, Sample
from ader_nb.statistics.spans import without_unplayed
from ader_nb.statistics.tails import TAIL

_FITTED = ("exponent", "lower", "upper", "prefactor")
_ROUNDS = ("time", "checkpoint")
# What a logarithm does not share with the others must be this much of its spread, and this many times its noise.
_LEAST_APART, _LEAST_SIGNAL = 0.02, 2


def fit_exponent(
    result: xr.Dataset,
    along: str | Sequence[str] = "horizon",
    variable: str = "regret",
    confidence: float = 0.95,
    *,
    quantile: float | None = None,
    over: str | Sequence[str] | None = None,
    resamples: int = 2000,
    seed: int = 0,
) -> xr.Dataset:
    """Fit ``mean = prefactor * along ** exponent`` by least squares on the logarithms.

    The points of a sweep share their random numbers, so their errors are correlated. The bootstrap keeps that: a
    resample draws replicates with replacement, and uses the same ones at every point of the grid.

    Parameters
    ----------
    result : xarray.Dataset
        Usually from `sweep`. Of a sweep's curves, the last round is used. It may be a summary, or have no replicates.
    along : str or list of str
        A swept number, ``"time"``, or a measured variable such as ``"path_length"``, whose mean is used. It must be
        positive. A list fits a product of powers, one for each.
    quantile : float, optional
        A level such as 0.99, to fit that quantile of `variable` in place of its mean.
    over : str or list of str, optional
        The dimensions whose points make one fit, beside those of the swept names in `along`. For measured variables
        the default is the other swept dimensions, unless they outnumber those variables, or else the rounds.
    resamples, seed : int
        Of the bootstrap. Its draws do not depend on how the result is chunked.

    Returns
    -------
    xarray.Dataset
        ``exponent``, the ends ``lower`` and ``upper`` of its interval, and ``prefactor``, over the remaining
        dimensions, with the result's attributes. For a list, the first three also have the dimension ``along``. Where
        a mean is not positive and finite, or is within Monte Carlo error of zero, a warning says which are NaN.

    Notes
    -----
    The interval is the percentile one, widened for few replicates as Student's is from the normal one. It covers Monte
    Carlo error only, and does not say whether a power law fits. That of a summary allows for any correlation between
    the points, and is wider.

    Examples
    --------
    >>> regret = ("horizon", "replicate"), [[9.0, 11.0], [90.0, 110.0]]
    >>> result = xr.Dataset({"regret": regret}, {"horizon": [100, 10_000]})
    >>> round(float(fit_exponent(result).exponent), 6)
    0.5
    """
    result, names, confidence = with_replicates(result), _names("along", along), check_confidence(confidence)
    resamples, seed = checks.whole("resamples", resamples, 100), checks.whole("seed", seed, 0)
    if quantile is not None and (check_levels("quantile", quantile).size > 1 or quantile in (0, 1)):
        raise ValueError(f"quantile must be one level strictly between 0 and 1, such as 0.99, got {quantile!r:.80}")
    data, dims = _points(result, variable, names, None if over is None else _names("over", over))
    array = without_unplayed(data[variable])
    cells = {dim: array.sizes[dim] for dim in cell_dims(array)}
    fits = {dim: size for dim, size in cells.items() if dim not in dims}
    for key in {*_FITTED, "along"} & fits.keys():
        raise ValueError(f"the swept {key!r} is also a name in the fit: write result.rename({key}='{key}_choice')")
    kept = {name: coord for name, coord in array.coords.items() if set(coord.dims) <= fits.keys()}
    coords = {name: coord.variable.compute() for name, coord in kept.items() if name not in (*_FITTED, "along")}

    def by_fit(rows: xr.Variable) -> Any:
        """Some rows of values over the cells, as (row, fit, point)."""
        spread = rows.set_dims({"row_": rows.sizes.get("row_", 1)} | fits | {dim: cells[dim] for dim in dims})
        return spread.to_numpy().reshape(len(spread), int(np.prod([*fits.values()])), -1)

    def logarithms(name: str, level: float | None = None) -> Floats:
        """The estimate in row 0. Below it are the resamples, or a summary's two ends, or nothing if it is exact."""
        own = without_unplayed(data[name])
        if sample_dim(data) not in own.dims:
            return _logarithm(by_fit(own.variable))
        if level is None and not is_summary(own):
            rows = resampled_means(Sample(own), resamples, seed)
        elif level is None:
            rows = np.stack([estimate(own, confidence)[key] for key in ("mean", "lower", "upper")])
        else:
            rows = quantiles(data, level, name, confidence)[name].transpose("quantile", "statistic", ...).to_numpy()[0]
            if not is_summary(own):
                rows = np.concatenate([rows[:1], resampled_quantiles(Sample(own), level, rows[0], resamples, seed)])
        return _logarithm(by_fit(xr.Variable(("row_", *cell_dims(own)), rows)))

    def labelled(values: Any) -> xr.DataArray:
        """Values over (fit, exponent) or over the fits."""
        if values.ndim == 1 or isinstance(along, str):
            return xr.DataArray(values.reshape(tuple(fits.values())), coords, list(fits))
        return xr.DataArray(values.reshape(*fits.values(), -1), coords | {"along": names}, [*fits, "along"])

    x, y = np.stack(np.broadcast_arrays(*map(logarithms, names)), axis=-1), logarithms(variable, quantile)
    _check_design(x, names, dims)
    fewest = by_fit(replicate_counts(array))[0].min(axis=-1).astype(np.int64)
    interval: dict[str, object] = {"confidence": confidence}
    exponent = _slopes(x[0], y[0])
    if is_summary(array):
        ends = _widest(x, y, exponent)
    else:
        slopes = _slopes(x[1:] if len(x) > 1 else x, y[1:]).reshape(resamples, -1)
        ends = percentiles(slopes, confidence, fewest.repeat(len(names))).reshape(2, *exponent.shape)
        interval |= {"resamples": resamples, "seed": str(seed)}
    prefactor = np.exp(y[0].mean(axis=-1) - (exponent * x[0].mean(axis=-2)).sum(axis=-1))
    lower, upper = np.where(np.isfinite(exponent) & np.isfinite(ends).all(axis=0), ends, np.nan)

    what, where = "mean" if quantile is None else f"{quantile:g} quantile", " and ".join(names)
    measured = "".join(f" or the mean of {name!r}" for name in names if name in data.data_vars)
    subject, failed = f"the {what} of {variable!r}{measured}", np.isnan(prefactor)
    _warn(labelled(failed), f"{subject} is not positive and finite at every {where}, so the exponent is NaN")
    beyond = "" if quantile is None else ", or of the last replicate,"
    _warn(
        labelled(np.isnan(lower).any(axis=-1) & ~failed & (fewest > 1)),
        f"{subject} is within Monte Carlo error of zero{beyond} at some {where}, so the interval is NaN",
    )

    what += f"{' of' * (quantile is not None)} {long_name(array)}"
    name = f"exponent of {what} in {where}"
    fitted = {
        "exponent": (exponent, {"long_name": name}),
        "lower": (lower, {"long_name": f"{name}, lower limit", **interval}),
        "upper": (upper, {"long_name": f"{name}, upper limit", **interval}),
        "prefactor": (prefactor, {"long_name": f"fitted {what} at {' = '.join(names)} = 1"}),
    }
    variables = {key: labelled(values).assign_attrs(attrs) for key, (values, attrs) in fitted.items()}
    return xr.Dataset(variables, attrs=dict(result.attrs))


def _names(argument: str, value: Any) -> list[str]:
    names = [value] if isinstance(value, str) else value
    if not (isinstance(names, list | tuple) and names and all(isinstance(name, str) for name in names)):
        raise TypeError(f"{argument} must be a name such as 'horizon', or a list of names, got {value!r:.80}")
    return list(names)


def _points(
    result: xr.Dataset, variable: str, names: list[str], over: list[str] | None
) -> tuple[xr.Dataset, list[str]]:
    """Return what a fit reads, at the rounds that it uses, and the dimensions of its points."""
    get_variable(result, variable)
    measured = [name for name in names if name in result.data_vars]
    wanted = [name for name in (variable, variable + TAIL, *measured) if name in result]
    if not {*names, *(over or ())} & set(_ROUNDS):
        data = xr.Dataset({name: last_checkpoint(result[name]) for name in wanted})
    elif "time" in result.coords and result["time"].ndim == 1:
        data = result[wanted].isel({result["time"].dims[0]: result["time"].notnull().to_numpy()})
    else:
        data = result[wanted]
    array = data[variable]
    swept = [str(points_along(array, name)[name].dims[0]) for name in names if name not in measured]
    free = [dim for dim in cell_dims(array) if dim not in (*swept, "learner") and array.sizes[dim] > 1]
    if over is not None:
        swept += [str(array["time"].dims[0]) if name == "time" and name in array.coords else name for name in over]
    elif measured:
        others = [dim for dim in free if dim not in _ROUNDS] or ([] if swept else free)
        if len(others) > len(measured) or not (others or swept):
            raise ValueError(
                f"along={measured[0]!r} is measured, so the fit must know which points to use: name their dimensions "
                f"with over=, from {listing(free)}"
            )
        swept += others
    for dim in swept:
        if dim not in cell_dims(array):
            raise ValueError(f"over={dim!r} is not a swept dimension of {variable!r}, which has {listing(free)}")
    for name in measured:
        if data[name].dtype.kind not in "iuf" or not set(data[name].dims) <= set(array.dims):
            raise ValueError(f"along={name!r} must hold one number for each value of {variable!r}")
    return data, list(dict.fromkeys(swept))


def points_along(array: xr.DataArray, along: str) -> xr.DataArray:
    """Return the values to fit, once `along` is known to be fit for a logarithmic axis."""
    if not isinstance(along, str):
        raise TypeError(f"along must be the name of a coordinate, such as 'horizon', got {along!r}")
    if along not in _ROUNDS:
        array = last_checkpoint(array)
    choices = [name for name, coord in array.coords.items() if coord.ndim == 1 and coord.dims != (sample_dim(array),)]
    if along in array.coords and array[along].ndim > 1:
        raise ValueError(f"along={along!r} varies over {listing(array[along].dims)}; select one point of the sweep")
    if along not in choices:
        numeric = [name for name in choices if array[name].dtype.kind in "iuf"]
        raise ValueError(f"along={along!r} is not swept in this result; its numeric coordinates are {listing(numeric)}")
    if along == "time":
        array = array.isel({array[along].dims[0]: array[along].notnull().to_numpy()})
    grid = array[along].to_numpy()
    if grid.dtype.kind not in "iuf":
        raise ValueError(f"along={along!r} must hold numbers, got {listing(grid)}; give it some with assign_coords")
    usable = np.isfinite(grid) & (grid > 0)
    if not usable.all():
        raise ValueError(
            f"along={along!r} must be positive and finite to have a logarithm, got {grid[~usable][0]}; "
            "leave that point out with result.sel"
        )
    if len(np.unique(grid)) < 2:
        raise ValueError(f"along={along!r} needs at least two different values for a slope, got {grid.tolist()}")
    return array


def _logarithm(means: Floats) -> Floats:
    logs = np.full(means.shape, np.nan)
    return np.log(means, out=logs, where=np.isfinite(means) & (means > 0))


def _check_design(x: Floats, names: list[str], dims: list[str]) -> None:
    """Refuse logarithms over (row, fit, point, name) from which rounding, noise or a slight bend would make exponents.

    The path length of a random walk is nearly proportional to T, and a fit of both gives the likes of T^54 P^-53.
    """
    x = x[:, np.isfinite(x[0]).all(axis=(1, 2))]
    x = x - x.mean(axis=2, keepdims=True)
    noise = np.nan_to_num(x - x[0]).var(axis=2).mean(axis=0)
    # In units of what each name must vary by, apart from the others.
    needed = np.sqrt(np.maximum((_LEAST_APART * x[0].std(axis=1)) ** 2 + _LEAST_SIGNAL**2 * noise, 1e-14) * x.shape[2])
    if (np.linalg.matrix_rank(x[0] / needed[:, None], tol=1) < len(names)).any():
        fault = "is the same at every point" if len(names) == 1 else "are constant or powers of one another"
        raise ValueError(
            f"over {listing(dims)}, along={listing(names)} {fault}, or nearly so, or so within Monte Carlo error. That "
            "settles no exponent: sweep what changes each"
        )


def _weights(x: Floats) -> Any:
    """From x over (..., point, name), what each point's y adds to each least-squares slope, over (..., name, point)."""
    known = np.isfinite(x).all(axis=(-2, -1), keepdims=True)
    return np.where(known, np.linalg.pinv(np.where(known, x - x.mean(axis=-2, keepdims=True), 0.0)), np.nan)


def _slopes(x: Floats, y: Floats) -> Any:
    return np.einsum("...np,...p->...n", _weights(x), y - y.mean(axis=-1, keepdims=True))


def _widest(x: Floats, y: Floats, slopes: Floats) -> Any:
    """The least and the greatest slopes when each point lies anywhere between the ends in its rows 1 and 2."""
    weights, centred = _weights(x[0]), x[0] - x[0].mean(axis=-2, keepdims=True)
    moves = [weights * (y[1:] - y[0])[:, :, None]]
    if len(x) > 1:
        # The slopes' derivatives in a measured x, over (fit, slope, point, name).
        residuals = y[0] - y[0].mean(axis=-1, keepdims=True) - np.einsum("fpn,fn->fp", centred, slopes)
        pulls = np.einsum("fsq,fnq,fp->fspn", weights, weights, residuals) - np.einsum("fsp,fn->fspn", weights, slopes)
        moves += list(np.moveaxis(pulls * (x[1:] - x[0])[:, :, None], -1, 0))
    return slopes + np.array([np.min(moves, axis=1), np.max(moves, axis=1)]).sum(axis=(1, -1))


def _warn(failed: xr.DataArray, message: str) -> None:
    places = np.argwhere(failed.to_numpy())
    if len(places):
        first = ", ".join(
            f"{dim}={failed[dim].to_numpy()[index]}" for dim, index in zip(failed.dims, places[0], strict=True)
        )
        more = f" and {len(places) - 1} more" if len(places) > 1 else ""
        warnings.warn(f"{message} for {first}{more}" if first else message, stacklevel=3)
