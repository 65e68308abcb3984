"""Play a little of what a store holds again, before its numbers are handed back or joined by new ones.

A digest of users' code cannot know of all that the code reads, and no digest knows what a new release has corrected.
"""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ader_nb.compiler.sources import SOURCE_DIGEST
from ader_nb.compiler.target import machine
from ader_nb.engine.runner import Runner
from ader_nb.language.bindings import restored
from ader_nb.solvers.solution import PROMISED_GAP
from ader_nb.statistics.running import Tally
from ader_nb.storage.blueprint import Arrays, Chunk
from ader_nb.storage.store import Store
from ader_nb.storage.summaries import Gathered
from ader_nb.studies.measures.redrawn import formula_of
from ader_nb.studies.planning.plan import Plan
from ader_nb.studies.running.chunks import Work

_REPLICATES = 8
# Relative to a variable's largest value: where the store was made, and elsewhere. Then the size of a nudge.
_AT_HOME, _ELSEWHERE, _NUDGE = 1e-12, 1e-8, 1e-14
_VARYING = ("seconds", "worst_regret_gap")


def signature(plan: Plan, local: bool) -> str:
    """A digest of all that decides how a plan's numbers are rounded. A cluster's CPUs are not known."""
    modes = [study.modes for study in plan.studies if study._has_users_parts]
    text = json.dumps([SOURCE_DIGEST, np.__version__, machine(), modes])
    return hashlib.sha256(text.encode()).hexdigest()[:16] if local else ""


def check_store(plan: Plan, store: Store) -> None:
    """Refuse a store whose replicates come out otherwise now."""
    stamp, size = store.signature, store.chunk_size
    if _is_needed(plan, stamp):
        for some in [[chunk] for chunk in plan.chunks(size)] if _was_corrected(plan, stamp) else [_sample(plan, size)]:
            held = [Chunk(point, own[: max(1, store.replicates.stop - own.start)]) for point, own in some]
            stored = {chunk: found for chunk in held if (found := store.peek(plan.blueprint, chunk)) is not None}
            _compare(store.path, plan, stamp, stored, _arrays)


def check_summary(plan: Plan, path: Path, gathered: Gathered, size: int) -> None:
    """Check a summary's witness, or give it one. One from before witnesses is held to its smallest nodes instead."""
    chunks, stamp, nodes = _sample(plan, size), gathered.signature, gathered.nodes
    if nodes and _is_needed(plan, stamp):
        if gathered.witness:
            nodes = gathered.witness
        elif not _was_corrected(plan, stamp):
            least = {key[0]: key for key in sorted(nodes, key=lambda key: -key[2])}
            nodes = {least[point]: nodes[least[point]] for point, _ in chunks if point in least}
        stored = {
            Chunk(point, own): _by_name(plan, node)
            for (point, first, count), node in nodes.items()
            if len(own := plan.studies[point].replicates[first : first + count]) == count
        }
        _compare(path, plan, stamp, stored, functools.partial(_tallied, plan, size))
    if not (gathered.witness or nodes):
        for (point, own), outcome in zip(chunks, plan.work.again(chunks, Runner()), strict=True):
            assert outcome.tally is not None
            gathered.witness[point, 0, len(own)] = outcome.tally.nodes[0, len(own)]


def _is_needed(plan: Plan, stamp: str | None) -> bool:
    """Built-in parts need no witness in a store that this very code has made here."""
    return any(study._has_users_parts for study in plan.studies) or stamp != signature(plan, True)


def _was_corrected(plan: Plan, stamp: str | None) -> bool:
    """Version 0.1 kept no signature, and gave a few false certificates for losses that it knew only by tangents."""
    formulas = {formula_of(study.environment) for study in plan.studies if study.path_budgets}
    return stamp is None and not formulas <= {"linear", "tracking", "squared"}


def _sample(plan: Plan, size: int) -> list[Chunk]:
    """The first replicates of some points, no more in all than a chunk of this size has."""
    points = np.unique(np.linspace(len(plan.studies) - 1, 0, min(size, len(plan.studies))).round().astype(int))
    count = min(_REPLICATES, size // len(points))
    return [
        Chunk(point, (own := plan.studies[point].replicates)[: 1 << min(count, len(own)).bit_length() - 1])
        for point in points.tolist()
    ]


def _arrays(work: Work, chunks: list[Chunk]) -> list[Arrays]:
    """Play some chunks for their variables."""
    return [outcome.arrays for outcome in work.again(chunks, Runner())]


def _tallied(plan: Plan, size: int, work: Work, chunks: list[Chunk]) -> list[Arrays]:
    """Play the replicates of some nodes, so many at a time, for what `_by_name` gives."""
    found = []
    for point, own in chunks:
        tally = Tally()
        for first in range(0, len(own), size):
            tally.add(work.again([Chunk(point, own[first : first + size])], Runner())[0].tally or Tally())
        found.append(_by_name(plan, *tally.nodes.values()))
    return found


def _by_name(plan: Plan, node: Any) -> Arrays:
    """The means, the least and the largest values in a tally's node, for each variable."""
    names = [name for name, each in plan.frame.variables.items() if "replicate" in each.dims]
    ends = np.cumsum([np.prod(plan.frame.shape(name, 1)) for name in names])
    return dict(zip(names, np.split(node[[0, 2, 3]], ends[:-1], axis=1), strict=True))


def _compare(
    path: Path,
    plan: Plan,
    stamp: str | None,
    stored: Mapping[Chunk, Arrays],
    play: Callable[[Work, list[Chunk]], list[Arrays]],
) -> None:
    """Refuse a store unless these chunks come out as they are stored. `play` gives them in that form."""
    at_home, nudged = stamp == signature(plan, True), None
    for (chunk, there), values in zip(stored.items(), play(plan.work, list(stored)), strict=True):
        for name, here in values.items():
            tolerance = 10 * PROMISED_GAP if name == "worst_regret" else _AT_HOME if at_home else _ELSEWHERE
            if name in _VARYING or name not in there:
                continue
            apart = _apart(there[name], here, values, tolerance)
            if apart.any() and not at_home:  # An unstable game magnifies another CPU's rounding, and a nudge too.
                nudged = nudged or _nudged(plan.work)
                apart &= ~_apart(play(nudged, [chunk])[0][name], here, values, _ELSEWHERE / 100)
            if apart.any():
                where = f" at {point}" if (point := plan.work.names[chunk.point]) else ""
                raise ValueError(
                    f"{path} holds another study: played again{where}, its `{name}` is {here[apart][0]:.12g}, not "
                    f"{there[name][apart][0]:.12g}. Something that a part reads has changed, or a release has "
                    "corrected these numbers. load() still opens it; to play, choose another store"
                )


def _apart(first: Any, second: Any, values: Arrays, tolerance: float) -> Any:
    """A regret is a difference of losses, so it is rounded as they are."""
    sizes = [np.abs(each[np.isfinite(each)]).max(initial=0) for each in (second, values["loss"])]
    scale = max(sizes) if any(second is values.get(name) for name in ("regret", "worst_regret")) else sizes[0]
    return ~np.isclose(first, second, 0, tolerance * scale, equal_nan=True)


def _nudged(work: Work) -> Work:
    """The same work, with each learner's first decision moved by some ulps."""
    studies = []
    for study, changed in zip(work.studies, work.changed, strict=True):
        with restored(changed):
            studies.append(study := study.replace())
        for match in study._matches.values():
            x, size = match.learner.x, min(match.game.domain.diameter, 1.0)
            x += _NUDGE * (size + np.abs(x)) * np.cos(np.arange(len(x)))
    return dataclasses.replace(work, studies=studies)
