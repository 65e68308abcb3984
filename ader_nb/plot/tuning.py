"""A final value against a swept parameter."""

from typing import Any, Literal

import numpy as np
import xarray as xr

from ader_nb.plot.bands import bands_of, draw_band, draw_bars, with_gaps
from ader_nb.plot.legends import draw_line
from ader_nb.plot.panels import in_panels
from ader_nb.plot.selection import arrange, select, warn_of_gaps
from ader_nb.plot.styles import looks_of
from ader_nb.plot.text import axis_label
from ader_nb.statistics.inputs import cell_dims, last_round, listing, shown


@in_panels
def sweep(
    result: xr.Dataset,
    along: str | None = None,
    variable: str = "regret",
    *,
    confidence: float = 0.95,
    best: Literal["min", "max"] | None = "min",
    ax: Any = None,
    **options: Any,
) -> None:
    """Plot each learner's mean final regret against a swept parameter, with a confidence band and its best value.

    The coordinate `along` goes on the horizontal axis, and may be left out if only one varies. Uneven numbers that span
    more than a factor of 30 get a logarithmic axis. Values that are not all finite numbers are spaced evenly.

    The `best` mean, ``"min"``, ``"max"`` or None, gets a star, and its parameter a place in the legend. Having been
    picked as the best of many, that mean flatters the learner.

    The other arguments, with `col`, `row` and `legend`, are those of `regret`.
    """
    from ader_nb.plot.ticks import fit_scale, name_ticks

    if best not in ("min", "max", None):
        raise ValueError(f"best must be 'min', 'max' or None, got {best!r}")
    array = last_round(select(result, variable))
    coordinate = _swept(array, along)
    array = arrange(array, str(coordinate.dims[0]))
    values = coordinate.to_numpy()
    numeric = values.dtype.kind in "iuf" and np.isfinite(values).all()
    names = [shown(value) for value in values.tolist()]
    x = values.astype(np.float64) if numeric else np.arange(len(values), dtype=np.float64)
    bands = bands_of(array, x, confidence)
    looks = looks_of(ax, bands, options, len(x))

    for place, (label, band) in enumerate(bands.items()):
        look, remark = looks[label], ""
        if not numeric:
            # Side by side, so that the error bars do not hide each other.
            band = band._replace(x=band.x + 0.4 * ((place + 0.5) / len(bands) - 0.5))
        # A learner that the parameter does not touch has no best value.
        if best and len(np.unique(band.mean[~np.isnan(band.mean)])) > 1:
            index = np.nanargmin(band.mean) if best == "min" else np.nanargmax(band.mean)
            remark = f": best at {names[np.argsort(x)[index]]}"
            star = {"markersize": 11, "color": look["color"], "mec": "white", "mew": 0.5, "zorder": 3}
            ax.plot(band.x[index], band.mean[index], "*", **star)
        if numeric:
            draw_band(ax, band, label, look, len(bands), remark)
        else:
            draw_line(ax, band.x, band.mean, label, {"linewidth": 0.6, **look}, remark)
            draw_bars(ax, band, look)
    if numeric:
        fit_scale(ax, x)
    else:
        name_ticks(ax, names)
    ax.set(xlabel=axis_label(coordinate), ylabel=axis_label(array))
    warn_of_gaps(array, with_gaps(bands))


def _swept(array: xr.DataArray, along: str | None) -> xr.DataArray:
    """Return the coordinate for the horizontal axis."""
    dims = [dim for dim in cell_dims(array) if dim != "learner"]
    if along is None:
        varying = [dim for dim in dims if array.sizes[dim] > 1] or dims
        if len(varying) != 1:
            raise ValueError(
                f"plot.sweep needs one swept parameter, and this result has {listing(varying)}"
                + ": name one with along=, and select the others" * bool(varying)
            )
        along = varying[0]
    if not isinstance(along, str):
        raise TypeError(f"along must be the name of a coordinate, such as 'step', got {along!r}")
    if along not in dims and not (along in array.coords and array[along].dims in [(dim,) for dim in dims]):
        raise ValueError(f"along={along!r} is not swept in this result, which varies over {listing(dims)}")
    return array[along]
