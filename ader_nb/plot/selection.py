"""Picking out of a result what one plot can show."""

import warnings

import numpy as np
import xarray as xr

from ader_nb.statistics.inputs import check_result, get_variable, listing, sample_dim, with_replicates
from ader_nb.statistics.spans import without_unplayed


def as_result(result: xr.Dataset) -> xr.Dataset:
    """Give a Dataset learners and replicates, if one of each was selected or, as from `worst_case`, it has none."""
    check_result(result := with_replicates(result))
    if "learner" not in result.coords and "learner" not in result.dims:
        result = result.assign_coords(learner="learner")
    return result if "learner" in result.dims else result.expand_dims("learner")


def select(result: xr.Dataset, variable: str) -> xr.DataArray:
    """Return a variable over ``learner``, and ``replicate`` or ``statistic``."""
    array = get_variable(result, variable)
    if "learner" not in array.dims:
        raise ValueError(f"variable={variable!r} has no 'learner' dimension, only {listing(array.dims)}")
    return without_unplayed(array)


def arrange(array: xr.DataArray, *dims: str) -> xr.DataArray:
    """Order the dimensions as learner, replicate or statistic, and `dims`. Refuse any other that needs a choice."""
    wanted = ("learner", sample_dim(array), *dims)
    extra = [dim for dim in array.dims if dim not in wanted and not (dim == "checkpoint" and "time" in dims)]
    undecided = [dim for dim in extra if array.sizes[dim] > 1]
    if undecided:
        choice = ", ".join(f"{dim}={array[dim].to_numpy().tolist()[-1]!r}" for dim in undecided)
        raise ValueError(
            f"{array.name!r} also varies over {listing(undecided)}: select first, as in result.sel({choice}), "
            f"or draw a panel for each with col={undecided[0]!r}"
        )
    array = array.squeeze(extra)
    if "time" in dims and "checkpoint" in array.dims:
        array = array.isel(checkpoint=array["time"].notnull().to_numpy())
        array = array.assign_coords(time=array["time"].compute()).swap_dims(checkpoint="time")
    for dim in dims:
        if dim not in array.dims:
            hint = ": keep the rounds, and run a sweep with curves=True" if dim == "time" else ""
            raise ValueError(f"{array.name!r} has no {dim!r} dimension, only {listing(array.dims)}{hint}")
    return array.transpose(*wanted)


def labels_of(array: xr.DataArray) -> list[str]:
    """Return the learners' labels, which must differ."""
    labels = [str(label) for label in array["learner"].to_numpy()]
    if len(set(labels)) < len(labels):
        raise ValueError(f"the learners need different labels, got {listing(labels)}; rename them with assign_coords")
    return labels


def pick(array: xr.DataArray, dim: str, value: object) -> xr.DataArray:
    """Keep the one learner or replicate with this label, as a dimension of length 1."""
    labels = array[dim].to_numpy().tolist()
    if not np.isscalar(value) or value not in labels:
        known = listing(labels) if dim == "learner" else f"{labels[0]} to {labels[-1]}"
        raise ValueError(f"{dim}={value!r} is not in the result, which has {known}")
    return array.isel({dim: [labels.index(value)]})


def warn_of_gaps(array: xr.DataArray, labels: list[str], stacklevel: int = 6) -> None:
    """Say which learners are missing from a plot, in whole or in part."""
    if labels:
        fault = f"{array.name!r} is NaN or infinite in some replicates of {listing(labels)}"
        warnings.warn(f"{fault}; those parts are not drawn", stacklevel=stacklevel)
