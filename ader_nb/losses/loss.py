"""What a loss is."""

import dataclasses
import math
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ader_nb.games.constants import Constants
from ader_nb.lanes import Real, Vector, kernel
from ader_nb.lanes.core import ScalarPair, runs_users_code
from ader_nb.parts import checks
from ader_nb.parts.part import Part, placeholder


@dataclasses.dataclass(frozen=True)
class Span:
    """How far a prediction can range over the domain. Each field is a number, or an array with one for each row."""

    low: Any
    high: Any
    #: The largest |prediction − target|.
    error: Any
    #: The least target·prediction.
    margin: Any


class Loss(Part):
    """A convex function of the prediction ⟨features, x⟩ and a target. A subclass writes `value` and `slope`.

    To let environments derive G, it also writes `max_slope`; otherwise they need `gradient_bound=`.
    """

    required: ClassVar[tuple[str, ...]] = ("value", "slope")
    _claims = (
        "best_prediction",
        "max_slope",
        "max_curvature",
        "exp_concavity",
        "constants",
        "nonnegative",
        "_min_curvature",
        "_formula",
    )
    _claims_rest_on = required
    #: What the targets are: "numbers", "labels" (−1 or +1), "none" or "any".
    targets: ClassVar[str] = "any"
    #: Whether the loss is never below 0.
    nonnegative: ClassVar[bool] = False
    #: The name of its formula, if the solvers in hindsight have that built in. They know others by their tangents.
    _formula: ClassVar[str] = ""
    #: The fields of `Constants` that are true of this class's own formula. A subclass does not inherit them.
    _facts: ClassVar[dict[str, Any]] = {}

    @placeholder
    def value(self, prediction: Real, target: Real) -> Real:
        """Return the loss."""
        raise NotImplementedError

    @placeholder
    def slope(self, prediction: Real, target: Real) -> Real:
        """Return the derivative of the loss in the prediction, or a subgradient at a kink."""
        raise NotImplementedError

    @placeholder
    def best_prediction(self, target: Real) -> Real:
        """Return a prediction that minimises the loss, which may be infinite."""
        return math.nan

    def max_slope(self, span: Span) -> Any:
        """The largest |slope| over the span."""
        return math.inf

    def max_curvature(self, span: Span) -> Any:
        """The largest second derivative over the span."""
        return math.inf

    def _min_curvature(self, span: Span) -> Any:
        """The least second derivative over the span."""
        return 0.0

    def exp_concavity(self, span: Span) -> Any:
        """The least of (second derivative)/slope² over the span."""
        return 0.0

    def constants(self, span: Span, feature_norm: Any) -> Constants:
        """What follows for x ↦ loss(⟨z, x⟩, y), given the span of the predictions and |z|."""
        with np.errstate(all="ignore"):
            slope, curvature, beta = limits = self.max_slope(span), self.max_curvature(span), self.exp_concavity(span)
            # Of rows with the same limits, only the longest matters.
            norm = feature_norm if any(map(np.ndim, limits)) else np.fmax.reduce(feature_norm, None)
            moving = np.greater(norm, 0)  # A row of zeros gives a constant loss, whatever the slope.

            def worst(extreme: Any, values: Any, otherwise: float) -> float:
                return float(extreme(values if moving.all() else np.where(moving, values, otherwise)))

            return Constants(
                gradient_bound=worst(np.max, slope * norm, 0.0),
                smoothness=worst(np.max, curvature * np.square(norm), 0.0),
                exp_concavity=worst(np.min, beta, math.inf),
                nonnegative=self.nonnegative,
                loss=type(self).__name__,
                **vars(type(self)).get("_facts", {}),
            )

    def evaluate(self, predictions: ArrayLike, targets: ArrayLike | None = None) -> tuple[Vector, Vector]:
        """Return the values and slopes for arrays, by running the compiled methods as plain Python."""
        self.require(*self.required)
        if targets is None and self.targets in ("numbers", "labels"):
            raise ValueError(f"{self!r} needs targets, one for each prediction")
        if self.targets == "labels":
            targets = checks.labels(targets)
        pair = np.broadcast_arrays(
            np.asarray(predictions, float), np.asarray(0.0 if targets is None else targets, float)
        )
        at_once = not runs_users_code(self)
        methods: list[Any] = [f if at_once else np.vectorize(f, otypes=[float]) for f in (self.value, self.slope)]
        with np.errstate(all="ignore"):
            values, slopes = (np.broadcast_to(f(*pair), pair[0].shape).astype(np.float64) for f in methods)
        return values, slopes


class ScalarLoss(Loss):
    """A loss from an ordinary function `(prediction, target) -> (value, slope)`, which may use `if`.

    An environment that is given such a function wraps it in this. Do so yourself to declare more about it.

    Parameters
    ----------
    function : callable
        Of two numbers.
    lipschitz : float, optional
        The largest |slope|, from which environments derive G.
    never_negative : bool
        Whether the value is never below 0, as Passive-Aggressive needs.
    """

    function: Annotated[Any, checks.function, "prediction, target"]
    lipschitz: checks.OptionalPositive = None
    never_negative: bool = False

    def derive(self) -> None:
        self._scalar = ScalarPair(self.function)

    @kernel
    def value(self, prediction: Real, target: Real) -> Real:
        return self._scalar.pair(prediction, target)[0]

    @kernel
    def slope(self, prediction: Real, target: Real) -> Real:
        return self._scalar.pair(prediction, target)[1]

    def constants(self, span: Span, feature_norm: Any) -> Constants:
        bound = float(np.max(feature_norm)) * self.lipschitz if self.lipschitz else math.inf
        return Constants(bound, nonnegative=self.never_negative, loss=self.function.__name__)


def as_loss(loss: Any) -> Loss:
    """Check an environment's `loss` argument."""
    result = ScalarLoss(loss) if checks.is_function(loss) else checks.instance("loss", loss, Loss)
    result.require(*result.required)
    return result
