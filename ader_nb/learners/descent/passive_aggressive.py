"""The Passive-Aggressive algorithms of Crammer, Dekel, Keshet, Shalev-Shwartz and Singer (2006)."""

import math
from typing import Annotated, Any, Self

import numpy as np

from ader_nb.games.game import Game
from ader_nb.games.records import Sums
from ader_nb.lanes import kernel, where
from ader_nb.learners.descent.ogd import descent_bound
from ader_nb.learners.descent.steps import gradient_of, squared_length, step_against
from ader_nb.learners.learner import ModelLearner, RoundLoss
from ader_nb.parts import checks

# Beyond this, ℓ/|g|² could overflow, and the row is taken for zeros.
_LARGEST_TAU = 1e305


class PassiveAggressive(ModelLearner):
    """Stay put if the loss ℓ is 0, and otherwise step just far enough against its gradient g: x ← Π(x − τ·g).

    =======  ==============================  ====================
    variant  minimises ½|move|², plus        τ
    =======  ==============================  ====================
    "I"      C·ℓ                             min(C, ℓ/|g|²)
    "II"     C·ℓ²                            ℓ/(|g|² + 1/(2C))
    "hard"   the constraint ℓ = 0            ℓ/|g|²
    "fixed"  C·ℓ, as if it had no kink       C, whenever ℓ > 0
    =======  ==============================  ====================

    It steps on the game's loss: the hinge for classification, the ε-insensitive loss for regression, or any other that
    is never negative. On a bounded domain it steps and then projects, which is not the constrained minimiser.
    `mistake_bound` is for a hinge loss and a comparator that has not moved, and is otherwise NaN.

    On `MulticlassHingeLoss` this is the paper's multiclass rule: the true class's vector gains τz, its closest rival's
    loses τz, and |g|² = 2|z|². With two classes it predicts as the binary rule does at 2C.

    Parameters
    ----------
    C : float, optional
        The aggressiveness; by default 1.
    variant : {"I", "II", "hard", "fixed"}
    regularization : float, optional
        λ = 1/C, in place of C.
    dynamics : Dynamics or function, optional

    References
    ----------
    Crammer, Dekel, Keshet, Shalev-Shwartz and Singer, "Online Passive-Aggressive Algorithms", JMLR 7, 2006.

    Examples
    --------
    >>> game = an.Tracking(an.Ball(4), drift=an.Switches(3))
    >>> result = an.simulate(an.PassiveAggressive(), game, horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    3.3
    """

    C: Annotated[Any, checks.optional_positive] = None
    variant: Annotated[str, checks.choice, ("I", "II", "hard", "fixed")] = "I"
    regularization: Annotated[Any, checks.optional_positive] = None

    measures = ("first_distance", "comparator_squared_loss")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.C is not None and self.regularization is not None:
            raise ValueError(f"give C or regularization (1/C), not both C={self.C} and {self.regularization}")

    def derive(self) -> None:
        self.C = 1 / self.regularization if self.regularization else self.C or 1.0
        self.regularization = self.regularization or 1 / self.C

    def with_step(self, step: float) -> Self:
        if self.variant == "hard":
            raise ValueError('PassiveAggressive(variant="hard") has no C for an ensemble to tune')
        return self.replace(C=step, regularization=None)

    def setup(self, game: Game) -> None:
        game.require("whole_loss", "nonnegative")
        self._bind_model(game)
        self._capped, self._fixed = self.variant in ("I", "hard"), self.variant == "fixed"
        self._cap = self.C if self.variant == "I" else math.inf

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        value, g = loss.value(self.x), gradient_of(loss, self.x)
        square = squared_length(g)
        if self._capped:
            tau = min(value / square, self._cap)
        else:
            tau = self.C if self._fixed else value / (square + 1.0 / (2.0 * self.C))
        tau = where((value > 0.0) & (value < _LARGEST_TAU * square), tau, 0.0)
        step_against(g, tau, self.x, self.domain)
        self.model.advance(t, self.x)

    def bound(self, game: Game, sums: Sums) -> Any:
        """Variants "I" and "fixed" obey the bound of OGD with step C."""
        if self.variant not in ("I", "fixed"):
            return np.nan
        return descent_bound(game, sums.path_length, self.C, game.horizon * self.C)

    def mistake_bound(self, game: Game, sums: Sums) -> Any:
        """Theorems 2, 4 and 5 of Crammer et al., for a hinge loss and a comparator u that has not moved.

        |u − x_1|² stands for their |u|², and projecting on a domain that holds u only helps.
        """
        if not game.constants._hinged_classes:
            return np.nan
        C, R2 = self.C, game.constants._hinged_classes * game.constants.feature_radius**2
        distance, losses = sums["first_distance"] ** 2, sums["comparator_loss"]
        return sums.static(
            {
                "I": max(R2, 1 / C) * (distance + 2 * C * losses),
                "II": (R2 + 1 / (2 * C)) * (distance + 2 * C * sums["comparator_squared_loss"]),
                "hard": np.where(losses == 0, R2 * distance, np.nan),
                "fixed": np.nan,
            }[self.variant]
        )
