"""Environments whose loss is half the squared distance to a target."""

from ader_nb.environments.environment import Environment
from ader_nb.games.constants import Constants
from ader_nb.games.game import Game
from ader_nb.lanes import Real, Vector, kernel, squared_distance, state


class QuadraticEnvironment(Environment):
    """A source of the losses ½‖x − z_t‖². A subclass writes only `reveal`, which sets the vector `self.target`.

    The losses are 1-smooth, 1-strongly convex and 1/G²-exp-concave. `path_budgets=` and `exact=True` find the best
    comparator, also when the targets depend on the play.

    Parameters
    ----------
    domain : Domain
    gradient_bound : float, optional
        G, the largest distance from a target to a point of the domain. By default D, for targets in the domain.
    smoothness : float, optional

    Examples
    --------
    >>> from ader_nb import Ball
    >>> class Fleeing(QuadraticEnvironment):
    ...     def reveal(self, t, x):
    ...         self.domain.minimise_linear(x, self.target)
    >>> Fleeing(Ball(2)).gradient_bound
    2.0
    """

    def constants(self) -> Constants:
        return self._within(self.gradient_bound or self.domain.diameter)

    def _within(self, distance: float) -> Constants:
        concavity = 1 / distance / distance if distance else 0.0
        return Constants(distance, 1.0, 1.0, concavity, nonnegative=True, minimisers=True, affine_changes=True)

    def _attach(self, game: Game) -> None:
        self.target, self.g = state(game.dim), state(game.dim)
        super()._attach(game)

    @kernel
    def value(self, x: Vector) -> Real:
        return 0.5 * squared_distance(x, self.target)

    @kernel
    def gradient(self, x: Vector) -> Vector:
        self.g[:] = x - self.target
        return self.g

    @kernel
    def minimiser(self, out: Vector) -> None:
        out[:] = self.target
        self.domain.project_in_place(out)
