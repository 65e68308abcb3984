"""Mehrotra's predictor-corrector method for the best path that is constant on each of n blocks of rounds.

Link k is the cone s_k ≥ |u_{k+1} − u_k|, and the lengths s_k sum to the budget. Its multiplier is (λ, ζ_k), with one λ
for all links. Every slack is a variable of its own, so it keeps its digits when it is tiny beside the points.
"""

import math
from typing import Any

from ader_nb.compiler.direct import vectorised
from ader_nb.solvers.path import workspace as at
from ader_nb.solvers.path.chain import eliminate, stiffness_times, substitute
from ader_nb.solvers.path.cones import aim_cone, room_in_cone, scale_cone
from ader_nb.solvers.path.ramps import centre_ramps, curvature_of_ramps, slope_of_ramps, step_ramps
from ader_nb.solvers.path.shares import add_curvature, add_gradient, centre_shares, push_shares, step_shares
from ader_nb.solvers.path.workspace import AIM, DX, DY, HEAD, KAPPA, POINT, SCALING, STEP, Problem, Work, X, Y


def predict(problem: Problem, t: int, u: Any) -> float:
    total = 0.0
    for j in range(problem.dim):
        total += problem.features[t, j] * u[j]
    return total


def gain(problem: Problem, a: Any, u: Any) -> float:
    """How far ⟨a, x⟩ can fall below ⟨a, u⟩ in the domain."""
    d, total = problem.dim, 0.0
    if problem.shape == at.BALL:
        square = 0.0
        for j in range(d):
            total, square = total + a[j] * (u[j] - problem.limits[at.CENTER, j]), square + a[j] * a[j]
        return total + problem.radius * math.sqrt(square)
    least = a[0]
    for j in range(d):
        least = min(least, a[j])
    for j in range(d):
        if problem.shape == at.BOX:
            total += a[j] * (u[j] - problem.limits[at.LOW if a[j] > 0.0 else at.HIGH, j])
        else:
            total += (a[j] - least) * u[j]
    return total


def _counts(problem: Problem, work: Work, n: int) -> tuple[int, int, int, int]:
    """The cones, the first scalar constraint that is a face, the faces of a block, and all scalar constraints."""
    faces = 0 if problem.shape == at.BALL else 2 * problem.dim if problem.shape == at.BOX else problem.dim
    first_face = (1 if problem.classes else 2) * work.first_ramp[problem.horizon]
    return 2 * n - 1 if problem.shape == at.BALL else n - 1, first_face, faces, first_face + n * faces


def pool(problem: Problem, work: Work, n: int) -> None:
    """Sum the quadratic losses of each block, as a Hessian and the gradient at 0."""
    d = problem.dim
    for k in range(n):
        hessian, at_zero = work.matrices[k, at.HESSIAN], work.vectors[k, at.AT_ZERO]
        for i in range(d):
            at_zero[i] = 0.0
            for j in range(i + 1):
                hessian[i, j] = 0.0
        if problem.loss >= at.KNOTS:
            continue
        mass = 0.0
        for t in range(work.cuts[k], work.cuts[k + 1]):
            z, weight = problem.features[t], problem.weights[t]
            slope = weight if problem.loss == at.LINEAR else -weight
            if problem.loss == at.SQUARED:
                slope *= problem.targets[t]
                _add_outer(weight, z, hessian, d)
            mass += weight
            for j in range(d):
                at_zero[j] += slope * z[j]
        if problem.loss == at.TRACKING:
            for j in range(d):
                hessian[j, j] = mass


@vectorised
def _add_outer(weight: float, z: Any, lower: Any, d: int) -> None:
    for i in range(d):
        entry = weight * z[i]
        for j in range(i + 1):
            lower[i, j] += entry * z[j]


def _pooled_gradient(problem: Problem, work: Work, k: int) -> None:
    hessian, u, gradient = work.matrices[k, at.HESSIAN], work.vectors[k, POINT], work.vectors[k, at.GRADIENT]
    for i in range(problem.dim):
        total = work.vectors[k, at.AT_ZERO, i]
        if problem.loss == at.SQUARED or problem.loss == at.TRACKING:
            total += hessian[i, i] * u[i]
            for j in range(i):
                total += hessian[i, j] * u[j]
                gradient[j] += hessian[i, j] * u[i]
        gradient[i] = total


def start(problem: Problem, work: Work, n: int, excess: float) -> None:
    """Start at a point whose loss is at most `excess` too large, with multipliers of the gradients' size."""
    d, origin = problem.dim, problem.limits[at.ORIGIN]
    cones, first_face, faces, _ = _counts(problem, work, n)
    square, rounds = 0.0, problem.horizon
    for k in range(n):
        for j in range(d):
            work.vectors[k, POINT, j] = origin[j]
        _pooled_gradient(problem, work, k)
        if problem.loss == at.KNOTS:
            for t in range(work.cuts[k], work.cuts[k + 1]):
                centre_ramps(work, t, predict(problem, t, origin), excess / rounds)
                slope = work.rounds[t, at.BASE]
                for i in range(work.first_ramp[t], work.first_ramp[t + 1]):
                    slope += work.ramps[i, at.RISE] * work.pairs[2 * i, X]
                for j in range(d):
                    work.vectors[k, at.GRADIENT, j] += slope * problem.features[t, j]
        elif problem.classes:
            for t in range(work.cuts[k], work.cuts[k + 1]):
                centre_shares(problem, work, t, origin, excess / rounds)
                add_gradient(problem, work, t, 1.0, work.vectors[k, at.GRADIENT], work.spare[3])
        for j in range(d):
            work.vectors[k, at.GRADIENT, j] *= problem.limits[at.SPAN, j]
        each = gain(problem, work.vectors[k, at.GRADIENT], origin)
        square += each * each
    size = max(math.sqrt(square / n), 1e-3 * excess / n)
    if problem.loss < at.KNOTS and 1 < n < rounds:  # Tuned: long blocks take fewer steps from a lower start.
        size *= 0.3
    length = problem.budget / max(n - 1, 1)
    price = size / problem.radius * min(max(1.0, math.sqrt(problem.radius / length)), n)
    mu = max(size, price * length) if n > 1 else size
    for c in range(cones):
        for j in range(1, d + 1):
            work.cones[c, X, j] = 0.0 if c < n - 1 else origin[j - 1] - problem.limits[at.CENTER, j - 1]
            work.cones[c, Y, j] = 0.0
        work.cones[c, X, 0] = length if c < n - 1 else problem.radius
        work.cones[c, Y, 0] = price if c < n - 1 else mu / problem.radius
    if problem.loss >= at.KNOTS and size * n > 100.0 * excess:  # Or the ramps would cut every step short.
        for t in range(rounds):
            if problem.classes:
                centre_shares(problem, work, t, origin, size * n / rounds)
            else:
                centre_ramps(work, t, predict(problem, t, origin), size * n / rounds)
    for k in range(n):
        for face in range(faces):
            j = face if face < d else face - d
            slack = origin[j] - problem.limits[at.LOW, j] if face < d else problem.limits[at.HIGH, j] - origin[j]
            slack = slack if slack > 0.0 else problem.radius  # A box's side of no width is held by `_assemble`.
            i = first_face + k * faces + face
            work.pairs[i, X], work.pairs[i, Y] = slack, mu / (slack * math.sqrt(d))


def scale(problem: Problem, work: Work, n: int) -> float:
    """Scale every constraint for the next step, and return the sum of ⟨x, y⟩."""
    cones, _, _, pairs = _counts(problem, work, n)
    total = 0.0
    for c in range(cones):
        total += scale_cone(work.cones[c], work.scales[c], problem.dim)
    for i in range(pairs):
        x, y = work.pairs[i, X], work.pairs[i, Y]
        work.pairs[i, SCALING], work.pairs[i, AIM] = y / x, 0.0
        total += x * y
    return total


def _assemble(problem: Problem, work: Work, n: int) -> None:
    """Write each block's gradient, its Hessian with the domain's part, and what λ does to its link."""
    d = problem.dim
    _, first_face, faces, _ = _counts(problem, work, n)
    for k in range(n):
        _pooled_gradient(problem, work, k)
        matrix = work.matrices[k, at.FACTOR]
        for i in range(d):
            for j in range(i + 1):
                matrix[i, j] = work.matrices[k, at.HESSIAN, i, j]
        if problem.loss == at.KNOTS:
            for t in range(work.cuts[k], work.cuts[k + 1]):
                work.rounds[t, at.PREDICTION] = predict(problem, t, work.vectors[k, POINT])
                _add_outer(curvature_of_ramps(work, t), problem.features[t], matrix, d)
        elif problem.classes:
            for t in range(work.cuts[k], work.cuts[k + 1]):
                add_curvature(problem, work, t, work.vectors[k, POINT], matrix)
        # Outweigh the rounding of a huge Hessian of low rank, which could make it indefinite.
        for j in range(d):
            matrix[j, j] *= 1.0 + 1e-14
        if problem.shape == at.BALL:
            v, kappa = work.cones[n - 1 + k, SCALING], work.scales[n - 1 + k, KAPPA]
            for i in range(d):
                for j in range(i + 1):
                    matrix[i, j] += 2.0 * kappa * v[i + 1] * v[j + 1]
                matrix[i, i] += kappa
        else:
            for j in range(d):
                face = first_face + k * faces + j
                matrix[j, j] += work.pairs[face, SCALING]
                if problem.shape == at.BOX:
                    matrix[j, j] += work.pairs[face + d, SCALING]
                    if problem.limits[at.LOW, j] == problem.limits[at.HIGH, j]:
                        matrix[j, j] *= 1e100
        if k < n - 1:
            tilt = 2.0 * work.cones[k, SCALING, 0] * work.scales[k, HEAD]
            for j in range(d):
                work.vectors[k, at.TILT, j] = tilt * work.cones[k, SCALING, j + 1]
        for j in range(d):
            work.vectors[k, at.RESPONSE, j] = 0.0


@vectorised
def _right_side(problem: Problem, work: Work, n: int) -> None:
    d = problem.dim
    _, first_face, faces, _ = _counts(problem, work, n)
    for k in range(n):
        side = work.vectors[k, STEP]
        for j in range(d):
            if problem.shape == at.BALL:
                aim = work.cones[n - 1 + k, AIM, j + 1]
            else:
                face = first_face + k * faces + j
                aim = work.pairs[face, AIM] - (work.pairs[face + d, AIM] if problem.shape == at.BOX else 0.0)
            side[j] = aim - work.vectors[k, at.GRADIENT, j]
        if problem.loss == at.KNOTS:
            for t in range(work.cuts[k], work.cuts[k + 1]):
                slope = slope_of_ramps(work, t)
                for j in range(d):
                    side[j] -= slope * problem.features[t, j]
        elif problem.classes:
            for t in range(work.cuts[k], work.cuts[k + 1]):
                push_shares(problem, work, t)
                add_gradient(problem, work, t, -1.0, side, work.spare[3])
        if k < n - 1:
            spare = work.cones[k, AIM, 0] - work.cones[k, Y, 0]
            for j in range(d):
                work.vectors[k, at.FORCE, j] = work.cones[k, AIM, j + 1] - spare * work.vectors[k, at.TILT, j]


def _price_step(problem: Problem, work: Work, n: int) -> float:
    """The Δλ at which the links' lengths still sum to the budget."""
    over, response = -problem.budget, 0.0
    for k in range(n - 1):
        give = work.scales[k, HEAD] / work.scales[k, KAPPA]
        own, other = work.cones[k, X, 0] + give * (work.cones[k, AIM, 0] - work.cones[k, Y, 0]), give
        for j in range(problem.dim):
            own -= work.vectors[k, at.TILT, j] * work.vectors[k, at.LINK_STEP, j]
            other += work.vectors[k, at.TILT, j] * work.vectors[k, at.LINK_RESPONSE, j]
        over, response = over + own, response + other
    return over / response if n > 1 else 0.0


def _complete(problem: Problem, work: Work, n: int) -> float:
    """Work out every variable's step from the chain's solution, and return the longest multiple of it, up to 2."""
    d, vectors, pulled = problem.dim, work.vectors, work.spare[0]
    cones, first_face, faces, pairs = _counts(problem, work, n)
    price_step = _price_step(problem, work, n)
    for k in range(n):
        step = vectors[k, STEP]
        for j in range(d):
            step[j] += price_step * vectors[k, at.RESPONSE, j]
        if k < n - 1:
            cone, link = work.cones[k], vectors[k, at.LINK_STEP]
            length = work.scales[k, HEAD] / work.scales[k, KAPPA] * (cone[AIM, 0] - cone[Y, 0] - price_step)
            for j in range(d):
                link[j] += price_step * vectors[k, at.LINK_RESPONSE, j]
                length -= vectors[k, at.TILT, j] * link[j]
            stiffness_times(cone, work.scales[k], link, pulled, d)
            cone[DX, 0], cone[DY, 0] = length, price_step
            for j in range(d):
                pull = vectors[k, at.FORCE, j] + price_step * vectors[k, at.TILT, j] - pulled[j]
                cone[DX, j + 1], cone[DY, j + 1] = link[j], pull - cone[Y, j + 1]
        if problem.shape == at.BALL:
            cone, kappa, along = work.cones[n - 1 + k], work.scales[n - 1 + k, KAPPA], 0.0
            for j in range(d):
                along += 2.0 * cone[SCALING, j + 1] * step[j]
            cone[DX, 0], cone[DY, 0] = 0.0, cone[AIM, 0] - cone[Y, 0] - kappa * along * cone[SCALING, 0]
            for j in range(d):
                pull = cone[AIM, j + 1] - kappa * (step[j] + along * cone[SCALING, j + 1])
                cone[DX, j + 1], cone[DY, j + 1] = step[j], pull - cone[Y, j + 1]
        for face in range(faces):
            work.pairs[first_face + k * faces + face, DX] = step[face] if face < d else -step[face - d]
        if problem.loss == at.KNOTS:
            for t in range(work.cuts[k], work.cuts[k + 1]):
                step_ramps(work, t, predict(problem, t, step))
        elif problem.classes:
            for t in range(work.cuts[k], work.cuts[k + 1]):
                step_shares(problem, work, t, step)
    longest = 2.0
    for c in range(cones):
        longest = room_in_cone(work.cones[c], Y, DY, d, room_in_cone(work.cones[c], X, DX, d, longest))
    for i in range(pairs):
        x, y, dx = work.pairs[i, X], work.pairs[i, Y], work.pairs[i, DX]
        dy = work.pairs[i, AIM] - y - work.pairs[i, SCALING] * dx
        work.pairs[i, DY] = dy
        if x + longest * dx < 0.0:
            longest = -x / dx
        if y + longest * dy < 0.0:
            longest = -y / dy
    return longest


def advance(problem: Problem, work: Work, n: int, gap: float, stop: Any) -> float:
    """Take one step from the state that `scale` found to have this gap. Return its length, or 0 if none was taken."""
    d = problem.dim
    cones, _, _, pairs = _counts(problem, work, n)
    _assemble(problem, work, n)
    eliminate(problem, work, n, stop)
    if stop[0]:
        return 0.0
    length = 0.0
    # The response to λ, the predictor and the corrector. As one loop they are compiled once.
    for stage in range(3):
        if stage == 2:
            short = 1.0 - min(length, 1.0)
            mu = max(short * short * short, 1e-4) * gap / (cones + pairs)
            trust = 1.0 if length > 0.2 else length
            for c in range(cones):
                aim_cone(work.cones[c], work.scales[c], d, mu, trust)
            for i in range(pairs):
                work.pairs[i, AIM] = (mu - trust * work.pairs[i, DX] * work.pairs[i, DY]) / work.pairs[i, X]
        if stage > 0:
            _right_side(problem, work, n)
        rows = (STEP, at.FORCE, at.LINK_STEP) if stage > 0 else (at.RESPONSE, at.TILT, at.LINK_RESPONSE)
        substitute(problem, work, n, rows[0], rows[1], rows[2])
        if stage > 0:
            length = _complete(problem, work, n)
    check = 0.0
    for j in range(d):
        check += work.vectors[0, STEP, j]
    if not (length > 1e-8 and math.isfinite(check)):
        return 0.0
    length = min(1.0, (0.9 + 0.09 * min(length, 1.0)) * length)
    for k in range(n):
        for j in range(d):
            work.vectors[k, POINT, j] += length * work.vectors[k, STEP, j]
    for c in range(cones):
        for j in range(d + 1):
            work.cones[c, X, j] += length * work.cones[c, DX, j]
            work.cones[c, Y, j] += length * work.cones[c, DY, j]
    for i in range(pairs):
        work.pairs[i, X] += length * work.pairs[i, DX]
        work.pairs[i, Y] += length * work.pairs[i, DY]
    return length
