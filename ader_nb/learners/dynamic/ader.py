"""Ader: Zhang, Lu and Zhou, "Adaptive Online Learning in Dynamic Environments", NeurIPS 2018.

A mark such as [3:8] is line 8 of the paper's Algorithm 3. Algorithms 1 and 3 are the meta-algorithms of basic and
improved Ader, and 2, 4 and 5 their experts. The rules were compared with the paper; the line numbers were not.

`PlainExpert` and `PlainHedge` are the two updates as the paper writes them. By default their tuned forms run, `Table`
or `OGD` and `Hedge`, which the tests hold to the same decisions.
"""

import dataclasses
import math
from typing import Any

import numpy as np

from ader_nb import bounds
from ader_nb.dynamics.dynamics import DynamicsArgument
from ader_nb.games.game import Game
from ader_nb.games.records import Record, Sums
from ader_nb.lanes import Vector, kernel, state
from ader_nb.learners.descent.ogd import OGD
from ader_nb.learners.descent.passive_aggressive import PassiveAggressive
from ader_nb.learners.ensembles.descents import descents, on_surrogate
from ader_nb.learners.ensembles.experts import Listed
from ader_nb.learners.ensembles.mixing import Steps, copies, ensemble_bound, ensemble_records, normalised
from ader_nb.learners.ensembles.surrogate import Surrogate
from ader_nb.learners.learner import Learner, ModelLearner, RoundLoss
from ader_nb.meta.hedge import Hedge
from ader_nb.meta.meta_learner import Contest, MetaLearner
from ader_nb.parts import checks

_OGD, _HEDGE = OGD(), Hedge()


def step_grid(game: Game, with_dynamics: bool) -> Vector:
    """The step sizes η_i of Theorems 3 and 4, or of Theorem 5."""
    T, D, G = game.horizon, game.diameter, game.gradient_bound
    if with_dynamics:
        count, smallest = math.ceil(math.log2(1 + 2 * T) / 2) + 1, D / G * math.sqrt(1 / T)
    else:
        count, smallest = math.ceil(math.log2(1 + 4 * T / 7) / 2) + 1, D / G * math.sqrt(7 / (2 * T))
    return smallest * 2.0 ** np.arange(count)


def decreasing_prior(count: int) -> Vector:
    """The first weights C/(i(i + 1)), where C = 1 + 1/N makes them sum to 1."""
    i = np.arange(1.0, count + 1)
    prior: Vector = (1 + 1 / count) / (i * (i + 1))
    return prior


class PlainExpert(ModelLearner):
    """What `experts.update` does for each step size."""

    step: float = 1.0

    def setup(self, game: Game) -> None:
        self._bind_model(game)

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        self.x -= self.step * loss.gradient(self.x)  # [2:4] [4:4] [5:4] Receive the gradient, and step.
        self.domain.project_in_place(self.x)  # [2:5] [4:5] [5:5] Π
        self.model.advance(t, self.x)  # [5:6] Φ_t, which is the identity without `dynamics`.


class PlainHedge(MetaLearner):
    """What `meta_learner.update` does."""

    def setup(self, game: Contest) -> None:
        self.alpha = game.rate

    @kernel
    def update(self, t: int, losses: Vector) -> None:
        self.weights *= np.exp(-self.alpha * losses)  # [1:7] [3:8]
        self.weights /= self.weights.sum()


class Ader(Learner):
    """Basic Ader (Algorithms 1 and 2, Theorem 3): Hedge over OGD experts on a geometric grid of steps.

    ::

        play    x_t = Σ_i w_{t,i} x_{t,i}
        weigh   w_{t+1,i} ∝ w_{t,i} exp(−α f_t(x_{t,i})),    α = √(8/(Tc²))
        step    x_{t+1,i} = Π(x_{t,i} − η_i ∇f_t(x_{t,i})),  η_i = 2^(i−1) (D/G) √(7/(2T))

    Its regret is O(√(T(1 + P))) for every comparator at once, at the price of N = ⌈½ log₂(1 + 4T/7)⌉ + 1 gradients a
    round. With `dynamics` each expert then applies Φ_t, on the grid of Theorem 5 (Algorithm 5), so the identity as a
    model does not give the same run as no model. When nothing drifts it can lose to a well-tuned OGD, since even its
    smallest step is larger.

    Left alone it has the paper's grid, prior and rate, and `bound` is the paper's theorem. Change any of those, or the
    expert or the meta-learner, and `bound` is the best expert's plus the meta-learner's regret to it. The paper starts
    at the origin, but any point will do. On curved losses the largest steps are unstable: a change of 1e-15 can grow to
    1e-2 in a few hundred rounds, so two right implementations may differ in a run, though not in the mean.

    Parameters
    ----------
    steps : sequence of float, optional
        The grid, in ascending order.
    expert : Learner
        `PassiveAggressive()` tunes its C online, and keeps the theorems. `MirrorDescent` brings its own grid and rate.
    meta : MetaLearner
    loss_range : float, optional
        c, the range of a loss over the domain; by default GD. `bound` is NaN once two experts differ by more.
    prior : sequence of float, optional
        The first weights, up to scale; by default (1 + 1/N)/(i(i + 1)).
    rate : float, optional
        α.
    dynamics : Dynamics or function, optional

    References
    ----------
    Zhang, Lu and Zhou, "Adaptive Online Learning in Dynamic Environments", NeurIPS 2018. arXiv:1810.10815

    Examples
    --------
    >>> result = an.simulate(an.Ader(), an.Tracking(an.Ball(4), drift=an.Switches(3)), horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    7.4
    """

    dynamics: DynamicsArgument | None = dataclasses.field(default=None, kw_only=True)
    prior: checks.PositiveSequence | None = dataclasses.field(default=None, kw_only=True)
    rate: checks.OptionalPositive = dataclasses.field(default=None, kw_only=True)
    steps: Steps | None = None
    expert: Learner = _OGD
    meta: MetaLearner = _HEDGE
    loss_range: checks.OptionalPositive = None

    path_models = ModelLearner.path_models

    def __post_init__(self) -> None:
        super().__post_init__()
        copies(self, [1.0])  # It refuses an expert that does not fit.

    def setup(self, game: Game) -> None:
        self._grid, experts_range = _grid(self, game)
        self._c = self.loss_range or experts_range or game.loss_range
        self.experts = Listed(game, copies(self, self._grid))  # [1:1]
        self.meta_learner = _meta_learner(self, game, spread=self._c)  # [1:2]
        self.watching, self.widest = self.loss_range is not None or self._c != game.loss_range, state()

    @kernel
    def begin(self) -> None:
        self.experts.restart(self.x)  # [2:1] [5:1]

    @kernel
    def play(self, t: int) -> None:
        self.x = self.experts.mean(self.meta_learner.weights)  # [1:4-5] x_t = Σ_i w_{t,i} x_{t,i}

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        losses = self.experts.charge_and_update(t, loss)  # [1:6] f_t(x_{t,i}), and [1:8] the gradient at each point.
        self.meta_learner.update(t, losses)  # [1:7]
        if self.watching:
            self.widest = max(self.widest, losses.max() - losses.min())

    def records(self) -> dict[str, Record]:
        own = {"widest_spread": Record(self.widest, keep="for bound")} if self.watching else {}
        return ensemble_records(self) | own

    def bound(self, game: Game, sums: Sums) -> Any:
        bound, limit = _bound(self, game, sums), self._c * (1 + checks.TOLERANCE)
        return np.where(sums["widest_spread"] <= limit, bound, np.nan) if self.watching else bound


class ImprovedAder(Learner):
    """Improved Ader (Algorithms 3 and 4, Theorem 4): Ader on the surrogate loss, with one gradient a round.

    ::

        play    x_t = Σ_i w_{t,i} x_{t,i},    g_t = ∇f_t(x_t)
        weigh   w_{t+1,i} ∝ w_{t,i} exp(−α ⟨g_t, x_{t,i} − x_t⟩),    α = √(2/(TG²D²))
        step    x_{t+1,i} = Π(x_{t,i} − η_i g_t)

    The grid, the prior and the arguments are those of `Ader`, less `loss_range`. The paper's α is cautious: twice
    that is also valid. The paper has no bound for it with dynamics: ours is Theorem 5 with c = 2GD.

    References
    ----------
    Zhang, Lu and Zhou, "Adaptive Online Learning in Dynamic Environments", NeurIPS 2018. arXiv:1810.10815

    Examples
    --------
    >>> game = an.Tracking(an.Ball(4), drift=an.Switches(3))
    >>> result = an.simulate(an.ImprovedAder(), game, horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    7.6
    """

    dynamics: DynamicsArgument | None = dataclasses.field(default=None, kw_only=True)
    prior: checks.PositiveSequence | None = dataclasses.field(default=None, kw_only=True)
    rate: checks.OptionalPositive = dataclasses.field(default=None, kw_only=True)
    steps: Steps | None = None
    expert: Learner = _OGD
    meta: MetaLearner = _HEDGE

    path_models = ModelLearner.path_models

    def __post_init__(self) -> None:
        super().__post_init__()
        copies(self, [1.0])  # It refuses an expert that does not fit.

    def setup(self, game: Game) -> None:
        self._grid, experts_range = _grid(self, game)
        self._c, self.surrogate = experts_range or 2 * game.loss_range, Surrogate(game)
        plain = self.expert == _OGD and self.dynamics is None
        self.experts = descents(game, self._grid) if plain else on_surrogate(game, copies(self, self._grid))  # [3:1]
        self.meta_learner = _meta_learner(self, game, spread=experts_range or game.loss_range)  # [3:2]

    @kernel
    def begin(self) -> None:
        self.experts.restart(self.x)  # [4:1]

    @kernel
    def play(self, t: int) -> None:
        self.x = self.experts.mean(self.meta_learner.weights)  # [3:4-5] x_t = Σ_i w_{t,i} x_{t,i}

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        g = loss.gradient(self.x)  # [3:6]
        surrogate = self.surrogate.along(g)  # [3:7] ⟨g, x⟩. The paper's further −⟨g, x_t⟩ cancels in the weights.
        self.meta_learner.update(t, self.experts.values(surrogate))  # [3:8]
        self.experts.update(t, surrogate)  # [3:9] The surrogate's gradient is g at every point.

    def records(self) -> dict[str, Record]:
        return ensemble_records(self)

    def bound(self, game: Game, sums: Sums) -> Any:
        return _bound(self, game, sums)


def _grid(ader: Ader | ImprovedAder, game: Game) -> tuple[Vector, float | None]:
    """The steps. An expert that is not Euclidean brings its own, and the range of the losses in its norms."""
    if own := ader.expert._own_tuning(game, ader.steps):
        return own
    return (step_grid(game, ader.dynamics is not None) if ader.steps is None else ader.steps), None


def _meta_learner(ader: Ader | ImprovedAder, game: Game, spread: float) -> MetaLearner:
    """`meta`, with the prior and the rate α = √(8/(Tc²)). Two experts' losses differ by at most `spread`."""
    count, alpha = len(ader._grid), math.sqrt(8 / game.horizon) / ader._c
    prior = decreasing_prior(count) if ader.prior is None else normalised(ader.prior, count, "steps")
    return ader.meta.bind(Contest.of(game, prior, alpha, ader.rate, spread))


def _bound(ader: Ader | ImprovedAder, game: Game, sums: Sums) -> Any:
    """The paper's theorem, if the tuning is the paper's. Theorem 4 is Theorem 3 with the surrogate's range for c."""
    tuned = ader.steps is None and ader.prior is None and ader.rate is None and ader.meta == _HEDGE
    if not tuned or (ader.expert != _OGD and ader.expert.with_step(1.0) not in (OGD(1.0), PassiveAggressive(1.0))):
        return ensemble_bound(ader, sums)
    theorem = bounds.theorem3 if ader.dynamics is None else bounds.theorem5
    return theorem(game.horizon, sums.path_length, game.diameter, game.gradient_bound, loss_range=ader._c)
