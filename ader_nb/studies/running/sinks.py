"""Where chunks end: in memory, in a store, or in a summary."""

import abc
import collections
import contextlib
import functools
import math
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import xarray as xr

from ader_nb.limits import CHUNK_ENTRY_BYTES, check_fits
from ader_nb.statistics.tails import ENTRIES
from ader_nb.storage import store, summaries
from ader_nb.storage.blueprint import Arrays, Chunk
from ader_nb.storage.run_folder import Identity
from ader_nb.storage.summaries import Gathered, Trouble
from ader_nb.studies.planning.plan import Plan
from ader_nb.studies.planning.tasks import chunk_size, summary_chunk_size
from ader_nb.studies.running import witness
from ader_nb.studies.running.chunks import Outcome
from ader_nb.studies.running.trouble import keep_earliest

# A summary's store is rewritten at most this often, and less often if that would take a tenth of the time.
_SAVE_SECONDS = 1.0


class Sink(abc.ABC):
    """It says which `chunks` are still to be played, takes them in the caller's thread, and gives the result."""

    chunks: list[Chunk]
    trouble: Trouble

    def __init__(self, plan: Plan) -> None:
        self._frame = plan.frame
        self._in_use: dict[Chunk, Arrays] = {}
        self._spare: dict[int, collections.deque[Arrays]] = collections.defaultdict(collections.deque)

    def room(self, chunk: Chunk) -> Arrays:
        """Arrays for a thread of this process to fill. They are used again, since new pages cost more than filling."""
        try:
            self._in_use[chunk] = self._spare[len(chunk.replicates)].pop()
        except IndexError:
            self._in_use[chunk] = self._frame.empty(len(chunk.replicates))
        return self._in_use[chunk]

    def release(self, chunk: Chunk) -> None:
        """Take back the room of a chunk that has been taken."""
        arrays = self._in_use.pop(chunk, None)
        if arrays is not None and len(chunk.replicates) == len(self.chunks[0].replicates):
            self._spare[len(chunk.replicates)].append(arrays)

    @abc.abstractmethod
    def take(self, chunk: Chunk, outcome: Outcome) -> None: ...

    @abc.abstractmethod
    def result(self) -> xr.Dataset: ...


@contextlib.contextmanager
def open_sink(plan: Plan, path: Path | None, local: bool) -> Iterator[Sink]:
    """The sink for what a plan keeps, with a store if there is a `path`. `local` says that no cluster plays it."""
    if not plan.summary and path is None:
        check_fits(plan.bytes_per_replicate * len(plan.replicates))
        yield _Memory(plan, chunk_size(plan, brief=not local))
        return
    size = summary_chunk_size(plan) if plan.summary else chunk_size(plan)
    needed = 2 * size * plan.frame.bytes_per_replicate
    needed += 16 * plan.bytes_per_replicate if plan.summary else 8 * len(plan.replicates)
    # The tallies' histograms, those on their way to them, and the result's.
    needed += 4 * 8 * ENTRIES * len(plan.studies) * sum(math.prod(plan.frame.shape(name, 1)) for name in plan.tails)
    needed += CHUNK_ENTRY_BYTES * sum(-(-len(study.replicates) // size) for study in plan.studies)
    check_fits(
        needed,
        f"even with {'a summary' if plan.summary else 'a store'}, this run",
        "ask for fewer checkpoints or replicates, or drop names from record=" + " or tails=" * bool(plan.tails),
    )

    def identity() -> Identity:
        return plan.identity()._replace(signature=witness.signature(plan, local))

    if path is None:
        yield _Summary(plan, size, Gathered(plan.blueprint), None)
    elif not plan.summary:
        check = functools.partial(witness.check_store, plan)
        with store.writing(path, plan.blueprint, identity(), size, check) as opened:
            yield _Stored(plan, opened)
    else:
        with summaries.writing(path, plan.blueprint, identity()) as gathered:
            witness.check_summary(plan, path, gathered, size)
            # Replicates cannot be taken out of a tally, so fewer are played anew, and the store is left as it is.
            if gathered.blueprint.replicates.stop > plan.replicates.stop:
                gathered, path = Gathered(plan.blueprint), None
            sink = _Summary(plan, size, gathered, path)
            try:
                yield sink
            finally:
                sink.save()


class _Memory(Sink):
    def __init__(self, plan: Plan, size: int) -> None:
        super().__init__(plan)
        self._blueprint = blueprint = plan.blueprint
        self._data: Arrays = {
            name: np.zeros(blueprint.shape(name), each.dtype) for name, each in blueprint.variables.items()
        }
        self._summed = {name for name, each in blueprint.variables.items() if "replicate" not in each.dims}
        self.chunks, self.trouble = plan.chunks(size), {}

    def room(self, chunk: Chunk) -> Arrays:
        views = {name: array[self._blueprint.region(name, chunk)] for name, array in self._data.items()}
        return views | {name: np.empty_like(views[name]) for name in self._summed}

    def take(self, chunk: Chunk, outcome: Outcome) -> None:
        keep_earliest(self.trouble, chunk, outcome.trouble)
        for name, values in outcome.arrays.items():
            if name in self._summed:
                self._data[name][self._blueprint.region(name, chunk)] += values
            elif values.base is not self._data[name]:
                self._data[name][self._blueprint.region(name, chunk)] = values

    def result(self) -> xr.Dataset:
        return self._blueprint.labelled(self._data)


class _Stored(Sink):
    def __init__(self, plan: Plan, opened: store.Store) -> None:
        super().__init__(plan)
        self._blueprint, self._store, self.chunks, self.trouble = plan.blueprint, opened, [], {}
        for chunk in plan.chunks(opened.chunk_size):
            if opened.has(chunk):
                keep_earliest(self.trouble, chunk, opened.trouble(chunk))
            else:
                self.chunks.append(chunk)

    def take(self, chunk: Chunk, outcome: Outcome) -> None:
        keep_earliest(self.trouble, chunk, outcome.trouble)
        self._store.write(chunk, outcome.arrays, outcome.trouble)

    def result(self) -> xr.Dataset:
        lazy = self._store.read(len(self._blueprint.replicates))
        return lazy.assign_attrs(self._blueprint.description)


class _Summary(Sink):
    def __init__(self, plan: Plan, size: int, gathered: Gathered, path: Path | None) -> None:
        super().__init__(plan)
        gathered.blueprint = plan.blueprint
        self._gathered, self._path, self._unsaved, self._next_save = gathered, path, False, 0.0
        self.trouble = gathered.trouble
        self.chunks = plan.in_order(
            Chunk(point, study.replicates[max(first, gap.start) : min(first + size, gap.stop)])
            for point, (study, tally) in enumerate(zip(plan.studies, gathered.tallies, strict=True))
            for gap in tally.missing(len(study.replicates))
            for first in range(gap.start - gap.start % size, gap.stop, size)
        )

    def take(self, chunk: Chunk, outcome: Outcome) -> None:
        assert outcome.tally is not None
        keep_earliest(self.trouble, chunk, outcome.trouble)
        self._unsaved = True
        self._gathered.tallies[chunk.point].add(outcome.tally)
        for name, values in outcome.arrays.items():
            self._gathered.totals[name][self._gathered.blueprint.region(name, chunk)] += values
        if (began := time.monotonic()) >= self._next_save:
            self.save()
            self._next_save = began + max(_SAVE_SECONDS, 10 * (time.monotonic() - began))

    def save(self) -> None:
        if self._path is not None and self._unsaved:
            self._unsaved = False
            self._gathered.save(self._path)

    def result(self) -> xr.Dataset:
        return self._gathered.blueprint.summarised(self._gathered.tallies, self._gathered.totals)
