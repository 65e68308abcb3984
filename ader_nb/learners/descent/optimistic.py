"""Optimistic online gradient descent."""

import math
from typing import Any

from ader_nb.games.game import Game
from ader_nb.games.records import Record, Sums
from ader_nb.lanes import kernel, state
from ader_nb.learners.descent.ogd import path_cost
from ader_nb.learners.learner import Learner, RoundLoss
from ader_nb.parts import checks


class OptimisticOGD(Learner):
    """Gradient descent that bets on a guess of the coming gradient.

    ::

        play    x_t = Π(z_t − η M_t),    M_t = g_{t−1} with M_1 = 0, or the round's hint
        step    z_{t+1} = Π(z_t − η g_t)

    On convex losses its regret is at most (D² + 2DP)/(2η) + (η/2) Σ |g_t − M_t|², so good guesses allow a large step.
    When the gradients alternate, the last is always a wrong guess, and it does worse than `OGD`.

    Parameters
    ----------
    step : float, optional
        η; by default D/(G√T).
    hinted : bool
        Whether M_t is the hint, from `Replay(hints=)`, `Online.predict(hint)` or an environment of your own.

    References
    ----------
    Rakhlin and Sridharan, "Online Learning with Predictable Sequences", COLT 2013. https://arxiv.org/abs/1208.3728

    Chiang, Yang, Lee, Mahdavi, Lu, Jin and Zhu, "Online Optimization with Gradual Variations", COLT 2012.

    Examples
    --------
    >>> from ader_nb import Ball, Online
    >>> online = Online(OptimisticOGD(0.5, hinted=True), Ball(2))
    >>> online.predict([1.0, 0.0])
    array([-0.5,  0. ])
    """

    step: checks.OptionalPositive = None
    hinted: bool = False

    def setup(self, game: Game) -> None:
        self.eta = self.step or game.diameter / (game.gradient_bound * math.sqrt(game.horizon))
        self.z, self.guess, self.hint_error = state(game.dim), state(game.dim), state()
        self.hint = game.gradient_hint() if self.hinted else self.guess

    @kernel
    def begin(self) -> None:
        self.z[:] = self.x

    @kernel
    def play(self, t: int) -> None:
        if self.hinted:
            self.guess[:] = self.hint
            self.domain.align(self.guess)
        self.x[:] = self.z
        self.domain.descend(self.x, self.eta, self.guess)

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        g = loss.gradient(self.x)
        miss = g - self.guess
        self.hint_error += miss @ miss
        self.guess[:] = g
        self.domain.descend(self.z, self.eta, g)

    def records(self) -> dict[str, Record]:
        return {"hint_error": Record(self.hint_error, keep="for bound")}

    def bound(self, game: Game, sums: Sums) -> Any:
        return path_cost(game, sums.path_length, self.eta) + self.eta * sums["hint_error"] / 2
