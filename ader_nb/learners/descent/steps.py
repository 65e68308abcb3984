"""A gradient that is only measured and stepped along, and so need not be written out.

Where the loss is one of ⟨z, x⟩ it stays a number times the row z, and on the whole space a step then costs only that
row's entries. Any other loss gets the plain forms below. Such a gradient lasts until the loss is next asked for one.
"""

from ader_nb.domains.domain import Domain
from ader_nb.lanes import Real, Vector, dot
from ader_nb.lanes.rows import unless_offered
from ader_nb.learners.learner import Gradient, RoundLoss


def gradient_of(loss: RoundLoss, x: Vector) -> Gradient:
    """∇f_t(x), for the two functions below and no other use."""
    return loss.gradient(x)


def squared_length(g: Vector) -> Real:
    """|g|²."""
    return dot(g, g)


def step_against(g: Vector, step: Real, x: Vector, domain: Domain) -> None:
    """Replace x by Π(x − step·g)."""
    domain.descend(x, step, g)


for _each in (gradient_of, squared_length, step_against):
    unless_offered(_each)
