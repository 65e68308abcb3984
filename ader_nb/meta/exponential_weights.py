"""Weights w_i ∝ exp(log-weight i), which are kept as logarithms so that one that has fallen far can come back.

This is the tuned form of `PlainHedge` in learners/dynamic/ader.py.
"""

import math

import numpy as np

from ader_nb.lanes import Mask, Real, Vector, any_lane, counter, kernel, state, where
from ader_nb.lanes.core import Compiled, cold
from ader_nb.lanes.interleaving import as_state, interleaved
from ader_nb.lanes.maths import economised, exp_moderate, polynomial

# A weight below e^-600 is played as 0, so that no product with it is denormal. Its log-weight lives on.
_FLOOR = -600.0
# Up to this size of its argument, this much of the exponential's series is exact to rounding.
_SMALL = 1 / 16
_SERIES = economised((1 / math.factorial(k) for k in range(12)), -_SMALL, _SMALL, 8)
# The rounds after which the weights are made anew from their logarithms, before their rounding errors add up.
_RENEWAL = 32


@kernel
def softmax(log_weights: Vector, out: Vector) -> None:
    """Set out to the weights, normalised to sum to 1, and shift the log-weights so that the largest is 0."""
    log_weights -= log_weights.max()
    for i in range(len(out)):
        out[i] = where(log_weights[i] < _FLOOR, 0.0, exp_moderate(log_weights[i]))
    out *= 1.0 / out.sum()


class ExponentialWeights(Compiled):
    """Keeps the state `weights`, which starts at the prior. A small change is a product, at half a softmax's cost."""

    def __init__(self, weights: Vector, prior: Vector) -> None:
        self.weights, self.logs = weights, state(len(prior), initial=np.log(prior))
        #: The weights up to scale. They are kept apart, since a user's code may change `weights` between rounds.
        self.products = state(len(prior), initial=prior)
        self.shifted, self.exact, self.age = state(len(prior)), state(len(prior)), counter()

    @kernel
    def discount(self, rate: Real, losses: Vector) -> None:
        """w_i ∝ w_i exp(−rate·ℓ_i). The series is tried first, and replaced in the lanes where it was too short."""
        count, losses = len(self.weights), as_state(losses, self.shifted)
        products, logs = interleaved(self.products, count), interleaved(self.logs, count)
        grouped = interleaved(losses, count)
        for i in range(len(products)):
            change = -rate * grouped[i]
            products[i], logs[i] = products[i] * polynomial(_SERIES, change), logs[i] + change
        largest, total = abs(losses[0]), self.products[0]
        for i in range(1, count):
            largest, total = max(largest, abs(losses[i])), total + self.products[i]
        interleaved(self.weights, count)[:] = products * (1.0 / total)
        self.age = (self.age + 1) % _RENEWAL
        small = (rate * largest <= _SMALL) & (self.age > 0)
        if any_lane(~small):
            self._renew(small)

    @cold
    def _renew(self, kept: Mask) -> None:
        self.shifted[:] = self.logs
        softmax(self.shifted, self.exact)
        self.logs[:] = where(kept, self.logs, self.shifted)
        self.products[:] = where(kept, self.products, self.exact)
        self.weights[:] = where(kept, self.weights, self.exact)

    @kernel
    def renew(self) -> None:
        """Make the weights follow a change to `logs`, for an owner that never calls `discount`."""
        softmax(self.logs, self.weights)
