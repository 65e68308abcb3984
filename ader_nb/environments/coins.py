"""Strongly convex losses whose truth hides behind coin flips."""

import math

from ader_nb.domains.box import Box
from ader_nb.domains.domain import has_shape
from ader_nb.environments.quadratic import QuadraticEnvironment
from ader_nb.games.constants import Constants
from ader_nb.games.game import Game
from ader_nb.games.segments import Segments
from ader_nb.lanes import Random, Vector, kernel, state, where
from ader_nb.parts import checks


class BiasedCoins(QuadraticEnvironment):
    """Half the squared distance to a random corner of a `Box`, whose mean is a truth of a given path length.

    Each coordinate of the target is a coin that shows `low` or `high`, so no one round gives the truth away, and the
    expected regret to it is ½ Σ |x_t − u_t|². The truth stays in the middle half of the box. It starts half a jump from
    the centre, and jumps between balanced segments: each coordinate by the same share of its width, up or down by a
    fair coin, unless only one way stays inside. The losses are 1-smooth and 1-strongly convex, and G = D.

    Parameters
    ----------
    domain : Box
    total_variation : float
        P, the truth's Euclidean path length, which is met exactly. No jump may be longer than D/2.
    jumps : int, optional
        By default ⌈(4P²T/D²)^(1/3)⌉, so that a jump is about as large as the error of a segment's mean. Then every
        learner's expected regret is of the order T^(1/3)P^(2/3).
    gradient_bound, smoothness : float, optional
        G and L, in place of the derived ones.

    Examples
    --------
    >>> BiasedCoins(Box(1), total_variation=1.0, jumps=1).gradient_bound
    2.0
    """

    total_variation: checks.NonNegative = 1.0
    jumps: checks.Whole | None = None

    _ignores_play = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if not has_shape(self.domain, Box) or not 0 < self.domain.diameter < math.inf:
            raise ValueError(f"BiasedCoins needs a Box with a finite, positive diameter, not {self.domain!r}")

    def constants(self) -> Constants:
        return self._within(self.domain.diameter)

    def setup(self, game: Game) -> None:
        assert isinstance(game.domain, Box)
        T, needed = game.horizon, 2 * self.total_variation / game.diameter
        jumps = self.jumps or min(math.ceil(min(needed, T) ** (2 / 3) * T ** (1 / 3)), T - 1)
        if jumps >= T:
            raise ValueError(f"jumps={jumps} need more than {jumps} rounds, but horizon={T}")
        if needed > jumps * (1 + checks.TOLERANCE):
            raise ValueError(
                f"total_variation={self.total_variation:g} is more than {jumps} jumps of at most D/2 = "
                f"{game.diameter / 2:g} can cover: lower it, or raise {'jumps' if self.jumps else 'horizon'}"
            )
        self.segments, self.jump = Segments.balanced(T, jumps + 1), needed / max(jumps, 1)
        self.low, self.high, self.center = game.domain.low, game.domain.high, game.domain.center
        #: The mean of each coin, as if its sides were ±1.
        self.bias = state(game.dim)
        self.random, self.u = Random(), state(game.dim)

    @kernel
    def comparator_moves_at(self, t: int) -> bool:
        return self.segments.starts_at(t)

    @kernel
    def reveal(self, t: int, x: Vector) -> None:
        if self.segments.starts_at(t):
            for j in range(len(x)):
                move = self.random.sign() * self.jump * (0.5 if t == 1 else 1.0)
                self.bias[j] += where(abs(self.bias[j] + move) > 0.5 + 1e-9, -move, move)
            self.u[:] = self.center + 0.5 * self.bias * (self.high - self.low)
        for j in range(len(x)):
            self.target[j] = where(2.0 * self.random.uniform() < 1.0 + self.bias[j], self.high[j], self.low[j])
