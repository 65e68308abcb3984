"""Delayed feedback, for any learner."""

from typing import Annotated, Any

import numpy as np

from ader_nb.games.game import Game
from ader_nb.games.records import Sums
from ader_nb.lanes import Vector, kernel, state
from ader_nb.lanes.core import Compiled
from ader_nb.learners.learner import RoundLoss
from ader_nb.learners.wrappers.wrapper import Wrapper
from ader_nb.parts import checks


def _delays(name: str, given: Any) -> Any:
    if checks.is_single(given):
        return checks.whole(name, given, 0)
    delays = checks.array(name, given, 1)
    for k in np.flatnonzero((delays < 0) | (delays > np.floor(delays)) | (delays > 2**53)):
        raise ValueError(f"{name} must be whole numbers from 0 to 2^53, but entry {k} is {delays[k]}")
    return delays.astype(np.int64)


Delay = Annotated[Any, _delays]


class Arrivals(Compiled):
    """Round t's feedback arrives at the end of round t + delay, the oldest first, and waits here until then.

    It is a `gradient`, and as many `notes` as were asked for.
    """

    #: The sum, over the rounds, of the earlier rounds whose feedback is still to come.
    waiting: float
    #: A limit on the places by which any round's feedback is out of order.
    disorder: int

    def __init__(self, delay: Any, game: Game, notes: int = 0) -> None:
        T = game.horizon
        self.listed, self.lag = isinstance(delay, np.ndarray), 0
        self.order = self.counts = np.zeros(1, np.int64)
        if self.listed:
            checks.long_enough("the sequence of delays", len(delay), game.last_round)
            delays = delay[game.elapsed : game.last_round][:T]
            due = np.arange(1, len(delays) + 1) + delays
            self.order = np.argsort(due, kind="stable") + 1
            self.counts = np.searchsorted(np.sort(due), np.arange(T + 1), side="right")
            longest = int(delays[due <= T].max(initial=0))
            self.waiting = float((np.arange(len(delays)) - self.counts[: len(delays)]).sum())
            self.disorder = int(np.ptp(delays)) if (np.diff(due) < 0).any() else 0
        else:
            self.lag = min(delay, T)
            longest = self.lag if self.lag < T else 0
            self.waiting, self.disorder = self.lag * (T - (self.lag + 1) / 2), 0
        # What would arrive after the last round may be overwritten.
        self.gradients, self.kept_notes = state(longest + 1, game.dim), state(longest + 1, notes)

    @kernel
    def at(self, t: int) -> range:
        """Those that arrive at the end of round t, numbered from 1 in the order of all arrivals."""
        if self.listed:
            return range(self.counts[t - 1] + 1, self.counts[t] + 1)
        return range(max(t - self.lag, 1), t - self.lag + 1)

    @kernel
    def origin(self, k: int) -> int:
        """The round of the k-th to arrive."""
        return int(self.order[k - 1]) if self.listed else k

    @kernel
    def gradient(self, t: int) -> Vector:
        """The place of round t's gradient."""
        return self.gradients[t % len(self.gradients)]  # type: ignore[no-any-return]

    @kernel
    def notes(self, t: int) -> Vector:
        """The place of round t's notes."""
        return self.kept_notes[t % len(self.gradients)]  # type: ignore[no-any-return]


class Delayed(Wrapper):
    """Run `learner` on gradients that come late: that of round t arrives at the end of round t + delay.

    ::

        play    x_t = the learner's decision,    g_t = ∇f_t(x_t)
        tell    the learner g_k for each k with k + delay_k = t, the oldest first

    Around `OGD` this is the DOGD of Wan, Yao, Song and Zhang (ICML 2024), whose d_t is our delay plus 1. The learner
    is not told of the delay, so its default step is too large by about √(1 + delay). It takes each gradient for one
    round of its own, also in its schedule and its dynamics, and for the gradient at its present decision. `MildOGD`
    is the Ader that allows for both. With no delay nothing changes, and with any, `bound` is NaN. A learner that reads
    the hint decides anew on each round's, whether or not a gradient has come.

    Parameters
    ----------
    learner : Learner
        One that needs only the gradient at its play.
    delay : int or sequence of int
        One for all rounds, or one for each.

    References
    ----------
    Wan, Yao, Song and Zhang, "Non-stationary Online Convex Optimization with Arbitrary Delays", ICML 2024.
    arXiv:2305.12131

    Examples
    --------
    >>> game = an.Tracking(an.Ball(4), drift=an.Switches(3))
    >>> result = an.simulate(an.Delayed(an.OGD(), delay=3), game, horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    25.9
    """

    delay: Delay

    def setup(self, game: Game) -> None:
        self._hold(game, faithful=not np.any(self.delay))
        self.x, self.arrivals = self.inner.x, Arrivals(self.delay, game)

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        arrivals = self.arrivals
        arrivals.gradient(t)[:] = loss.gradient(self.x)
        for k in arrivals.at(t):
            self._tell(k, arrivals.gradient(arrivals.origin(k)))
        self.inner.pace.repeat()

    def bound(self, game: Game, sums: Sums) -> Any:
        return np.nan if np.any(self.delay) else self.inner.bound(sums)
