"""The doubling trick, for a horizon that is not known."""

from typing import Any

import numpy as np

from ader_nb.games.game import Game
from ader_nb.games.records import Record, Sums
from ader_nb.lanes import Vector, counter, kernel, state
from ader_nb.lanes.core import Compiled, cold, flat
from ader_nb.learners.learner import Learner, RoundLoss
from ader_nb.learners.wrappers.held import Held

# An epoch's bound may take a sum over the whole game for its own share only if no round adds a negative term.
_NOT_GROWING = ("first_distance", "restricted_regret")


class _Display(Compiled):
    """Copies one epoch's weights into the longer vector that all the epochs share."""

    def __init__(self, weights: Any) -> None:
        self.weights = flat(weights)

    @kernel
    def show(self, out: Vector) -> None:
        for i in range(len(out)):
            out[i] = self.weights[i] if i < len(self.weights) else 0.0


class Doubling(Learner):
    """Run `learner` afresh from rounds t = 1, 2, 4, …, each time for a horizon of t and from the last play.

    Nothing that it plays depends on T, so it runs in `Online` without a horizon. `bound` is the sum of the epochs'
    bounds, each at the whole path length so far or at the most that the epoch can hold. For a bound of order √T that is
    at most √2/(√2 − 1) ≈ 3.4 times the bound for a known T. The price is that all but the last play is forgotten at
    each power of two.

    The learner counts rounds from 1 in each epoch, but its dynamics and a sequence of steps go by the true round.
    Recorded `weights` are the current epoch's, with 0 for the experts that it lacks, and have no `step_size`. It has no
    `mistake_bound`.

    Parameters
    ----------
    learner : Learner

    References
    ----------
    Cesa-Bianchi and Lugosi, "Prediction, Learning, and Games", Cambridge University Press, 2006.

    Examples
    --------
    >>> game = an.Tracking(an.Ball(4), drift=an.Switches(3))
    >>> result = an.simulate(an.Doubling(an.ImprovedAder()), game, horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    5.1
    """

    learner: Learner

    anytime = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.learner, Doubling):
            raise ValueError(f"learner={self.learner!r} already needs no horizon: use it as it is")
        if self.start is not None and self.learner.start is not None:
            raise ValueError(f"start is given twice: start={self.start.tolist()} and learner={self.learner!r}")

    def setup(self, game: Game) -> None:
        lengths = [2**k for k in range(min(game.horizon, game.last_round - game.elapsed).bit_length())]
        games = [game.replace(elapsed=game.elapsed + n - 1, full_horizon=game.last_round, horizon=n) for n in lengths]
        self.epochs = [Held(self.learner, each, asleep=True) for each in games]
        if self.learner.start is not None:
            self.x[:] = self.learner.start
        self.current = counter()
        shown = [record.state for epoch in self.epochs if (record := epoch.learner._records().get("weights"))]
        self.weight_displays = [_Display(weights) for weights in shown]
        self.weights = state(max(map(np.size, shown), default=1))

    @kernel
    def begin(self) -> None:
        self._open_epoch()

    @cold
    def _open_epoch(self) -> None:
        self.epochs[self.current].restart(self.x)

    @kernel
    def play(self, t: int) -> None:
        self.x[:] = self.epochs[self.current].x
        if len(self.weight_displays) > 0:
            self.weight_displays[self.current].show(self.weights)

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        length = 1 << self.current
        self.epochs[self.current].update(t + 1 - length, loss)
        if t + 1 == 2 * length and self.current + 1 < len(self.epochs):
            self.current += 1
            self._open_epoch()

    def _bandit_points(self) -> int:
        return self.learner._bandit_points()

    @kernel
    def _bandit_point(self, i: int) -> Vector:
        return self.epochs[self.current]._bandit_point(i)

    def records(self) -> dict[str, Record]:
        shown = Record(self.weights, "weight", "expert", "played", "on request")
        return {"weights": shown} if self.weight_displays else {}

    def bound(self, game: Game, sums: Sums) -> Any:
        measures = self._needs().difference(_NOT_GROWING)
        total: Any = 0.0
        for k, epoch in enumerate(self.epochs):
            length = 2**k
            known = {
                name: each for name, each in sums.recorded.items() if name in measures or name.startswith(epoch.prefix)
            }
            longest = (length - 1) * game.domain.diameter if k else 0.0
            paths = [(model, np.minimum(path, longest)) for model, path in sums.paths]
            within = Sums(
                np.clip(sums.time + 1 - length, 1, length), np.minimum(sums.path_length, longest), known, paths
            )
            total = total + np.where(sums.time >= length, epoch.bound(within), 0.0)
        return total
