"""Checks of path budgets, and of other lists of limits."""

import math
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from ader_nb.parts import checks


def check_budget(name: str, value: Any) -> float:
    """A path budget: a number of at least 0, which may be infinite."""
    if (isinstance(value, Real) or getattr(value, "shape", None) == ()) and value == math.inf:
        return math.inf
    try:
        return checks.number(name, value, 0.0)
    except ValueError:
        raise ValueError(f"{name} must be a number of at least 0, or inf for no limit, not {value!r}") from None


def distinct(name: str, values: Any, check: Callable[[str, Any], Any], allow_none: bool = False) -> Any:
    """One number or a sequence of them, checked, sorted and without repeats."""
    many = isinstance(values, Iterable) and not isinstance(values, str | Mapping) and getattr(values, "ndim", 1) > 0
    found = sorted({check(f"each of {name}", each) for each in (values if many else [values])})
    if not (found or allow_none):
        raise ValueError(f"{name} is empty: give at least one")
    return np.array(found)
