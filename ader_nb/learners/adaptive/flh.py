"""Follow the Leading History, with all its experts or with few."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from ader_nb.domains.ball import Ball
from ader_nb.domains.domain import has_shape
from ader_nb.games.game import Game
from ader_nb.games.records import Record, Sums
from ader_nb.lanes import kernel, state
from ader_nb.learners.descent.ogd import OGD
from ader_nb.learners.ensembles.mixing import weights_record
from ader_nb.learners.learner import Learner, RoundLoss
from ader_nb.learners.second_order.newton import METRIC_SHAPES, OnlineNewtonStep, exp_concavity
from ader_nb.learners.wrappers.held import Held
from ader_nb.meta.exponential_weights import softmax
from ader_nb.parts import checks

# A game of FLH this long asks for nearly 10¹⁰ gradients.
_LONGEST = 2**17
# AFLH's experts of level k are born 2^(k+1) rounds apart and live 2^(k+2) + 1, so three can be awake at once.
_PLACES = 3


class _LeadingHistory(Learner):
    """The rule of `FLH`. A subclass says in which place each round's newcomer is kept, and for how long."""

    expert: Learner | None = None
    rate: checks.OptionalPositive = None
    warm_start: bool = False

    #: The domains on which the default expert may be `OnlineNewtonStep`.
    _newton_shapes: ClassVar[tuple[Any, ...]] = METRIC_SHAPES

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.expert is not None:
            if self.expert.start is not None:
                raise ValueError(f"give start to {type(self).__name__}, not to its expert {self.expert!r}")
            self._refuse_dynamics(self.expert)

    def _lifetimes(self, horizon: int) -> Sequence[int]:
        """The most rounds that an expert plays in each place."""
        raise NotImplementedError

    def _age(self, place: int, t: int) -> int:
        """Which round of its life, counted from 1, round t is for the expert in this place, or 0 if there is none."""
        raise NotImplementedError

    def _expert_for(self, game: Game) -> Learner:
        if self.expert is not None:
            return self.expert
        game.require("diameter", "gradient_bound")
        if game.has("strong_convexity"):
            return OGD("strongly-convex")
        shaped = any(has_shape(game.domain, kind) for kind in self._newton_shapes)
        return OnlineNewtonStep() if game.has("exp_concavity") and shaped else OGD("anytime")

    def _refuse_dynamics(self, learner: Learner) -> None:
        if learner.path_models():
            raise ValueError(f"expert must have no dynamics, since its rounds count from its birth: {self.expert!r}")

    def setup(self, game: Game) -> None:
        game.require("whole_loss")
        expert, lives = self._expert_for(game), [min(life, game.horizon) for life in self._lifetimes(game.last_play)]
        self.weights, self.log_weights, self.first = state(len(lives)), state(len(lives)), state(game.dim)
        self.experts = [Held(expert, game, horizon=life, asleep=True) for life in lives]
        self._refuse_dynamics(self.experts[0].learner)
        self.alpha = (
            self.rate or exp_concavity(game) or math.sqrt(8 / game.horizon) / (game.diameter * game.gradient_bound)
        )

    @kernel
    def begin(self) -> None:
        self.first[:] = self.x

    @kernel
    def play(self, t: int) -> None:
        newcomer = 0
        for i in range(len(self.experts)):
            if self._age(i, t) == 1:
                newcomer = i
            if self._age(i, t) <= 1 and (t > 1 or i > 0):
                self.log_weights[i] = -math.inf
        softmax(self.log_weights, self.weights)
        self.experts[newcomer].restart(self.x if self.warm_start else self.first)
        if t > 1:
            # The survivors' largest log-weight is now 0, so their total is the reciprocal of their largest weight.
            self.log_weights[newcomer] = -math.log((t - 1) * self.weights.max())
            self.weights *= (t - 1) / t
            self.weights[newcomer] = 1 / t
        self.x[:] = 0.0
        for i in range(len(self.experts)):
            if self._age(i, t):
                self.x += self.weights[i] * self.experts[i].x

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        for i in range(len(self.experts)):
            if self._age(i, t):
                self.log_weights[i] -= self.alpha * loss.value(self.experts[i].x)
                self.experts[i].update(self._age(i, t), loss)

    def records(self) -> dict[str, Record]:
        return weights_record(self.weights, np.full(len(self.weights), np.nan))

    def _bound_over(self, game: Game, experts: Sequence[Held]) -> Any:
        """The static regret over the life of any of these: its own bound + ln T/α, and αTc²/8 more if α > β."""
        T, alpha = game.horizon, self.alpha
        own = np.max([np.max(each.bound(Sums(np.array([each.horizon]), np.zeros((1, 1))))) for each in experts])
        mixing = 0.0 if alpha <= exp_concavity(game) else alpha * T * game.loss_range**2 / 8
        return own + math.log(T) / alpha + mixing


class FLH(_LeadingHistory):
    """Follow the Leading History (Hazan and Seshadhri, 2007), as Baby and Wang (2021) state it.

    ::

        play    x_t = Σ_{r≤t} w_{t,r} x_{t,r},    where expert r was born in round r
        weigh   w_{t+1,r} ∝ w_{t,r} exp(−α f_t(x_{t,r}))
        admit   those share t/(t + 1), and a fresh expert gets 1/(t + 1)

    On β-exp-concave losses, with α = β, its regret to a fixed point on any interval is O(log T). Baby and Wang
    show that its dynamic regret is of the order T^(1/3)P^(2/3), up to logarithms and powers of d, where Ader's is
    √(TP). For squared losses they run one FLH for each coordinate. For other losses they need smoothness, and FLH plays
    in a box that is larger than the comparator's. This is one FLH on the domain itself, and `bound` claims only the
    first expert's plus ln(T)/α. It is NaN once the comparator has moved.

    It keeps T experts, and round t asks for t gradients, so a game costs T²/2, and T is limited to 2¹⁷. `AFLH` keeps
    O(log T), at the price of a factor log T in the regret. In the recorded `weights`, the expert born in round r is
    number r − 1.

    Parameters
    ----------
    expert : Learner, optional
        Its horizon is the rounds that are left. By default it is `OGD("strongly-convex")` if the losses are strongly
        convex, `OnlineNewtonStep()` if they are exp-concave and it takes the domain, and otherwise `OGD("anytime")`,
        with which the logarithmic guarantee is lost.
    rate, warm_start
        As for `AFLH`.

    References
    ----------
    Hazan and Seshadhri, "Efficient Learning Algorithms for Changing Environments", ICML 2009.

    Baby and Wang, "Optimal Dynamic Regret in Exp-Concave Online Learning", COLT 2021.

    Examples
    --------
    >>> result = an.simulate(an.FLH(), an.Tracking(an.Ball(4), drift=an.Switches(3)), horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    22.5
    """

    def setup(self, game: Game) -> None:
        if game.last_round > _LONGEST:
            raise ValueError(
                f"FLH keeps an expert for every round, so it takes a horizon of at most {_LONGEST:,}, "
                f"not {game.last_round:,}: use AFLH"
            )
        super().setup(game)

    def _lifetimes(self, horizon: int) -> range:
        return range(horizon, 0, -1)

    @kernel
    def _age(self, place: int, t: int) -> int:
        return max(t - place, 0)

    def bound(self, game: Game, sums: Sums) -> Any:
        return sums.static(self._bound_over(game, self.experts[:1]))


class AFLH(_LeadingHistory):
    """A variant of Advanced Follow the Leading History (Hazan and Seshadhri, 2007 and 2009).

    ::

        play    x_t = Σ_r w_{t,r} x_{t,r},    over the experts r that are awake
        weigh   w_{t+1,r} ∝ w_{t,r} exp(−α f_t(x_{t,r}))
        prune   the expert born in round r = odd·2^k plays its last in round r + 2^(k+2)
        admit   the survivors share t/(t + 1), and a fresh expert gets 1/(t + 1)

    On β-exp-concave losses, with α = β, its regret to a fixed point on any interval is O(log² T). Other statements of
    the algorithm keep an expert one round longer, and prune after admitting; `bound` is derived for this variant. It
    is for the interval from round 1, and is NaN once the comparator has moved. Each of O(log t) experts asks for its
    own gradient. A jump in round t costs about ln(t)/α before a newcomer takes over, which is much when α is small.

    In the recorded `weights`, the expert born in round (2m + 1)·2^k is number 3k + (m mod 3). Asleep, it has 0.

    Parameters
    ----------
    expert : Learner, optional
        Its horizon is its lifetime. By default it is `OGD("strongly-convex")` if the losses are strongly convex,
        `OnlineNewtonStep()` if they are exp-concave and the domain is a `Ball`, and otherwise `OGD("anytime")`,
        with which the logarithmic guarantee is lost. With Newton experts it is by far the slowest learner here.
    rate : float, optional
        α; by default β, or √(8/T)/(GD) if the losses are not exp-concave.
    warm_start : bool
        Whether a fresh expert starts from the last play, and not from `start`.

    References
    ----------
    Hazan and Seshadhri, "Efficient Learning Algorithms for Changing Environments", ICML 2009.

    Examples
    --------
    >>> result = an.simulate(an.AFLH(), an.Tracking(an.Ball(4), drift=an.Switches(3)), horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    31.1
    """

    _newton_shapes = (Ball,)

    def _lifetimes(self, horizon: int) -> list[int]:
        return [(4 << level) + 1 for level in range(horizon.bit_length()) for _ in range(_PLACES)]

    @kernel
    def _age(self, place: int, t: int) -> int:
        level, turn = place // _PLACES, place % _PLACES
        since = t - ((2 * turn + 1) << level)
        rounds = since - ((since >> (level + 1)) // _PLACES * _PLACES << (level + 1)) + 1
        return rounds if since >= 0 and rounds <= (4 << level) + 1 else 0

    def bound(self, game: Game, sums: Sums) -> Any:
        """At most ⌊log₂ T⌋ + 1 experts, one after another, cover the game."""
        return sums.static(game.horizon.bit_length() * self._bound_over(game, self.experts))
