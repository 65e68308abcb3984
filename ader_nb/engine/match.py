"""One learner in an arena, and its accounts."""

from collections.abc import Collection
from typing import Any

from ader_nb.compiler.attributes import users_in, walk
from ader_nb.compiler.declarations import Compiled
from ader_nb.engine.arena import Arena
from ader_nb.engine.cue import Cue, HintCue
from ader_nb.engine.measures import MEASURES, Measure
from ader_nb.engine.oracle import BanditOracle, oracle_for
from ader_nb.engine.referee import Referee
from ader_nb.environments.scores import NoScore, RunningScore
from ader_nb.games.game import UnmetNeed
from ader_nb.games.records import Record, records_of
from ader_nb.games.turn import Turn
from ader_nb.lanes import Random, Vector, copy, kernel, state
from ader_nb.language.bindings import renew_jitted
from ader_nb.learners.learner import Learner
from ader_nb.limits import declaring


class Match(Compiled):
    """A learner bound to an arena's game, with all that can be recorded of it in `records`. It compiles nothing."""

    def __init__(self, learner: Learner, arena: Arena, record: Collection[str] = ()) -> None:
        renew_jitted([learner])
        turn, environment, next_decision = Turn(), arena.environment, "next_decision" in record
        game = arena.game.replace(plays_on=arena.game.plays_on or next_decision, _shown=arena._shown, _turn=turn)
        with declaring(type(learner).__name__, arena.declared.lanes, arena.declared.numbers) as self.declared:
            self.arena, self.game, self.learner = arena, game, learner.bind(game)
        self.reads_hint = turn._readings > 0
        if self.reads_hint and next_decision:
            raise ValueError(
                f"record='next_decision' needs the hint of the round after the last, which {learner!r} reads: play it "
                "in Online, and give that hint to predict()"
            )
        self.cue = (HintCue if self.reads_hint else Cue)(arena, self.learner, turn)
        self.loss = state()
        self.score = environment.score(models) if (models := self.learner.path_models()) else arena.score
        parts = walk(self.learner, set(arena.ids))
        self._bandits = [each for each in parts if isinstance(each, Learner) and each._bandit_points()]
        if self._bandits and not learner._bandit_points():
            raise ValueError(
                f"{learner!r} holds a Bandit, which would see losses at points that are not played: put the Bandit "
                "outermost, or directly in Doubling"
            )
        self.streams = [each for each in parts if isinstance(each, Random)]
        #: Whether a user's class is in the learner.
        self.checked = any(each.__checked__ for each in parts)
        self.oracle = oracle_for(environment, self.learner, trusted=arena.ignores_play and not self.checked)
        #: The measures that the learner's bound reads.
        self.needs = self.learner._needs()
        # A part of the user's may have a record of its own with a measure's name.
        asked = set(record).difference(*(part.records() or () for part in (environment, self.learner) if record))
        self.measures: list[Any] = [kind(game, environment) for kind in MEASURES if self._wants(kind, asked)]
        self.keeps_gradient = "gradient" in record
        self.gradient = state(game.dim if self.keeps_gradient else 1)
        self.records, self.referees = self._gather_records(), self._referees()
        self._users = users_in(self) if self.checked or arena.checked else []

    def _wants(self, kind: type[Measure], record: Collection[str]) -> bool:
        if kind.is_standard(self.arena.environment):
            return True
        if not (record or self.needs):
            return False
        for name in kind.names:
            if name in record and kind.on_request:
                try:
                    self.game.require(*kind.needs)
                except UnmetNeed as need:
                    raise ValueError(f"record={name!r} {need}") from None
                return True
        if self.needs.isdisjoint(kind.names) or isinstance(self.score, NoScore):
            return False  # There is no bound to serve.
        return all(map(self.game.has, kind.needs)) and (kind.on_request or isinstance(self.score, RunningScore))

    def _referees(self) -> list[Referee]:
        if not (self.checked or self.arena.checked):
            return []
        domain, environment = self.game.domain, self.arena.environment
        advice = "Is a projection missing, or do some weights not sum to 1?"
        found = [Referee(domain, self.learner.x, f"{self.learner!r} played {{gap}}. {advice}")]
        # A bandit's points lie in the domain if the decision of the learner in it does.
        inner = [held.learner for bandit in self._bandits for held in bandit._held]
        found += [Referee(domain, each.x, f"{each!r} played {{gap}}. {advice}") for each in inner]
        if isinstance(self.score, RunningScore):
            text = f"the comparator of {environment!r} went {{gap}}. End its move with self.domain.project_in_place."
            found.append(Referee(domain, self.score.u, text))
        return found

    def _gather_records(self) -> dict[str, Record]:
        found = {
            "loss": Record(self.loss, "loss"),
            "decision": Record(self.learner.x, "decision", "coordinate", "played", "on request"),
            "next_decision": Record(self.learner.x, "next decision", "coordinate", "decided", "on request"),
            "gradient": Record(self.gradient, "gradient", "coordinate", "played", "on request"),
        }
        if isinstance(self.oracle, BanditOracle):
            found["value_queries"] = Record(self.oracle.value_queries, "value queries")
        owners = [(each, records_of(each)) for each in (self.score, *self.measures, self.arena.environment)]
        for owner, records in (*owners, (self.learner, self.learner._records())):
            for name in found.keys() & records.keys():
                raise ValueError(
                    f"{type(owner).__name__}.records()[{name!r}] has the name of another result; choose a different one"
                )
            found |= records
        return found

    @kernel
    def begin(self) -> None:
        for k in range(len(self.streams)):
            self.streams[k].seed()
        self.learner._open()

    @kernel
    def charge(self, t: int, shown: bool) -> None:
        """Count the play of round t, once its loss is revealed. What only a checkpoint needs is done if `shown`."""
        x = self.learner.x
        self.loss += self.oracle._charge(x)
        for m in range(len(self.measures)):
            self.measures[m].observe(t, x, self.oracle)
        if shown:
            self._inspect(x)

    @kernel
    def _inspect(self, x: Vector) -> None:
        if self.keeps_gradient:
            copy(self.oracle._whole_inspect(x), self.gradient)
        for r in range(len(self.referees)):
            self.referees[r].observe()
