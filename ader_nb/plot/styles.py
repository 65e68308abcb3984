"""The colour, dashes and marker of each learner."""

import hashlib
import weakref
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

# From Okabe and Ito's and Paul Tol's palettes for colour-blind readers, less those too pale for a line on white.
_BLUE, _VERMILION, _BLACK = "#0072B2", "#D55E00", "#000000"
_SHARED = "#009E73", "#E69F00", "#56B4E9", "#CC79A7", "#882255", "#332288"
# In the order in which they are given out, each with its marker.
_COLOURS = dict(zip((*_SHARED, "#999933", _BLUE, _VERMILION, _BLACK), "DP<>Xdpos^", strict=True))

_DASHES = (
    "-",
    *((0, each) for each in [(4, 1.5), (1, 1.2), (5, 1.2, 1, 1.2), (9, 2), (2, 3), (5, 1.2, 1, 1.2, 1, 1.2)]),
    *((0, each) for each in [(1, 1, 1, 4), (8, 1.5, 3, 1.5), (3, 1, 3, 4)]),
)
# Dashes alone tell only this many curves apart at a glance, in grey.
_WITHOUT_MARKERS = 4

# The colour and dashes that each panel has given to its labels.
_GIVEN: weakref.WeakKeyDictionary[Any, dict[str, tuple[str, int]]] = weakref.WeakKeyDictionary()

# A column for each shared colour, and a row for each of the first dashes.
_ROWS = (
    "PassiveAggressive RestartedOGD Sword Ensemble MetaGrad AFLH",
    "SAOL Scream OnlineNewtonStep OptimisticOGD SwordPlusPlus Doubling",
    "Greedy CBCE ExponentiatedGradient DynamicFixedShare MultipleGradientDescent AdaptiveOptimisticOGD",
    "FLH",
)
# The colour, and the place in the list of dashes, that each prefers. Those that are often compared differ in both.
_LIBRARY = {"Ader": (_BLUE, 0), "ImprovedAder": (_VERMILION, 3), "OGD": (_BLACK, 1)} | {
    name: (colour, dashes)
    for dashes, names in enumerate(_ROWS)
    for colour, name in zip(_SHARED, names.split(), strict=False)
}


def _plain(label: str) -> str:
    return "".join(letter for letter in label.casefold().replace("++", "plusplus") if letter not in " _-")


_FIXED = {_plain(name): look for name, look in _LIBRARY.items()}


def _preferred(label: str) -> tuple[str, int]:
    # The built-in hash of a string changes from one process to the next.
    digest = hashlib.sha256(label.encode()).digest()
    return _FIXED.get(_plain(label), (_SHARED[digest[0] % len(_SHARED)], digest[1] % 4))


def _assign(labels: Iterable[str], given: Mapping[str, tuple[str, int]]) -> dict[str, tuple[str, int]]:
    """Give each new label the least used colour and dashes, which are those that it prefers if they are among them."""
    given = dict(given)
    new = sorted(set(labels) - set(given), key=lambda s: ([*_FIXED, _plain(s)].index(_plain(s)), s not in _LIBRARY, s))
    wanted = {part for label in new for part in _preferred(label)}
    for label in new:
        liked, pairs = _preferred(label), Counter(given.values())
        uses = Counter(part for pair in given.values() for part in pair)
        # One that gives way leaves the others what they prefer.
        colour = min(_COLOURS, key=lambda c: (uses[c], c != liked[0], c in wanted))
        dashes = min(range(len(_DASHES)), key=lambda k: (pairs[colour, k], uses[k], k != liked[1], k in wanted))
        given[label] = colour, dashes
    return given


def looks_of(ax: Any, labels: Iterable[str], options: Mapping[str, Any], points: int = 0) -> dict[str, dict[str, Any]]:
    """Return each learner's look, as in the figure's other panels, under the user's options.

    All `points` of a line get a marker if there are a few. Otherwise some do, if there are many learners.
    """
    from matplotlib.cbook import normalize_kwargs
    from matplotlib.lines import Line2D

    labels, options, looks = list(labels), normalize_kwargs(dict(options), Line2D), {}
    for name in options:
        if not hasattr(Line2D, f"set_{name}"):
            raise TypeError(f"{name!r} is neither an argument of this plot nor an option of a line, such as marker=")
    earlier = {label: pair for each in ax.figure.axes for label, pair in _GIVEN.get(each, {}).items()}
    given = _GIVEN[ax] = _assign(labels, earlier)
    for place, label in enumerate(labels):
        colour, dashes = given[label]
        look: dict[str, Any] = {"color": colour, "linestyle": _DASHES[dashes], "markersize": 3.5}
        if 0 < points <= 30:
            look["marker"] = _COLOURS[colour]
        elif len(labels) > _WITHOUT_MARKERS and "marker" not in options:
            look |= {"marker": _COLOURS[colour], "markevery": (0.2 * (place + 1) / len(labels), 0.2)}
        looks[label] = look | options
    return looks


def style(label: object, among: Iterable[object] = ()) -> dict[str, Any]:
    """Return a learner's ``color`` and ``linestyle``, as keywords for ``ax.plot``.

    Each label prefers one style, in every plot and process. The library's learners have fixed ones, found without
    regard to case, spaces, hyphens and underscores.

    Parameters
    ----------
    among : iterable of str
        The labels that share the plot. Up to ten differ in both colour and dashes, as they do in the library's plots:
        of two that prefer the same, one gives way.

    Examples
    --------
    >>> style("Ader")
    {'color': '#0072B2', 'linestyle': '-'}
    """
    if isinstance(among, str) or not isinstance(among, Iterable):
        raise TypeError(f"among must be a list of labels, got {among!r}")
    # Looping over `result.learner` gives DataArrays, whose text is not the label.
    name, *others = (str(each.item() if hasattr(each, "item") else each) for each in (label, *among))
    colour, dashes = _assign([name, *others], {})[name]
    return {"color": colour, "linestyle": _DASHES[dashes]}
