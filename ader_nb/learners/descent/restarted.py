"""Gradient descent that starts again at fixed intervals."""

import math
from typing import Annotated, Any

import numpy as np

from ader_nb.games.game import Game
from ader_nb.games.records import Sums
from ader_nb.lanes import kernel, state
from ader_nb.learners.descent.ogd import OGD
from ader_nb.learners.learner import Learner, RoundLoss
from ader_nb.learners.wrappers.held import Held
from ader_nb.parts import checks


class RestartedOGD(Learner):
    """Gradient descent that goes back to its start every B rounds, after Besbes, Gur and Zeevi (2015).

    ===================  ==========================  ====================  ==========================
    losses               step in round s of a batch  B, for a budget V     static regret b of a batch
    ===================  ==========================  ====================  ==========================
    convex               D/(G√B)                     ⌈(GDT/(4V))^(2/3)⌉    GD√B
    μ-strongly convex    1/(μs)                      ⌈√(T/V)⌉              G²(1 + ln B)/(2μ)
    ===================  ==========================  ====================  ==========================

    With F the function variation, its regret to any comparator is at most ⌈T/B⌉·b + 2BF, and with the constant step
    also at most ⌈T/B⌉·b + G√B·P. These bounds and the constants in B are derived here. It must be told how much the
    losses will change, and each restart throws away all that it has learnt. With no arguments it never restarts.

    Parameters
    ----------
    variation_budget : float
        V, the function variation that it is tuned for. The bounds hold whether or not F stays below it.
    period : int, optional
        B, in place of a budget.
    strongly_convex : bool
        Whether to use the second row of the table.

    References
    ----------
    Besbes, Gur and Zeevi, "Non-stationary Stochastic Optimization", Operations Research 63(5), 2015. arXiv:1307.5449

    Examples
    --------
    >>> game = an.Tracking(an.Ball(4), drift=an.Switches(3))
    >>> result = an.simulate(an.RestartedOGD(), game, horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    21.6
    """

    variation_budget: checks.NonNegative = 0.0
    period: Annotated[int, checks.whole, 1, 2**53] | None = None
    strongly_convex: bool = False

    measures = ("function_variation",)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.period is not None and self.variation_budget:
            raise ValueError(f"give variation_budget={self.variation_budget} or period={self.period}, not both")

    def setup(self, game: Game) -> None:
        game.require(*(["strong_convexity"] if self.strongly_convex else ["diameter", "gradient_bound"]))
        self.batch = self.period or self._period_for_budget(game)
        descent = OGD("strongly-convex" if self.strongly_convex else None)
        self.descent = Held(descent, game, horizon=self.batch, asleep=True)
        self.x, self.origin = self.descent.x, state(game.dim)

    def _period_for_budget(self, game: Game) -> int:
        T, V = game.horizon, self.variation_budget
        if V == 0:
            return T
        if self.strongly_convex:
            ideal = math.sqrt(T / V)
        else:
            ideal = (game.gradient_bound * game.diameter * T / (4 * V)) ** (2 / 3)
        return max(1, math.ceil(min(ideal, T)))

    @kernel
    def begin(self) -> None:
        self.origin[:] = self.x
        self.descent.restart(self.origin)

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        position = (t - 1) % self.batch + 1
        self.descent.update(position, loss)
        if position == self.batch:
            self.descent.restart(self.origin)

    def bound(self, game: Game, sums: Sums) -> Any:
        if not game.has("gradient_bound"):
            return np.nan
        B, G = self.batch, game.gradient_bound
        if self.strongly_convex:
            each, by_path = G**2 * (1 + math.log(B)) / (2 * game.strong_convexity), sums.static(0.0)
        else:
            each, by_path = G * game.diameter * math.sqrt(B), G * math.sqrt(B) * sums.path_length
        return math.ceil(game.horizon / B) * each + np.fmin(by_path, 2 * B * sums["function_variation"])
