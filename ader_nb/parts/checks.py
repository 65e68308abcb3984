"""Checks of arguments. Each returns the normal form, or raises an error that names the argument and its value.

A built-in part declares them on its fields. `share: Annotated[float, number, 0, 1]` has `Part.__post_init__` call
`number("share", value, 0, 1)`, and with `| None` after it None passes too. A `bool` or a kind of part needs no more.
A part writes its own `__post_init__` only for a check that involves two arguments, or names the part.
"""

import difflib
import inspect
import math
import numbers
import sys
from collections.abc import Callable, Iterable, Sequence
from types import NoneType
from typing import Annotated, Any, TypeVar, get_args, get_origin

import numpy as np

from ader_nb.data import tables
from ader_nb.lanes import Vector
from ader_nb.limits import LARGEST_SCALE, SMALLEST_SCALE

T = TypeVar("T")

#: The relative slack in checks of G, of membership and of non-expansion, since plain rounding exceeds exact limits.
TOLERANCE = 1e-9
#: The same for numbers that were float32: a few roundings of that type.
SINGLE_TOLERANCE = 5e-7

array = tables.numbers_of


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _unwrap(value: Any) -> Any:
    return value.item() if getattr(value, "shape", None) == () and hasattr(value, "item") else value


def whole(name: str, value: Any, least: int = 1, most: float = math.inf) -> int:
    """A whole number. `1e4` is one, and `2.5` is not."""
    value = _unwrap(value)
    if not _is_number(value):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not (isinstance(value, int) or float(value).is_integer()) or not least <= value <= most:
        limits = f"from {least} to {most}" if most < math.inf else f"of at least {least}"
        raise ValueError(f"{name} must be a whole number {limits}, not {value!r}")
    return int(value)


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """A finite number from `low` to `high`."""
    value = _unwrap(value)
    if not _is_number(value):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not (abs(value) <= sys.float_info.max and low <= value <= high):
        limits = f" from {low:g} to {high:g}" if high < math.inf else f" of at least {low:g}" if low > -math.inf else ""
        raise ValueError(f"{name} must be a finite number{limits}, not {value!r}")
    return float(value)


def positive(name: str, value: Any) -> float:
    """A finite number above 0."""
    if (result := number(name, value)) <= 0:
        raise ValueError(f"{name} must be positive, not {value!r}")
    return result


def open_fraction(name: str, value: Any, example: float) -> float:
    """A number above 0 and below 1."""
    if not 0 < (result := number(name, value)) < 1:
        raise ValueError(f"{name} must be above 0 and below 1, such as {example:g}, not {result:g}")
    return result


def optional_positive(name: str, value: Any) -> float | None:
    """None, or a finite number above 0."""
    return None if value is None else positive(name, value)


def gradient_bound(name: str, value: Any) -> float | None:
    """None, or a declared G whose square neither overflows nor underflows."""
    if value is None:
        return None
    return number(name, positive(name, value), SMALLEST_SCALE, LARGEST_SCALE)


def flag(name: str, value: Any) -> bool:
    """True or False."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def suggestion(value: Any, options: Iterable[str]) -> str:
    """The end of an error message: the closest valid name if there is one, and all of them."""
    names = {option.lower(): option for option in options}
    close = difflib.get_close_matches(str(value).lower(), names, n=1)
    return (f"did you mean {names[close[0]]!r}? " if close else "") + f"Choose from: {', '.join(names.values())}"


def choice(name: str, value: Any, options: Sequence[str]) -> str:
    """One of some names, in any letter case."""
    for option in options:
        if isinstance(value, str) and value.lower() == option.lower():
            return option
    raise ValueError(f"{name} cannot be {value!r}; {suggestion(value, options)}")


def instance(name: str, value: Any, kind: type[T]) -> T:
    """A part of some kind."""
    if isinstance(value, type) and issubclass(value, kind):
        raise TypeError(f"{name} is the class {value.__name__}; call it, as in {value.__name__}(...)")
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be an instance of {kind.__name__}, not {value!r}")
    return value


def each(name: str, values: Any, check: Callable[[str, Any], T], of: str) -> tuple[T, ...]:
    """A list of one value or more, each of which passes `check`."""
    if not isinstance(values, list | tuple):
        raise TypeError(f"{name} must be a list of {of}, not {values!r}")
    if not values:
        raise ValueError(f"{name} is empty: give a list of {of}")
    return tuple(check(f"{name}[{i}]", value) for i, value in enumerate(values))


def is_function(value: Any) -> bool:
    """Whether a value is a Python function, or one that Numba has wrapped."""
    return inspect.isfunction(getattr(value, "py_func", value))


def function(name: str, value: Any, arguments: str) -> Any:
    """A Python function of two arguments, unwrapped."""
    if not is_function(value):
        raise TypeError(f"{name} must be a function of ({arguments}), not {value!r}")
    value = getattr(value, "py_func", value)
    if len(taken := inspect.signature(value).parameters) != 2:
        raise TypeError(f"{value.__name__} must take two arguments, ({arguments}), but takes ({', '.join(taken)})")
    return value


def points(name: str, value: Any, dim: int, *ndims: int) -> Vector:
    """An array whose last axis is a point of a domain of dimension `dim`."""
    result = array(name, value, *ndims)
    if result.shape[-1:] != (dim,):
        found = f"{result.shape[-1]} {'columns' if result.ndim > 1 else 'entries'}" if result.ndim else "no axis"
        raise ValueError(f"{name} has {found}, but the domain has dim={dim}")
    return result


def is_single(value: Any) -> bool:
    """Whether a value has no axes. A ragged list has, though NumPy cannot count them."""
    return not isinstance(value, list | tuple) and np.ndim(value) == 0


def labels(value: Any) -> Vector:
    """Class labels as −1 and +1, from those, from 0 and 1, or from booleans."""
    given = np.asarray(value, np.float64)
    if not (np.abs(given) == 1).all() and not ((given == 0) | (given == 1)).all():
        found = np.unique(given)
        shown = ", ".join(f"{label:g}" for label in found[:8]) + ", ..." * (len(found) > 8)
        raise ValueError(f"labels must be -1/+1, 0/1 or booleans, but they are {shown}")
    return np.where(given > 0, 1.0, -1.0)


def number_or_vector(name: str, value: Any, dim: int) -> float | Vector:
    """One number for all coordinates, or one for each."""
    return number(name, value) if is_single(value) else points(name, value, dim, 1)


def positive_sequence(name: str, value: Any) -> Vector:
    """A sequence of finite numbers above 0."""
    result = array(name, value, 1)
    if (result <= 0).any():
        raise ValueError(f"{name} must be positive, but entry {np.argmax(result <= 0)} is {result[result <= 0][0]}")
    return result


def long_enough(name: str, length: int, horizon: int) -> None:
    """Refuse a horizon that outruns some data."""
    if length < horizon:
        raise ValueError(f"horizon={horizon} is longer than {name}, which has {length} rounds")


Whole = Annotated[int, whole]
Positive = Annotated[float, positive]
OptionalPositive = Annotated[float | None, optional_positive]
NonNegative = Annotated[float, number, 0.0]
Fraction = Annotated[float, number, 0.0, 1.0]
PositiveSequence = Annotated[Any, positive_sequence]


def declared(name: str, hint: Any, parts: type) -> tuple[Any, Callable[[Any], None]]:
    """A field's type as users see it, and what checks that field of a part. `parts` is the base of all parts."""
    optional = get_args(hint)[1:] == (NoneType,)
    kind, check, details = get_args(hint)[0] if optional else hint, None, []
    if get_origin(kind) is Annotated:
        kind, check, *details = get_args(kind)
        hint = kind | None if optional and kind is not Any else kind
    elif kind is bool:
        check = flag
    is_part = isinstance(kind, type) and issubclass(kind, parts)

    def run(part: Any) -> None:
        if not (check or is_part) or ((value := getattr(part, name)) is None and optional):
            return
        if check:
            setattr(part, name, check(name, value, *details))
        else:
            instance(name, value, kind)

    return hint, run
