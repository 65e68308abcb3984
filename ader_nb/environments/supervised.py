"""Environments whose loss is a function of ⟨features, x⟩ and a target."""

import dataclasses
import math

from ader_nb.environments.environment import Environment
from ader_nb.environments.predictors import ClassScores, OnePrediction
from ader_nb.environments.rows import Features, Row
from ader_nb.games.constants import Constants
from ader_nb.games.game import Game
from ader_nb.games.turn import Hint
from ader_nb.lanes import Mask, Real, Vector, dot, kernel, state, where
from ader_nb.lanes.core import bases
from ader_nb.losses.loss import Loss, Span
from ader_nb.losses.multiclass import MulticlassLoss, score_span


class Supervised(Environment):
    """The loss of a round is `self.loss` of ⟨`self.z`, x⟩ and `self.y`, which `reveal` sets.

    With several classes x holds a vector for each, and the loss takes the product of z with every one.
    """

    #: Whether the targets are labels, so that a learner's mistakes are counted.
    classifying = False

    def _completed(self, derived: Constants, loss: Loss, feature_radius: float) -> Constants:
        """Add what this environment knows to the constants of its loss. Without labels `feature_radius` is NaN."""
        return dataclasses.replace(
            derived,
            minimisers=loss.provides("best_prediction") and self.domain.provides("minimise_linear"),
            affine_changes=derived.linear,
            feature_radius=feature_radius,
        )

    def _bounded(self, loss: Loss, r: float, y: float, labelled: bool) -> Constants:
        """The constants for features of norm at most r, and targets of size at most y."""
        size = self.domain.largest_norm()
        reach, several = r * size if size else 0.0, isinstance(loss, MulticlassLoss)
        span = score_span(r, size) if several else Span(-reach, reach, reach + y, -reach * y if reach else 0.0)
        return self._completed(loss.constants(span, r), loss, r if labelled else math.nan)

    def _check_classes(self, loss: MulticlassLoss) -> None:
        if loss.classes is None:
            raise ValueError(f"say how many classes there are, as in {type(loss).__name__}(classes=3)")
        if (dim := self.domain.dim) % (classes := loss.classes):
            raise ValueError(f"the domain holds a vector for each class, so dim={dim} must be a multiple of {classes}")

    def _open_rounds(self, game: Game, loss: Loss) -> None:
        self.function, self.center = loss.bind(game), game.domain.center
        self._classes = (loss.classes or 0) if isinstance(loss, MulticlassLoss) else 0
        self.z, self.y, self.g = state(game.dim // max(self._classes, 1)), state(), state(game.dim)
        self.downhill = state(game.dim)  # Apart from g, which a learner may hold while it asks for the minimiser.
        self.classifying = game.has("feature_radius") or game.constants.feature_radius == 0
        self._weight = state(initial=1.0)
        self._row = self._open_row()
        self._predictor = self._new_predictor()

    def _open_row(self) -> Row:
        return Row(self.z)

    def _new_predictor(self) -> OnePrediction | ClassScores:
        function, row = self.function, self._row
        return ClassScores(function, row, self._classes) if self._classes else OnePrediction(function, row)

    def _hint(self) -> Hint | None:
        # A user's `reveal` may look at the play, so its features cannot be had before that.
        if any(vars(base).keys() & {"announce", "reveal"} for base in bases(type(self), checked=True)):
            return super()._hint()
        return Features(self._row)

    @kernel
    def _predict(self, x: Vector, out: Vector) -> None:
        self._predictor.look(x)
        self._predictor.predict(out)

    @kernel
    def _misclassifies(self, x: Vector) -> Mask:
        self._predictor.look(x)
        return self._predictor.misclassifies(self.y)

    @kernel
    def value(self, x: Vector) -> Real:
        self._predictor.look(x)
        return self._weight * self._predictor.value(self.y)

    @kernel
    def gradient(self, x: Vector) -> Vector:
        self._predictor.differentiate(self.y, self._weight, self._predictor.look(x))
        self._predictor.write(self._row.entries(), self.g)
        return self.g

    @kernel
    def minimiser(self, out: Vector) -> None:
        """Go from the centre towards the point that moves the prediction most, and stop at the best prediction.

        Minimisers of these losses are rarely unique, and this is the tie rule.
        """
        at_center = dot(self._row.written(), self.center)
        wanted = self.function.best_prediction(self.y) - at_center
        self.downhill[:] = where(wanted > 0.0, -self.z, self.z)
        self.domain.minimise_linear(self.downhill, out)
        possible = abs(dot(self.z, out) - at_center)
        fraction = where(possible > abs(wanted), abs(wanted) / possible, 1.0)
        out[:] = self.center + fraction * (out - self.center)
