"""The arguments of a `Replay` as arrays whose rows and columns fit together."""

import operator
from typing import Any

import numpy as np
import pandas as pd

from ader_nb.data import sparse
from ader_nb.data import tables as data
from ader_nb.domains.domain import Domain
from ader_nb.lanes import Vector
from ader_nb.losses.loss import Loss
from ader_nb.losses.multiclass import MulticlassLoss
from ader_nb.parts import checks
from ader_nb.parts.part import Part

#: The arguments of parts that go by the coordinate, and along how many of their last axes.
_POINT_AXES = {"start": 1, "center": 1, "low": 1, "high": 1, "matrix": 2}


def as_table(array: Any) -> Any:
    """A vector as one column, and any other array as it is."""
    return array if array.ndim > 1 else data.labelled(array[:, None], (*data.axes_of(array), None))


def features_of(value: Any, dim: int, intercept: bool, loss: Loss) -> Any:
    """Rows of features that fit the domain's `dim`, which also counts an intercept and a vector for each class."""
    features = sparse.private_copy(value) if sparse.is_sparse(value) else checks.array("features", value, 1, 2, 3)
    columns = features.shape[-1] if features.ndim > 1 else 1
    found = f"has {columns} columns" if features.ndim > 1 else f"has shape {features.shape}, which is one column"
    width, advice = columns + intercept, ""
    if isinstance(loss, MulticlassLoss):
        product = f"{loss.classes * width}, " if loss.classes else ""
        advice = f": it must be {product}the number of classes times {width}"
        width *= loss.classes or max(2, dim // width)
    if width != dim:
        raise ValueError(
            f"features {found}{' and the intercept makes one more' * intercept}, but the domain has dim={dim}{advice}"
        )
    return as_table(features)


def with_intercept(features: Vector) -> Any:
    """The features with a last column of ones."""
    if sparse.is_sparse(features):
        return sparse.with_ones(features)
    result = np.empty((*features.shape[:-1], features.shape[-1] + 1))
    result[..., :-1], result[..., -1] = features, 1.0
    labelled: Vector = data.labelled(result, (*data.axes_of(features)[:-1], coordinates(features, True, ())))
    return labelled


def coordinates(features: Vector, intercept: bool, classes: tuple[Any, ...]) -> Any:
    """The labels of a point's entries, if it has any. With `classes` it holds a vector for each."""
    labels = data.axes_of(features)[-1]
    if intercept and labels is not None:
        labels = labels.to_flat_index().insert(len(labels), "intercept") if data.names_of(labels) else None
    names = data.names_of(labels) or range(features.shape[-1] + intercept)
    return pd.Index([f"{label}: {name}" for label in classes for name in names]) if classes else labels


def check_time_order(name: str, labels: Any) -> None:
    """Refuse rows that would have a learner predict the past from the future."""
    if data.runs_backwards(labels):
        raise ValueError(
            f"the dates of {name} run backwards, from {labels[0]} to {labels[-1]}: put the oldest row first, with "
            ".sort_index(), or pass .to_numpy() to play the rows as they are"
        )


def one_for_each_row(name: str, value: Any, features: Vector) -> Any:
    """Targets or weights with the shape (T,) or (replicates, T), not yet checked to be numbers."""
    found, axes = data.cells(name, value)
    data.check_shape(name, found, 1, 2)
    rounds = features.shape[-2]
    if found.ndim == 2 and len(found) == rounds != found.shape[1]:
        if found.shape[1] > 1:
            raise ValueError(
                f"{name} has {found.shape[1]} columns, and must have one entry for each row of features. Choose a "
                "column, or turn one-hot labels into classes with .argmax(axis=1)"
            )
        found, axes = found[:, 0], axes[:1]
    check_rounds(name, found.shape[-1], features)
    found = data.labelled(found, axes, value.classes if isinstance(value, data.Labelled) else ())
    return data.aligned(name, found, "features", data.axes_of(features)[:-1])


def weights_of(value: Any, features: Vector, targets: Vector | None) -> Vector:
    """A factor for each row's loss."""
    given = data.aligned("weights", one_for_each_row("weights", value, features), "targets", data.axes_of(targets))
    weights = checks.array("weights", given)
    if (negative := weights < 0).any():
        index = data.first(negative)
        where = data.place(index, data.axes_of(weights))
        raise ValueError(f"weights must not be negative, but has {weights[index]:g}{where}")
    if not weights.any():
        raise ValueError("the weights are all zero, so there is no loss to play")
    return weights


def comparator_of(value: Any, domain: Domain, features: Vector, targets: Vector | None, coordinates: Any) -> Vector:
    """One point of the domain, or one for each row."""
    points = checks.array("comparator", value, 1, 2, 3)
    if domain.dim == 1 and points.shape == features.shape[-2:-1] != (1,):
        points = as_table(points)
    if points.ndim > 1:
        check_rounds("comparator", points.shape[-2], features)
    points = data.aligned("comparator", points, "features", (*data.axes_of(features)[:-1], coordinates))
    points = data.aligned("comparator", points, "targets", (*data.axes_of(targets), None))
    return domain.check_members("comparator", points)


def check_rounds(name: str, rounds: int, features: Vector) -> None:
    """Refuse data that do not have a row for each row of the features."""
    if rounds != features.shape[-2]:
        raise ValueError(f"{name} has {rounds} rounds, but features has {features.shape[-2]}")


def aligned_part(value: Any, coordinates: Any, name: str = "") -> Any:
    """A part whose labelled points and matrices, and those of the parts within it, are in the features' order."""
    if coordinates is None:
        return value
    if isinstance(value, data.Labelled):
        return data.aligned(name, value, "the columns of features", (coordinates,) * _POINT_AXES.get(name, 0))
    if isinstance(value, Part):
        given = value.arguments()
        moved = {key: new for key, old in given.items() if (new := aligned_part(old, coordinates, key)) is not old}
        return value.replace(**moved) if moved else value
    if type(value) in (list, tuple):
        items = type(value)(aligned_part(each, coordinates, name) for each in value)
        return value if all(map(operator.is_, items, value)) else items
    return value


def scale_fault(features: Any, targets: Vector | None) -> str:
    """Say what in the size of the data could make G zero or infinite, if anything could."""
    entries = features.data if sparse.is_sparse(features) else features
    if not (largest := max(entries.max(initial=0.0), -entries.min(initial=0.0))):
        return "the features are all zero"
    for name, array in {"features": entries if largest > 1e100 else None, "targets": targets}.items():
        if array is not None and (sizes := np.abs(array)).max() > 1e100:
            index, stored = data.first(sizes == sizes.max()), array is entries is not features
            where = sparse.entry_place(features, *index) if stored else data.place(index, data.axes_of(array))
            return f"the {name} are too large, with {array[index]:g}{where}: rescale them"
    return f"the features are too small, at most {largest:g}: rescale them" if largest < 1e-100 else ""
