"""Strongly adaptive learners for convex and smooth losses: Zhang, Liu and Zhou, ICML 2019."""

import math
from typing import Any

import numpy as np

from ader_nb.games.game import Game
from ader_nb.games.records import Record, Sums
from ader_nb.lanes import Mask, Real, kernel, state, where
from ader_nb.learners.descent.adagrad_norm import adaptive_step
from ader_nb.learners.ensembles.mixing import weights_record
from ader_nb.learners.learner import Learner, RoundLoss
from ader_nb.meta.ada_normal_hedge import normal_weights, potential_limit
from ader_nb.parts import checks


class _Sacs(Learner):
    """What the two share: all but when a unit of time ends. In unit m, level k is awake if bit k of m is set."""

    step: checks.OptionalPositive = None
    delta: checks.NonNegative = 0.0

    anytime = True  # The horizon sets only how many levels there is room for.

    def setup(self, game: Game) -> None:
        game.require("whole_loss")
        D, G, levels = game.diameter, game.gradient_bound, game.last_play.bit_length()
        self.scale, self.unit = self.step or D / math.sqrt(2), 1 / (G * D)
        self.first, self.experts = state(game.dim), state(levels, game.dim)
        self.awake, self.weights, self.squares, self.regrets, self.totals = (state(levels) for _ in range(5))

    @kernel
    def begin(self) -> None:
        self.first[:] = self.x
        for k in range(len(self.awake)):
            self.experts[k] = self.x

    @kernel
    def _open_unit(self, t: int, carry: Mask) -> None:
        """Add 1 to m in these lanes. The level that takes the carry gets a new expert, and those below it sleep."""
        for k in range(len(self.awake)):
            if t >> k:
                born = carry & (self.awake[k] == 0.0)
                self.awake[k] = where(carry, 1.0 - self.awake[k], self.awake[k])
                carry = carry & (self.awake[k] == 0.0)
                self.experts[k] = where(born, self.first, self.experts[k])
                self.squares[k] = where(born, self.delta, self.squares[k])
                self.regrets[k], self.totals[k] = where(born, 0.0, self.regrets[k]), where(born, 0.0, self.totals[k])

    @kernel
    def _mix(self, t: int) -> None:
        normal_weights(self.awake, self.regrets, self.totals, self.weights)
        self.x[:] = 0.0
        for k in range(len(self.awake)):
            if t >> k:
                self.x += self.weights[k] * self.experts[k]

    @kernel
    def _teach(self, k: int, loss: RoundLoss, played: Real) -> Real:
        """Judge level k against the loss of the play, and step it. Return its own loss."""
        value = loss.value(self.experts[k])
        r = self.unit * (played - value)
        self.regrets[k] += r
        self.totals[k] += abs(r)
        g = loss.gradient(self.experts[k])
        self.squares[k] += g @ g
        self.domain.descend(self.experts[k], adaptive_step(self.scale, self.squares[k]), g)
        return value

    def records(self) -> dict[str, Record]:
        return weights_record(self.weights, np.full(len(self.weights), np.nan))

    def bound(self, game: Game, sums: Sums) -> Any:
        """The experts born in the units 1, 2, 4, ... cover the game. Sum their regrets, and the weights' to them."""
        T, D, G, a, n = game.horizon, game.diameter, game.gradient_bound, self.scale, game.horizon.bit_length()
        own = (D**2 / (2 * a) + a) * math.sqrt(n * (n * self.delta + G**2 * T))
        return sums.static(own + G * D * math.sqrt(3 * n * T * math.log(T * potential_limit(T))))


class SACS(_Sacs):
    """`AdaNormalHedge` over adaptive gradient descents that come and go (Zhang, Liu and Zhou, ICML 2019).

    ::

        admit   an expert at `start` in each round. That of round odd·2^k is level k, and lives for 2^k rounds
        play    x_t = Σ_k w_k x_{t,k},    w_k ∝ Φ(R_k + 1, C_k + 1) − Φ(R_k − 1, C_k + 1),    over the levels awake
        count   R_k ← R_k + r_k,    C_k ← C_k + |r_k|,    r_k = (f_t(x_t) − f_t(x_{t,k}))/(GD)
        step    x_{t+1,k} = Π(x_{t,k} − a g/√(δ + Σ |g|²)),    g = ∇f_t(x_{t,k}),    summed since its birth

    On smooth losses that are never negative, its regret on an interval of n rounds that ends at s is of the order
    √(F log s log n), where F is the interval's least loss. It runs on any convex losses. The paper's lie in [0, 1], so
    ours are divided by GD. `bound` is derived here: it is for a fixed point over the whole game, takes no credit for
    small losses, and is NaN once the comparator has moved. Young experts take long steps and hold much of the
    weight, so under noise it is noisy too. A level that is asleep has the weight 0.

    Parameters
    ----------
    step : float, optional
        a; by default D/√2.
    delta : float
        δ. With 0 the experts are `AdaGradNorm`. PyNOL has a = δ = 1.

    References
    ----------
    Zhang, Liu and Zhou, "Adaptive Regret of Convex and Smooth Functions", ICML 2019. arXiv:1904.11681

    Examples
    --------
    >>> result = an.simulate(an.SACS(), an.Tracking(an.Ball(4), drift=an.Switches(3)), horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    13.3
    """

    @kernel
    def play(self, t: int) -> None:
        self._open_unit(t, self.awake[0] >= 0.0)  # In every lane.
        self._mix(t)

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        played = loss.value(self.x)
        for k in range(len(self.awake)):
            if (t >> k) & 1:
                self._teach(k, loss, played)


class PSACS(_Sacs):
    """`SACS` on a clock of losses: a unit of time ends once its own expert's summed loss exceeds a threshold.

    Units take the place of rounds in the experts' births and lives, so few are born while the losses are small. The
    factor log s log n of the regret becomes log F log F_s, where F_s is the least loss up to round s. It needs losses
    that are never negative, and `bound` is that of `SACS`. Replicates keep different time, so each asks for the
    gradients of all ⌊log₂ t⌋ + 1 levels, awake or not.

    Parameters
    ----------
    step, delta
        As for `SACS`.
    threshold : float, optional
        By default 20LD² + 2D√(2δ), for L-smooth losses. That is large, and a jump goes unanswered until it has cost
        about as much. PyNOL has 1.

    References
    ----------
    Zhang, Liu and Zhou, "Adaptive Regret of Convex and Smooth Functions", ICML 2019. arXiv:1904.11681

    Examples
    --------
    >>> result = an.simulate(an.PSACS(), an.Tracking(an.Ball(4), drift=an.Switches(3)), horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    2.8
    """

    threshold: checks.OptionalPositive = None

    def setup(self, game: Game) -> None:
        super().setup(game)
        game.require("nonnegative")
        D = game.diameter
        self.limit = self.threshold or 20 * game.smoothness * D**2 + 2 * D * math.sqrt(2 * self.delta)
        self.room = state(initial=-1.0)  # What the newest expert may yet lose. Round 1 opens a unit.

    @kernel
    def play(self, t: int) -> None:
        self._open_unit(t, self.room < 0.0)
        self.room = where(self.room < 0.0, self.limit, self.room)
        self._mix(t)

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        played, newest = loss.value(self.x), 0.0
        for k in range(len(self.awake) - 1, -1, -1):
            if t >> k:  # The lowest level that is awake is the newest.
                newest = where(self.awake[k] > 0.0, self._teach(k, loss, played), newest)
        self.room -= newest
