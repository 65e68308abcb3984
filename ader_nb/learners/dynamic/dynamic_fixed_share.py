"""Hall and Willett, "Dynamical Models and Tracking Regret in Online Convex Programming", 2013."""

import math
from typing import Annotated, Any

import numpy as np

from ader_nb.dynamics.dynamics import Dynamics, Still, as_dynamics
from ader_nb.games.game import Game
from ader_nb.learners.descent.ogd import OGD
from ader_nb.learners.ensembles.mixture import Mixing, usual_contest
from ader_nb.meta.fixed_share import FixedShare
from ader_nb.parts import checks


def _model(name: str, model: Any) -> Dynamics | None:
    return None if model is None else as_dynamics(name, model)


class DynamicFixedShare(Mixing):
    """One gradient descent for each candidate model, weighed by `FixedShare` (Hall and Willett, 2013).

    ::

        play    x_t = Σ_i w_{t,i} x_{t,i}
        weigh   v_i ∝ w_{t,i} exp(−α f_t(x_{t,i})),    w_{t+1,i} = λ/N + (1 − λ) v_i
        step    x_{t+1,i} = Φ_i(Π(x_{t,i} − η ∇f_t(x_{t,i})))

    It follows the model that fits, also when that changes. The weights of a round are those from before its loss.
    `model_path_length` is the least P′ under any one model, and `bound`, derived here, is that expert's plus fixed
    share's regret to it. It takes no credit for switching, and needs models that do not expand.

    The defaults ignore the scale of the domain and of the losses, so give `step` and `rate` for yours. Hall's code for
    the journal version has other defaults. All experts have the same step, so a drift that no model describes is
    tracked no better than by `OGD`. A plain function counts as expanding, unless `ScalarDynamics` declares otherwise.

    Parameters
    ----------
    models : sequence of Dynamics, function or None
        None is the identity. The `weights` are in this order.
    switches : int
        m, the number of changes of model that the default share is tuned for.
    step : float, optional
        η; by default 1/√T.
    rate : float, optional
        α; by default 1/√T.
    share : float, optional
        λ, in place of `switches`; by default m/T.

    References
    ----------
    Hall and Willett, "Dynamical Models and Tracking Regret in Online Convex Programming", ICML 2013.

    Examples
    --------
    >>> game = an.Tracking(an.Ball(4), drift=an.Switches(3))
    >>> result = an.simulate(an.DynamicFixedShare([None, an.Rotation(0.1)]), game, horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    24.0
    """

    models: Annotated[Any, checks.each, _model, "dynamics, with None for the identity"]
    switches: Annotated[int, checks.whole, 0] = 1
    step: checks.OptionalPositive = None
    rate: checks.OptionalPositive = None
    share: checks.Fraction | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.share is not None and self.switches != 1:
            raise ValueError(f"give switches or share, not both: they are {self.switches} and {self.share}")

    def path_models(self) -> list[Dynamics]:
        return [model or Still() for model in self.models]

    def setup(self, game: Game) -> None:
        T, count = game.horizon, len(self.models)
        step, rate = self.step or 1 / math.sqrt(T), self.rate or 1 / math.sqrt(T)
        meta = FixedShare(min(self.switches, T) / T if self.share is None else self.share, rate)
        self._mix(game, [OGD(step, dynamics=model) for model in self.models], [step] * count, surrogate=False)
        self.meta_learner = meta.bind(usual_contest(game, np.full(count, 1 / count), None, surrogate=False))
