"""Any learners, weighed by a meta-learner."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from ader_nb.games.game import Game
from ader_nb.lanes import Vector, kernel
from ader_nb.lanes.core import Compiled
from ader_nb.learners.dynamic.ader import decreasing_prior
from ader_nb.learners.ensembles.descents import on_surrogate
from ader_nb.learners.ensembles.experts import Listed
from ader_nb.learners.ensembles.mixing import Steps, WeightedMean, copies, normalised
from ader_nb.learners.ensembles.surrogate import Surrogate
from ader_nb.learners.learner import Learner, ModelLearner, RoundLoss
from ader_nb.meta.hedge import Hedge
from ader_nb.meta.meta_learner import Contest, MetaLearner
from ader_nb.parts import checks


class _TrueLoss(Compiled):
    @kernel
    def seen_from(self, x: Vector, loss: RoundLoss) -> RoundLoss:
        return loss


class Mixing(WeightedMean):
    """The round of a plain mixture. A subclass's `setup` calls `_mix`, and binds a `meta_learner`."""

    def _mix(self, game: Game, learners: Sequence[Learner], steps: Any, surrogate: bool) -> None:
        self.feedback, self._grid = Surrogate(game) if surrogate else _TrueLoss(), tuple(steps)
        self.experts = on_surrogate(game, learners) if surrogate else Listed(game, learners)

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        seen = self.feedback.seen_from(self.x, loss)
        self.meta_learner.update(t, self.experts.values(seen))
        self.experts.update(t, seen)


def usual_contest(game: Game, prior: Vector, rate: float | None, surrogate: bool) -> Contest:
    """The default rate is √(8/(Tc²)), for Ader's c: GD, or 2GD on the surrogate."""
    c = game.loss_range
    return Contest.of(game, prior, math.sqrt(8 / game.horizon) / (2 * c if surrogate else c), rate, c)


class Mixture(Mixing):
    """The weighted mean of any learners, which need not be alike.

    ::

        play    x_t = Σ_i w_{t,i} x_{t,i}
        weigh   `meta` learns w_{t+1} from the experts' losses
        step    each expert learns from the round's loss

    `bound` is the least, over the experts, of the expert's bound plus the meta-learner's regret to it. An expert with
    dynamics is judged by the path length under its own model. The recorded `weights` are in the order of `experts`.

    Parameters
    ----------
    experts : sequence of Learner
        Each begins at its own `start` if it has one, and otherwise at the mixture's.
    meta : MetaLearner
        Its default rate is √(8/(Tc²)), with c = GD, or 2GD on the surrogate.
    surrogate : bool
        Whether experts and weights see the linear loss of the one gradient at the play, or the loss itself.
    prior : sequence of float, optional
        The first weights, up to scale; by default equal.

    References
    ----------
    Cesa-Bianchi and Lugosi, "Prediction, Learning, and Games", Cambridge University Press, 2006.

    Examples
    --------
    >>> game = an.Tracking(an.Ball(4), drift=an.Switches(3))
    >>> result = an.simulate(an.Mixture([an.OGD(), an.OptimisticOGD()]), game, horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    21.0
    """

    experts: Annotated[Any, checks.each, functools.partial(checks.instance, kind=Learner), "learners"]
    meta: MetaLearner = Hedge()
    surrogate: bool = False
    prior: checks.PositiveSequence | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        normalised(self.prior, len(self.experts), "experts")

    def setup(self, game: Game) -> None:
        given = self.arguments()["experts"]  # `_mix` puts their bound form in self.experts.
        steps = [step if isinstance(step := each.arguments().get("step"), float) else np.nan for each in given]
        self._mix(game, given, steps, self.surrogate)
        prior = normalised(self.prior, len(given), "experts")
        self.meta_learner = self.meta.bind(usual_contest(game, prior, None, self.surrogate))


class Ensemble(Mixing, ModelLearner):
    """The general form of Ader: one `expert` for each of `steps`, weighed by `meta`, playing their weighted mean.

    Parameters
    ----------
    expert : Learner
        One with an argument `step`, or `PassiveAggressive`, whose C is set instead.
    steps : sequence of float
        In ascending order.
    meta : MetaLearner
    surrogate : bool
        Whether experts and weights see the linear loss of the one gradient at the play, or the loss itself.
    prior : sequence of float, optional
        The first weights, up to scale; by default (1 + 1/N)/(i(i + 1)).
    rate : float, optional
        The meta-learner's α; by default √(8/(Tc²)), with c = GD, or 2GD on the surrogate.
    dynamics : Dynamics or function, optional

    References
    ----------
    Zhang, Lu and Zhou, "Adaptive Online Learning in Dynamic Environments", NeurIPS 2018. arXiv:1810.10815

    Examples
    --------
    >>> game = an.Tracking(an.Ball(4), drift=an.Switches(3))
    >>> result = an.simulate(an.Ensemble(an.OGD(), [0.01, 0.1, 1.0]), game, horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    19.3
    """

    prior: checks.PositiveSequence | None = dataclasses.field(default=None, kw_only=True)
    rate: checks.OptionalPositive = dataclasses.field(default=None, kw_only=True)
    expert: Learner
    steps: Steps
    meta: MetaLearner = Hedge()
    surrogate: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        copies(self, [1.0])  # It refuses an expert that does not fit.

    def setup(self, game: Game) -> None:
        count = len(self.steps)
        prior = decreasing_prior(count) if self.prior is None else normalised(self.prior, count, "steps")
        self._mix(game, copies(self, self.steps), self.steps, self.surrogate)
        self.meta_learner = self.meta.bind(usual_contest(game, prior, self.rate, self.surrogate))
