"""Carry a solution over to finer blocks. An interior-point method cannot start at it, but can start near it."""

import math

from ader_nb.solvers.path import workspace as at
from ader_nb.solvers.path.workspace import POINT, Problem, Work, X, Y

# The rows of a block's `kept`.
_POINT, _LINK_X, _LINK_Y, _DOMAIN_Y = range(4)


def keep(problem: Problem, work: Work, n: int) -> None:
    """Set aside the state of a quadratic loss's solve, with the domain's multipliers for each round of a block."""
    d = problem.dim
    faces = 2 * d if problem.shape == at.BOX else d
    for k in range(n):
        kept, share = work.kept[k], 1.0 / (work.cuts[k + 1] - work.cuts[k])
        for j in range(d):
            kept[_POINT, j] = work.vectors[k, POINT, j]
        for j in range(d + 1 if k < n - 1 else 0):
            kept[_LINK_X, j], kept[_LINK_Y, j] = work.cones[k, X, j], work.cones[k, Y, j]
        for j in range(d + 1 if problem.shape == at.BALL else faces):
            y = work.cones[n - 1 + k, Y, j] if problem.shape == at.BALL else work.pairs[k * faces + j, Y]
            kept[_DOMAIN_Y, j] = share * y


def blend(problem: Problem, work: Work, n: int, cold: float) -> None:
    """Mix a share `cold` of a fresh start with what was kept. A new link is closed, with the certificate's z."""
    d, old, warm, price = problem.dim, 0, 1.0 - cold, work.kept[0, _LINK_Y, 0]
    faces = 2 * d if problem.shape == at.BOX else d
    for k in range(n):
        kept, end = work.kept[old], work.cuts[k + 1]
        share = warm * (end - work.cuts[k])
        for j in range(d):
            move = warm * (kept[_POINT, j] - problem.limits[at.ORIGIN, j])
            work.vectors[k, POINT, j] += move
            if problem.shape == at.BALL:
                work.cones[n - 1 + k, X, j + 1] += move
            else:
                work.pairs[k * faces + j, X] += move
                if problem.shape == at.BOX:
                    work.pairs[k * faces + d + j, X] -= move
        for j in range(d + 1 if problem.shape == at.BALL else faces):
            if problem.shape == at.BALL:
                work.cones[n - 1 + k, Y, j] = cold * work.cones[n - 1 + k, Y, j] + share * kept[_DOMAIN_Y, j]
            else:
                work.pairs[k * faces + j, Y] = cold * work.pairs[k * faces + j, Y] + share * kept[_DOMAIN_Y, j]
        if k == n - 1:
            break
        link, new, square = work.cones[k], work.splits[end] != 0, 0.0
        for j in range(d if new else 0):
            square += work.turning[end, j] * work.turning[end, j]
        shrink = price / max(math.sqrt(square), price)
        for j in range(d + 1):
            y = kept[_LINK_Y, j] if not new else price if j == 0 else -shrink * work.turning[end, j - 1]
            link[X, j] = cold * link[X, j] + (0.0 if new else warm * kept[_LINK_X, j])
            link[Y, j] = cold * link[Y, j] + warm * y
        if not new:
            old += 1
