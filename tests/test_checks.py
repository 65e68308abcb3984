"""The public checks, on every learner, loss and domain that the library exports. There is no list to keep."""

import math

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import ader_nb as an
from ader_nb.studies.identity.description import builtin_parts
from tests.support import assert_keeps_bound

# A class that needs arguments and is not here fails, with Python's own account of what it lacks.
ARGUMENTS = {
    "Ensemble": {"expert": an.OGD(), "steps": [0.01, 0.1, 1.0]},
    "Mixture": {"experts": [an.OGD(), an.OptimisticOGD()]},
    "Doubling": {"learner": an.ImprovedAder()},
    "Bandit": {"learner": an.OGD()},
    "Delayed": {"learner": an.OGD(), "delay": 3},
    "MildOGD": {"delay": 3},
    "MirrorDescent": {"mirror": an.Entropy()},
    "NoisyGradients": {"learner": an.OGD(), "noise": 0.5},
    "OneProjection": {"learner": an.OGD()},
    "DynamicFixedShare": {"models": [None, an.Rotation(0.1)]},
    "ScalarLoss": {"function": lambda p, y: (abs(p - y), math.copysign(1.0, p - y)), "lipschitz": 1.0},
}
NO_SURE_BOUND = {"Bandit", "Constant", "Delayed", "NoisyGradients"}
DIM, HORIZON = 4, 300
ADVERSARIES = (an.RandomSigns, an.LowerBoundAdversary, an.SwitchingAdversary)


class AnyAdversary(an.LowerBoundAdversary):
    """The game of any adversary on a ball. A user's `reveal` is called by address, so one loop plays all three."""

    kind: type = an.LowerBoundAdversary

    def setup(self, game):
        super().setup(game)
        self.adversary = self.kind(self.domain, self.path_budget, gradient_bound=self.gradient_bound).bind(game)
        self.adversary.block_sum = self.block_sum
        if not hasattr(self.adversary, "random"):
            self.random = an.lanes.Random()  # Whether there is a stream is part of the loop's type.

    def reveal(self, t, x):
        self.adversary.reveal(t, x)
        self.g[:] = self.adversary.g


def adversary(kind, domain, path_budget, gradient_bound):
    if isinstance(domain, an.Ball):
        return AnyAdversary(domain, path_budget, kind, gradient_bound=gradient_bound)
    return kind(domain, path_budget, gradient_bound=gradient_bound)


def exported(kind):
    return [name for name, cls in builtin_parts().items() if issubclass(cls, kind)]


def build(name, *args):
    return builtin_parts()[name](*args, **ARGUMENTS.get(name, {}))


def studies(learner, game):
    """The studies of a learner in `game(domain)`, on a ball, or on the simplex if it needs that."""
    for domain in (an.Ball(DIM, 1.5, 0.25), an.Simplex(DIM)):
        try:
            return [an.Study(learner, each, horizon=HORIZON, replicates=16, seed=5) for each in game(domain)]
        except ValueError:
            continue
    return []


def run(study, **options):
    arguments = {"horizon": study.horizon, "replicates": study.replicates, "seed": study.seed}
    return an.simulate(study.learners, study.environment, **arguments, threads=1, **options)


def test_the_parts_are_discovered():
    assert {"OGD", "Ader", "ImprovedAder", "PassiveAggressive", *ARGUMENTS} - {"ScalarLoss"} <= set(
        exported(an.Learner)
    )
    assert {"SquaredLoss", "LogWealthLoss"} <= set(exported(an.Loss))
    assert {"Ball", "Simplex"} <= set(exported(an.Domain))


@pytest.mark.parametrize("name", exported(an.Loss))
def test_loss(name):
    an.testing.check_loss(build(name))


@pytest.mark.parametrize("dim", [1, 2, 7])
@pytest.mark.parametrize("name", exported(an.Domain))
def test_domain(name, dim):
    an.testing.check_domain(build(name, dim))


@pytest.mark.parametrize("name", ["OGD", "ExponentiatedGradient"])
def test_check_learner_finds_games_by_itself(name):
    an.testing.check_learner(build(name))


@pytest.mark.parametrize("kind", ADVERSARIES)
def test_one_class_plays_each_adversarys_game(kind):
    ball, options = an.Ball(DIM, 1.5, 0.25), {"horizon": HORIZON, "replicates": 16, "checkpoints": "all"}
    games = adversary(kind, ball, 7, 2.0), kind(ball, 7, gradient_bound=2.0)
    results = [an.simulate(an.OGD(), game, **options, record=("decision", "gradient")) for game in games]
    xr.testing.assert_allclose(*results, rtol=1e-12, atol=1e-12)


# One test for each learner, so that a parallel run compiles each combination in one process only.
@pytest.mark.parametrize("name", exported(an.Learner))
def test_learner(name, tmp_path):
    learner = build(name)
    tracking = studies(learner, lambda domain: [an.Tracking(domain, drift=an.Switches(period=25))])
    (study,) = tracking or studies(learner, lambda domain: [an.RandomSigns(domain)])
    an.testing.check_learner(learner, study.environment)
    for kind in ADVERSARIES:
        check_against(learner, kind)
    check_round_trip(study, tmp_path / "study.zarr")


def check_against(learner, kind):
    found = studies(learner, lambda domain: [adversary(kind, domain, tau, 2.0) for tau in (0, 7, 12, 60)])
    if not found:
        # The only reason to refuse is that the losses are linear.
        with pytest.raises(ValueError, match=r"strongly convex|exp-concave|never negative"):
            an.Study(learner, kind(an.Ball(DIM)), horizon=HORIZON)
    for study in found:
        result, game = run(study, checkpoints="all", record="decision"), study.environment
        assert np.isfinite(result.regret).all(), game
        assert_allclose(game.domain.project(result.decision), result.decision, rtol=0, atol=5e-10)
        assert_keeps_bound(result, type(learner).__name__ not in NO_SURE_BOUND, slack=1e-9)
        if kind is an.LowerBoundAdversary:
            exact = an.bounds.lower_bound_game(HORIZON, game.path_budget, 2 * game.domain.inscribed_ball()[0], 2.0)
            assert_allclose(result.regret.isel(time=-1), exact, rtol=1e-9)


def check_round_trip(study, store):
    result = run(study)
    run(study, store=store).close()
    with an.load(store) as stored:
        assert stored.load().equals(result)
        assert an.Study.from_result(stored) == study
        assert run(an.Study.from_result(stored)).equals(result)
