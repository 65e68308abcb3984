"""Bandit feedback: Zhao, Wang, Zhang and Zhou, "Bandit Convex Optimization in Non-stationary Environments", 2021."""

from typing import Annotated, Any

import numpy as np

from ader_nb.bounds import bandit_tuning
from ader_nb.games.game import Game, UnmetNeed
from ader_nb.lanes import Random, Vector, any_lane, kernel, state, where
from ader_nb.learners.wrappers.wrapper import Wrapper
from ader_nb.parts import checks


class Bandit(Wrapper):
    """Run `learner` on gradients that are estimated from the loss at one or two points a round.

    ::

        shrink  y_t = c + a(z_t − c),    a = 1 − δ/r,    z_t the learner's decision
        draw    s_t uniformly on the unit sphere
        one     play y_t + δs_t,        ĝ_t = (d/δ) f_t(y_t + δs_t) s_t,                          |ĝ_t| ≤ dC/δ
        two     play both y_t ± δs_t,   ĝ_t = (d/2δ) (f_t(y_t + δs_t) − f_t(y_t − δs_t)) s_t,     |ĝ_t| ≤ dG
        tell    the learner ĝ_t/a, so that a step η of its own moves y_t by −ηĝ_t

        one     δ = min(r/2, √(dCR/G′) T^(−1/4)),    G′ = G(3 + R/r)
        two     δ = min(r/2, dGR/(G′√T))

    The domain holds the ball of radius r about its centre c, and lies in that of radius R. On the simplex, s_t and the
    inner ball lie in its plane, and d is one less. Around `OGD` this is bandit gradient descent. Around `ImprovedAder`
    it is the PBGD of Zhao et al. (JMLR 2021), but on Ader's own grid, whose steps are about twice theirs.

    `loss`, `regret`, `mistakes` and `restricted_regret` are means over the points played. `decision` is the mean of
    those points, which is also what `movement`, `gradient` and an adversary go by. `value_queries` counts them.

    `bound` is NaN. `bounds.bandit` limits the mean regret of bandit Ader, by order T^(3/4)√(1 + P) for one point and
    √(T(1 + P)) for two, if the losses and the comparator do not react to the play. With one point it learns very
    slowly. Of the learners that hold others, only `Doubling` can hold it.

    Parameters
    ----------
    learner : Learner
        One that needs only the gradient at its play.
    points : {1, 2}
    perturbation : float, optional
        δ, which must be less than r.
    loss_bound : float, optional
        For one point: C, the most that |f_t| can be; by default GD. A loss beyond it is an error.

    References
    ----------
    Zhao, Wang, Zhang and Zhou, "Bandit Convex Optimization in Non-stationary Environments", JMLR 22(125), 2021.

    Examples
    --------
    >>> game = an.Tracking(an.Ball(4), drift=an.Switches(3))
    >>> result = an.simulate(an.Bandit(an.OGD()), game, horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    61.7
    """

    points: Annotated[int, checks.whole, 1, 2] = 2
    perturbation: checks.OptionalPositive = None
    loss_bound: checks.OptionalPositive = None

    @property
    def anytime(self) -> bool:  # type: ignore[override]
        return self.learner.anytime and self.perturbation is not None

    def _bandit_points(self) -> int:
        return self.points

    def setup(self, game: Game) -> None:
        if game.surrogate or game.gradient_only:
            raise UnmetNeed(f"needs the true loss's values, which {game.source} does not offer: put it outermost")
        game.require("diameter")
        if self.points == 1 and not (self.loss_bound and self.perturbation):
            game.require("gradient_bound")
        C, G = self.loss_bound or game.loss_range, game.constants.gradient_bound
        tuning = bandit_tuning(game.horizon, game.domain, G, self.points, self.perturbation, C)
        self.center, self.delta, self.a = game.domain.center, float(tuning.delta), float(tuning.shrinkage)
        self.gain, self.largest = tuning.dim / (self.points * self.delta * self.a), C * (1 + checks.TOLERANCE)
        self._hold(game, gradient_bound=float(tuning.estimate_bound) / self.a, exp_concavity=0.0)
        self.random, self.s, self.played = Random(), state(game.dim), state(self.points, game.dim)

    @kernel
    def play(self, t: int) -> None:
        s = self.s
        self.random.normals(s)
        self.domain.align(s)
        length = np.linalg.norm(s)
        s *= where(length > 0.0, 1.0 / length, 0.0)
        self.x = self.center + self.a * (self.inner.x - self.center)
        self.played[0] = self.x + self.delta * s
        if self.points == 2:
            self.played[1] = self.x - self.delta * s
        else:
            self.x[:] = self.played[0]

    @kernel
    def _bandit_point(self, i: int) -> Vector:
        return self.played[i]  # type: ignore[no-any-return]

    @kernel
    def update(self, t: int, loss: Any) -> None:
        seen = loss.values[0]
        if self.points == 2:
            seen -= loss.values[1]
        elif any_lane(abs(seen) > self.largest):
            raise ValueError("a loss exceeds the loss_bound of Bandit, which is GD by default: give a larger one")
        self._tell(t, self.gain * seen * self.s)
