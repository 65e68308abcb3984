"""Play the last round's minimiser."""

from typing import Any

import numpy as np

from ader_nb.games.game import Game
from ader_nb.games.records import Record, Sums
from ader_nb.lanes import kernel, state
from ader_nb.learners.learner import Learner, RoundLoss
from ader_nb.parts import checks


class Greedy(Learner):
    """Play what would have been best in the last round: x_{t+1} = x*_t (Yang, Zhang, Jin and Yi, 2016).

    It needs the whole of each loss, and asks for no gradient. Its regret, even to the minimisers, is at most
    G(|x_1 − x*_1| + P*), where P* is their path length, and at most GD + 2F (derived here), where F is the function
    variation. It averages nothing, so under noise both grow linearly, and so does its regret to a truth that stands
    still. Where a loss has many minimisers, it takes the one that the environment offers. The gradients at its plays
    are still checked against G.

    References
    ----------
    Yang, Zhang, Jin and Yi, "Tracking Slowly Moving Clairvoyant: Optimal Dynamic Regret of Online Learning with True
    and Noisy Gradient", ICML 2016.

    Examples
    --------
    >>> result = an.simulate(an.Greedy(), an.Tracking(an.Ball(4), drift=an.Switches(3)), horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    2.4
    """

    measures = ("function_variation",)

    def setup(self, game: Game) -> None:
        game.require("minimisers")
        self.best, self.travelled = state(game.dim), state()

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        loss.witness(self.x)  # The bound rests on G, although the rule reads no gradient.
        loss.minimiser(self.best)
        self.travelled += np.linalg.norm(self.x - self.best)
        self.x[:] = self.best

    def records(self) -> dict[str, Record]:
        return {"travelled": Record(self.travelled, keep="for bound")}

    def bound(self, game: Game, sums: Sums) -> Any:
        if not game.has("gradient_bound"):
            return np.nan
        G = game.gradient_bound
        bound = np.fmin(G * sums["travelled"], G * game.domain.diameter + 2 * sums["function_variation"])
        # The first of these can be met exactly, so it takes the same slack as G.
        return bound * (1 + checks.TOLERANCE)
