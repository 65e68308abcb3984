"""Noisy feedback, for any learner."""

from typing import Annotated, Any

import numpy as np

from ader_nb.games.game import Game
from ader_nb.games.records import Sums
from ader_nb.lanes import Random, kernel, state
from ader_nb.learners.learner import RoundLoss
from ader_nb.learners.wrappers.wrapper import Wrapper
from ader_nb.limits import LARGEST_SCALE
from ader_nb.parts import checks


class NoisyGradients(Wrapper):
    """Run `learner` on gradients with noise of mean 0, while it pays the true loss.

    ::

        play    x_t = the learner's decision
        tell    the learner ∇f_t(x_t) + σ s_t,    s_t uniform on the unit sphere

    The noise has length σ, as that of `Tracking` has, so each coordinate has the variance σ²/d. The learner is tuned to
    G + σ. Its bound for linear losses at G + σ then limits the mean regret, if the comparator does not react to the
    play. No single run is limited, so `bound` is NaN unless σ = 0.

    Parameters
    ----------
    learner : Learner
        One that needs only the gradient at its play.
    noise : float
        σ.

    References
    ----------
    Flaxman, Kalai and McMahan, "Online Convex Optimization in the Bandit Setting: Gradient Descent without a Gradient",
    SODA 2005, for descent on unbiased gradients. arXiv:cs/0408007

    Examples
    --------
    >>> game = an.Tracking(an.Ball(4), drift=an.Switches(3))
    >>> result = an.simulate(an.NoisyGradients(an.OGD(), noise=0.5), game, horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    26.9
    """

    noise: Annotated[float, checks.number, 0.0, LARGEST_SCALE]

    def setup(self, game: Game) -> None:
        self._hold(game, faithful=self.noise == 0, gradient_bound=game.constants.gradient_bound + self.noise)
        self.x, self.random, self.error = self.inner.x, Random(), state(game.dim)

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        self.random.direction(self.noise, self.error)
        self._tell(t, loss.gradient(self.x) + self.error)

    def bound(self, game: Game, sums: Sums) -> Any:
        return np.nan if self.noise else self.inner.bound(sums)
