"""Online gradient descent."""

import math
from typing import Annotated, Any

import numpy as np

from ader_nb import bounds
from ader_nb.games.game import Game
from ader_nb.games.records import Sums
from ader_nb.lanes import Vector, kernel
from ader_nb.lanes.core import Compiled
from ader_nb.lanes.operations import sqrt
from ader_nb.learners.descent.steps import gradient_of, step_against
from ader_nb.learners.learner import ModelLearner, RoundLoss
from ader_nb.parts import checks


def path_cost(game: Game, path_length: Any, last_step: Any) -> Any:
    """(D² + 2DP)/(2η_T), which a descent whose steps never grow pays for the comparator. It is NaN without D."""
    D = game.diameter if game.has("diameter") else np.nan
    return (D**2 + 2 * D * path_length) / (2 * last_step)


def descent_bound(game: Game, path_length: Any, last_step: Any, step_sum: Any) -> Any:
    """`path_cost` + (G²/2) Σ η_t. It is NaN without G."""
    G = game.gradient_bound if game.has("gradient_bound") else np.nan
    return path_cost(game, path_length, last_step) + G**2 * step_sum / 2


def _step_rule(name: str, step: Any) -> Any:
    if isinstance(step, str):
        return checks.choice(name, step, ("anytime", "strongly-convex"))
    return checks.optional_positive(name, step) if checks.is_single(step) else checks.positive_sequence(name, step)


class _Fixed(Compiled):
    """η_t = η. It is a class of its own since a branch in each round costs some 5% of the time."""

    def __init__(self, step: float) -> None:
        self.step = step

    @kernel
    def at(self, t: int) -> float:
        return self.step

    def total(self, T: int) -> float:
        return T * self.step


class _Falling(Compiled):
    """η_t = scale/√t if `root`, and otherwise scale/t."""

    def __init__(self, scale: float, root: bool) -> None:
        self.scale, self.root = scale, root

    @kernel
    def at(self, t: int) -> float:
        return self.scale / (sqrt(t) if self.root else t)

    def total(self, T: int) -> float:
        return (2 * math.sqrt(T) if self.root else 1 + math.log(T)) * self.scale


class _Given(Compiled):
    """One step for each round."""

    def __init__(self, steps: Vector) -> None:
        self.steps = steps

    @kernel
    def at(self, t: int) -> Any:
        return self.steps[min(t, len(self.steps)) - 1]

    def total(self, T: int) -> float:
        return math.nan if (np.diff(self.steps) > 0).any() else float(self.steps.sum())


class OGD(ModelLearner):
    """Online gradient descent: x_{t+1} = Π(x_t − η_t ∇f_t(x_t)).

    With `dynamics` the result then goes through Φ_t, which is the dynamic mirror descent of Hall and Willett (2013).
    No one step suits every drift: with the default, regret grows linearly in the path length.

    Parameters
    ----------
    step : None, float, sequence, "anytime" or "strongly-convex"
        η_t. None is D/(G√T), "anytime" is D/(G√t) and "strongly-convex" is 1/(μt). A sequence has one for each round.
    dynamics : Dynamics or function, optional

    References
    ----------
    Zinkevich, "Online Convex Programming and Generalized Infinitesimal Gradient Ascent", ICML 2003.

    Hall and Willett, "Dynamical Models and Tracking Regret in Online Convex Programming", ICML 2013.

    Examples
    --------
    >>> result = an.simulate(an.OGD(), an.Tracking(an.Ball(4), drift=an.Switches(3)), horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    21.6
    """

    step: Annotated[Any, _step_rule] = None

    def setup(self, game: Game) -> None:
        self._bind_model(game)
        self.schedule = self._schedule(game)

    def _schedule(self, game: Game) -> _Fixed | _Falling | _Given:
        """Its `at` is η_t, and its `total` a limit on Σ η_t, or NaN if the steps grow anywhere."""
        if isinstance(self.step, np.ndarray):
            checks.long_enough("the sequence of steps", len(self.step), game.last_round)
            return _Given(self.step[game.elapsed : game.last_round][: game.horizon])
        if self.step == "anytime":
            return _Falling(game.diameter / game.gradient_bound, root=True)
        if self.step == "strongly-convex":
            return _Falling(1 / game.strong_convexity, root=False)
        return _Fixed(self.step or game.diameter / (game.gradient_bound * math.sqrt(game.horizon)))

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        step_against(gradient_of(loss, self.x), self.schedule.at(t), self.x, self.domain)
        self.model.advance(t, self.x)

    def bound(self, game: Game, sums: Sums) -> Any:
        T, P = game.horizon, sums.path_length
        if self.step is None and self.dynamics is None:
            return bounds.theorem1(T, P, game.diameter, game.gradient_bound)
        if isinstance(self.step, str) and self.step == "strongly-convex" and game.has("gradient_bound"):
            return sums.static(game.gradient_bound**2 * self.schedule.total(T) / 2)
        return descent_bound(game, P, self.schedule.at(T), self.schedule.total(T))
