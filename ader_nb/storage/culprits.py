"""Find what in a Dataset a format refused. The libraries' own errors rarely say."""

import contextlib
import warnings
from collections.abc import Callable, Iterator

import xarray as xr

from ader_nb.storage.common import plain


@contextlib.contextmanager
def naming_the_culprit(dataset: xr.Dataset, suffix: str, rehearse: Callable[[xr.Dataset], None]) -> Iterator[None]:
    """If a write fails, try each attribute and each variable alone, and name the first that fails too."""
    try:
        yield
    except (OSError, NotImplementedError):  # These say what is wrong.
        raise
    except Exception as error:
        for name, advice, piece in _pieces(dataset):
            try:
                with warnings.catch_warnings(action="ignore"):
                    rehearse(plain(piece))
            except Exception:
                raise TypeError(f"{name}, which a {suffix} result cannot hold: {advice}") from error
        raise


def _pieces(dataset: xr.Dataset) -> Iterator[tuple[str, str, xr.Dataset]]:
    for key, value in dataset.attrs.items():
        yield f"attribute {key!r} is {value!r:.60}", "make it a string", xr.Dataset(attrs={key: value})
    for name, variable in dataset.variables.items():
        for key, value in variable.attrs.items():
            piece = xr.Dataset({"variable": ((), 0, {key: value})})
            yield f"attribute {key!r} of {name!r} is {value!r:.60}", "make it a string", piece
        # Plain numbers are never the trouble, and they may be large or lazy.
        if variable.dtype.kind not in "biuf" and variable.chunks is None:
            kind = "coordinate" if name in dataset.coords else "variable"
            advice = f"make it numbers or strings, as with result[{name!r}] = result[{name!r}].astype(str)"
            piece = xr.Dataset({"variable": (variable.dims, variable.data)})
            yield f"the {kind} {name!r} has values of type {variable.dtype}", advice, piece
