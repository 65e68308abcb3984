"""Random environments built round a drifting truth, which is their comparator."""

import dataclasses
import math
from typing import Annotated, Any

from ader_nb.domains.ball import Ball
from ader_nb.domains.domain import Domain
from ader_nb.drifts.drift import Drift
from ader_nb.drifts.jumps import Path, Stationary
from ader_nb.environments.environment import Environment
from ader_nb.environments.quadratic import QuadraticEnvironment
from ader_nb.environments.supervised import Supervised
from ader_nb.games.constants import Constants
from ader_nb.games.game import Game
from ader_nb.lanes import Random, Real, Vector, any_lane, dot, fma, kernel, where
from ader_nb.losses.classification import HingeLoss
from ader_nb.losses.loss import Span, as_loss
from ader_nb.losses.multiclass import MulticlassLoss
from ader_nb.losses.regression import SquaredLoss
from ader_nb.parts import checks

#: Normal noise is clipped at this many standard deviations, so that the gradients have a sure bound.
NOISE_LIMIT = 4.0


class _Drifting(Environment):
    drift: Drift = dataclasses.field(default=Stationary(), kw_only=True)
    truth_domain: Domain | None = dataclasses.field(default=None, kw_only=True)

    _ignores_play = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if (inner := self.truth_domain) is not None:
            if inner.dim != self.domain.dim:
                raise ValueError(f"truth_domain has dim={inner.dim}, but the domain has dim={self.domain.dim}")
            if self.domain.diameter < math.inf == inner.diameter:
                raise ValueError(f"truth_domain={inner!r} is unbounded, so it does not lie in {self.domain!r}")
            self.domain.check_contains("truth_domain", inner)

    def size(self) -> tuple[int | None, int | None]:
        return (len(self.drift.points) if isinstance(self.drift, Path) else None), None

    def _open_truth(self, game: Game) -> None:
        bounded = game.domain.diameter < math.inf
        inner = self.truth_domain or (game.domain if bounded else Ball(game.dim))
        self.random = Random()
        try:
            self.truth = self.drift.bind(game.replace(domain=inner))
        except ValueError as error:
            if not bounded and self.truth_domain is None:
                error.add_note("On an unbounded domain the truth is in the unit ball, unless truth_domain= is given.")
            raise
        self.u = self.truth.u

    @kernel
    def begin(self) -> None:
        self.truth.begin()

    @kernel
    def comparator_moves_at(self, t: int) -> bool:
        return self.truth.moves_at(t)

    @kernel
    def _move_truth(self, t: int) -> None:
        if t > 1 and self.truth.moves_at(t):
            self.truth.move(t)


def _loss_for(name: str, value: Any, targets: str) -> Any:
    loss = as_loss(value)
    if loss.targets not in (targets, "any") and (targets, loss.targets) != ("labels", "classes"):
        takes = "no target" if loss.targets == "none" else f"{loss.targets} as targets"
        raise ValueError(f"this environment has {targets} as targets, but {name}={loss!r} takes {takes}")
    return loss


class DriftingRegression(_Drifting, Supervised):
    """Regression on a drifting truth: y = ⟨z, u⟩ + noise, with z uniform on a sphere.

    Parameters
    ----------
    domain : Domain
    noise : float
        The standard deviation σ of the normal noise, which is clipped at 4σ.
    loss : Loss or function
    feature_radius : float
        The radius r of the sphere. For the squared loss G = r(rD + 4σ).
    drift : Drift
    truth_domain : Domain, optional
        Where the truth lives. By default the domain, or the unit ball if that is unbounded.
    gradient_bound, smoothness : float, optional
        G and L, in place of the derived ones.
    """

    noise: checks.NonNegative = 0.1
    loss: Annotated[Any, _loss_for, "numbers"] = SquaredLoss()
    feature_radius: checks.Positive = 1.0

    def constants(self) -> Constants:
        r, noise = self.feature_radius, NOISE_LIMIT * self.noise
        reach = r * self.domain.largest_norm()
        span = Span(-reach, reach, r * self.domain.diameter + noise, -reach * (reach + noise))
        return self._completed(self.loss.constants(span, r), self.loss, math.nan)

    def setup(self, game: Game) -> None:
        self._open_truth(game)
        self._open_rounds(game, self.loss)

    @kernel
    def reveal(self, t: int, x: Vector) -> None:
        self._move_truth(t)
        self.random.direction(self.feature_radius, self.z)
        self.y = fma(self.noise, min(max(self.random.normal(), -NOISE_LIMIT), NOISE_LIMIT), dot(self.z, self.u))


class DriftingClassification(_Drifting, Supervised):
    """Classification by a drifting truth: y is the sign of ⟨z, u⟩, with z uniform on a sphere.

    With a loss of several classes, u holds a vector for each, and y is the class whose product with z is the largest.

    Parameters
    ----------
    domain : Domain
    flip : float
        The probability that a label is replaced by a uniform other one.
    margin : float
        The least distance of z from the boundary, so that |⟨z, u⟩| ≥ margin·|u|. A z that is nearer is moved along u
        to that distance, and its other components shrink to keep it on the sphere.
    loss : Loss or function
    feature_radius : float
        The radius of the sphere.
    drift, truth_domain, gradient_bound, smoothness
        As for `DriftingRegression`.
    """

    flip: checks.Fraction = 0.0
    margin: float = 0.0
    loss: Annotated[Any, _loss_for, "labels"] = HingeLoss()
    feature_radius: checks.Positive = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.margin = checks.number("margin, which feature_radius limits,", self.margin, 0.0, self.feature_radius)
        if isinstance(self.loss, MulticlassLoss):
            self._check_classes(self.loss)
            if self.margin:
                raise ValueError(f"margin needs two classes and a loss of one prediction, not {self.loss!r}")

    def constants(self) -> Constants:
        return self._bounded(self.loss, self.feature_radius, 1.0, labelled=True)

    def setup(self, game: Game) -> None:
        self._open_truth(game)
        self._open_rounds(game, self.loss)
        self._has_margin = self.margin > 0

    @kernel
    def reveal(self, t: int, x: Vector) -> None:
        self._move_truth(t)
        self.random.direction(self.feature_radius, self.z)
        self._predictor.look(self.u)
        label = self._predictor.favourite()
        if self._has_margin:
            self._clear_margin(label)
        chance = self.random.uniform()
        self.y = where(chance < self.flip, self._predictor.another(label, chance / self.flip), label)

    @kernel
    def _clear_margin(self, side: Real) -> None:
        length = math.sqrt(dot(self.u, self.u))
        along = dot(self.z, self.u) / length
        near = abs(along) < self.margin  # False where u is 0, since `along` is then NaN.
        if any_lane(near):
            r = self.feature_radius
            shrink = math.sqrt((r * r - self.margin * self.margin) / (r * r - along * along))
            push = (side * self.margin - shrink * along) / length
            self.z[:] = where(near, shrink * self.z + push * self.u, self.z)


class Tracking(_Drifting, QuadraticEnvironment):
    """Half the squared distance to a target: the truth, plus a uniform direction of length `noise`.

    G = D + noise. The losses are 1-smooth and 1-strongly convex. The other arguments are as for `DriftingRegression`.
    """

    noise: checks.NonNegative = 0.0

    def constants(self) -> Constants:
        return self._within(self.domain.diameter + self.noise)

    def setup(self, game: Game) -> None:
        self._open_truth(game)
        self._noisy = self.noise > 0

    @kernel
    def reveal(self, t: int, x: Vector) -> None:
        self._move_truth(t)
        self.target[:] = self.u
        if self._noisy:
            self.random.direction(self.noise, self.g)
            self.target += self.g
