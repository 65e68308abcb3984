"""Mean curves with confidence bands and bounds: over time, and over the path budget."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import xarray as xr

from ader_nb.plot.bands import Band, bands_of, between_quantiles, draw_band, with_gaps
from ader_nb.plot.legends import named
from ader_nb.plot.margin import write_beside
from ader_nb.plot.panels import in_panels
from ader_nb.plot.selection import arrange, select, warn_of_gaps
from ader_nb.plot.styles import looks_of
from ader_nb.plot.text import axis_label
from ader_nb.statistics.inputs import BOUNDS, listing
from ader_nb.statistics.summary import compare, held_differences

# A bound is brought into view only if the curves keep at least this share of the axis.
_LEAST_SHARE = 1 / 3


@in_panels
def regret(
    result: xr.Dataset,
    variable: str = "regret",
    *,
    confidence: float = 0.95,
    quantiles: Sequence[float] | None = None,
    bounds: bool | Literal["full"] = False,
    ax: Any = None,
    **options: Any,
) -> None:
    """Plot each learner's mean regret over time, with a confidence band.

    Parameters
    ----------
    result : xarray.Dataset
        From `simulate`, or one point of a sweep with curves. It may be a summary.
    variable : str
        What to plot, such as ``"loss"`` or ``"mistakes"``.
    confidence : float
        The level of the band. It holds for the mean at each round, not for the whole curve at once.
    quantiles : pair of float, optional
        Such as ``(0.05, 0.95)``. The band then lies between these quantiles of the replicates, and so shows their
        spread in place of the mean's error. A summary must come from a run with ``tails=``.
    bounds : bool or "full"
        True adds the mean of each learner's proven bound. One that would flatten the curves runs off the top, and the
        margin gives its last value. ``"full"`` stretches the axis to show them all.
    col, row : str, optional
        A swept dimension, whose values each get a column or a row of panels. The figure is then returned, in place
        of the axes.
    legend : bool
        Whether to add a legend. Panels share one, as from `legend`.
    ax : matplotlib.axes.Axes, optional
        Where to draw, or with `col` or `row`, an array of Axes. By default, in a new figure.
    **options
        For the learners' lines, such as ``marker="s"``.
    """
    array = arrange(select(result, variable), "time")
    bands = bands_of(array, array["time"].to_numpy(), confidence)
    if quantiles is not None:
        bands = between_quantiles(bands, result, variable, quantiles)
    _draw_bounds(ax, result, array, _draw(ax, array, bands, options), bounds)


@in_panels
def difference(
    result: xr.Dataset,
    baseline: str | None = None,
    variable: str = "regret",
    *,
    confidence: float = 0.95,
    ax: Any = None,
    **options: Any,
) -> None:
    """Plot each learner's mean regret minus a baseline's over time, with the paired interval of `compare`.

    Where a band is below the line at zero, that learner has less regret than the `baseline`. By default that is a
    summary's own, or else ``"OGD"``. A summary must come from a run with ``baseline=``, or from `compare`.

    The other arguments, with `col`, `row` and `legend`, are those of `regret`.
    """
    held = held_differences(result, variable)
    subtracted = baseline if baseline is not None else "OGD" if held is None else held.attrs["baseline"]
    # Whatever cannot be drawn is refused before a store is read.
    arrange(select(result, variable), "time")
    array = arrange(select(compare(result, subtracted, variable, confidence), variable), "time")
    bands = bands_of(array, array["time"].to_numpy(), confidence)
    # The others look as they do beside the baseline.
    looks_of(ax, [*bands, str(subtracted)], {})
    _draw(ax, array, bands, options)
    ax.axhline(0, color="0.5", linewidth=0.8, zorder=1)


@in_panels
def profile(
    profile: xr.Dataset,
    *,
    confidence: float = 0.95,
    bounds: bool | Literal["full"] = True,
    ax: Any = None,
    **options: Any,
) -> None:
    """Plot each learner's mean worst-case regret against the comparator's path budget.

    The `profile` is from `regret_profile` or `worst_case`, or a result or summary that holds ``worst_regret``. Budgets
    that span more than a factor of 30 get a logarithmic axis, which is linear near 0 if that is one of them.

    The other arguments, with `col`, `row` and `legend`, are those of `regret`.
    """
    from ader_nb.plot.ticks import fit_scale

    if "path_budget" not in profile.dims:
        raise ValueError(
            f"profile has no 'path_budget' dimension, only {listing(profile.dims)}: "
            "pass what regret_profile returns, or a result that holds 'worst_regret'"
        )
    variable = "worst_regret" if "worst_regret" in profile else "regret"
    array = arrange(select(profile, variable), "path_budget")
    budgets = array["path_budget"].to_numpy()
    if budgets.dtype.kind not in "iuf" or not np.isfinite(budgets).all():
        raise ValueError(f"profile needs finite path budgets to draw, got {budgets.tolist()}; select those first")
    bands = bands_of(array, budgets, confidence)
    _draw_bounds(ax, profile, array, _draw(ax, array, bands, options), bounds)
    fit_scale(ax, budgets)


def _draw(ax: Any, array: xr.DataArray, bands: Mapping[str, Band], options: Mapping[str, Any]) -> dict[str, Any]:
    """Draw the bands of a variable along its last dimension, and return the learners' looks."""
    x = array[array.dims[-1]]
    looks = looks_of(ax, bands, options, len(x) if x.name != "time" or len(x) == 1 else 0)
    for label, band in bands.items():
        draw_band(ax, band, label, looks[label], len(bands))
    ax.set(xlabel=axis_label(x), ylabel=axis_label(array))
    warn_of_gaps(array, with_gaps(bands), stacklevel=7)
    return looks


def _draw_bounds(ax: Any, result: xr.Dataset, array: xr.DataArray, looks: Mapping[str, Any], bounds: object) -> None:
    from matplotlib.lines import Line2D
    from matplotlib.ticker import EngFormatter

    if bounds not in (False, True, "full"):
        raise ValueError(f"bounds must be False, True or 'full', got {bounds!r}")
    if not bounds:
        return
    if (name := BOUNDS.get(str(array.name), "")) not in result:
        raise ValueError(f"the result holds no bound on {array.name!r}; pass bounds=False")
    limits = arrange(select(result, name), dim := str(array.dims[-1]))
    # A logarithmic axis has room for any bound.
    roomy = bounds == "full" or ax.get_yscale() != "linear" or not ax.dataLim.height > 0
    reach, notes = np.inf if roomy else ax.dataLim.y0 + ax.dataLim.height / _LEAST_SHARE, []
    for label, band in bands_of(limits, limits[dim].to_numpy(), 0.95).items():
        if not len(known := band.mean[~np.isnan(band.mean)]):
            continue
        line = Line2D(band.x, band.mean, linewidth=0.8, marker="v", markersize=4, markerfacecolor="white")
        line.set(markevery=max(1, len(known) // 8), color=looks[label]["color"], linestyle=looks[label]["linestyle"])
        named(line, f"{label} bound", "bound", color="0.4", linestyle="-")
        if known.max() <= reach:
            ax.add_line(line)
            ax.autoscale_view()
        else:
            # Unlike add_line, this leaves the limits alone, also when the user draws more later.
            ax.add_artist(line)
            notes.append((known[-1], "↑" + EngFormatter(sep="")(float(f"{known[-1]:.3g}")), line.get_color()))
    write_beside(ax, "bound", notes)
