"""The one loop over time. It is compiled for each pairing of a learner and an environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ader_nb.compiler.declarations import Compiled, Linked, Scattered, alike, flat
from ader_nb.compiler.kernels import cold
from ader_nb.compiler.launch import advance_linked
from ader_nb.compiler.objects import reset
from ader_nb.engine.match import Match
from ader_nb.environments.live import Live
from ader_nb.games.records import Record
from ader_nb.lanes import counter, kernel

_PLAYED, _UPDATED, _SETTLED, _DECIDED = range(4)
_PHASES = {"played": _PLAYED, "updated": _UPDATED, "settled": _SETTLED, "decided": _DECIDED}


class Recorder(Compiled):
    """Copies a record into each lane's own matrix, which has a row for each checkpoint and these `strides`."""

    def __init__(self, record: Record, strides: Sequence[int]) -> None:
        self.source = flat(record.state)
        self.out, self.phase = Scattered(strides), _PHASES[record.when]

    @kernel
    def write(self, checkpoint: int) -> None:
        for j in range(len(self.source)):
            self.out[checkpoint, j] = self.source[j]


class Loop(Compiled):
    """Plays some `matches` that differ only in numbers, each in lanes of its own.

    An environment that ignores the play is drawn by one loop, which `leads`, and which then lets its `followers` play
    the same round. Only the first of them that has a certain comparator's accounts `scores` them.
    """

    def __init__(
        self, matches: Sequence[Match], times: Any, recorders: list[Recorder], *, leads: bool, scores: bool
    ) -> None:
        self.match = alike(matches)
        self.horizon, self.checkpoints, self.recorders = (
            matches[0].game.horizon,
            np.append(times, -1).astype(np.int64),
            recorders,
        )
        self.leads, self.scores, self.followers = leads, scores, Linked([])
        self.next, self.unsettled = counter(), counter()
        match, self.writes_next = matches[0], any(recorder.phase == _DECIDED for recorder in recorders)
        self.last_round = self.horizon if match.game.plays_on else -1
        # The next hint is not there before the leader has drawn it, or the user of `Online` has given it.
        waits = match.reads_hint and (not leads or isinstance(match.arena.environment, Live))
        self.last_play, self.prompts = 0 if waits else self.horizon + self.writes_next, match.reads_hint

    @kernel
    def advance(self, first: int, last: int) -> None:
        """Play the rounds from `first` to `last`. Round 0 sets the game up.

        Each leaves the next decision ready, up to that of round `last_play`. `advance(t, t − 1)` only decides round t.
        """
        for t in range(min(first, last), last + 1):
            if first <= last:
                if t == 0:
                    self._begin()
                else:
                    self._round(t)
                advance_linked(self.followers, t, t)
            if first > last or t < self.last_play:
                self._decide(t + 1)

    @kernel
    def _decide(self, t: int) -> None:
        self.match.cue.play(t, self.leads)
        if self.prompts:
            advance_linked(self.followers, t, t - 1)
        if self.writes_next and self.next > 0 and self.checkpoints[self.next - 1] == t - 1:
            self._write(_DECIDED, self.next - 1, self.next)

    @cold
    def _begin(self) -> None:
        if self.leads:
            reset(self)
            self.match.arena.begin()
        self.match.begin()

    @kernel
    def _round(self, t: int) -> None:
        match, score, k = self.match, self.match.score, self.next
        due = t == self.checkpoints[k]
        match.cue.turn.last = int(t == self.last_round)
        if self.leads:
            match.cue.reveal(t)
        match.charge(t, due)
        if due:
            self._write(_PLAYED, k, k + 1)
            self.next = k + 1
        if self.scores:
            score.final = score.observe(t, due)
        # A comparator that is chosen in hindsight is written to all the checkpoints that waited for it.
        if self.unsettled < self.next and score.final:
            self._write(_SETTLED, self.unsettled, self.next)
            self.unsettled = self.next
        match.learner.update(t, match.oracle)
        if due:
            self._write(_UPDATED, k, k + 1)

    @cold
    def _write(self, phase: int, first: int, stop: int) -> None:
        for i in range(len(self.recorders)):
            if self.recorders[i].phase == phase:
                for checkpoint in range(first, stop):
                    self.recorders[i].write(checkpoint)
