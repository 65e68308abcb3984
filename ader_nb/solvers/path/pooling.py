"""The compiled solver: pool the rounds into blocks, solve, certify over all rounds, and split where that fails.

The interior-point method is not trusted. With subgradients g_t, any z_1..z_{T−1}, and z_0 = z_T = 0, summing by parts
gives, for every u in the domain with P ≤ τ,

    Σ ⟨g_t, u_t⟩ = Σ ⟨g_t + z_{t−1} − z_t, u_t⟩ − Σ ⟨z_t, u_{t+1} − u_t⟩
                 ≥ Σ min_x ⟨g_t + z_{t−1} − z_t, x⟩ − τ max |z_t|.

Between blocks z is the link's multiplier. Within one it runs through the sums of the gradients, less an equal share of
the block's residual for each round. A best path moves only where |z| is largest, so that is where blocks are split.
"""

import functools
import math
from typing import Any

from numba import typeof, types

from ader_nb.compiler.direct import compile_directly, sized
from ader_nb.solvers.path import workspace as at
from ader_nb.solvers.path.interior import advance, gain, pool, predict, scale, start
from ader_nb.solvers.path.ramps import fit_ramps, model_at
from ader_nb.solvers.path.shares import add_gradient, count_shares, loss_of_classes
from ader_nb.solvers.path.warm import blend, keep
from ader_nb.solvers.path.workspace import POINT, Problem, Work, Y, sized_work
from ader_nb.solvers.solution import FEATURE_ROUNDING

#: The columns of a replicate's `aims`. The solver stops once loss − lower bound is at most `TOLERANCE` times the
#: largest of |loss|, `REFERENCE` − loss and `LEAST_SCALE`. No loss is below `FLOOR`; the start's is `EXCESS` above.
TOLERANCE, REFERENCE, LEAST_SCALE, FLOOR, EXCESS = range(5)
#: The columns of its `found`. For all allowed paths, Σ slope_t·prediction_t is at least `SUPPORT`.
LOSS, LOWER_BOUND, SUPPORT = range(3)

#: Up to this many rounds, one solve without pooling is quicker than several with it.
UNPOOLED = 200
_MOST_STEPS = 200
#: After so many passes every round becomes a block, so that the last pass has nothing left to split.
_POOLED_PASSES = 30
#: So many passes split a block only at its highest peak of |z|. The lesser ones mostly sink with it, and their blocks
#: would slow every step. Later passes split at every peak, since periodic data would shed one period in each.
_ONE_PEAK_PASSES = 10


def _certify(problem: Problem, work: Work, n: int, one_peak: bool) -> tuple[float, float, float, float, float]:
    """Mark in `splits` the rounds that should start a block, and return the loss and the parts of its certificate.

    Those are Σ slope·prediction; how far the tangents lie below the loss; how much they can fall over the paths that
    respect the blocks; and how much more over all paths.
    """
    d, residual, inside, sizes = problem.dim, work.spare[0], work.spare[1], work.spare[2]
    loss, product, below, fall, price = 0.0, 0.0, 0.0, 0.0, 0.0
    for k in range(n - 1):
        square = 0.0
        for j in range(d):
            square += work.cones[k, Y, j + 1] * work.cones[k, Y, j + 1]
            fall += work.cones[k, Y, j + 1] * (work.vectors[k + 1, POINT, j] - work.vectors[k, POINT, j])
        price = max(price, square)
    # Rounds that all but ask for a split get one too, or the next pass would find them.
    largest, near = price, 0.997 * price
    for k in range(n):
        u, first, last = work.vectors[k, POINT], work.cuts[k], work.cuts[k + 1]
        for j in range(d):
            inside[j] = -work.cones[k - 1, Y, j + 1] if k > 0 else 0.0
            residual[j], sizes[j] = inside[j] + (work.cones[k, Y, j + 1] if k < n - 1 else 0.0), 0.0
        for t in range(first, last):
            weight = slope = problem.weights[t]
            if problem.loss == at.TRACKING:
                for j in range(d):
                    error = u[j] - problem.features[t, j]
                    loss += 0.5 * weight * error * error
                    residual[j] += weight * error
                continue
            if problem.classes:
                value, tangent = loss_of_classes(problem, work, t, u)
                loss, below, work.rounds[t, at.SLOPE] = loss + value, below + (value - tangent), 0.0
                add_gradient(problem, work, t, 1.0, residual, sizes)
                continue
            p = predict(problem, t, u)
            if problem.loss == at.LINEAR:
                loss += weight * p
            elif problem.loss == at.SQUARED:
                slope = weight * (p - problem.targets[t])
                loss += 0.5 * slope * (p - problem.targets[t])
            else:
                value, slope, tangent = model_at(work, t, p)
                loss, below, product = loss + value, below + (value - tangent), product + slope * p
            work.rounds[t, at.SLOPE] = slope
            for j in range(d):
                part = slope * problem.features[t, j]
                residual[j] += part
                sizes[j] += abs(part)
        # Features that differ from these only in the 13th digit would cancel what is dropped here. It matters for a
        # huge column, whose rounding would otherwise be multiplied by the whole width of the domain.
        for j in range(d):
            dropped = problem.loss != at.LINEAR and abs(residual[j]) <= FEATURE_ROUNDING * sizes[j]
            sizes[j] = 0.0 if dropped else residual[j]
            residual[j] /= last - first
        fall += gain(problem, sizes, u)
        peak, place = near, 0
        for t in range(first, last - 1 if problem.budget > 0.0 else first):
            if problem.classes:
                add_gradient(problem, work, t, 1.0, inside, sizes)
            square = 0.0
            for j in range(d):
                if problem.loss == at.TRACKING:
                    inside[j] += problem.weights[t] * (u[j] - problem.features[t, j]) - residual[j]
                else:
                    inside[j] += work.rounds[t, at.SLOPE] * problem.features[t, j] - residual[j]
                square += inside[j] * inside[j]
            work.splits[t + 1] = 0
            if square > peak:
                peak, place = square, t + 1
                for j in range(d):
                    work.turning[place, j] = inside[j]
            if place > 0 and (t == last - 2 or (square <= near and not one_peak)):
                work.splits[place], largest = 1, max(largest, peak)
                peak, place = near, 0
    price, largest = math.sqrt(price), math.sqrt(largest)
    return loss, product, below, fall + problem.budget * price, problem.budget * (largest - price)


def _solve(problem: Problem, work: Work, aims: Any, starts: Any, out: Any, stop: Any) -> None:
    """Solve one replicate, from the blocks that begin where `starts` is 1. It is left with those of the end."""
    path, slopes, found = out
    rounds, d = problem.horizon, problem.dim
    wanted = 1e-2 * aims[EXCESS] if rounds > UNPOOLED and problem.budget > 0.0 else aims[TOLERANCE] * aims[EXCESS]
    cold = 1.0
    for passes in range(_POOLED_PASSES + 1):
        n, one_peak = 0, passes < _ONE_PEAK_PASSES
        for t in range(rounds):
            if starts[t]:
                work.cuts[n] = t
                n += 1
        work.cuts[n] = rounds
        pool(problem, work, n)
        start(problem, work, n, aims[EXCESS])
        if cold < 1.0:
            blend(problem, work, n, cold)
        for t in range(rounds):
            work.splits[t] = 0
        stuck, beyond = False, 0.0
        for step in range(_MOST_STEPS + 1):
            gap = scale(problem, work, n)
            stuck = stuck or step == _MOST_STEPS or not gap > 0.0
            if stuck or gap <= wanted:
                loss, product, below, fall, beyond = _certify(problem, work, n, one_peak)
                if loss < found[LOSS]:
                    found[LOSS] = loss
                    for k in range(n):
                        for t in range(work.cuts[k], work.cuts[k + 1]):
                            for j in range(d):
                                path[t, j] = work.vectors[k, POINT, j]
                bound = loss - below - fall - beyond
                if bound > found[LOWER_BOUND]:
                    found[LOWER_BOUND], found[SUPPORT] = bound, product - fall - beyond
                    for t in range(rounds if problem.loss == at.KNOTS else 0):
                        slopes[t] = work.rounds[t, at.SLOPE]
                least, lower = found[LOSS], max(found[LOWER_BOUND], aims[FLOOR])
                enough = aims[TOLERANCE] * max(abs(least), aims[REFERENCE] - least, aims[LEAST_SCALE])
                if least - lower <= enough:
                    return
                if stuck or beyond > 2.0 * (below + fall) or gap < 1e-12 * enough:
                    wanted = max(0.1 * min(beyond, least - lower), 0.5 * enough)
                    break
                wanted = 0.5 * gap if n == rounds else max(0.1 * gap, min(0.5 * gap, 0.5 * enough))
            stuck = advance(problem, work, n, gap, stop) == 0.0
            if stop[0]:
                return
        added = 0
        for t in range(rounds):
            if work.splits[t]:
                starts[t], added = 1, added + 1
        if added == 0 and cold == 1.0:
            return
        # Short blocks save little, and are kept only if so few were added that the end is near.
        unpool = 4 * (n + added) > rounds and (8 * added > n or not one_peak)
        if unpool or passes == _POOLED_PASSES - 1:
            for t in range(rounds):
                starts[t] = 1
            cold = 1.0
        elif added == 0 or stuck or problem.loss >= at.KNOTS:
            cold = 1.0
        else:
            keep(problem, work, n)
            cold = min(max(0.1 * math.sqrt(beyond / (problem.budget * work.cones[0, Y, 0])), 1e-3), 0.1)


_DIM = 0  # Each compiled copy of `_solve_all` has its own. With 0 it serves every dimension.


def _solve_all(
    batch: Problem, room: Work, knots: Any, aims: Any, starts: Any, paths: Any, slopes: Any, found: Any, stop: Any
) -> None:
    dim, rounds, shape, loss, classes, radius, budget, limits, features, targets, weights = batch
    d = _DIM if _DIM > 0 else dim
    work = sized_work(room, d)
    for r in range(weights.shape[0]):
        z, y, w = sized(features, rounds, d)[r], targets[r], weights[r]
        problem = Problem(d, rounds, shape, loss, classes, radius, budget, sized(limits, 4, d)[r], z, y, w)
        if loss == at.KNOTS:
            fit_ramps(problem, work, knots[0, r], knots[1, r], knots[2, r], knots.shape[3])
        elif classes:
            count_shares(problem, work)
        _solve(problem, work, aims[r], starts[r], (sized(paths, rounds, d)[r], slopes[r], found[r]), stop)
        if stop[0]:
            return


@functools.cache
def compiled_solver(dim: int) -> Any:
    """`_solve_all` for one dimension, or with 0 for any. Both give the same bits."""
    whole, real = types.int64, types.float64
    matrix, cube = real[:, ::1], real[:, :, ::1]
    batch = types.NamedTuple([*[whole] * 5, real, real, cube, cube, matrix, matrix], Problem)
    room = typeof(at.allocate(1, 1, 1, 1))
    signature = (batch, room, real[:, :, :, ::1], matrix, whole[:, ::1], cube, matrix, matrix, whole[::1])
    return compile_directly(_solve_all, signature, _DIM=dim)
