"""Linear functions over a domain, which every method here reduces to."""

import math

import numpy as np

from ader_nb.domains.ball import Ball
from ader_nb.domains.box import Box
from ader_nb.domains.domain import Domain, has_shape
from ader_nb.domains.simplex import Simplex
from ader_nb.lanes import Vector


def has_known_shape(domain: Domain) -> bool:
    """Whether the solvers can write down the domain's constraints."""
    return any(has_shape(domain, kind) for kind in (Ball, Box, Simplex))


def best_gain(domain: Domain, directions: Vector) -> Vector:
    """The most that ⟨a, x⟩ can fall below ⟨a, centre⟩ in the domain, for each a of `directions`.

    The quadratic scans would take up to twice as long with `linear_range`. Here the coordinate is the *first* axis.
    """
    if has_shape(domain, Ball):
        gains = domain.radius * np.sqrt(np.einsum("j...,j...->...", directions, directions))
    elif has_shape(domain, Box):
        gains = np.einsum("j,j...->...", domain.high / 2 - domain.low / 2, np.abs(directions))
    elif has_shape(domain, Simplex):
        gains = directions.mean(0) - directions.min(0)
    else:
        rows = np.moveaxis(directions, 0, -1)
        gains = np.sum(rows * (domain.center - domain.linear_minimiser(rows)), -1)
    return np.asarray(gains)


def normalised(domain: Domain, gradients: Vector) -> tuple[Vector, float]:
    """Gradients with entries below 1 and no part that the whole domain feels alike, and their unit."""
    if has_shape(domain, Simplex):
        gradients = gradients - gradients.mean(-1, keepdims=True)
    elif has_shape(domain, Box):
        gradients = gradients * (domain.high > domain.low)
    # A power of two changes no digit.
    unit = math.ldexp(1.0, math.frexp(np.abs(gradients).max())[1])
    return gradients / unit, unit


def prefix_sums(rows: Vector) -> Vector:
    """The sums of the first 0, 1, ..., T entries along the last axis."""
    sums = np.zeros((*rows.shape[:-1], rows.shape[-1] + 1))
    np.cumsum(rows, axis=-1, out=sums[..., 1:])
    return sums
