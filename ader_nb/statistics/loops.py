"""The statistics' inner loops, compiled when they are first called."""

import functools
from collections.abc import Callable
from typing import Any

from numba import types

from ader_nb.compiler.outermost import compile_outermost


def array(kind: str, ndim: int, *, readonly: bool = False) -> Any:
    """The type of a contiguous array."""
    return types.Array(getattr(types, kind), ndim, "C", readonly=readonly)


#: The types of a block's values, and of which replicates were played.
BLOCK = array("float64", 3, readonly=True), array("boolean", 2, readonly=True)
INDEX = types.int64


def loop(*signature: Any) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Compile a function of these types, which releases the GIL."""

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        compiled = functools.cache(lambda: compile_outermost(function, signature))
        return functools.wraps(function)(lambda *args: compiled()(*args))

    return decorate
