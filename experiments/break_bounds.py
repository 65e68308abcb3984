"""Search for the losses that take each built-in learner nearest to its `bound`, and fail if any passes it."""

import inspect
import math
import sys

import numpy as np

import ader_nb as an

HORIZON = 24
EXAMPLES = [
    an.Ensemble(an.OGD(), [0.05, 0.5]),
    an.Mixture([an.OGD(), an.ImprovedAder()]),
    an.DynamicFixedShare([None, an.Rotation(0.1)], switches=3),
    an.MildOGD(3),
    an.Doubling(an.ImprovedAder()),
    an.OneProjection(an.ImprovedAder()),
    an.Delayed(an.OGD(), 0),  # With any delay it has no bound.
    an.Bandit(an.OGD()),
    an.NoisyGradients(an.OGD(), 0.1),
]


def every_learner():
    """Each built-in learner, as its example or else with its default settings. One that has neither is an error."""
    examples = {type(each): each for each in EXAMPLES}
    for kind in (getattr(an, name) for name in an.__all__):
        if inspect.isclass(kind) and issubclass(kind, an.Learner) and kind is not an.Learner:
            yield examples[kind] if kind in examples else kind()


def shares(learner, domain):
    """The largest regret as a share of the bound, at τ = 0, 2D and no limit. It is NaN where there is no bound."""
    options = {"horizon": HORIZON, "against_bound": True, "progress": False}
    found = (an.worst_case(learner, domain, path_budget=each * domain.diameter, **options) for each in (0, 2, math.inf))
    return np.array([(each.regret / each.bound).item() for each in found])


if __name__ == "__main__":
    broken = []
    for learner in every_learner():
        domain = an.Simplex(3) if isinstance(learner, an.ExponentiatedGradient) else an.Ball(2)
        try:
            found = shares(learner, domain)
        except ValueError as refusal:
            print(f"not searched: {refusal}")
            continue
        print(f"{learner!r}: {found.round(3)}", flush=True)
        if (found > 1 + 1e-9).any():
            broken.append(learner)
    if broken:
        sys.exit(f"these pass their bound: {broken}")
