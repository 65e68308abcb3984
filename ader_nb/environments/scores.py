"""The comparator's accounts: its summed loss and its path lengths."""

import math
from collections.abc import Sequence
from typing import Any

from ader_nb.dynamics.dynamics import Dynamics, Still
from ader_nb.games.game import Game
from ader_nb.games.records import Record
from ader_nb.lanes import Real, Vector, counter, distance, dot, kernel, state, where
from ader_nb.lanes.core import Compiled, bases, cold


class Odometer(Compiled):
    """The path length Σ |u_{t+1} − Π Φ_t(u_t)| under one model."""

    def __init__(self, game: Game, model: Dynamics) -> None:
        self.model, self.time_varying = model.bind(game), bool(model.time_varying)
        self.expected, self.next = state(game.dim), state(game.dim)
        self.total, self.shown = state(), state()

    @kernel
    def add(self, t: int, u: Vector, rounds: int, final: bool) -> None:
        """Count a comparator that stays at u for some rounds, up to round t. Unless `final`, only show the total."""
        length = self.total + (distance(u, self.expected) if t > rounds else 0.0)
        self.next[:] = u
        self.model.advance(t, self.next)
        if rounds > 1:
            length += math.nan if self.time_varying else (rounds - 1) * distance(u, self.next)
        self.shown = length
        if final:
            self.total = length
            self.expected[:] = self.next


class Score(Compiled):
    """The accounts of a comparator. `final` is where the engine keeps what `observe` last returned."""

    def __init__(self) -> None:
        self.final = counter()

    def _open(self, game: Game, u: Vector, models: Sequence[Dynamics]) -> None:
        self.u, self.loss = u, state()
        self.path = Odometer(game, Still())
        self.model_paths = [Odometer(game, model) for model in models]

    def records(self) -> dict[str, Record]:
        paths = {
            f"model_path_length_{k}": Record(each.shown, keep="for bound") for k, each in enumerate(self.model_paths)
        }
        return paths | {
            "comparator_loss": Record(self.loss, "comparator's loss"),
            "path_length": Record(self.path.shown, "path length"),
            "comparator": Record(self.u, "comparator", "coordinate", "settled", "on request"),
        }

    @kernel
    def observe(self, t: int, shown: bool) -> bool:
        """Count round t, with totals that are up to date if `shown`. Return whether its comparator is now final."""
        return False


class NoScore(Score):
    """The accounts of a game without a comparator."""

    def records(self) -> dict[str, Record]:
        return {}


class RunningScore(Score):
    """The accounts of a comparator that is known in its own round."""

    def __init__(self, environment: Any, models: Sequence[Dynamics]) -> None:
        super().__init__()
        self.environment = environment
        self._open(environment.game, environment.u, models)
        # The rounds in which a built-in environment moves its comparator say nothing of a user's subclass.
        own = bases(type(environment), checked=True)
        self.unannounced = bool(own) and not any("comparator_moves_at" in vars(base) for base in own)

    @kernel
    def observe(self, t: int, shown: bool) -> bool:
        self.loss += self.environment.value(self.u)
        if t == 1 or self.unannounced or self.environment.comparator_moves_at(t):
            self.path.add(t, self.u, 1, True)
        for k in range(len(self.model_paths)):
            self.model_paths[k].add(t, self.u, 1, True)
        return True


class BlockScore(Score):
    """The accounts of the best point in hindsight for each block of linear losses.

    Within a block they show the best point for the block so far. The block's gradient sum is kept in `total`.
    """

    def __init__(self, environment: Any, models: Sequence[Dynamics], total: Vector) -> None:
        super().__init__()
        game = environment.game
        self.environment, self.horizon, self.total = environment, game.horizon, total
        self._open(game, state(game.dim), models)
        self.previous = state(game.dim, initial=game.domain.center)
        self.closed_loss, self.closed_rounds = state(), counter()
        # A sum that should cancel may leave rounding behind, which has no direction to speak of.
        self.negligible = (1e-10 * game.gradient_bound) ** 2

    @kernel
    def observe(self, t: int, shown: bool) -> bool:
        self.total += self.environment.g
        final = t == self.horizon or self.environment.blocks.starts_at(t + 1)
        if final or shown:
            self._settle(t, final)
        return bool(final)

    @cold
    def _settle(self, t: int, final: bool) -> None:
        total, u = self.total, self.u
        self.environment.best_point(total, u)
        u[:] = where(dot(total, total) <= self.negligible, self.previous, u)
        loss: Real = self.closed_loss + dot(total, u)
        self.loss = loss
        self.path.add(t, u, t - self.closed_rounds, final)
        for k in range(len(self.model_paths)):
            self.model_paths[k].add(t, u, t - self.closed_rounds, final)
        if final:
            self.closed_loss, self.closed_rounds = loss, t
            self.previous[:], total[:] = u, 0.0
