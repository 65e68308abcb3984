"""Climb from many sequences at once, move the switches of the best, and climb again."""

from typing import NamedTuple

import numpy as np

from ader_nb.engine.runner import Report
from ader_nb.lanes import Vector
from ader_nb.search.slopes import Slopes
from ader_nb.search.starts import starts, stretched
from ader_nb.search.trials import Trials
from ader_nb.solvers.path.paths import best_paths
from ader_nb.solvers.rounds import inner

# The best comparators cost as much as several steps, and change little in one.
_STEPS_FOR_A_COMPARATOR = 20
_GENERATIONS, _OFFSPRING, _PARENTS = 6, 8, 2


class Candidates(NamedTuple):
    """Sequences of points, each with the best comparator for it and its score."""

    points: Vector
    comparators: Vector
    scores: Vector

    def best(self, count: int, *others: "Candidates") -> "Candidates":
        """So many of these and the others, the best first."""
        joined = [np.concatenate(each) for each in zip(self, *others, strict=True)]
        chosen = np.argsort(-joined[-1], kind="stable")[:count]
        return Candidates(*(each[chosen] for each in joined))


def room_for(starts: int) -> int:
    """The most sequences that a search holds at once."""
    return max(starts, _OFFSPRING)


def derivatives(starts: int, steps: int) -> int:
    """How many times a search takes the derivative of a sequence's score."""
    return (starts + 1) * steps + _GENERATIONS * _OFFSPRING * -(-steps // 3)


class Ascent:
    """Projected ascent with momentum on the losses, in turn with the exact best comparator within the budget."""

    def __init__(self, trials: Trials, path_budget: float, seed: int, report: Report) -> None:
        self._trials, self._space, self._slopes, self._report = trials, trials.space, Slopes(trials), report
        # No path is longer than this, and the adversaries need a finite budget.
        self._budget = min(path_budget, trials.horizon * trials.space.domain.diameter)
        self._random = np.random.default_rng(seed)

    def run(self, count: int, steps: int, earlier: list[Vector]) -> Candidates:
        """Return the best sequence that was found from so many starts, and from some `earlier` sequences."""
        first = starts(self._trials, self._budget, self._random, count)
        best = self._climb(first, np.linspace(0.16, 0.0, steps, endpoint=False)).best(_PARENTS)
        if earlier:  # Long steps would lose what they have found.
            given = np.array([stretched(each, self._trials.horizon) for each in earlier])
            best = best.best(_PARENTS, self._climb(given, np.linspace(0.04, 0.0, steps, endpoint=False)))
        for _ in range(_GENERATIONS):
            offspring = np.array([self._warped(best.points[k % len(best.scores)]) for k in range(_OFFSPRING)])
            best = best.best(_PARENTS, self._climb(offspring, np.linspace(0.08, 0.0, -(-steps // 3), endpoint=False)))
        return self._climb(best.points[:1], np.geomspace(0.01, 1e-6, steps), memory=0.8)

    def _warped(self, points: Vector) -> Vector:
        """Drop a stretch of rounds and play another twice, which moves every switch between the two.

        Ascent alone leaves the switches where they are, since the losses and the comparator fit each other.
        """
        random, (horizon, dim) = self._random, points.shape
        length = min(horizon // 2, round((1 + horizon / 8) ** random.uniform()))
        dropped, doubled = random.integers(horizon - length + 1), random.integers(horizon - 2 * length + 1)
        kept = np.delete(points, slice(dropped, dropped + length), axis=0)
        warped = np.concatenate([kept[: doubled + length], kept[doubled:]])
        # Without noise, a sequence that keeps to a line could never leave it.
        return np.asarray(warped + 0.05 * random.normal(size=points.shape) / np.sqrt(dim))

    def _climb(self, points: Vector, lengths: Vector, memory: float = 0.95) -> Candidates:
        """Take steps of these lengths for each round's point, and return the best that each sequence has been."""
        project = self._space.project
        points, momentum = project(points), np.zeros_like(points)
        best = now = self._scored(points)
        for first in range(0, len(lengths), _STEPS_FOR_A_COMPARATOR):
            for k, length in enumerate(lengths[first : first + _STEPS_FOR_A_COMPARATOR]):
                slopes = _normalised(self._slopes(points, now.comparators, all_state=k == 0))
                # What points out of the space would take up most of each step. And a nudge that crosses a jump in the
                # learner's rule has a huge slope, which must not linger.
                momentum = memory * momentum + _normalised(project(points + length * slopes) - points)
                points = project(points + length * _normalised(momentum))
                self._report(len(points) * self._trials.horizon)
            now = self._scored(points)
            better = now.scores > best.scores
            best = Candidates(*(np.where(better, new.T, old.T).T for new, old in zip(now, best, strict=True)))
        return best

    def _scored(self, points: Vector) -> Candidates:
        rounds, threads = self._space.rounds(points), self._trials.threads
        comparators = best_paths(self._space.domain, rounds, self._budget, comparators=True, threads=threads).comparator
        return Candidates(points, comparators, self._trials.scores(points, comparators))


def _normalised(sequences: Vector) -> Vector:
    """Scale each sequence so that its rounds have a mean square length of 1."""
    size = np.sqrt(inner(sequences, sequences).mean(1))
    normalised: Vector = sequences / np.where(size > 0, size, 1.0)[:, None, None]
    return normalised
