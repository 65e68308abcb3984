"""The block-tridiagonal system of a Newton step, in O(n d³).

Block k has the equation H_k Δu_k − ζ_{k−1} + ζ_k = r_k, and the link after it pulls with ζ_k = f_k − S_k δ_k, where
δ_k = Δu_{k+1} − Δu_k. Eliminating the past leaves M_k Δu_k + ζ_k = ρ_k, and with K = M_k + S_k,

    δ_k = K⁻¹M_k Δu_{k+1} − K⁻¹(ρ_k − f_k),    M_{k+1} = H_{k+1} + S_k K⁻¹M_k.

A link that is closed has a huge S. These forms lose no digits to it, where S − S K⁻¹S would lose them all.
"""

from typing import Any

from ader_nb.compiler.direct import vectorised
from ader_nb.solvers.path.workspace import FACTOR, HEAD, KAPPA, SCALING, SIMPLEX, TRANSFER, Problem, Work


def _factorise(k: Any, d: int, pivot: int) -> None:
    """Overwrite the lower triangle with L and 1/D of LDLᵀ. With a pivot, of the matrix within the plane Σ x = 0."""
    if pivot >= 0:
        for i in range(d):
            for j in range(i):
                k[j, i] = k[i, j]
        for i in range(d):
            for j in range(i + 1):
                if i != pivot and j != pivot:
                    k[i, j] = (k[i, j] - k[i, pivot]) - (k[pivot, j] - k[pivot, pivot])
        for j in range(d):
            k[pivot, j], k[j, pivot] = 0.0, 0.0
        k[pivot, pivot] = 1.0
    for i in range(d):
        diagonal = k[i, i]
        least = 1e-15 * abs(diagonal)
        for j in range(i):
            entry = k[i, j]
            for m in range(j):
                entry -= k[m, i] * k[j, m]
            k[j, i], k[i, j] = entry, entry * k[j, j]
            diagonal -= entry * k[i, j]
        # A direction whose curvature is lost in rounding hardly moves.
        k[i, i] = 1.0 / max(abs(diagonal), least)


def _divide(k: Any, x: Any, d: int, pivot: int) -> None:
    """Replace x by K⁻¹x."""
    if pivot >= 0:
        shift = x[pivot]
        for i in range(d):
            x[i] -= shift
    for i in range(d):
        total = x[i]
        for j in range(i):
            total -= k[i, j] * x[j]
        x[i] = total
    whole = 0.0
    for back in range(d):
        i = d - 1 - back
        total = x[i] * k[i, i]
        for j in range(back):
            total -= k[d - 1 - j, i] * x[d - 1 - j]
        x[i] = total
        whole += total
    if pivot >= 0:
        x[pivot] = -whole


def stiffness_times(cone: Any, scales: Any, x: Any, out: Any, d: int) -> None:
    """Set out to Sx, where S = κ(I − 2v₁v₁ᵀ/(2v₀² − 1)) is what is left of a link's W⁻² without its length."""
    along = 0.0
    for j in range(d):
        along += cone[SCALING, j + 1] * x[j]
    kappa, along = scales[KAPPA], 2.0 * scales[HEAD] * along
    for j in range(d):
        out[j] = kappa * (x[j] - along * cone[SCALING, j + 1])


@vectorised
def eliminate(problem: Problem, work: Work, n: int, stop: Any) -> None:
    """Factorise the system whose H_k are in the lower triangles of the blocks' `FACTOR`. `TRANSFER` is (K⁻¹M)ᵀ."""
    d, pulled = problem.dim, work.spare[0]
    for k in range(n):
        if stop[0]:
            return
        factor, transfer = work.matrices[k, FACTOR], work.matrices[k, TRANSFER]
        v, kappa = work.cones[k, SCALING], work.scales[k, KAPPA] if k < n - 1 else 0.0
        softening = 2.0 * kappa * work.scales[k, HEAD] if k < n - 1 else 0.0
        if k < n - 1:
            for i in range(d):
                for j in range(i + 1):
                    entry = factor[i, j]
                    transfer[i, j], transfer[j, i] = entry, entry
                    factor[i, j] = entry - softening * v[i + 1] * v[j + 1]
                factor[i, i] += kappa
        pivot = -1
        if problem.shape == SIMPLEX:
            pivot = 0
            for j in range(d):
                if abs(factor[j, j]) < abs(factor[pivot, pivot]):
                    pivot = j
        work.pivots[k] = pivot
        _factorise(factor, d, pivot)
        if k < n - 1:
            following = work.matrices[k + 1, FACTOR]
            if pivot >= 0:
                _divide(factor, transfer[pivot], d, pivot)
            for i in range(d):
                if i == pivot:
                    continue
                # K⁻¹M = I − K⁻¹S. A column of M that dwarfs S would drown the other coordinates in its rounding.
                # On the simplex that holds within the plane, so for the column less the pivot's.
                huge = transfer[i, i] > 1e8 * kappa
                for j in range(d if huge else 0):
                    transfer[i, j] = softening * v[i + 1] * v[j + 1] - (kappa if i == j else 0.0)
                for j in range(d if huge and pivot >= 0 else 0):
                    transfer[i, j] -= softening * v[pivot + 1] * v[j + 1] - (kappa if pivot == j else 0.0)
                _divide(factor, transfer[i], d, pivot)
                if huge:
                    transfer[i, i] += 1.0
                for j in range(d if huge and pivot >= 0 else 0):
                    transfer[i, j] += transfer[pivot, j] - (1.0 if pivot == j else 0.0)
            for i in range(d):
                stiffness_times(work.cones[k], work.scales[k], transfer[i], pulled, d)
                for j in range(i + 1):
                    following[i, j] += 0.5 * pulled[j]
                for j in range(i, d):
                    following[j, i] += 0.5 * pulled[j]


def substitute(problem: Problem, work: Work, n: int, steps: int, forces: int, links: int) -> None:
    """Solve the system. The blocks' vectors `steps` go from r to Δu, given f in `forces`, and `links` become δ."""
    d, vectors, pulled = problem.dim, work.vectors, work.spare[0]
    for k in range(n):
        step = vectors[k, steps]
        if k < n - 1:
            for j in range(d):
                step[j] -= vectors[k, forces, j]
        _divide(work.matrices[k, FACTOR], step, d, work.pivots[k])
        if k < n - 1:
            stiffness_times(work.cones[k], work.scales[k], step, pulled, d)
            for j in range(d):
                vectors[k + 1, steps, j] += vectors[k, forces, j] + pulled[j]
    for back in range(n - 1):
        k = n - 2 - back
        transfer, pinned = work.matrices[k, TRANSFER], False
        for j in range(d):
            pinned = pinned or abs(transfer[j, j] - 1.0) < 1e-12
        if pinned:
            stiffness_times(work.cones[k], work.scales[k], vectors[k + 1, steps], pulled, d)
            _divide(work.matrices[k, FACTOR], pulled, d, work.pivots[k])
        for j in range(d):
            link = -vectors[k, steps, j]
            for i in range(d):
                link += transfer[i, j] * vectors[k + 1, steps, i]
            moved, direct = vectors[k + 1, steps, j] - link, vectors[k, steps, j] + pulled[j]
            # Where M is huge, Δu_k is lost in the rounding of that difference, but not in K⁻¹(ρ − f + SΔu_{k+1}).
            vectors[k, steps, j] = direct if pinned and abs(direct - moved) <= 1e-14 * abs(link) else moved
            vectors[k, links, j] = link
