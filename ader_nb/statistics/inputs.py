"""Checks and selections that the statistics and the plots share."""

from collections.abc import Iterable

import xarray as xr

from ader_nb.parts import checks

#: The variable that bounds each of these.
BOUNDS = {"regret": "bound", "mistakes": "mistake_bound", "worst_regret": "worst_regret_bound"}

_NEED_A_COMPARATOR = ("regret", "comparator_loss", "path_length", "comparator")
_ON_REQUEST = ("decision", "gradient", "weights", "seconds")


def listing(names: Iterable[object]) -> str:
    """Return the names, quoted and separated by commas, for a message."""
    return ", ".join(repr(str(name)) for name in names) or "none"


def shown(label: object) -> str:
    """Return a swept value as text. One that was typed, such as 0.9999999, is not rounded."""
    if isinstance(label, float):
        return f"{label:.14g}" if float(f"{label:.10g}") == float(f"{label:.14g}") else f"{label:g}"
    return ", ".join(map(shown, label)) if isinstance(label, tuple) else "" if label is None else str(label)


def is_summary(data: xr.Dataset | xr.DataArray) -> bool:
    """Whether statistics stand where the replicates were."""
    return "statistic" in data.dims and "replicate" not in data.dims


def sample_dim(data: xr.Dataset | xr.DataArray) -> str:
    """Return ``"replicate"``, or for a summary, ``"statistic"``."""
    return "statistic" if is_summary(data) else "replicate"


def cell_dims(array: xr.DataArray) -> list[str]:
    """Return the dimensions other than the replicates or the statistics."""
    return [str(dim) for dim in array.dims if dim != sample_dim(array)]


def check_result(result: object) -> None:
    """Refuse anything but a Dataset with at least one replicate and none twice, or a summary of one."""
    if not isinstance(result, xr.Dataset):
        hint = f"; to pick one variable, write result[[{result.name!r}]]" if isinstance(result, xr.DataArray) else ""
        raise TypeError(f"result must be a Dataset from simulate, sweep or load, got {type(result).__name__}{hint}")
    if sample_dim(result) not in result.dims:
        raise ValueError(
            f"result has no 'replicate' or 'statistic' dimension, only {listing(result.dims)}: keep a summary's "
            "statistics, and pick one replicate with a list, as in result.isel(replicate=[0])"
        )
    for name, size in result.sizes.items():
        if size == 0:
            raise ValueError(f"result is empty along {name!r}; it needs at least one entry there")
    # Parts of a job array that overlap would count some replicates twice.
    if (index := result.indexes.get("replicate")) is not None and not index.is_unique:
        raise ValueError(
            f"replicate {index[index.duplicated()][0]} is in the result more than once. Under one seed those are "
            "copies, which make the intervals too narrow: drop them with result.drop_duplicates('replicate'). If the "
            "seeds differ, number the replicates afresh with assign_coords"
        )


def with_replicates(result: xr.Dataset) -> xr.Dataset:
    """Return a Dataset that has neither replicates nor statistics as one replicate, and anything else as it is."""
    bare = isinstance(result, xr.Dataset) and sample_dim(result) not in result.dims
    return result.drop_vars("statistic", errors="ignore").expand_dims("replicate") if bare else result


def check_confidence(confidence: float) -> float:
    """Return a confidence level as a float."""
    if not 0 < (confidence := checks.number("confidence", confidence)) < 1:
        raise ValueError(f"confidence must lie strictly between 0 and 1, such as 0.95, got {confidence:g}")
    return confidence


def get_variable(result: xr.Dataset, variable: str) -> xr.DataArray:
    """Return a variable that has one value for each replicate or statistic, or say how to get it."""
    check_result(result)
    if not isinstance(variable, str):
        raise TypeError(f"variable must be a name such as 'regret', got {variable!r}")
    if variable not in result.data_vars:
        if variable in _ON_REQUEST:
            raise ValueError(f"{variable!r} was not recorded: run the study with record=[{variable!r}]")
        if variable in _NEED_A_COMPARATOR and "loss" in result and "comparator_loss" not in result:
            raise ValueError(
                f'result has no {variable!r}, since its environment has no comparator; use variable="loss"'
            )
        raise ValueError(f"variable={variable!r} is not in the result, which has {listing(result.data_vars)}")
    array = result[variable]
    if (dim := sample_dim(result)) not in array.dims:
        raise ValueError(f"variable={variable!r} has no {dim!r} dimension; read it as result[{variable!r}]")
    if array.dtype.kind not in "biuf":
        raise TypeError(f"variable {variable!r} must hold real numbers, got dtype {array.dtype}")
    return array


def need_replicates(array: xr.DataArray, purpose: str) -> xr.DataArray:
    """Refuse a summary for something that only the replicates can give."""
    if is_summary(array):
        raise ValueError(
            f"{purpose} needs the replicates, and this result is a summary: pass the result that was summarised, or "
            'run the study without keep="summary"'
        )
    return array


def long_name(array: xr.DataArray) -> str:
    """Return the words that describe a variable or coordinate."""
    return str(array.attrs.get("long_name", str(array.name).replace("_", " ")))


def last_checkpoint(array: xr.DataArray) -> xr.DataArray:
    """Reduce a sweep's curves to their last rounds, which the padding puts at different checkpoints."""
    if "checkpoint" not in array.dims:
        return array
    time = array["time"].compute()
    last = (time == time.max("checkpoint")).variable
    # A masked sum keeps a store's chunks as they are, which pointwise indexing does not.
    final = array.where(last, 0).sum("checkpoint", skipna=False).assign_attrs(array.attrs)
    # A selection of checkpoints may have left a short run only its padding.
    return final if (reached := last.any("checkpoint")).all() else final.where(reached)


def last_round(array: xr.DataArray) -> xr.DataArray:
    """Reduce the curves of a simulation or a sweep to their last rounds."""
    array = last_checkpoint(array)
    return array.isel(time=int(array["time"].to_numpy().argmax())) if "time" in array.dims else array
