"""The mirror map of the simplex."""

import math
from typing import Annotated, Any

import numpy as np

from ader_nb.domains.domain import has_shape
from ader_nb.domains.simplex import Simplex
from ader_nb.games.game import Game, UnmetNeed
from ader_nb.games.records import Record, Sums
from ader_nb.lanes import Real, Vector, kernel, state
from ader_nb.learners.descent.mirror_descent import Mirror
from ader_nb.meta.exponential_weights import softmax
from ader_nb.parts import checks


def _share(name: str, value: Any) -> float:
    if (share := checks.number(name, value, 0, 1)) == 1:
        raise ValueError(f"{name} must be below 1, which would never leave the centre")
    return share


class Entropy(Mirror):
    """The negative entropy on the simplex, with a share a that lets a fallen coordinate come back.

    ::

        step    v_j ∝ x_{t,j} exp(−η g_{t,j})
        share   x_{t+1} = (1 − a) v + a/d

    Paths are measured in l1, and a gradient by half the range c of its entries, so the regret of `MirrorDescent` grows
    only with ln d. Its constants are λ = 1, D = 2, G = c/2, Q = ½ ln(d/a) and R² = ln d + (T − 1) ln(1/(1 − a)). For
    Q and R², split each u_{t,j} into what it had in the round before, which pays ln(v_j/x_j) ≤ ln(1/(1 − a)), and what
    it gained, which pays ln(1/x_j) ≤ ln(d/a). Where the comparator is chosen in hindsight, `bound` takes √d·P for its
    l1 path.

    Parameters
    ----------
    share : float, optional
        a, below 1; by default 1/T. With 0 it is `ExponentiatedGradient`, and cannot follow a comparator that moves.
    gradient_range : float, optional
        c. A `Replay` finds it in its data, and elsewhere it is √2·G. `bound` is NaN once a gradient exceeds it.

    References
    ----------
    Cesa-Bianchi, Gaillard, Lugosi and Stoltz, "Mirror Descent Meets Fixed Share (and Feels No Regret)", NeurIPS 2012.
    https://arxiv.org/abs/1202.3323

    Examples
    --------
    >>> from ader_nb import ImprovedAder, MirrorDescent, Online, Simplex
    >>> ader = ImprovedAder(expert=MirrorDescent(Entropy(gradient_range=1.0)))
    >>> online = Online(ader, Simplex(3), horizon=100)
    >>> for t in range(100):
    ...     online.update([0.0, 1.0, 1.0] if t < 50 else [1.0, 1.0, 0.0])
    >>> online.predict().round(1)
    array([0., 0., 1.])
    """

    share: Annotated[float, _share] | None = None
    gradient_range: checks.OptionalPositive = None

    required = ()
    _measures = ("l1_path_length",)

    def setup(self, game: Game) -> None:
        if not has_shape(game.domain, Simplex):
            raise UnmetNeed(f"needs a Simplex as the domain of Entropy, not {game.domain!r}")
        game.require("diameter")
        self.a = 1 / max(game.horizon, 2) if self.share is None else self.share
        self.sharing, self.strong_convexity = self.a > 0, 1.0
        self.dual_radius = math.log(game.dim / self.a) / 2 if self.sharing else math.inf
        self._diameter, self._gradient_bound = 2.0, (self.gradient_range or game.gradient_range) / 2
        self.handicap = state()  # ln d, for any start.

    @property
    def largest_divergence(self) -> float:  # type: ignore[override]
        """It is not kept, so that a given step and share need no horizon."""
        return float(math.log(self.game.dim) - (self.game.horizon - 1) * math.log1p(-self.a))

    @kernel
    def _begin(self, x: Vector) -> None:
        self._theta = np.log(np.maximum(x, 0.0))
        self.handicap = -self._theta.min()

    @kernel
    def _descend(self, x: Vector, step: Real, g: Vector) -> None:
        self._theta -= step * g
        softmax(self._theta, x)
        # With nothing shared a coordinate can underflow, and only its logarithm can bring it back.
        if self.sharing:
            x[:] = (1.0 - self.a) * x + self.a / len(x)
            self._theta = np.log(x)

    @kernel
    def _squared_dual_norm(self, g: Vector) -> Real:
        half: Real = 0.5 * (g.max() - g.min())
        return half * half

    def _records(self) -> dict[str, Record]:
        return {"handicap": Record(self.handicap, keep="for bound")}

    def _cost(self, sums: Sums) -> Any:
        path = np.fmin(sums["l1_path_length"], math.sqrt(self.domain.dim) * sums.path_length)
        static = self.largest_divergence + (sums["handicap"] - math.log(self.domain.dim))
        return static + (self.dual_radius * path if self.sharing else sums.static(0.0))
