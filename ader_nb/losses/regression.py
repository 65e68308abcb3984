"""Losses of the error, prediction − target."""

from typing import Annotated, Any, ClassVar

import numpy as np

from ader_nb.lanes import Real, kernel, where
from ader_nb.losses.loss import Loss, Span
from ader_nb.parts import checks


class _ErrorLoss(Loss):
    targets: ClassVar[str] = "numbers"
    nonnegative: ClassVar[bool] = True

    @kernel
    def best_prediction(self, target: Real) -> Real:
        return target


class SquaredLoss(_ErrorLoss):
    """Half the squared error."""

    _formula: ClassVar[str] = "squared"

    @kernel
    def value(self, prediction: Real, target: Real) -> Real:
        error = prediction - target
        return 0.5 * error * error

    @kernel
    def slope(self, prediction: Real, target: Real) -> Real:
        return prediction - target

    def max_slope(self, span: Span) -> Any:
        return span.error

    def max_curvature(self, span: Span) -> Any:
        return 1.0

    def _min_curvature(self, span: Span) -> Any:
        return 1.0

    def exp_concavity(self, span: Span) -> Any:
        return 1 / np.square(span.error)


class AbsoluteLoss(_ErrorLoss):
    """The absolute error."""

    @kernel
    def value(self, prediction: Real, target: Real) -> Real:
        return abs(prediction - target)

    @kernel
    def slope(self, prediction: Real, target: Real) -> Real:
        return where(prediction > target, 1.0, where(prediction < target, -1.0, 0.0))

    def max_slope(self, span: Span) -> Any:
        return 1.0


class PinballLoss(_ErrorLoss):
    """The loss of a quantile: max(q·(target − prediction), (q − 1)·(target − prediction)), with q = `quantile`.

    Its mean is least at the q-quantile of the targets. A prediction that equals its target covers it, so the slope is
    1 − q there and above, and −q below. The slopes' sum over T rounds is thus the number covered, less qT.

    Examples
    --------
    >>> PinballLoss(0.75).evaluate([0.0, 2.0, 4.0], 2.0)
    (array([1.5, 0. , 0.5]), array([-0.75,  0.25,  0.25]))
    """

    quantile: Annotated[float, checks.open_fraction, 0.9] = 0.5

    @kernel
    def value(self, prediction: Real, target: Real) -> Real:
        error = prediction - target
        return where(error < 0.0, -self.quantile, 1.0 - self.quantile) * error

    @kernel
    def slope(self, prediction: Real, target: Real) -> Real:
        return where(prediction < target, -self.quantile, 1.0 - self.quantile)

    def max_slope(self, span: Span) -> Any:
        return max(self.quantile, 1 - self.quantile)


class HuberLoss(_ErrorLoss):
    """Half the squared error up to an error of `delta`, and linear beyond."""

    delta: checks.Positive = 1.0

    @kernel
    def value(self, prediction: Real, target: Real) -> Real:
        size = abs(prediction - target)
        return where(size <= self.delta, 0.5 * size * size, self.delta * (size - 0.5 * self.delta))

    @kernel
    def slope(self, prediction: Real, target: Real) -> Real:
        error = prediction - target
        return where(error > self.delta, self.delta, where(error < -self.delta, -self.delta, error))

    def max_slope(self, span: Span) -> Any:
        return np.minimum(span.error, self.delta)

    def max_curvature(self, span: Span) -> Any:
        return 1.0

    def _min_curvature(self, span: Span) -> Any:
        return np.where(span.error <= self.delta, 1.0, 0.0)

    def exp_concavity(self, span: Span) -> Any:
        return np.where(span.error <= self.delta, 1 / np.square(span.error), 0.0)


class EpsilonInsensitiveLoss(_ErrorLoss):
    """max(0, |error| − `epsilon`)."""

    epsilon: checks.NonNegative = 0.1

    @kernel
    def value(self, prediction: Real, target: Real) -> Real:
        excess = abs(prediction - target) - self.epsilon
        return where(excess < 0.0, 0.0, excess)

    @kernel
    def slope(self, prediction: Real, target: Real) -> Real:
        error = prediction - target
        return where(error > self.epsilon, 1.0, where(error < -self.epsilon, -1.0, 0.0))

    def max_slope(self, span: Span) -> Any:
        return 1.0
