"""How a learner holds another."""

import dataclasses
from typing import Any

import numpy as np

from ader_nb.domains.domain import Domain
from ader_nb.games.constants import Constants
from ader_nb.games.game import Game
from ader_nb.games.records import Sums
from ader_nb.games.turn import Turn
from ader_nb.lanes import Vector, counter, kernel
from ader_nb.lanes.core import Compiled, cold, reset
from ader_nb.learners.ensembles.surrogate import Surrogate
from ader_nb.learners.learner import Holding, Learner, RoundLoss
from ader_nb.parts import checks


class _AtOnce(Compiled):
    """A held learner plays straight after its update, unless it must wait for a hint."""

    def __init__(self, learner: Learner) -> None:
        self.learner = learner

    @kernel
    def play(self, t: int) -> None:
        self.learner.play(t)

    @kernel
    def catch_up(self) -> None:
        pass

    repeat = catch_up


class _AfterHint(_AtOnce):
    """The round that is `due` is played before the holder's own `play`, or before another update if that is sooner."""

    def __init__(self, learner: Learner, turn: Turn) -> None:
        super().__init__(learner)
        self.turn, self.due, self.played, self.waiting = turn, counter(), counter(), learner._waiting()

    @kernel
    def play(self, t: int) -> None:
        self.due = t
        if self.turn.shown:
            self.catch_up()

    @cold
    def catch_up(self) -> None:
        if self.due > 0:
            for k in range(len(self.waiting)):
                self.waiting[k].catch_up()
            self.learner.play(self.due)
            self.played, self.due = self.due, 0

    @cold
    def repeat(self) -> None:
        """If the holder's round has passed without an update, play the same round again on the next hint."""
        if self.due == 0:
            for k in range(len(self.waiting)):
                self.waiting[k].repeat()
            self.due = self.played


class Held(Holding):
    """A learner inside another. Make it in `setup`, and keep it on `self`, alone or in a list.

    Its decision for the coming round is the vector `x`. It begins where its holder does, unless it has a `start`.
    What it needs of the game, its random streams and its records are found without being passed on. If it is the only
    one, and not in a list, its records go into the result under their own names. One that reads the game's `hint`
    has its decision only by its holder's `play`.

    Parameters
    ----------
    learner : Learner
    game : Game
        What `setup` was given.
    linear : bool
        Whether it will be handed gradients, by `update_linear`, and not the loss.
    domain : Domain, optional
        Its domain, in place of the game's. Unless `linear`, it then knows G only from `gradient_bound`.
    horizon : int, optional
        The most rounds that it plays between restarts.
    gradient_bound : float, optional
        G, for what it is handed.
    asleep : bool
        Whether it waits for a first `restart`, and does not begin with its holder.

    Examples
    --------
    >>> class Lazy(Learner):
    ...     learner: Learner
    ...     def setup(self, game):
    ...         self.inner = Held(self.learner, game, horizon=(game.horizon + 1) // 2)
    ...     def play(self, t):
    ...         self.x[:] = self.inner.x
    ...     def update(self, t, loss):
    ...         if t % 2:
    ...             self.inner.update((t + 1) // 2, loss)
    """

    def __init__(
        self,
        learner: Learner,
        game: Game,
        *,
        linear: bool = False,
        domain: Domain | None = None,
        horizon: int | None = None,
        gradient_bound: float | None = None,
        asleep: bool = False,
    ) -> None:
        self.linear, self.asleep = checks.flag("linear", linear), checks.flag("asleep", asleep)
        self.moved = domain is not None and checks.instance("domain", domain, Domain) != game.domain
        self.game = _changed(game, self.linear, domain if self.moved else None, horizon, gradient_bound)
        self.turn, readings = game._turn, game._turn._readings
        self.learner = checks.instance("learner", learner, Learner).bind(self.game)
        #: Whether it cannot play before the hint is shown. `pace` then keeps its round until it is.
        self.reads_hint = self.turn._readings > readings
        self.pace = _AfterHint(self.learner, self.turn) if self.reads_hint else _AtOnce(self.learner)
        self.x, self.horizon = self.learner.x, self.game.horizon
        self.keeps_start = learner.start is not None or self.game.dim != game.dim
        self.surrogate, self.aligns = Surrogate(self.game), not learner.__checked__
        self.prefix = ""  # Its holder sets what comes before the names of its records.

    def _needs(self) -> set[str]:
        """The measures that its bound reads and may use. A path's length holds for a surrogate's losses too."""
        sees_the_loss = not (self.linear or self.moved or self.game.surrogate)
        return {name for name in self.learner._needs() if sees_the_loss or name == "l1_path_length"}

    def _vector_length(self) -> int:
        return self.game.dim

    @kernel
    def update(self, t: int, loss: RoundLoss) -> None:
        """Let it learn from the loss of its own round t, counted from 1, and move x."""
        if self.linear:
            raise ValueError("this learner is held with linear=True, so hand it a gradient: update_linear(t, g)")
        self._learn(t, loss)

    @kernel
    def update_linear(self, t: int, g: Vector) -> None:
        """Like `update`, with the loss x ↦ ⟨g, x⟩."""
        if not self.linear:
            raise ValueError("update_linear needs a learner that is held with linear=True")
        surrogate = self.surrogate.along(g)
        if self.aligns:
            surrogate.domain.align(surrogate.g)
        self._learn(t, surrogate)

    @kernel
    def _learn(self, t: int, loss: Any) -> None:
        if t < 1 or t > self.horizon:
            raise ValueError("a held learner is given a round outside its horizon: count from 1 after each restart")
        self.pace.catch_up()
        self.learner.update(t, loss)
        if t < self.horizon or self.turn.last:
            self.pace.play(t + 1)

    @kernel
    def restart(self, x: Vector) -> None:
        """Let it forget everything, and begin again from x, which must not be its own `x`."""
        reset(self.learner)
        self._begin(x, True)

    @kernel
    def _open(self, x: Vector) -> None:
        self._begin(x, not self.keeps_start)

    @kernel
    def _begin(self, x: Vector, from_x: bool) -> None:
        if from_x:
            self.x[:] = x
            if self.moved:
                self.learner.domain.project_in_place(self.x)
        self.learner._open()
        self.pace.play(1)

    @kernel
    def _bandit_point(self, i: int) -> Vector:
        return self.learner._bandit_point(i)  # type: ignore[attr-defined, no-any-return]

    def bound(self, sums: Sums) -> Any:
        """Its bound on the losses that it was handed, from the `sums` that its holder's `bound` is given."""
        models, own = self.learner.path_models(), sums.within(self.prefix)
        if models and self.moved:
            return np.nan  # The path was measured with another projection.
        # The first distance is from the holder's first play, which need not be this learner's.
        unknown = {"first_distance"} | (self.learner._needs() - self._needs())
        own = dataclasses.replace(own, recorded={k: v for k, v in own.recorded.items() if k not in unknown})
        return self.learner.bound(self.game, own.under(models))


def _changed(game: Game, linear: bool, domain: Domain | None, horizon: Any, gradient_bound: Any) -> Game:
    if domain is not None:
        if domain.dim != game.dim and not linear:
            raise ValueError(f"domain has dim={domain.dim}, but the loss has dim={game.dim}: hold it with linear=True")
        # G and the rest were found on the old domain. A linear loss has the same gradient everywhere.
        known = game.constants
        kept = Constants(smoothness=known.smoothness, strong_convexity=known.strong_convexity)
        game = game.replace(domain=domain, constants=known if linear else kept)
    if gradient_bound is not None:
        bound = checks.positive("gradient_bound", gradient_bound)
        game = game.replace(constants=dataclasses.replace(game.constants, gradient_bound=bound))
    if horizon is not None:
        game = game.replace(horizon=checks.whole("horizon", horizon))
    return game.linearised() if linear else game
