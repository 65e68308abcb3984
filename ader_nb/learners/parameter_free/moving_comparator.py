"""Parameter-free mirror descent, for a moving comparator at any distance."""

import math
from typing import Any

import numpy as np

from ader_nb.games.game import Game
from ader_nb.games.records import Record, Sums
from ader_nb.lanes import Real, kernel, state, where
from ader_nb.learners.descent.adagrad_norm import summed_squares
from ader_nb.learners.learner import RoundLoss
from ader_nb.learners.parameter_free.whole_space import WholeSpaceLearner


class ParameterFreeMirrorDescent(WholeSpaceLearner):
    """Jacobsen and Cutkosky's learner for dynamic regret on all of R^d (COLT 2022, Algorithm 2).

    ::

        play    x_t = x_1 + Σ_k w_{t,k},    w_{1,k} = 0
        tune    a_t = (ε/K)/(z_t ln² z_t),    z_t = 4 + Σ_{s<t} |g_s|²/G²
        mirror  θ = (2/η_k) ln(1 + |w_{t,k}|/a_t) w_{t,k}/|w_{t,k}| − g_t
        step    w_{t+1,k} = a_{t+1} (exp((η_k/2) max(|θ| − 2η_k|g_t|², 0)) − 1) θ/|θ|

        η_k = min(2^k/√T, 1)/G,    k = 1, ..., K = max(1, ⌈log₂ √T⌉),    0/0 = 0

    The experts are summed, and have no weights. Against a comparator that stays within M of x_1, `bound` is
    2εG + 6√(2(M + P)λM Σ |g_t|²) + 4G(M + P)λ, with λ = max(1, ln(1 + 9MT²K z ln²z/(4ε))) at the last z. For M it takes
    |u_1 − x_1| + P, or D on a bounded domain. There it plays the projection of its sum, and drops the part of g_t that
    would push the sum farther out (Cutkosky, 2020). It is slow to start: for a thousand rounds it may hardly leave x_1.

    Parameters
    ----------
    epsilon : float
        ε, a length. A larger one starts sooner, and risks more regret to x_1 itself.

    References
    ----------
    Jacobsen and Cutkosky, "Parameter-free Mirror Descent", COLT 2022. arXiv:2203.00444

    Examples
    --------
    >>> game = an.Tracking(an.Ball(4), drift=an.Switches(3))
    >>> result = an.simulate(an.ParameterFreeMirrorDescent(), game, horizon=300, replicates=16)
    >>> print(f"{result.regret.isel(time=-1).mean():.1f}")
    76.3
    """

    def setup(self, game: Game) -> None:
        super().setup(game)
        T, G, count = game.horizon, game.gradient_bound, max(1, math.ceil(math.log2(game.horizon) / 2))
        self.steps = np.minimum(2.0 ** np.arange(1, count + 1) / math.sqrt(T), 1.0) / G
        self.stake, self.unit = self.epsilon / count, 1 / G**2
        self.experts, self.theta, self.squares = state(count, game.dim), state(game.dim), state()

    @kernel
    def _scale(self) -> Real:
        z = 4.0 + self.unit * self.squares
        return self.stake / (z * math.log(z) ** 2)

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        g, theta = self._corrected_gradient(loss), self.theta
        square, a = g @ g, self._scale()
        self.squares += square
        next_a = self._scale()
        self.w[:] = 0.0
        for k in range(len(self.steps)):
            w, eta = self.experts[k], self.steps[k]
            length = np.linalg.norm(w)
            theta[:] = where(length > 0.0, 2.0 / eta * math.log1p(length / a) / length, 0.0) * w - g
            length = np.linalg.norm(theta)
            growth = math.exp(eta / 2.0 * (length - 2.0 * eta * square)) - 1.0
            w[:] = where(growth > 0.0, next_a * growth / length, 0.0) * theta
            self.w += w

    def records(self) -> dict[str, Record]:
        return {"squared_gradients": Record(self.squares, keep="for bound")}

    def bound(self, game: Game, sums: Sums) -> Any:
        T, G, P = game.horizon, game.gradient_bound, sums.path_length
        M, S = self._reach(game, sums), summed_squares(game, sums)
        z = 4 + S / G**2
        lam = np.maximum(1, np.log1p(9 * M * T**2 * z * np.log(z) ** 2 / (4 * self.stake)))
        return 2 * self.epsilon * G + 6 * np.sqrt(2 * (M + P) * lam * M * S) + 4 * G * (M + P) * lam
