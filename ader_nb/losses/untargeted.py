"""Losses of the prediction alone."""

import dataclasses
import math
from typing import Any, ClassVar

import numpy as np

from ader_nb.lanes import Real, kernel
from ader_nb.losses.loss import Loss, Span


class LinearLoss(Loss):
    """The prediction itself, so that the features are the gradient."""

    targets: ClassVar[str] = "none"
    _formula: ClassVar[str] = "linear"

    @kernel
    def value(self, prediction: Real, target: Real) -> Real:
        return prediction

    @kernel
    def slope(self, prediction: Real, target: Real) -> Real:
        return 1.0

    @kernel
    def best_prediction(self, target: Real) -> Real:
        return -math.inf

    def max_slope(self, span: Span) -> Any:
        return 1.0

    def max_curvature(self, span: Span) -> Any:
        return 0.0


class LogWealthLoss(Loss):
    """−ln(prediction): the loss of a portfolio on the simplex, when the features are positive price ratios.

    Parameters
    ----------
    ratios : bool
        `Replay` takes a column whose median is above 3 or below 1/3 for prices, and refuses it. True says that such
        columns are ratios all the same.
    """

    ratios: bool = dataclasses.field(default=False, kw_only=True)

    targets: ClassVar[str] = "none"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.ratios:  # Stores know a user's subclass by all its attributes, and earlier ones lack this.
            del self.ratios

    @kernel
    def value(self, prediction: Real, target: Real) -> Real:
        result: Real = -np.log(prediction)
        return result

    @kernel
    def slope(self, prediction: Real, target: Real) -> Real:
        return -1.0 / prediction

    @kernel
    def best_prediction(self, target: Real) -> Real:
        return math.inf

    def max_slope(self, span: Span) -> Any:
        return 1 / np.maximum(span.low, 0.0)

    def max_curvature(self, span: Span) -> Any:
        return 1 / np.square(np.maximum(span.low, 0.0))

    def _min_curvature(self, span: Span) -> Any:
        return 1 / np.square(span.high)

    def exp_concavity(self, span: Span) -> Any:
        return 1.0
