"""The best comparator within a path budget, for many replicates at once and any convex loss.

A replicate's answer depends on its own data only, to the last bit. No Python runs for a single replicate, and the
compiled solver releases the GIL.
"""

import dataclasses
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numpy as np

from ader_nb.domains.ball import Ball
from ader_nb.domains.box import Box
from ader_nb.domains.domain import Domain, has_shape
from ader_nb.domains.simplex import Simplex
from ader_nb.lanes import Vector
from ader_nb.limits import MOST_FIXED_POINT_WORK, MOST_PATH_WORK, check_fits
from ader_nb.solvers.linear import has_known_shape
from ader_nb.solvers.path import pooling
from ader_nb.solvers.path import workspace as at
from ader_nb.solvers.path.tangents import Tangents
from ader_nb.solvers.rounds import QUADRATIC, Indices, Rounds, inner
from ader_nb.solvers.solution import Solution, check_work, checked_bound

#: The relative gap at which the solver stops.
PATH_GAP = 1e-6
_KINDS = {"": at.KNOTS, "linear": at.LINEAR, "squared": at.SQUARED, "tracking": at.TRACKING}
_KINDS |= {"hinge": at.HINGE, "softmax": at.SOFTMAX}
_MOST_REFINEMENTS = 25
#: Replicates are solved together up to about this many rounds, so that the arrays stay in the cache.
_SLAB = 2**14
#: A budget below this share of the diameter is lost in the rounding of the points.
_LEAST_BUDGET = 1e-15
#: A second start is worth a solve if it shrinks some coordinate to less than this share of the centre's.
_SMALL_SPAN = 1e-3
_TINY = float(np.finfo(float).tiny)


def best_paths(
    domain: Domain,
    rounds: Rounds,
    budget: float,
    *,
    comparators: bool = False,
    unrolled: bool = False,
    threads: int = 1,
    poll: Callable[[], object] = lambda: None,
) -> Solution:
    """Minimise each replicate's summed loss over the paths in a ball, a box or a simplex with P ≤ `budget`.

    `unrolled` compiles the solver for this dimension alone, which takes seconds once and gives the same bits in half
    the time. `poll` is called now and then, and may raise to stop the work.
    """
    numbers, stop = np.empty((3, len(rounds))), np.zeros(1, np.int64)
    kept = np.empty(rounds.features.shape) if comparators else None

    def solve(place: slice) -> None:
        # What overflows is not finite, and so never counts as better.
        with np.errstate(all="ignore"):
            some, shared = rounds[place].levelled(domain) if has_shape(domain, Simplex) else rounds[place], 0.0
            if some.formula == "linear" and np.ndim(some.levels):  # Its levels cost every path the same.
                some, shared = dataclasses.replace(some, levels=0.0), some.weighted(some.levels).sum(1)
            search = _Search(domain, some, budget, domain.dim if unrolled else 0, stop).run()
            loss, bound = search.loss + shared, search.lower_bound + shared
            scale = np.maximum(search.scale(), np.abs(loss))
            bound = checked_bound(rounds[place], search.paths, domain.diameter, loss, bound, scale)
        numbers[:, place] = loss, bound, scale
        if kept is not None:
            kept[place] = search.paths

    # Compiled code ignores signals. So it runs in other threads, and is told to stop if this one is interrupted.
    pool, size = ThreadPoolExecutor(threads, "ader_nb"), max(1, _SLAB // rounds.horizon)
    try:
        for slab in [pool.submit(solve, slice(first, first + size)) for first in range(0, len(rounds), size)]:
            poll()
            while wait([slab], 0.2).not_done:
                poll()
            slab.result()
    finally:
        stop[0] = 1
        pool.shutdown(wait=False, cancel_futures=True)
    return Solution(kept, *numbers)


def check_path_size(domain: Domain, horizon: int, budgets: Vector, runs: int, formula: str) -> None:
    """Refuse problems that cannot be written down, would not finish, or would not fit in memory."""
    moving, linear = budgets > 0, formula == "linear"
    if linear:  # A slack budget has a closed form too.
        moving &= budgets < (horizon - 1) * domain.diameter
    if not has_known_shape(domain) and (moving.any() or not linear):
        advice = "; use switches=" if linear else ""
        raise ValueError(f"a path_budget above 0 needs a Ball, a Box or a Simplex, not {domain!r}{advice}")
    check_solver_size(domain.dim, horizon, runs * int(moving.sum()), runs * int((budgets == 0).any()), formula)


def check_solver_size(dim: int, horizon: int, paths: int, points: int, formula: str) -> None:
    """Refuse so many moving paths and fixed points, if they would not be found in time or would not fit in memory."""
    what = f"{'a path budget' if paths else 'the best fixed point'} at T={horizon:,} and d={dim}"
    advice = "Use fewer rounds, features, replicates or budgets in one call."
    check_work(what, "runs·budgets·T·(d + 8)³", paths * horizon * (dim + 8.0) ** 3, MOST_PATH_WORK, advice)
    points *= formula not in ("linear", "tracking")  # Those have closed forms.
    work = points * (horizon + dim) * (dim + 20.0) ** 2
    check_work(what, "runs·(T + d)·(d + 20)²", work, MOST_FIXED_POINT_WORK, advice)
    check_fits(
        horizon * round_bytes(dim, paths, formula) + bool(points) * 24 * dim**2, what, "use fewer rounds or features"
    )


def round_bytes(dim: int, moving: Any, formula: str) -> int:
    """The memory that a solve takes for each round, with its data."""
    if moving:
        return 4000 + 400 * dim + 24 * dim**2
    return 250 + 56 * dim if formula in QUADRATIC else 2000 + 100 * dim


def round_floors(domain: Domain, rounds: Rounds) -> Vector:
    """A lower bound on each round's loss over the whole domain."""
    with np.errstate(all="ignore"):
        return _Search(domain, rounds, 0.0, 0, None).floors


def _small_start(domain: Domain, rounds: Rounds) -> tuple[Vector, Vector]:
    """The centre, with each coordinate shrunk until its column predicts about as much as a target, and the factors."""
    plain = np.abs(rounds.targets - rounds.levels).mean(1, keepdims=True)
    plain = np.where((plain > 0) & (not rounds.classes), plain, 1.0)
    spans = np.clip(plain / np.abs(rounds.features).max(1), 1e-100, 1.0)
    if has_shape(domain, Simplex):
        return spans / spans.sum(1, keepdims=True), spans / spans.max(1, keepdims=True)
    if has_shape(domain, Box):
        spans = np.where((domain.low <= 0) & (domain.high >= 0), spans, 1.0)
    elif has_shape(domain, Ball):
        offsets = (1.0 - spans) * domain.center
        spans[inner(offsets, offsets) >= domain.radius**2] = 1.0
    return spans * domain.center, spans


class _Search:
    """The best paths and the best lower bounds so far, for a few replicates.

    It uses the solver that is compiled for `dim`, and ends early once `stop[0]` is set.
    """

    def __init__(self, domain: Domain, rounds: Rounds, budget: float, dim: int, stop: Any) -> None:
        self.domain, self.rounds, self.dim, self.stop = domain, rounds, dim, stop
        self.budget = min(budget, (rounds.horizon - 1) * domain.diameter)
        loss = rounds.loss
        self.kind = _KINDS[rounds.formula]
        if loss is None:
            values, self.floors = rounds.values(domain.center), rounds.values(domain.project(rounds.features))
            size = values.sum(1)
        elif rounds.classes:
            values, self.floors = rounds.values(domain.center), np.zeros(rounds.weights.shape)
            size = values.sum(1)
        else:
            low, high = rounds.range(domain)
            at_center = np.clip(inner(rounds.features, domain.center), low, high)
            values, slopes = (rounds.weighted(each) for each in rounds.evaluate(at_center))
            if not (finite := np.isfinite(values) & np.isfinite(slopes)).all():
                row = np.argwhere(~finite)[0, 1]
                raise ValueError(f"{loss!r} or its slope is not finite at the domain's centre, in row {row}")
            size = np.abs(values).sum(1)
            if self.kind == at.LINEAR:
                self.floors, size = rounds.weighted(low), size + rounds.weighted(high - low).sum(1)
            elif self.kind == at.SQUARED:
                self.floors = rounds.weighted(0.5 * (np.clip(rounds.targets, low, high) - rounds.targets) ** 2)
            else:
                self.tangents = Tangents(rounds, at_center, low, high)
                self.floors = self.tangents.floors()
            if not loss.nonnegative:
                size += np.abs(slopes * (at_center + rounds.levels)).sum(1)
        if loss is not None and loss.nonnegative:  # A huge column makes the centre's loss huge, unless the centre is 0.
            at_zero = rounds.values(np.zeros(domain.dim)).sum(1)
            size = np.where((at_zero > 0) & (at_zero < size), at_zero, size)
        self.paths = np.full(rounds.features.shape, domain.center)
        self.loss, self.lower_bound = values.sum(1), self.floors.sum(1)
        self.excess = self.loss - self.lower_bound
        self.origins, self.spans = self.paths[:, 0].copy(), np.ones((len(rounds), domain.dim))
        #: The slopes that the solver gave with each best path, for a loss that it knows by tangents.
        self.slopes = np.zeros(rounds.weights.shape)
        if loss is None or loss.nonnegative:  # What a good fit gains on the centre would flatter the gap.
            self.reference, self.least_scale = np.full(len(rounds), -math.inf), np.maximum(1e-6 * size, _TINY)
        else:
            self.reference, self.least_scale = self.loss.copy(), np.maximum(1e-9 * size, _TINY)

    def scale(self) -> Vector:
        return np.asarray(np.maximum(np.maximum(np.abs(self.loss), self.reference - self.loss), self.least_scale))

    def _gaps(self) -> Vector:
        return np.asarray((self.loss - self.lower_bound) / self.scale())

    def _unsolved(self) -> Indices:
        """The replicates that are still to be worked on."""
        return np.flatnonzero((self._gaps() > PATH_GAP) & (not self.stop[0]))

    def _another(self, rounds: Rounds, budget: float) -> "_Search":
        return _Search(self.domain, rounds, budget, self.dim, self.stop)

    def run(self) -> "_Search":
        """Solve, and then try each remedy on the replicates at which the solver stalled."""
        self._descend()
        if self.kind not in (at.LINEAR, at.TRACKING) and (stalled := self._unsolved()).size:
            self._restart_small(stalled)
        if self.kind in (at.SQUARED, at.KNOTS) and (stalled := self._unsolved()).size:
            self._certify_without_huge_rows(stalled)
        least = _LEAST_BUDGET * self.domain.diameter
        if 0 < self.budget < least and (stalled := self._unsolved()).size:
            # The best path that stays still, and the bound for a budget that the solver can tell from 0.
            still, moving = (self._another(self.rounds[stalled], budget).run() for budget in (0.0, least))
            self._improve(stalled, still.paths, still.loss, moving.lower_bound)
        return self

    def _descend(self) -> None:
        """Solve from `origins`."""
        if self.domain.diameter == 0:
            self.lower_bound = self.loss
        elif self.kind in (at.LINEAR, at.TRACKING):
            self._closed_forms()
        active = self._unsolved()
        self.starts = np.tile(self._first_blocks(), (len(self.rounds), 1))
        if self.kind == at.KNOTS:
            self.tangents.check_convex()
            self.tangents.keep(active)
            self._refine(active)
        elif active.size:
            paths, _, found = self._solve(active, np.full(active.size, PATH_GAP), np.empty((3, active.size, 0, 0)))
            self._improve(active, paths, found[:, pooling.LOSS], found[:, pooling.LOWER_BOUND])

    def _restart_small(self, stalled: Indices) -> None:
        """Start again from a point at which no column makes a huge prediction.

        From a centre that is not 0, huge columns come to cancel one another, and their rounding is then all that is
        left of the prediction. That start is still the first, since it reaches a huge prediction where one is best.
        """
        origins, spans = _small_start(self.domain, self.rounds[stalled])
        losses = self.rounds[stalled].values(origins[:, None]).sum(1)
        if not (some := np.isfinite(losses) & (spans.min(1) < _SMALL_SPAN)).any():
            return
        stalled, again = stalled[some], self._another(self.rounds[stalled[some]], self.budget)
        again.origins, again.spans, again.loss = origins[some], spans[some], losses[some]
        again.paths[:], again.excess = again.origins[:, None], again.loss - again.lower_bound
        again._descend()
        self._improve(stalled, again.paths, again.loss, again.lower_bound, again.slopes)

    def _certify_without_huge_rows(self, stalled: Indices) -> None:
        """Certify the rest without the rounds that a huge feature lets the path fit for nothing.

        Their slopes are all rounding, which that feature magnifies. Their floors are as good a bound.
        """
        rounds, floors = self.rounds[stalled], self.floors[stalled]
        low, high = rounds.range(self.domain)
        huge = (rounds.weights > 0) & (high - low > 1e6 * np.abs(rounds.targets - rounds.levels).mean(1, keepdims=True))
        huge &= rounds.values(self.paths[stalled]) - floors <= PATH_GAP * self.scale()[stalled, None]
        # A round that is at its floor on a kink, or on the domain's edge, may still pull on the path.
        slopes = (
            self.slopes[stalled] if self.kind == at.KNOTS else rounds.predictions(self.paths[stalled]) - rounds.targets
        )
        pulls = np.abs(rounds.weighted(slopes))
        huge &= pulls <= 1e-4 * pulls.max(1, keepdims=True)
        if (some := huge.any(1)).any():
            rest = self._another(dataclasses.replace(rounds, weights=rounds.weights * ~huge)[some], self.budget).run()
            bounds = rest.lower_bound + np.where(huge, floors, 0.0)[some].sum(1)
            self.lower_bound[stalled[some]] = np.fmax(self.lower_bound[stalled[some]], bounds)

    def _closed_forms(self) -> None:
        """Solve the replicates that may not move at all, or may take each round's own best point."""
        rounds, slack = self.rounds, self.budget == (self.rounds.horizon - 1) * self.domain.diameter
        # Most budgets are spent within the first few rounds, which spares a look at the others.
        for horizon in (rounds.horizon // 16 + 1, rounds.horizon):
            paths = self._own_best(rounds[:, :horizon])
            moves = np.diff(paths, axis=1)
            if not (done := np.flatnonzero(slack | (np.sqrt(inner(moves, moves)).sum(1) <= self.budget))).size:
                return
        self.paths[done] = paths[done]
        self.loss[done] = self.lower_bound[done] = rounds[done].values(paths[done]).sum(1)

    def _own_best(self, rounds: Rounds) -> Vector:
        """The best point for each round, or without a budget for all together."""
        tracking = self.kind == at.TRACKING
        data = rounds.features if tracking and self.budget else rounds.weights[..., None] * rounds.features
        if self.budget == 0:
            data = np.cumsum(data, 1)[:, -1:]  # Unlike that of `sum`, its order does not depend on the shape.
            if tracking:
                data /= np.maximum(rounds.weights.sum(1), _TINY)[:, None, None]
        return self.domain.project(data) if tracking else self.domain.linear_minimiser(data)

    def _first_blocks(self) -> Indices:
        horizon = self.rounds.horizon
        blocks = int(32 + 4 * self.budget / self.domain.diameter) if self.budget > 0 else 1
        starts = np.full(horizon, self.budget > 0 and (horizon <= pooling.UNPOOLED or 4 * blocks > horizon), np.int64)
        starts[np.arange(blocks) * horizon // blocks] = 1
        return starts

    def _refine(self, active: Indices) -> None:
        """Solve for the tangents' ramps, add knots where the solution lies, and repeat until the true gap is closed."""
        tangents = self.tangents
        pooled = self.budget > 0 and self.rounds.horizon > pooling.UNPOOLED
        tolerance = np.full(active.size, 1e-3 if pooled else PATH_GAP / 2)
        for _ in range(_MOST_REFINEMENTS):
            if not active.size or self.stop[0]:
                break
            rounds = tangents.rounds
            paths, slopes, found = self._solve(active, tolerance, np.ascontiguousarray(tangents.lines()))
            slopes = np.where(rounds.weights > 0, slopes / rounds.weights, 0.0)
            losses = rounds.values(paths).sum(1)
            self._improve(active, paths, losses, tangents.intercepts(slopes).sum(1) + found[:, pooling.SUPPORT], slopes)
            if (early := self._gaps()[active] <= PATH_GAP).all():
                break
            tangents.add(rounds.predictions(paths))
            tangents.close_in(slopes)
            tangents.split(slopes)
            lower = np.maximum(tangents.intercepts(slopes).sum(1) + found[:, pooling.SUPPORT], tangents.floors().sum(1))
            # A replicate that was done stays as it was, just as if it had been solved alone.
            self._improve(active, paths, losses, np.where(early, -math.inf, lower))
            gaps = self._gaps()[active]
            going = np.flatnonzero(gaps > PATH_GAP)
            active, tolerance = active[going], np.clip(gaps[going] / 100, PATH_GAP / 2, tolerance[going])
            tangents.keep(going)
        tangents.check_convex()

    def _improve(
        self, active: Indices, paths: Vector, losses: Vector, lower_bounds: Vector, slopes: Vector | None = None
    ) -> None:
        better = losses < self.loss[active]
        if slopes is not None:
            self.slopes[active[better]] = slopes[better]
        self.paths[active[better]], self.loss[active[better]] = paths[better], losses[better]
        self.lower_bound[active] = np.fmax(self.lower_bound[active], lower_bounds)

    def _solve(self, active: Indices, tolerance: Vector, knots: Vector) -> tuple[Vector, Vector, Vector]:
        """Run the compiled solver, on losses in units of what the starting point could gain."""
        domain, rounds = self.domain, self.rounds[active]
        unit = np.ldexp(1.0, np.frexp(self.excess[active])[1])[:, None]
        aims = np.column_stack([self.reference, self.least_scale, self.floors.sum(1), self.excess])[active] / unit
        shape = at.BALL if has_shape(domain, Ball) else at.BOX if has_shape(domain, Box) else at.SIMPLEX
        limits = np.zeros((active.size, 4, domain.dim))
        limits[:, at.ORIGIN], limits[:, at.SPAN] = self.origins[active], self.spans[active]
        if has_shape(domain, Box):
            limits[:, at.LOW], limits[:, at.HIGH] = domain.low, domain.high
        elif shape == at.BALL:
            limits[:, at.CENTER] = domain.center
        data = (np.ascontiguousarray(each) for each in (limits, rounds.features, rounds.targets, rounds.weights / unit))
        kinds = shape, self.kind, rounds.classes
        batch = at.Problem(domain.dim, rounds.horizon, *kinds, domain.diameter / 2, float(self.budget), *data)
        ramps = rounds.horizon * (rounds.classes or knots.shape[3])
        room = at.allocate(rounds.horizon, domain.dim, rounds.horizon if self.budget else 1, ramps)
        aims, starts = np.column_stack([tolerance, aims]), self.starts[active]
        paths, slopes = self.paths[active], np.zeros(rounds.weights.shape)
        found = np.tile([math.inf, -math.inf, -math.inf], (active.size, 1))
        pooling.compiled_solver(self.dim)(batch, room, knots, aims, starts, paths, slopes, found, self.stop)
        self.starts[active] = starts
        return paths, slopes * unit, found * unit
