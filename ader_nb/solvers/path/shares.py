"""A loss of several classes as a maximum over shares of the classes, and the shares' part in a Newton step.

With m_k the lead of class k's score over the true class's, the hinge loss is the largest Σ q_k(m_k + 1[k is false])
over shares q on the simplex, and the softmax loss is the largest Σ q_k(m_k − ln q_k). Each share brings the scalar
constraint q_k ≥ 0. Any shares give a linear function of the scores that lies below the loss, which is the certificate.

A class takes a row of `ramps`: `START` is its weighted term m_k or m_k + 1, and `RISE` is the slope in its score.
"""

import math
from typing import Any

from ader_nb.compiler.direct import vectorised
from ader_nb.solvers.path.workspace import (
    AIM,
    DX,
    HINGE,
    PUSH,
    RISE,
    SCALING,
    SOFTMAX,
    START,
    YIELD,
    Problem,
    Work,
    X,
    Y,
)


def count_shares(problem: Problem, work: Work) -> None:
    """Give each round that has weight a share for each class."""
    for t in range(problem.horizon):
        work.first_ramp[t + 1] = work.first_ramp[t] + (problem.classes if problem.weights[t] > 0.0 else 0)


def _leads(problem: Problem, work: Work, t: int, u: Any, row: int, margin: float) -> float:
    """Set a row to each false class's weighted lead at u plus `margin`, and the true one's to 0. Return the largest."""
    first, width, largest = work.first_ramp[t], problem.dim // problem.classes, 0.0
    true = int(problem.targets[t])
    for k in range(work.first_ramp[t + 1] - first):
        lead = 0.0
        for j in range(width):
            lead += problem.features[t, j] * (u[k * width + j] - u[true * width + j])
        work.ramps[first + k, row] = 0.0 if k == true else problem.weights[t] * (lead + margin)
        largest = max(largest, work.ramps[first + k, row])
    return largest


def _terms(problem: Problem, work: Work, t: int, u: Any) -> float:
    """Set round t's terms at u, and return the largest."""
    return _leads(problem, work, t, u, START, 1.0 if problem.loss == HINGE else 0.0)


def _balance(work: Work, t: int, row: int, chosen: int) -> None:
    """Set one class's entry so that the row sums to 0. From the others it keeps its digits, however small it is."""
    rest = 0.0
    for i in range(work.first_ramp[t], work.first_ramp[t + 1]):
        rest += 0.0 if i == chosen else work.ramps[i, row]
    if work.first_ramp[t] < work.first_ramp[t + 1]:
        work.ramps[chosen, row] = -rest


@vectorised
def add_gradient(problem: Problem, work: Work, t: int, sign: float, out: Any, sizes: Any) -> None:
    """Add `sign` times the gradient that round t's slopes give to `out`, and its absolute values to `sizes`."""
    first, width = work.first_ramp[t], problem.dim // problem.classes
    _balance(work, t, RISE, first + int(problem.targets[t]))
    for k in range(work.first_ramp[t + 1] - first):
        for j in range(width):
            part = sign * work.ramps[first + k, RISE] * problem.features[t, j]
            out[k * width + j] += part
            sizes[k * width + j] += abs(part)


def centre_shares(problem: Problem, work: Work, t: int, u: Any, mu: float) -> None:
    """Start round t's shares near the central path, and set their slopes."""
    largest, total = _terms(problem, work, t, u), 0.0
    for i in range(work.first_ramp[t], work.first_ramp[t + 1]):
        work.pairs[i, X] = mu / (mu + (largest - work.ramps[i, START]))
        total += work.pairs[i, X]
    for i in range(work.first_ramp[t], work.first_ramp[t + 1]):
        share = work.pairs[i, X] / total
        work.pairs[i, X], work.pairs[i, Y], work.ramps[i, RISE] = share, mu / share, problem.weights[t] * share


def loss_of_classes(problem: Problem, work: Work, t: int, u: Any) -> tuple[float, float]:
    """Set round t's slopes from its shares. Return its loss at u, and the value there of the line with those slopes."""
    weight, largest = problem.weights[t], _terms(problem, work, t, u)
    total, odds, line = 0.0, 0.0, 0.0
    for i in range(work.first_ramp[t], work.first_ramp[t + 1]):
        total += work.pairs[i, X]
    for i in range(work.first_ramp[t], work.first_ramp[t + 1]):
        share, term = work.pairs[i, X] / total, work.ramps[i, START]
        if problem.loss == SOFTMAX:
            odds += math.exp((term - largest) / weight)
            term -= weight * math.log(share)
        work.ramps[i, RISE], line = weight * share, line + share * term
    return largest + (weight * math.log(odds) if odds > 0.0 else 0.0), line


@vectorised
def add_curvature(problem: Problem, work: Work, t: int, u: Any, lower: Any) -> None:
    """Add to a lower triangle how fast round t's gradient would follow the point u."""
    first, last, weight = work.first_ramp[t], work.first_ramp[t + 1], problem.weights[t]
    width, total = problem.dim // problem.classes, 0.0
    _terms(problem, work, t, u)
    for i in range(first, last):
        entropy = weight / work.pairs[i, X] if problem.loss == SOFTMAX else 0.0
        work.ramps[i, YIELD] = 1.0 / (entropy + work.pairs[i, SCALING])
        total += work.ramps[i, YIELD]
    for k in range(last - first):
        # One class may have nearly all of the total, so the others are summed and not found as a difference.
        others = 0.0
        for i in range(first, last):
            others += 0.0 if i == first + k else work.ramps[i, YIELD]
        own = weight * weight * (work.ramps[first + k, YIELD] / total)
        for m in range(k + 1):
            curvature = own * (others if m == k else -work.ramps[first + m, YIELD])
            for i in range(width):
                entry = curvature * problem.features[t, i]
                for j in range(i + 1 if m == k else width):
                    lower[k * width + i, m * width + j] += entry * problem.features[t, j]


def _give_way(work: Work, t: int, row: int) -> None:
    """Turn a row of pulls on round t's shares into their steps, which sum to 0."""
    first, last = work.first_ramp[t], work.first_ramp[t + 1]
    softest, total, mean = first, 0.0, 0.0
    for i in range(first, last):
        if work.ramps[i, YIELD] > work.ramps[softest, YIELD]:
            softest = i
    for i in range(first, last):
        total += work.ramps[i, YIELD]
        mean += work.ramps[i, YIELD] * (work.ramps[i, row] - work.ramps[softest, row])
    for i in range(first, last):
        if i != softest:
            work.ramps[i, row] = work.ramps[i, YIELD] * ((work.ramps[i, row] - work.ramps[softest, row]) - mean / total)
    _balance(work, t, row, softest)


def push_shares(problem: Problem, work: Work, t: int) -> None:
    """Set round t's slopes to those after the step, if its scores stayed."""
    weight = problem.weights[t]
    for i in range(work.first_ramp[t], work.first_ramp[t + 1]):
        entropy = weight * math.log(work.pairs[i, X]) if problem.loss == SOFTMAX else 0.0
        work.ramps[i, PUSH] = work.ramps[i, START] - entropy + work.pairs[i, AIM]
    _give_way(work, t, PUSH)
    for i in range(work.first_ramp[t], work.first_ramp[t + 1]):
        work.ramps[i, RISE] = weight * (work.pairs[i, X] + work.ramps[i, PUSH])


def step_shares(problem: Problem, work: Work, t: int, step: Any) -> None:
    """Set the steps of round t's shares, given that of its point. Its slopes are lost."""
    _leads(problem, work, t, step, RISE, 0.0)
    _give_way(work, t, RISE)
    for i in range(work.first_ramp[t], work.first_ramp[t + 1]):
        work.pairs[i, DX] = work.ramps[i, PUSH] + work.ramps[i, RISE]
