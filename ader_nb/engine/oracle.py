"""The round's loss as a learner sees it."""

from typing import Any

from ader_nb.compiler.declarations import Compiled, bases
from ader_nb.domains.domain import Domain
from ader_nb.domains.unconstrained import Unconstrained
from ader_nb.environments.environment import Environment
from ader_nb.environments.supervised import Supervised
from ader_nb.lanes import Real, Vector, counter, dot, kernel, state, where
from ader_nb.lanes.rows import address
from ader_nb.learners.learner import Learner


class _Space(Compiled):
    """Where the gradients of a domain that lies in no plane are."""

    @kernel
    def part(self, g: Vector) -> Vector:
        return g


class _Plane(Compiled):
    """The plane that holds a domain, as that of the simplex does."""

    def __init__(self, domain: Domain) -> None:
        self.domain, self.within = domain, state(domain.dim)

    @kernel
    def part(self, g: Vector) -> Vector:
        self.within[:] = g
        self.domain.align(self.within)
        return self.within


class Oracle(Compiled):
    """It answers for the environment, counts the queries, and notes the largest gradient.

    Its gradients lie within the domain's plane. So no rule that reads their size depends on a level that is common to
    all coordinates of a simplex, which changes no difference of two losses. A user's own code gets the whole gradient.
    """

    def __init__(self, environment: Environment) -> None:
        self.environment, self.queries, self.largest_square = environment, state(), state()
        self.plane = _Plane(environment.domain) if environment.domain._flat else _Space()

    def _vector_length(self) -> int:
        return self.environment.domain.dim

    def _called_by_users(self, name: str) -> str:
        return (
            f"_whole_{name}" if self.environment.domain._flat and name in ("gradient", "witness", "inspect") else name
        )

    @kernel
    def value(self, x: Vector) -> Real:
        return self.environment.value(x)

    @kernel
    def gradient(self, x: Vector) -> Vector:
        self.queries += 1.0
        return self.witness(x)

    @kernel
    def witness(self, x: Vector) -> Vector:
        g = self.inspect(x)
        self.largest_square = max(self.largest_square, dot(g, g))
        return g

    @kernel
    def inspect(self, x: Vector) -> Vector:
        return self.plane.part(self.environment.gradient(x))

    @kernel
    def _whole_gradient(self, x: Vector) -> Vector:
        self.queries += 1.0
        return self._whole_witness(x)

    @kernel
    def _whole_witness(self, x: Vector) -> Vector:
        g = self._whole_inspect(x)
        within = self.plane.part(g)
        self.largest_square = max(self.largest_square, dot(within, within))
        return g

    @kernel
    def _whole_inspect(self, x: Vector) -> Vector:
        return self.environment.gradient(x)

    @kernel
    def minimiser(self, out: Vector) -> None:
        self.environment.minimiser(out)

    #: The loss of the round's play, given its decision. The engine asks once a round.
    _charge = value

    @kernel
    def _at_play(self, x: Vector, function: Any) -> Real:
        """Return `function.value` at the round's play, given its decision."""
        value: Real = function.value(x)
        return value

    @kernel
    def _mistakes(self, x: Vector, count: Any) -> Real:
        """Return the mistakes of the round's play, which `count.value` tells at a point."""
        return self._at_play(x, count)


class RowOracle(Oracle):
    """For a loss of ⟨z, x⟩. Its gradient is a slope times z, so |z|² is summed once a round and gives every norm.

    The library's learners ask about their play before they move it, and move no point between its value and its
    gradient. For one that is `trusted` so, the product that gave the charge or a value also serves the gradient.
    """

    def __init__(self, environment: Supervised, trusted: bool) -> None:
        super().__init__(environment)
        self.rounds, self.predictor, self.trusted = environment, environment._new_predictor(), trusted
        self.flat, self.free = environment.domain._flat, type(environment.domain) is Unconstrained
        # The row's part within the plane lasts the whole round, so it is kept apart from that of any gradient.
        self.direction = state(environment.domain.dim) if self.flat else environment.z
        self.row_square, self.square, self.paid, self.wrong, self.play = state(), state(), state(), state(), counter()
        self.seen = counter()  # The address of the point that `predictor` has looked at, or 0.

    @kernel
    def _charge(self, x: Vector) -> Real:
        rounds, square = self.rounds, self.predictor.look(x)
        paid, wrong = rounds._weight * self.predictor.value(rounds.y), self.predictor.misclassifies(rounds.y)
        if self.flat:
            self.direction[:] = self.plane.part(self.predictor.row.entries())
            square = dot(self.direction, self.direction)
        self.paid, self.wrong, self.row_square = paid, where(wrong, 1.0, 0.0), square
        self.play = self.seen = address(x) if self.trusted else 0
        return paid

    @kernel
    def _mistakes(self, x: Vector, count: Any) -> Real:
        return self.wrong

    @kernel
    def value(self, x: Vector) -> Real:
        if address(x) == self.play:
            return self.paid
        self.predictor.look(x)
        self.seen = address(x) if self.trusted else 0
        return self.rounds._weight * self.predictor.value(self.rounds.y)

    @kernel
    def _differentiate(self, x: Vector, witnessed: bool) -> None:
        if address(x) != self.seen:
            self.predictor.look(x)
        self.play = self.seen = 0
        square = self.predictor.differentiate(self.rounds.y, self.rounds._weight, self.row_square)
        if witnessed:
            self.largest_square = max(self.largest_square, square)
        self.square = square

    @kernel
    def _written(self) -> Vector:
        if self.flat:
            self.predictor.write(self.direction, self.rounds.g)
        else:
            self.predictor.write(self.predictor.row.entries(), self.rounds.g)
        return self.rounds.g

    @kernel
    def witness(self, x: Vector) -> Vector:
        self._differentiate(x, True)
        return self._written()

    @kernel
    def inspect(self, x: Vector) -> Vector:
        self._differentiate(x, False)
        return self._written()

    # These three stand in for the functions of learners/descent/steps.py, with this object as the gradient.

    @kernel
    def _gradient_of(self, x: Vector) -> "RowOracle":
        self.queries += 1.0
        self._differentiate(x, True)
        return self

    @kernel
    def _squared_length(self) -> Real:
        return self.square

    @kernel
    def _step_against(self, step: Real, x: Vector, domain: Domain) -> None:
        if self.free:
            self.predictor.subtract(step, x)
            domain.project_in_place(x)  # A held learner may have a domain of its own.
        else:
            domain.descend(x, step, self._written())


class BanditOracle(Oracle):
    """For a learner whose play is some points. It pays their mean loss, and learns from their `values` alone."""

    def __init__(self, environment: Environment, learner: Any) -> None:
        super().__init__(environment)
        self.learner, self.values, self.value_queries = learner, state(learner._bandit_points()), state()

    @kernel
    def _charge(self, x: Vector) -> Real:
        for i in range(len(self.values)):
            self.values[i] = self.value(self.learner._bandit_point(i))
            self.value_queries += 1.0
        total: Real = sum(self.values)
        return total / len(self.values)

    @kernel
    def _at_play(self, x: Vector, function: Any) -> Real:
        total = 0.0
        for i in range(len(self.values)):
            total += function.value(self.learner._bandit_point(i))
        return total / len(self.values)


def oracle_for(environment: Environment, learner: Learner, trusted: bool) -> Oracle:
    """The oracle that stands between these two, once they are bound."""
    if learner._bandit_points():
        return BanditOracle(environment, learner)
    rewritten = any(vars(base).keys() & {"value", "gradient"} for base in bases(type(environment), checked=True))
    # With several classes, a gradient's part within a plane is no multiple of one row.
    if not isinstance(environment, Supervised) or rewritten or (environment._classes and environment.domain._flat):
        return Oracle(environment)
    return RowOracle(environment, trusted)
