"""What ensembles share: the checks of their arguments, their records and their bound."""

import functools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any, cast

import numpy as np

from ader_nb.games.game import Game
from ader_nb.games.records import Record, Sums
from ader_nb.lanes import Vector, kernel
from ader_nb.learners.learner import Learner, ModelLearner
from ader_nb.parts import checks


def _ascending(name: str, given: Any) -> Vector:
    steps = checks.positive_sequence(name, given)
    if (np.diff(steps) < 0).any():
        raise ValueError(f"{name} must ascend, since the prior favours the first, but they are {steps.tolist()}")
    return steps


Steps = Annotated[Any, _ascending]


def normalised(prior: Vector | None, count: int, experts: str) -> Vector:
    """A `prior` argument, scaled to sum to 1. None is equal weights."""
    prior = np.ones(count) if prior is None else prior
    if len(prior) != count:
        raise ValueError(f"prior has {len(prior)} entries, but there are {count} {experts}")
    return prior / float(prior.sum())


def copies(ensemble: Any, steps: Iterable[float]) -> list[Learner]:
    """An ensemble's `expert` with each of these steps, and with the ensemble's `dynamics`."""
    expert = ensemble.expert
    if expert.start is not None or expert.path_models():
        raise ValueError(f"give start and dynamics to {type(ensemble).__name__}, not to its expert {expert!r}")
    if ensemble.dynamics is not None:
        if not isinstance(expert, ModelLearner):
            raise ValueError(f"the expert {expert!r} takes no dynamics")
        expert = expert.replace(dynamics=ensemble.dynamics)
    return [expert.with_step(float(step)) for step in steps]


def weights_record(weights: Vector, steps: Any) -> dict[str, Record]:
    """The weights of each round's play, labelled with the experts' steps."""
    return {"weights": Record(weights, "weight", "expert", "played", "on request", {"step_size": np.asarray(steps)})}


def ensemble_records(ensemble: Any) -> dict[str, Record]:
    """The weights, and what the meta-learner records."""
    return {**weights_record(ensemble.meta_learner.weights, ensemble._grid), **ensemble.meta_learner.records()}


def ensemble_bound(ensemble: Any, sums: Sums) -> Any:
    """The least, over the experts, of the expert's bound plus the meta-learner's regret to it."""
    meta, experts = ensemble.meta_learner, ensemble.experts
    to_experts = meta.bound(meta.game, sums) + np.zeros(experts.count)
    return functools.reduce(np.fmin, (own + to_experts[..., i] for i, own in enumerate(experts.bounds(sums))))


class WeightedMean(Learner):
    """It plays as Ader does. A subclass's `setup` gives it `experts`, their `_grid` of steps and a `meta_learner`."""

    if TYPE_CHECKING:  # An annotation would make them arguments.
        experts, meta_learner, _grid = cast(Any, None), cast(Any, None), cast(Any, None)

    @kernel
    def begin(self) -> None:
        self.experts.restart(self.x)

    @kernel
    def play(self, t: int) -> None:
        self.x = self.experts.mean(self.meta_learner.weights)

    def records(self) -> dict[str, Record]:
        return ensemble_records(self)

    def bound(self, game: Game, sums: Sums) -> Any:
        return ensemble_bound(self, sums)
