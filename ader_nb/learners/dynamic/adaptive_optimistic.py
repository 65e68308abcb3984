"""Jadbabaie, Rakhlin, Shahrampour and Sridharan, "Online Optimization: Competing with Dynamic Comparators", 2015."""

import math
from typing import Any

import numpy as np

from ader_nb.games.game import Game, UnmetNeed
from ader_nb.games.records import Record, Sums
from ader_nb.games.variation import Variation
from ader_nb.lanes import Real, kernel, state, where
from ader_nb.lanes.core import Compiled
from ader_nb.learners.learner import Learner, RoundLoss
from ader_nb.parts import checks


class _DriftTest(Compiled):
    """The totals C, F and n of the current epoch, and the test that ends it."""

    def __init__(self, game: Game) -> None:
        self.diameter, self.variation = game.diameter, Variation(game)
        self.best, self.last_best = state(game.dim), state(game.dim)
        self.path, self.change, self.rounds = state(), state(), state()

    @kernel
    def growth(self, t: int, loss: Any, scale: Real, error: Real) -> Real:
        """Count round t, and return the factor for the scale: 2 if the epoch is over, and otherwise 1."""
        loss.minimiser(self.best)
        path = self.path + (np.linalg.norm(self.best - self.last_best) if t > 1 else 0.0)
        self.last_best[:] = self.best
        change, rounds = self.change + self.variation.step(t, loss)[0], self.rounds + 1.0
        # The test is solved for the drift and cubed, so that it takes no roots.
        allowed = scale * scale / self.diameter - 2.0 * self.diameter
        over = (allowed < path) & (allowed * allowed * allowed * error < change * change * rounds * rounds)
        self.path, self.change, self.rounds = where(over, 0.0, path), where(over, 0.0, change), where(over, 0.0, rounds)
        return where(over, 2.0, 1.0)


class _NoTest(Compiled):
    """What stands in a `_DriftTest`'s place when the scale is given."""

    @kernel
    def growth(self, t: int, loss: Any, scale: Real, error: Real) -> Real:
        return 1.0


class AdaptiveOptimisticOGD(Learner):
    """Optimistic descent that tunes its own step: the Euclidean case of Jadbabaie et al.'s (2015) method.

    ::

        tune    η_t = Λ/(√E_{t−1} + √E_{t−2}),    E_t = E_{t−1} + |g_t − M_t|²,  E_0 = 1,  E_{−1} = 0
        play    x_t = Π(z_t − η_t M_t),           M_t = g_{t−1},  M_1 = 0
        step    z_{t+1} = Π(z_t − η_t g_t)

    Λ starts at 3D/√2. Let C be the minimisers' path length, F the function variation and n the rounds, all within the
    current epoch. Once Λ² < D·min(C, (F²n²/E)^(1/3)) + 2D², it doubles Λ and opens a new epoch, in which C, F, n and E
    start afresh. The point and the hint are kept.

    The authors' guarantee has no explicit constant. `bound` is derived here: it sums 2√E (Λ + (DP + 2D²)/Λ) over the
    epochs. The method needs neither T nor G, but the doubling needs each round's minimiser and function variation,
    which gradients alone do not give. Under noise those grow with every round, and so does Λ, though the truth stands
    still. Without `scale` it refuses regression and classification, whose function variation is unknown.

    Parameters
    ----------
    scale : float, optional
        A Λ that is kept for good. Then any convex losses will do.

    References
    ----------
    Jadbabaie, Rakhlin, Shahrampour and Sridharan, "Online Optimization: Competing with Dynamic Comparators", AISTATS
    2015.

    Examples
    --------
    >>> game = an.Tracking(an.Ball(4), drift=an.Switches(3))
    >>> result = an.simulate(an.AdaptiveOptimisticOGD(), game, horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    4.7
    """

    scale: checks.OptionalPositive = None

    def setup(self, game: Game) -> None:
        if self.scale is None:
            try:
                game.require("diameter", "minimisers", "affine_changes", "minimise_linear")
            except UnmetNeed as need:
                raise UnmetNeed(f"{need}; or give it a fixed scale=") from None
        first = self.scale or 3 * game.diameter / math.sqrt(2)
        self.test = _NoTest() if self.scale else _DriftTest(game)
        self.z, self.hint = state(game.dim), state(game.dim)
        self.lam, self.eta, self.error = state(initial=first), state(initial=first), state(initial=1.0)
        # For the bound: Σ Λ√E, Σ √E/Λ and the largest √E/Λ, over the epochs that have ended.
        self.products, self.quotients, self.steepest = state(), state(), state()

    @kernel
    def begin(self) -> None:
        self.z[:] = self.x

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        g, earlier = loss.gradient(self.x), self.error
        miss = g - self.hint
        error = earlier + miss @ miss
        self.hint[:] = g
        self.domain.descend(self.z, self.eta, self.hint)
        lam, root = self.lam, math.sqrt(error)
        self.lam = lam * self.test.growth(t, loss, lam, error)
        over = self.lam > lam
        self.error = where(over, 1.0, error)
        self.eta = where(over, self.lam, lam / (root + math.sqrt(earlier)))
        self.x[:] = self.z
        self.domain.descend(self.x, self.eta, self.hint)

        ended = where(over, root, 0.0)
        self.products += ended * lam
        self.quotients += ended / lam
        self.steepest = max(self.steepest, ended / lam)

    def records(self) -> dict[str, Record]:
        names = ("lam", "error", "products", "quotients", "steepest")
        return {f"optimism_{name}": Record(getattr(self, name), keep="for bound") for name in names}

    def bound(self, game: Game, sums: Sums) -> Any:
        """The path length of each epoch is not known, so all of P is charged to the one where it costs most."""
        if not game.has("diameter"):
            return np.nan
        D, own = game.diameter, sums.within("optimism_")
        lam, root = own["lam"], np.sqrt(own["error"])
        static = own["products"] + root * lam + 2 * D**2 * (own["quotients"] + root / lam)
        return 2 * (static + D * sums.path_length * np.maximum(own["steepest"], root / lam))
