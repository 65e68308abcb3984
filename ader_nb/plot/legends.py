"""Legends that cover no data: where Matplotlib finds a free place in the axes, or else one under the whole figure."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ader_nb.plot.text import as_typed
from ader_nb.statistics.sample import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, SubFigure
    from matplotlib.legend import Legend
    from matplotlib.lines import Line2D

# In points, around a legend in the axes. It allows for markers, and for a layout that still shifts.
_CLEARANCE = 4
#: The share of a figure's height that a legend under it can take without crowding the axes.
SHARE = 0.25
_GID = "ader_nb legend"
# The attribute of the library's lines that holds what stands for each in a legend of several panels.
_ENTRY = "ader_nb_entry"


def draw_line(ax: Axes, x: Floats, y: Floats, label: str, look: Mapping[str, Any], remark: str = "") -> None:
    """Draw a line that the legend lists. A label in `look` is the user's, and follows Matplotlib's rules."""
    (line,) = ax.plot(x, y, **look)
    if "label" not in look:
        named(line, label + remark, label)


def named(line: Line2D, label: str, brief: str, **look: Any) -> None:
    """Give a line an entry that reads as `label`, or as `brief` with this `look` where other panels share it."""
    line.set_label(as_typed(label))
    setattr(line, _ENTRY, entry := type(line)([], []))
    entry.update_from(line)
    entry.set(label=as_typed(brief), **look)


def legend(figure: Figure | SubFigure, **options: Any) -> Legend:
    """Give all the panels of a figure one legend, under them, in place of their own.

    It lists each learner once, and your own lines that have a label. What differs between panels, such as a fitted
    slope, stays in them. The figure gets Matplotlib's constrained layout, which makes the room.

    Parameters
    ----------
    figure : matplotlib.figure.Figure
        At its final size, which sets the number of columns.
    **options
        For ``figure.legend``, such as ``ncols=2`` or ``loc="outside right upper"``.
    """
    from matplotlib.figure import FigureBase

    if not isinstance(figure, FigureBase):
        raise TypeError(f"figure must be a matplotlib Figure, such as ax.figure, got {type(figure).__name__}")
    panels = [ax for ax in figure.axes if _handles(ax)]
    if not panels:
        raise ValueError("nothing in this figure has a label: draw the plots first, and then call plot.legend")
    whole: Any = figure.figure
    if not whole.get_constrained_layout():
        whole.set_layout_engine("constrained")
    for old in [*filter(None, (ax.get_legend() for ax in panels)), *_shared(figure)]:
        old.remove()
    if len(panels) == 1:
        made = _under(figure, _handles(panels[0]), options)
        if made.get_window_extent().height <= SHARE * figure.bbox.height:
            return made
        made.remove()
    handles = [getattr(handle, _ENTRY, handle) for ax in panels for handle in _handles(ax)]
    return _under(figure, list({_look(handle): handle for handle in handles}.values()), options)


def add_legend(ax: Axes) -> None:
    """Give one plot its legend. If that would cover data, or the figure has one for all its panels, it goes there."""
    if handles := _handles(ax):
        ax.autoscale_view()
        ax.apply_aspect()
        if _shared(ax.figure) or not _is_clear(ax, _make(ax, handles, loc="best")):
            legend(ax.figure)


def _shared(figure: Figure | SubFigure) -> list[Legend]:
    return [each for each in figure.legends if each.get_gid() == _GID]


def _handles(ax: Axes) -> list[Any]:
    listed = ax.get_legend_handles_labels()[0]
    # Matplotlib leaves out a label that starts with an underscore, but a learner may have one.
    lines = [line for line in ax.lines if hasattr(line, _ENTRY) or line in listed]
    return lines + [each for each in listed if each not in lines]


def _look(handle: Any) -> tuple[str, str]:
    """Lines of one label are one entry only if they have one colour."""
    return handle.get_label(), str(handle.get_color()) if hasattr(handle, "get_color") else ""


def _make(owner: Any, handles: Sequence[Any], **options: Any) -> Legend:
    from matplotlib import rcParams

    size = "small" if rcParams["legend.fontsize"] == "medium" else None
    # The lines are long enough to show their dashes.
    look = {"frameon": False, "fontsize": size, "handlelength": 3.2, "labelspacing": 0.3, "handletextpad": 0.5}
    made: Legend = owner.legend(handles, ["-"] * len(handles), **look | options)
    made.set_gid(_GID)
    for text, handle in zip(made.get_texts(), handles, strict=True):
        text.set_text(handle.get_label())
    return made


def _under(figure: Figure | SubFigure, handles: Sequence[Any], options: dict[str, Any]) -> Legend:
    """Return the legend of the fewest rows that fits the figure's width."""
    place = {"loc": "outside lower center", "columnspacing": 1.2, "borderpad": 0.1, "borderaxespad": 0.3}
    beside = str(options.get("loc")).startswith(("outside right", "outside left"))
    for ncols in sorted({-(-len(handles) // rows) for rows in range(1, len(handles) + 1)}, reverse=not beside):
        made = _make(figure, handles, **place | {"ncols": ncols} | options)
        if ncols == 1 or "ncols" in options or made.get_window_extent().width <= 0.98 * figure.bbox.width:
            break
        made.remove()
    return made


def _is_clear(ax: Axes, made: Legend) -> bool:
    box = made.get_window_extent()
    shapes = [(line, line.get_path(), False) for line in ax.lines]
    shapes += [(patch, patch.get_path(), patch.get_fill()) for patch in ax.patches]  # type: ignore[misc]
    shapes += [(each, path, True) for each in ax.collections for path in each.get_paths()]  # type: ignore[misc]
    near = box.padded(_CLEARANCE * ax.figure.dpi / 72)
    return all(np.less(box.size, ax.bbox.size)) and not any(
        artist.get_transform().transform_path(path).intersects_bbox(near, filled) for artist, path, filled in shapes
    )
