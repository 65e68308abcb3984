"""What a learner is, and the loss that it is handed each round."""

import dataclasses
import inspect
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Protocol, Self

import numpy as np

from ader_nb.dynamics.dynamics import Dynamics, DynamicsArgument, Still
from ader_nb.games.game import Game, UnmetNeed
from ader_nb.games.records import Record, Sums, records_of
from ader_nb.lanes import Real, Vector, kernel, state
from ader_nb.lanes.core import Compiled, reset
from ader_nb.lanes.core import held as parts_held
from ader_nb.parts import checks
from ader_nb.parts.part import Part, placeholder

if TYPE_CHECKING:  # NumPy's stubs take g @ g for a vector.
    Gradient = Any
else:
    Gradient = Vector

_STILL = Still()  # It reads nothing of the game, so it needs no binding.


class RoundLoss(Protocol):
    """The loss f_t of the current round, which a learner may ask about at any points."""

    def value(self, x: Vector) -> Real:
        """Return f_t(x)."""

    def gradient(self, x: Vector) -> Gradient:
        """Return ∇f_t(x), and count the query. In a built-in learner the vector lasts only until the next."""

    def inspect(self, x: Vector) -> Vector:
        """Return ∇f_t(x) without counting a query, for measurements that are not steps of the algorithm."""

    def witness(self, x: Vector) -> Vector:
        """Like `inspect`, but the gradient is checked against G, as those of `gradient` are."""

    def minimiser(self, out: Vector) -> None:
        """Set out to a minimiser of f_t on the domain. A learner that asks calls game.require("minimisers")."""


class Holding(Compiled):
    """The base of `Held`, by which a learner knows one. `Held` itself cannot be imported here."""


def _holdings(thing: Compiled) -> Iterator[Any]:
    """Each `Held` in an object's attributes, however deep in lists and helper objects."""
    for each in parts_held(thing):
        if isinstance(each, Holding):
            yield each
        elif not isinstance(each, Part):
            yield from _holdings(each)


class Learner(Part):
    """An online learner. A subclass writes `update`, which moves the decision `self.x` within `self.domain`.

    A learner with an argument `step` can also be the `expert` of an ensemble.

    Parameters
    ----------
    start : array_like, optional
        The first decision; by default the domain's centre.
    """

    start: Annotated[Any, checks.array, 1] | None = dataclasses.field(default=None, kw_only=True)

    required: ClassVar[tuple[str, ...]] = ("update",)
    #: The names of the measures that `bound` reads. Those that the game cannot give are NaN.
    measures: ClassVar[tuple[str, ...]] = ()
    #: Whether it can run with no horizon in `Online`.
    anytime: ClassVar[bool] = False

    def _attach(self, game: Game) -> None:
        self.domain = game.domain
        first = game.domain.center if self.start is None else game.domain.check_members("start", self.start, 1)
        self.x = declared = state(game.dim, initial=first)
        try:
            super()._attach(game)
        except UnmetNeed as need:
            raise ValueError(f"{type(self).__name__} {need}") from None
        if self.start is not None and self.x is not declared:  # It has taken a held learner's x for its own.
            self.x[:] = first
        self._held = list(dict.fromkeys(_holdings(self)))
        self._awake = [held for held in self._held if not held.asleep]
        for k, held in enumerate(self._held):
            held.prefix = f"held {k} "
            if held.reads_hint and type(self).play is Learner.play and self.x is not held.learner.x:
                raise ValueError(
                    f"{type(self).__name__} holds {held.learner!r}, which decides only once it has seen the round's "
                    "hint: take its decision in `def play(self, t)`, not in `update`"
                )

    def _waiting(self) -> list[Any]:
        return [held.pace for held in self._held if held.reads_hint]

    def _needs(self) -> set[str]:
        """The measures that its bound reads, and those of the learners that it holds."""
        return set(self.measures).union(*(held._needs() for held in self._held))

    def _records(self) -> dict[str, Record]:
        """Its own records, and those of the learners that it holds."""
        found = records_of(self)
        alone = len(self._held) == 1 and any(each is self._held[0] for each in vars(self).values())
        for held in self._held:
            for name, record in held.learner._records().items():
                if record.keep != "on request":
                    found[held.prefix + name] = dataclasses.replace(record, keep="for bound")
                if record.keep != "for bound" and alone:
                    found.setdefault(name, record)
        return found

    def _bandit_points(self) -> int:
        """How many points it plays in a round and sees only the loss at, or 0. `_bandit_point(i)` returns each."""
        return 0

    def with_step(self, step: float) -> Self:
        """This learner as the expert with one step size of an ensemble's grid."""
        if "step" not in inspect.signature(type(self)).parameters:
            raise ValueError(f"{self!r} cannot be an expert: it has no argument `step` for the ensemble to set")
        return self.replace(step=step)

    def _own_tuning(self, game: Game, steps: Vector | None) -> tuple[Vector, float] | None:
        """As Ader's expert: its grid, or the `steps` given, and the range of the losses, unless they are Euclidean."""
        return None

    def path_models(self) -> list[Dynamics]:
        """The models under which the comparator's path is measured. The result shows the least of those lengths."""
        models = [model for held in getattr(self, "_held", ()) for model in held.learner.path_models()]
        return list(dict.fromkeys(models))

    def records(self) -> dict[str, Record]:
        """The state that goes into the result or to `bound`, by name. It is called after `setup`."""
        return {}

    def bound(self, game: Game, sums: Sums) -> Any:
        """A sure bound on the regret at each checkpoint, or NaN. It is called after `setup`."""
        return np.nan

    def mistake_bound(self, game: Game, sums: Sums) -> Any:
        """A sure bound on the mistakes in classification, or NaN."""
        return np.nan

    @kernel
    def begin(self) -> None:
        """Prepare for round 1, with the first decision in self.x."""

    @kernel
    def play(self, t: int) -> None:
        """Bring self.x up to date for round t, if `update` has not already."""

    @placeholder
    def update(self, t: int, loss: RoundLoss) -> None:
        """Learn from round t, counted from 1, by asking loss.gradient(x) and loss.value(x)."""
        raise NotImplementedError

    @kernel
    def _open(self) -> None:
        for k in range(len(self._awake)):
            self._awake[k]._open(self.x)
        self.begin()

    @kernel
    def restart(self, x: Vector) -> None:
        """Forget everything, and begin again from x, which must not be this learner's own state."""
        reset(self)
        self.x[:] = x
        self._open()


class ModelLearner(Learner):
    """A learner that takes `dynamics=`, and finds it bound as `self.model`."""

    dynamics: DynamicsArgument | None = dataclasses.field(default=None, kw_only=True)

    def path_models(self) -> list[Dynamics]:
        return [] if self.dynamics is None else [self.dynamics]

    def _bind_model(self, game: Game) -> None:
        self.model: Dynamics = _STILL if self.dynamics is None else self.dynamics.bind(game)
