"""What guards `LogWealthLoss` from data that are not price ratios, and from a portfolio that loses everything."""

import numpy as np

from ader_nb.data import tables as data
from ader_nb.domains.domain import Domain, has_shape
from ader_nb.domains.simplex import Simplex
from ader_nb.games.game import Game
from ader_nb.lanes import Real, Vector, any_lane, kernel
from ader_nb.losses.loss import Loss
from ader_nb.losses.untargeted import LogWealthLoss


class SolventLogWealth(Loss):
    """Stands in for `loss` in a game where a portfolio can lose everything, and stops the game if one does."""

    loss: Loss

    def setup(self, game: Game) -> None:
        self.inner = self.loss.bind(game)

    @kernel
    def _check(self, wealth: Real) -> None:
        if any_lane(wealth <= 0.0):
            raise ValueError(
                "a portfolio's wealth reached 0, where LogWealthLoss is infinite: it held only assets whose ratio "
                "was 0. Use a smaller step, or a learner that keeps some of each asset, as ExponentiatedGradient does"
            )

    @kernel
    def value(self, prediction: Real, target: Real) -> Real:
        self._check(prediction)
        return self.inner.value(prediction, target)

    @kernel
    def slope(self, prediction: Real, target: Real) -> Real:
        self._check(prediction)
        return self.inner.slope(prediction, target)

    @kernel
    def best_prediction(self, target: Real) -> Real:
        return self.inner.best_prediction(target)


def check_price_ratios(loss: Loss, domain: Domain, features: Vector, bounded: bool) -> bool:
    """Check the features of a `LogWealthLoss`, and return whether the wealth can reach 0.

    That leaves the gradients without a bound, so it is refused unless the user has `bounded` them.
    """
    if type(loss).max_slope is not LogWealthLoss.max_slope:
        return False
    (features, axes), portfolio = data.cells("features", features), has_shape(domain, Simplex)
    rows = features.reshape(-1, domain.dim)
    ruinous = False
    if not (portfolio and rows.min() > 0):
        low, high = domain.linear_range(features)
        if (refused := (low < 0) | (high <= 0) | ((low == 0) & (not bounded))).any():
            row = data.first(refused)
            cell = (*row, int(np.argmin(features[row])))
            advice = ". To play it, give gradient_bound=" if low[row] == 0 < high[row] else ""
            raise ValueError(
                f"LogWealthLoss needs positive features on a Simplex, but the wealth can be {low[row]:g} where "
                f"features has {features[cell]:g}{data.place(cell, axes)}{advice}"
            )
        ruinous = bool((low == 0).any())
    typical = np.median(rows[:: 1 + len(rows) // 1000], axis=0)
    odd = (typical > 3) | ((typical > 0) & (typical < 1 / 3))
    if portfolio and odd.any() and not getattr(loss, "ratios", False):
        column = int(np.argmax(odd))
        name = f" ({names[column]!r})" if (names := data.names_of(axes[-1])) else ""
        raise ValueError(
            f"LogWealthLoss takes price ratios, which are near 1, but column {column}{name} of features is near "
            f"{typical[column]:.3g}. If these are prices, pass (prices / prices.shift()).iloc[1:], or of an array "
            "prices[1:] / prices[:-1]. If they are ratios, use LogWealthLoss(ratios=True)"
        )
    return ruinous
