"""Class labels as users write them, turned into the numbers that the losses take."""

from typing import Any

import numpy as np
import pandas as pd

from ader_nb.data import tables as data
from ader_nb.lanes import Vector


def _factorised(name: str, found: Any, axes: data.Axes) -> tuple[Any, list[Any]]:
    """Each label's place among the distinct ones, and those."""
    if found.dtype.kind in "biuf" and np.isfinite(ends := np.array([found.min(), found.max()])).all():
        is_upper = found != ends[0]
        if (~is_upper | (found == ends[1])).all():  # Two numbers are told apart many times faster than by hashing.
            return is_upper.view(np.int8), np.unique(ends).tolist()
    if found.dtype.kind not in "biu":
        found = data.numbers_of(name, data.labelled(found, axes)) if found.dtype.kind == "f" else found.astype(object)
    codes, distinct = pd.factorize(np.asarray(found).ravel(), size_hint=64)
    codes = codes.reshape(found.shape)
    if codes.min() < 0:
        index = data.first(codes < 0)
        raise ValueError(f"{name} has a missing label ({found[index]}){data.place(index, axes)}")
    return codes, distinct.tolist()


def _numbered(name: str, value: Any) -> tuple[Any, list[Any], data.Axes]:
    """Each label's place among the classes, the classes in sorted order (as numbers, if they are), and the axes."""
    found, axes = data.cells(name, value)
    data.check_shape(name, found, 1, 2)
    if isinstance(value, data.Labelled) and value.classes:  # They were numbered before, from −1 or from 0.
        return np.maximum(found, 0).astype(int), list(value.classes), axes
    codes, distinct = _factorised(name, found, axes)
    texts = [each.decode(errors="replace") if isinstance(each, bytes) else each for each in distinct]
    keys: list[Any] = [data.spelled_number(each) for each in texts]
    if None in keys:
        keys = [str(each) for each in texts]
    elif all(each.is_integer() for each in keys):
        keys = [int(each) for each in keys]
    classes = sorted(set(keys))
    if keys != classes:
        places = {each: k for k, each in enumerate(classes)}
        codes = np.array([places[each] for each in keys])[codes]
    return codes, classes, axes


def _refuse(name: str, wanted: str, codes: Any, classes: list[Any], axes: data.Axes, advice: str) -> ValueError:
    shown = ", ".join(map(repr, classes[:8])) + ", ..." * (len(classes) > 8)
    rarest = int(np.argmin(np.bincount(codes.ravel())))
    where = f" (the rarest is {classes[rarest]!r},{data.place(data.first(codes == rarest), axes)})" * (len(classes) > 1)
    return ValueError(f"labels must be of {wanted}, but {name} has {len(classes)}: {shown}{where}. {advice}")


def signs(name: str, value: Any) -> Vector:
    """Labels of two classes as −1 and +1. The later in sorted order is +1."""
    codes, classes, axes = _numbered(name, value)
    if classes in ([-1], [0]):
        classes = [classes[0], 1]
    elif classes == [1]:
        codes, classes = codes + 1, [-1, 1]
    if len(classes) != 2:
        advice = "For more, use MulticlassHingeLoss or SoftmaxLoss" if classes[1:] else "Write one alone as -1 or +1"
        raise _refuse(name, "two classes", codes, classes, axes, advice)
    result: Vector = data.labelled((2 * codes - 1).astype(np.float64, "C"), axes, tuple(classes))
    return result


def indices(name: str, value: Any, count: int) -> Vector:
    """Labels of `count` classes as 0, 1, ..., in sorted order. Labels that are such numbers may skip some."""
    codes, classes, axes = _numbered(name, value)
    if set(classes) <= set(range(count)):
        codes, classes = np.array(classes)[codes], list(range(count))
    if len(classes) != count:
        advice = "The domain's dim must be the number of classes times the number of features"
        raise _refuse(name, f"{count} classes", codes, classes, axes, advice)
    result: Vector = data.labelled(codes.astype(np.float64, "C"), axes, tuple(classes))
    return result
