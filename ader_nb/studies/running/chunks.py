"""Play chunks, and measure them. Every result takes this one way, wherever it runs and whatever is kept of it."""

import dataclasses
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ader_nb.engine.jobs import Job
from ader_nb.engine.match import Match
from ader_nb.engine.runner import Runner
from ader_nb.language.bindings import Binding, renew_jitted, restored
from ader_nb.statistics.running import Tally
from ader_nb.storage.blueprint import Arrays, Chunk
from ader_nb.studies.measures.played import Played, Side
from ader_nb.studies.measures.regret import measure_regret
from ader_nb.studies.measures.worst_regret import measure_worst_regret
from ader_nb.studies.planning.frame import Frame
from ader_nb.studies.planning.schema import COMPUTED, DIFFERENCE
from ader_nb.studies.running.trouble import find_trouble
from ader_nb.studies.study import Study

#: What fills in the variables that are not records, in this order, once a chunk has been played.
MEASURES: tuple[Callable[[Played], None], ...] = (measure_regret, measure_worst_regret)


class Outcome(NamedTuple):
    """What a chunk gave: its part of each variable, or the tally of those with replicates, and its trouble."""

    arrays: Arrays
    trouble: dict[str, str]
    tally: Tally | None = None


@dataclasses.dataclass(frozen=True)
class Work:
    """All that it takes to play any chunk of a plan: each point's study and name, and what is kept."""

    studies: Sequence[Study]
    names: Sequence[str]
    frame: Frame
    summary: bool
    tails: tuple[str, ...]
    #: For each point, what its parts read that has changed since it was built.
    changed: Sequence[Sequence[Binding]]

    def run(self, chunks: Sequence[Chunk], runner: Runner, rooms: Sequence[Arrays | None] = ()) -> list[Outcome]:
        """Play some chunks together, so that they can share lanes and draws. `rooms` are arrays for them to fill."""
        runner = dataclasses.replace(runner, replicates=self.frame.most_replicates)
        pairs, outcomes = list(itertools.zip_longest(chunks, rooms)), []
        if not any(self.changed):
            return self._run(pairs, runner)
        for pair in pairs:
            with restored(self.changed[pair[0].point]):
                outcomes += self._run([pair], runner)
        return outcomes

    #: For chunks that are played to be compared, and not for a result.
    again = run

    def _run(self, pairs: Sequence[tuple[Chunk, Any]], runner: Runner) -> list[Outcome]:
        games = [self._open(chunk, room or self.frame.empty(len(chunk.replicates)), runner) for chunk, room in pairs]
        runner.play([side.job for played in games for side in played.sides.values()])
        return [self._close(chunk, played) for (chunk, _), played in zip(pairs, games, strict=True)]

    def _note(self, chunk: Chunk) -> str:
        return (where := self.names[chunk.point]) and f"At the point {where} of the sweep."

    def _open(self, chunk: Chunk, arrays: Arrays, runner: Runner) -> Played:
        """Make a job for each learner, and put NaN wherever the point has less than the frame."""
        study, frame = self.studies[chunk.point], self.frame
        own = overlap(study.replicates, chunk.replicates)
        times, variables = study.times, study._schema.variables
        rounds = frame.sizes.get("time", frame.sizes.get("checkpoint", 1))
        whole = own == chunk.replicates and len(study.learners) == len(frame.learners) and len(times) == rounds
        for name, array in arrays.items():
            if (not whole or name not in variables) and array.dtype.kind == "f":
                # What has no replicates is summed over the chunks, and one that lies outside the point adds nothing.
                array[...] = np.nan if own or "replicate" in frame.variables[name].dims else 0.0
        rows = slice(own.start - chunk.replicates.start, own.stop - chunk.replicates.start)
        note, sides, modes = self._note(chunk), {}, study.modes
        for label, match in study._matches.items() if own else ():
            k, out = frame.learners.index(label), {}
            for name, variable in variables.items():
                view: Any = arrays[name][k, rows] if "replicate" in variable.dims else arrays[name][k : k + 1]
                out[name] = (
                    (view[:, : len(times)] if frame.curves else view[:, None]) if "time" in variable.dims else view
                )
            recorded = _destinations(match, out, (len(own), len(times)))
            outputs = {
                name: (match.records[name], each if each.ndim == 3 else each[..., None])
                for name, each in recorded.items()
            }
            job = Job(
                match, study.seed, own, times, outputs, "seconds" in variables, note, modes[label], study.mode != "auto"
            )
            sides[label] = Side(job, recorded, out)
        return Played(study, own, sides, arrays, dataclasses.replace(runner, mode=study.mode))

    def _close(self, chunk: Chunk, played: Played) -> Outcome:
        where = self.names[chunk.point]
        renew_jitted(each for side in played.sides.values() for each in side.job.match._users)  # For their bounds.
        try:
            for measure in MEASURES if played.sides else ():
                measure(played)
        except Exception as error:
            if where:
                error.add_note(self._note(chunk))
            raise
        trouble = {kind: f"at {where}, {text}" if where else text for kind, text in find_trouble(played).items()}
        if not self.summary:
            return Outcome(played.arrays, trouble)
        totals, matrices = {}, {}
        for name, variable in self.frame.variables.items():
            array = played.arrays[name]
            if variable.baseline is not None:
                source = played.arrays[name.removesuffix(DIFFERENCE)]
                with np.errstate(invalid="ignore"):
                    np.subtract(source, source[self.frame.learners.index(variable.baseline)], out=array)
            if "replicate" in variable.dims:
                matrices[name] = array.reshape(*array.shape[:2], -1)
            else:
                totals[name] = array
        every, tails = ([each for name in names for each in matrices[name]] for names in (matrices, self.tails))
        return Outcome(totals, trouble, Tally.of(every, chunk.replicates.start - played.study.replicates.start, tails))


def _destinations(match: Match, out: Arrays, shape: tuple[int, int]) -> Arrays:
    """Where each record goes: into this learner's part of the result, or aside if only a bound wants it."""
    recorded = {}
    for name, record in match.records.items():
        size = getattr(record.state, "shape", ())
        if name in out:
            recorded[name] = out[name][..., : size[0]] if size else out[name]
        elif record.keep == "for bound" or name in match.needs:
            recorded[name] = np.empty(shape + size)
    for name, array in out.items():
        if name not in COMPUTED and (name not in recorded or recorded[name].shape != array.shape):
            array[...] = np.nan
    return recorded


def overlap(first: range, second: range) -> range:
    """The replicates that are in both."""
    return range(max(first.start, second.start), min(first.stop, second.stop))
