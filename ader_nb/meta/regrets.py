"""A round's regret to each expert, for the rules that weigh by it."""

import numpy as np

from ader_nb.lanes import Vector, kernel, state
from ader_nb.lanes.core import Compiled
from ader_nb.meta.meta_learner import Contest


class Regrets(Compiled):
    """r_k = ⟨w, ℓ⟩ − ℓ_k, less what the contest says that mixing has saved."""

    def __init__(self, game: Contest) -> None:
        self.r = state(len(game.prior))
        self.saving = state(1) if game._saving is None else game._saving
        #: The largest |r_k| so far, and the last round's over this one's. It starts below any, but above 0.
        self.peak, self.shrink = state(initial=1e-300), state()

    @kernel
    def of(self, weights: Vector, losses: Vector) -> Vector:
        """Measured from the least, equal losses give exactly 0."""
        self.r[:] = losses - losses.min()
        self.r[:] = weights @ self.r - self.saving[0] - self.r
        return self.r

    @kernel
    def relative(self, weights: Vector, losses: Vector) -> Vector:
        """In units of `peak`, so that their squares are in range. Sums of them must be multiplied by `shrink`."""
        peak = max(self.peak, np.abs(self.of(weights, losses)).max())
        self.peak, self.shrink = peak, self.peak / peak
        self.r *= 1.0 / peak
        return self.r
