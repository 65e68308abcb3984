"""A pack of jobs laid out in blocks of lanes."""

from typing import Any

import numpy as np

from ader_nb.compiler.declarations import REPLICATE, Linked
from ader_nb.compiler.layout import distinct
from ader_nb.engine.jobs import Job, Pack
from ader_nb.engine.loop import Loop, Recorder
from ader_nb.lanes import Vector
from ader_nb.lanes.random import stream_key
from ader_nb.language.tables import UsersLayout

_NARROW, _LARGE_BLOCK_BYTES = 8, 2**17


class Blocks:
    """The `layout` of a pack, whose parties' replicates take `count` lanes, one after another.

    Wide blocks hide latency while they are near the core. Once they are far from it narrow ones are faster, so
    unless `exact`, the width may be less than the one asked for.
    """

    def __init__(self, pack: Pack, width: int, exact: bool = False, python: bool = False) -> None:
        self.pack = pack
        #: For each member of a party, that job of every party.
        self.columns: list[tuple[Job, ...]] = list(zip(*pack, strict=True))
        loops = [self._loop(column) for column in self.columns]
        loops[0].followers = Linked(loops[1:])
        found = (
            distinct(things)
            for column in self.columns
            for things in zip(*(job.match._users for job in column), strict=False)
        )
        users = list({tuple(map(id, things)): things for things in found}.values())
        self.layout = UsersLayout(loops[0], width, users, python)
        if not exact and width > _NARROW and self.layout.stride > _LARGE_BLOCK_BYTES:
            self.layout = UsersLayout(loops[0], _NARROW, users)
        self.ends = np.cumsum([len(job.replicates) for job in self.columns[0]])
        self.count, self._starts = int(self.ends[-1]), np.append(0, self.ends[:-1])

        # The words that a lane is given. Each is a base, plus a step for every replicate before it in its job.
        given: list[tuple[Any, Any, Any]] = [(REPLICATE, [job.replicates.start for job in self.columns[0]], 1)]
        for loop, column in zip(loops, self.columns, strict=True):
            first = column[0].match
            # The environment's streams do not depend on the learner, so all learners face the same draws.
            for side, streams in enumerate((first.arena.streams * loop.leads, first.streams)):
                for number, stream in enumerate(streams):
                    given.append((stream.key, [stream_key(job.seed, side, number) for job in column], 0))
            for recorder, name in zip(loop.recorders, column[0].outputs, strict=True):
                arrays = [job.outputs[name][1] for job in column]
                given.append(
                    (recorder.out.places, [out.ctypes.data for out in arrays], [out.strides[0] for out in arrays])
                )
        self._slots = [self.layout.slot(state) + k for state, *_ in given for k in range(np.size(state))]
        self._bases = np.hstack([np.reshape(base, (len(pack), -1)) for _, base, _ in given], dtype=np.int64)
        self._steps = np.zeros_like(self._bases)
        for place, (_, _, step) in zip(np.cumsum([0] + [np.size(state) for state, *_ in given]), given, strict=False):
            self._steps[:, place] = step

    def _loop(self, column: tuple[Job, ...]) -> Loop:
        first = column[0]
        recorders = [Recorder(record, out.strides[1:]) for record, out in first.outputs.values()]
        scorer = next(job for job in self.pack[0] if job.match.score is first.match.score)
        matches = [job.match for job in column]
        return Loop(matches, first.times, recorders, leads=first is self.pack[0][0], scores=first is scorer)

    def locate(self, lanes: Any) -> tuple[Any, Any]:
        """The party of each of these lanes, and how many of its replicates come before."""
        parties = np.searchsorted(self.ends, lanes, side="right")
        return parties, lanes - self._starts[parties]

    def load(self, memory: Vector, lanes: range) -> Vector:
        """Make as many blocks of `memory` ready for round 0 as these lanes need, and return them."""
        width = self.layout.width
        state = memory[: -(-len(lanes) // width)]
        # Spare lanes repeat the last one, so they need no mask, and cannot fail where it does not.
        parties, offsets = self.locate(np.minimum(lanes.start + np.arange(len(state) * width), lanes[-1]))
        words = self._bases[parties] + offsets[:, None] * self._steps[parties]
        state.view(np.int64)[:, self._slots] = words.reshape(len(state), width, -1).transpose(0, 2, 1)
        self.layout.choose(state, parties.reshape(-1, width))
        return state
