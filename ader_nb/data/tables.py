"""The one place where a user's data becomes an array: from lists, NumPy, pandas, xarray, Polars, Arrow and SciPy."""

import itertools
import math
import numbers
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ader_nb.lanes import Vector

#: For each axis of some data, a `pandas.Index` of its labels, or None.
Axes = tuple[Any, ...]

#: A sparse matrix is made dense unasked up to this many bytes.
LARGEST_DENSE = 2 * 10**9
# So many entries are copied at a time, and checked while they are in the cache.
_PIECE = 2**17


class Labelled(np.ndarray[Any, Any]):
    """An array that remembers how its owner had labelled it. Whatever is computed from it has no labels.

    A part holds it as it would any array. So the labels last through `replace` and pickling, but are no part of what is
    compared, or of a study's description.
    """

    axes: Axes = ()
    #: For class labels that have been numbered, what each number stands for.
    classes: tuple[Any, ...] = ()

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array.view(np.ndarray)

    def __getitem__(self, index: Any) -> Any:
        return self.view(np.ndarray)[index]

    def __reduce_ex__(self, protocol: Any) -> Any:
        return labelled, (self.view(np.ndarray), self.axes, self.classes)

    def __deepcopy__(self, memo: Any) -> Any:
        return labelled(np.array(self), self.axes, self.classes)

    def __repr__(self) -> str:
        return repr(self.view(np.ndarray))


class TextError(TypeError):
    """There is text where a number should be."""


def labelled(array: Any, axes: Axes, classes: tuple[Any, ...] = ()) -> Any:
    """The array with these labels, if there are any."""
    if not classes and all(each is None for each in axes):
        return array
    result = array.view(Labelled)
    result.axes, result.classes = axes, classes
    return result


def axes_of(array: Any) -> Axes:
    """The labels of each axis of an array."""
    return array.axes if isinstance(array, Labelled) and array.axes else (None,) * np.ndim(array)


def warn(message: str) -> None:
    """Warn at the line of the caller's own code."""
    frame: Any = sys._getframe()
    level = 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "ader_nb":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def _is(value: Any, module: str, *names: str) -> bool:
    """Whether a value is of a class of some library, which this does not import."""
    return module in sys.modules and isinstance(value, tuple(getattr(sys.modules[module], name) for name in names))


def cells(name: str, value: Any) -> tuple[NDArray[Any], Axes]:
    """The entries of some data, whatever they are, and its labels. What is masked comes back as missing."""
    axes: Axes = ()
    if isinstance(value, list | tuple):
        return _from_lists(name, value)
    if isinstance(value, np.ma.MaskedArray):
        value = np.where(np.ma.getmaskarray(value), math.nan, _widened(value.data))
    elif isinstance(value, np.ndarray):
        axes = axes_of(value)
    elif isinstance(value, pd.DataFrame):
        axes = (value.index, value.columns)
        plain = all(isinstance(kind, np.dtype) and kind.kind in "iuf" for kind in set(value.dtypes))
        value = value.to_numpy() if plain else _side_by_side([_column(each) for _, each in value.items()])
    elif isinstance(value, pd.Series):
        axes, value = (value.index,), _column(value)
    elif isinstance(value, xr.DataArray | xr.Dataset):
        value = value.to_dataarray().transpose(..., "variable") if isinstance(value, xr.Dataset) else value
        axes = tuple(_labels_along(value, dim) for dim in value.dims)
    elif _is(value, "pyarrow", "Table", "RecordBatch"):
        return cells(name, value.to_pandas())
    elif _is(value, "polars", "DataFrame"):
        # Its own `to_numpy` would turn a column of dates into numbers.
        axes, value = (None, pd.Index(value.columns)), _side_by_side([each.to_numpy() for each in value.get_columns()])
    elif _is(value, "scipy.sparse", "sparray", "spmatrix"):
        value = _dense(name, value)
    found = np.asarray(value)
    return found, axes or (None,) * found.ndim


def _labels_along(array: xr.DataArray, dim: Any) -> Any:
    labels = array.indexes.get(dim)
    # The axes of the library's own results only count rounds and coordinates, and have the user's labels beside them.
    if "coordinate" in array.dims and labels is not None and labels.dtype.kind == "i":
        beside = array.coords.get({"coordinate": "feature", "time": "date", "replicate": "order"}.get(dim))
        if beside is None or beside.dims != (dim,):
            return None
        return pd.Index(beside.values, name=beside.name if dim == "replicate" else None)
    return labels


def _column(series: Any) -> Any:
    return series.to_numpy(np.float64, na_value=math.nan) if series.dtype.kind in "iuf" else series.to_numpy()


def _widened(array: NDArray[Any]) -> NDArray[Any]:
    """An array that can be joined with numbers, without either becoming the other."""
    if array.dtype.kind in "mM":  # `astype` would turn nanoseconds into integers.
        return np.array(list(array.ravel()), object).reshape(array.shape)
    return array if array.dtype.kind in "biuf" else array.astype(object)


def _side_by_side(columns: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return np.array([_widened(each) for each in columns]).T if columns else np.empty((0, 0))


def _dense(name: str, matrix: Any) -> Any:
    if (size := 8 * math.prod(matrix.shape)) > LARGEST_DENSE:
        raise ValueError(
            f"{name} is a sparse matrix of shape {matrix.shape}, whose dense copy would take {size / 1e9:,.1f} GB: "
            "keep fewer rows or columns, or pass its .toarray() if there is memory for two such copies"
        )
    return matrix.toarray()


def _is_plain(items: Any) -> bool:
    """Whether nested lists hold nothing with a mask or labels, which NumPy would drop."""
    for _ in range(3):
        kinds = set(map(type, items))
        if not kinds <= {list, tuple}:
            return all(kind is np.ndarray or kind is type(None) or issubclass(kind, _SCALARS) for kind in kinds)
        items = list(itertools.chain.from_iterable(items))
    return True


_SCALARS = (numbers.Number, np.generic, str, bytes)


def _from_lists(name: str, items: Any) -> tuple[NDArray[Any], Axes]:
    axes: Axes = ()
    if not _is_plain(items):
        pairs = [cells(name, each) for each in items]
        k, axes = next(((k, own) for k, (_, own) in enumerate(pairs) if any(a is not None for a in own)), (0, ()))
        items = [
            np.asarray(aligned(f"{name}[{j}]", labelled(_widened(array), own), f"{name}[{k}]", axes))[()]
            for j, (array, own) in enumerate(pairs)
        ]
    try:
        found = np.asarray(items)
    except ValueError:
        raise ValueError(f"{name} must be a rectangular array of numbers, but its rows differ in length") from None
    # One word among numbers makes NumPy write them all as text.
    found = np.array(items, object) if found.dtype.kind in "SU" else found
    return found, (None,) * (found.ndim - len(axes)) + axes


def place(index: Sequence[Any], axes: Axes = ()) -> str:
    """Say where an entry is, counting from 0, and what its owner calls that place."""
    words = {0: (), 1: ("row",), 2: ("row", "column"), 3: ("replicate", "row", "column")}.get(len(index))
    if words is None:
        return f" at index {tuple(map(int, index))}"
    names = (_name_at(labels, int(k)) for k, labels in itertools.zip_longest(index, axes))
    return " at " * bool(words) + ", ".join(f"{word} {k}{at}" for word, k, at in zip(words, index, names, strict=True))


def _name_at(labels: Any, k: int) -> str:
    if labels is None or _counts(labels):
        return ""
    if isinstance(labels[k], str):
        return f" ({str(labels[k])!r})"
    return f" ({labels.name} {labels[k]})" if labels.name and labels.dtype.kind in "iu" else f" ({labels[k]})"


def _counts(labels: Any) -> bool:
    return bool(labels.equals(pd.RangeIndex(len(labels))))


def first(where: Any) -> tuple[int, ...]:
    """The index of the first entry that is true."""
    return tuple(int(k) for k in np.unravel_index(np.argmax(where), np.shape(where)))


def numbers_of(name: str, value: Any, *ndims: int) -> Vector:
    """A private C-ordered float64 copy of finite numbers, with one of these numbers of axes, and its labels."""
    found, axes = cells(name, value)
    if found.dtype.kind not in "biuf":
        found = _from_objects(name, _widened(found), axes)
    check_shape(name, found, *ndims)
    result, step = np.empty(found.shape), 1 + _PIECE * len(np.atleast_1d(found)) // found.size
    source, copy = np.atleast_1d(found, result)
    for start in range(0, len(copy), step):
        copy[start : start + step] = source[start : start + step]
        if not np.isfinite(copy[start : start + step]).all():
            index = first(~np.isfinite(result))  # What has not been copied yet comes later.
            raise ValueError(f"{name} has a missing or infinite value ({result[index]}){place(index, axes)}")
    taken: Vector = labelled(result, axes)
    return taken


def check_shape(name: str, found: NDArray[Any], *ndims: int) -> None:
    """Refuse an array that is empty, or has none of these numbers of axes."""
    if ndims and found.ndim not in ndims:
        raise ValueError(f"{name} must have {' or '.join(map(str, ndims))} axes, but has shape {found.shape}")
    if found.size == 0:
        raise ValueError(f"{name} is empty: it has shape {found.shape}")


def _is_real(kind: type) -> bool:
    return issubclass(kind, numbers.Number | np.bool_) and not issubclass(kind, _NOT_REAL)


_NOT_REAL = (complex, np.complexfloating, np.timedelta64)


def _as_float(value: Any) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def spelled_number(value: Any) -> float | None:
    """The finite number that a value is or spells, or None."""
    try:
        number = _as_float(value) if isinstance(value, str) or _is_real(type(value)) else math.nan
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _from_objects(name: str, found: NDArray[Any], axes: Axes) -> Vector:
    flat = np.where(pd.isna(found), math.nan, found).ravel()
    if others := {kind for kind in set(map(type, flat)) if not _is_real(kind)}:
        suspects = [k for k, each in enumerate(flat) if type(each) in others]
        # One "?" turns a whole column of a file into text, and it is the cell to correct.
        k = next((k for k in suspects if spelled_number(flat[k]) is None), suspects[0])
        where = place(np.unravel_index(k, found.shape), axes)
        if not isinstance(flat[k], str):
            raise TypeError(f"{name} must hold real numbers, but has {flat[k]!r:.80}{where}")
        advice = "" if spelled_number(flat[k]) is None else ": convert it, as with .astype(float)"
        raise TextError(f"{name} must hold real numbers, but has the text {str(flat[k])!r:.80}{where}{advice}")
    return np.fromiter(map(_as_float, flat), np.float64, len(flat)).reshape(found.shape)


def is_single_precision(array: Vector) -> Any:
    """Whether each row could have been float32. The values tell, since lists and stored studies forget the type."""
    with np.errstate(over="ignore"):
        return (array.astype(np.float32) == array).all(-1)


def row_norms(rows: Vector) -> Vector:
    """The Euclidean norms along the last axis, also where their squares overflow or underflow."""
    with np.errstate(all="ignore"):
        norms = np.asarray(np.einsum("...j,...j->...", rows, rows), float)
        np.sqrt(norms, out=norms)
        if norms.min() < 1e-140 or norms.max() > 1e140:
            extreme = (norms < 1e-140) | (norms > 1e140)
            norms[extreme] = np.hypot.reduce(np.abs(rows[extreme]), axis=-1)
    return norms


def aligned(name: str, array: Any, other_name: str, others: Axes) -> Any:
    """The array with its last axes in the order of the labels `others`. It is the same object if nothing moves."""
    axes = list(axes_of(array))
    for axis in range(-min(len(axes), len(others)), 0):
        if (order := _order(name, axes[axis], other_name, others[axis])) is not None:
            axes[axis] = axes[axis][order]
            array = labelled(np.take(np.asarray(array), order, axis), tuple(axes), array.classes)
    return array


def _order(name: str, labels: Any, other_name: str, other: Any) -> Any:
    """Where each of `other` is among `labels`, or None to pair them by position. The caller checks the lengths."""
    if labels is None or other is None or len(labels) != len(other) or labels.equals(other):
        return None
    pair = labels, other
    # Beside dates or names, 0, 1, 2, ... is what pandas makes up for data that had no labels.
    if any(map(_counts, pair)) and not all(each.dtype.kind in "iuf" for each in pair):
        return None
    if all(dates_of(each) is not None for each in pair):
        own, others = (pd.Index(dates_of(each)) for each in pair)
    elif any(each.inferred_type == "string" for each in pair):  # A result has its features' names as text.
        own, others = (pd.Index(names_of(each)) for each in pair)
    else:
        own, others = (each.to_flat_index() for each in pair)
    if own.equals(others):
        return None
    if (absent := ~others.isin(own)).any():
        fault = f"{name} lacks {_shown(other[absent])} and has {_shown(labels[~own.isin(others)])} besides"
    elif not others.is_unique:
        fault = f"they are in another order, and {_shown(other[others.duplicated()].unique())} come more than once"
    else:
        return own.get_indexer(others)
    raise ValueError(
        f"{name} and {other_name} cannot be paired by their labels: {fault}. Give them the same labels, or pass "
        f"{name} as .to_numpy() to pair them by position"
    )


def _shown(labels: Any) -> str:
    return f"[{', '.join(map(str, labels[:3]))}{', ...' * (len(labels) > 3)}]"


def runs_backwards(labels: Any) -> bool:
    """Whether labels are dates, perhaps as ISO text, of which nine changes in ten go back. A shuffle's do not."""
    if labels is not None and labels.inferred_type == "string" and "".join(map(str, labels[:1]))[4:5] == "-":
        labels = pd.to_datetime(labels, format="ISO8601", errors="coerce", utc=True)
    if (dates := dates_of(labels)) is None:
        return False
    return bool((dates[1:] < dates[:-1]).sum() > 9 * (dates[1:] > dates[:-1]).sum())


def dates_of(labels: Any) -> NDArray[np.datetime64] | None:
    """Labels as NumPy's dates, in UTC if they have a time zone, or None if they are not dates."""
    if isinstance(labels, pd.PeriodIndex):
        labels = labels.to_timestamp()
    elif labels is not None and labels.inferred_type in ("date", "datetime"):
        labels = pd.to_datetime(labels, utc=True)
    if not isinstance(labels, pd.DatetimeIndex):
        return None
    return np.asarray(labels.tz_convert(None) if labels.tz else labels)


def names_of(labels: Any) -> list[str] | None:
    """Labels as text, or None if they only count."""
    if labels is None or _counts(labels):
        return None
    return [" ".join(map(str, each)) if isinstance(each, tuple) else str(each) for each in labels]
