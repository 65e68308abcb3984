"""Sword and Sword++: dynamic regret that shrinks with the variation of the gradients."""

import math
from typing import Any

import numpy as np

from ader_nb.games.game import Game
from ader_nb.games.records import Record, Sums
from ader_nb.lanes import Vector, kernel, state
from ader_nb.learners.descent.ogd import path_cost
from ader_nb.learners.ensembles.descents import descents
from ader_nb.learners.ensembles.experts import Listed
from ader_nb.learners.ensembles.mixing import WeightedMean
from ader_nb.learners.ensembles.surrogate import Surrogate
from ader_nb.learners.learner import Learner, RoundLoss
from ader_nb.meta.meta_learner import Contest
from ader_nb.meta.optimistic_hedge import OptimisticHedge
from ader_nb.parts import checks


def smoothness(game: Game) -> float:
    """L. Any larger constant is valid too, so G/D stands in for the 0 of linear losses."""
    return game.smoothness or game.gradient_bound / game.diameter


def _capped_grid(game: Game, cap: float) -> Vector:
    """η_i = min(cap, 2^(i−1) D/(G√(8T))), up to the first that reaches the cap."""
    steps = [game.diameter / (game.gradient_bound * math.sqrt(8 * game.horizon))]
    while steps[-1] < cap:
        steps.append(2 * steps[-1])
    return np.minimum(steps, cap)


class _Sword(WeightedMean):
    """What Sword and Sword++ share: the form of their grid, their prior and rate, and their bound."""

    steps: checks.PositiveSequence | None = None

    measures = ("gradient_variation",)

    def _tune(self, game: Game, cap: float) -> None:
        self._grid = _capped_grid(game, cap) if self.steps is None else self.steps
        count, self.stable = len(self._grid), bool(self._grid.max() <= cap)
        contest = Contest.of(game, np.full(count, 1 / count), 0.0, None, game.loss_range)
        self.meta_learner = OptimisticHedge(1 / (8 * game.diameter**2 * smoothness(game))).bind(contest)
        self.surrogate, self.hint = Surrogate(game), state(game.dim)
        self.hint_error: Any = state()

    def bound(self, game: Game, sums: Sums) -> Any:
        """3D√(W ln N) + 14D²L ln N + G²/(2L) + min_i [(D² + 2DP)/(2η_i) + η_i W], with W = G² + 2V."""
        if not (self.stable and game.has("gradient_bound")):
            return np.nan
        if game.smoothness < game.constants.strong_convexity:  # No loss is like that, so the declared L is false.
            return np.nan
        D, G, L, log_count = game.diameter, game.gradient_bound, smoothness(game), math.log(len(self._grid))
        W = G**2 + 2 * sums["gradient_variation"]
        best = np.min([path_cost(game, sums.path_length, step) + step * W for step in self._grid], axis=0)
        return 3 * D * np.sqrt(W * log_count) + 14 * D**2 * L * log_count + G**2 / (2 * L) + best


class _ExtraGradient(Learner):
    """Sword's expert: optimistic descent whose hint is the last loss's gradient at the new z."""

    step: float = 1.0

    def setup(self, game: Game) -> None:
        self.z = state(game.dim)

    @kernel
    def begin(self) -> None:
        self.z[:] = self.x

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        self.domain.descend(self.z, self.step, loss.gradient(self.x))
        self.x[:] = self.z
        self.domain.descend(self.x, self.step, loss.gradient(self.z))


class Sword(_Sword):
    """Sword, in its gradient-variation form (Zhao, Zhang, Zhang and Zhou, NeurIPS 2020).

    ::

        weigh   p_{t,i} ∝ exp(−ε_t (Σ_{s<t} ⟨g_s, x_{s,i}⟩ + ⟨M_t, x_{t,i}⟩))
        play    x_t = Σ_i p_{t,i} x_{t,i},    g_t = ∇f_t(x_t)
        step    z_{t+1,i} = Π(z_{t,i} − η_i ∇f_t(x_{t,i})),    x_{t+1,i} = Π(z_{t+1,i} − η_i ∇f_t(z_{t+1,i}))
        hint    M_{t+1} = ∇f_t(Σ_i p_{t,i} x_{t+1,i}),    M_1 = 0

        η_i = min(1/(4L), 2^(i−1) D/(G√(8T))),    ε_t = min(1/(8D²L), √(ln N / (D² Σ_{s<t} |g_s − M_s|²)))

    It needs L-smooth losses, so it refuses those with a kink; on linear ones it takes L = G/D. Up to ln N its regret is
    O(√((1 + P + V)(1 + P))), where V is the gradient variation, at the price of 2N + 2 gradients a round. Its
    steps and its rate are capped, so it can lose to Ader over a short horizon.

    The rate ε_t and the constants of `bound` are derived for this library, and are not the paper's. `bound` is NaN
    where V has no closed form: it has one for linear losses and for `Tracking`.

    Parameters
    ----------
    steps : sequence of float, optional
        The grid. `bound` is NaN if a step exceeds 1/(4L).

    References
    ----------
    Zhao, Zhang, Zhang and Zhou, "Dynamic Regret of Convex and Smooth Functions", NeurIPS 2020. arXiv:2007.03479

    Examples
    --------
    >>> result = an.simulate(an.Sword(), an.Tracking(an.Ball(4), drift=an.Switches(3)), horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    12.7
    """

    def setup(self, game: Game) -> None:
        self._tune(game, cap=1 / (4 * smoothness(game)))
        self.experts = Listed(game, [_ExtraGradient(step) for step in self._grid.tolist()])
        self.ahead = state(game.dim)

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        surrogate = self.surrogate.seen_from(self.x, loss)
        miss = surrogate.g - self.hint
        self.hint_error += miss @ miss
        self.meta_learner.update(t, self.experts.values(surrogate))
        self.experts.update(t, loss)
        self.ahead = self.experts.mean(self.meta_learner.weights)
        self.hint[:] = loss.gradient(self.ahead)
        self.meta_learner.anticipate(self.experts.values(self.surrogate.along(self.hint)), self.hint_error)


class SwordPlusPlus(_Sword):
    """Sword++: the guarantee of `Sword` from one gradient a round.

    ::

        guess   x_{t,i} = Π(z_{t,i} − η_i M_t),    M_t = g_{t−1} with M_1 = 0, or the round's hint
        charge  b_{t,i} = 2L |x_{t,i} − x_{t−1,i}|²,    b_{1,i} = 0
        weigh   p_{t,i} ∝ exp(−ε_t (Σ_{s<t} (⟨g_s, x_{s,i}⟩ + b_{s,i}) + ⟨M_t, x_{t,i}⟩ + b_{t,i}))
        play    x_t = Σ_i p_{t,i} x_{t,i},    g_t = ∇f_t(x_t)
        step    z_{t+1,i} = Π(z_{t,i} − η_i g_t)

        η_i = min(1/(8L), 2^(i−1) D/(G√(8T))),    ε_t = min(1/(8D²L), √(ln N / (D² Σ_{s<t} |g_s − M_s|²)))

    The learner's own movement makes g_{t−1} a worse guess, and the charge b pays for that. The assumptions and `bound`
    are those of `Sword`. Its steps and its rate are capped, so it can lose to Ader over a short horizon.

    With hints and E = Σ |g_t − M_t|², `bound` is 8D²L ln N + D√E (1 + 1.25√(ln N)) + min_i [(D² + 2DP)/(2η_i) + η_i E].
    Since η_i ≤ 1/(8L), the last term covers expert i's regret and its charges. The weights' regret is at most
    ln N/ε_T + Σ min(ε_t a_t²/8, a_t), with a_t = D|g_t − M_t|, which gives the others.

    Parameters
    ----------
    steps : sequence of float, optional
        The grid. `bound` is NaN if a step exceeds 1/(8L).
    hinted : bool
        Whether M_t is the hint, from `Replay(hints=)`, `Online.predict(hint)` or an environment of your own.

    References
    ----------
    Zhao, Zhang, Zhang and Zhou, "Adaptivity and Non-stationarity: Problem-dependent Dynamic Regret for Online Convex
    Optimization", JMLR 25, 2024. https://arxiv.org/abs/2112.14368

    Examples
    --------
    >>> from ader_nb import Ball, Online
    >>> online = Online(SwordPlusPlus([0.125], hinted=True), Ball(2), smoothness=1.0)
    >>> online.predict([1.0, 0.0])
    array([-0.125,  0.   ])
    """

    hinted: bool = False

    def setup(self, game: Game) -> None:
        self._tune(game, cap=1 / (8 * smoothness(game)))
        self.z, self.experts, self.previous = (descents(game, self._grid) for _ in range(3))
        self.price, self.charges, self.losses = 2 * smoothness(game), state(len(self._grid)), state(len(self._grid))
        self.shown = game.gradient_hint() if self.hinted else self.hint

    @kernel
    def begin(self) -> None:
        self.z.restart(self.x)
        self.experts.restart(self.x)

    @kernel
    def play(self, t: int) -> None:
        if self.hinted:
            self.hint[:] = self.shown
            self.domain.align(self.hint)
        guess = self.surrogate.along(self.hint)
        self.previous.move_to(self.experts)
        self.experts.move_to(self.z)
        self.experts.update(t, guess)
        self.charges = (self.price if t > 1 else 0.0) * self.experts.squared_distances(self.previous)
        self.losses = self.experts.values(guess) + self.charges
        self.meta_learner.anticipate(self.losses, self.hint_error)
        self.x = self.experts.mean(self.meta_learner.weights)

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        surrogate = self.surrogate.seen_from(self.x, loss)
        self.losses = self.experts.values(surrogate) + self.charges
        self.meta_learner.update(t, self.losses)
        self.z.update(t, surrogate)
        miss = surrogate.g - self.hint
        self.hint_error += miss @ miss
        self.hint[:] = surrogate.g

    def records(self) -> dict[str, Record]:
        return super().records() | {"hint_error": Record(self.hint_error, keep="for bound")}

    def bound(self, game: Game, sums: Sums) -> Any:
        if not (self.hinted and self.stable):
            return super().bound(game, sums)
        D, L, log_count, E = game.diameter, smoothness(game), math.log(len(self._grid)), sums["hint_error"]
        best = np.min([path_cost(game, sums.path_length, step) + step * E for step in self._grid], axis=0)
        return 8 * D**2 * L * log_count + D * np.sqrt(E) * (1 + 1.25 * math.sqrt(log_count)) + best
