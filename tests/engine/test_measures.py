"""The measures of `record=`, and the per-round minimisers that they rest on."""

import functools

import numpy as np
import pytest

import ader_nb as an
from tests import reference as ref
from tests.learners.rivals import circle, drifting_gradients, linear, play, tracking, twin

OF_MINIMISERS = [
    "restricted_regret",
    "minimiser_path_length",
    "minimiser_squared_path_length",
    "minimiser_squared_gradients",
]
OF_VARIATION = ["function_variation", "gradient_variation"]
ALL = ["movement", "gradient_changes", *OF_MINIMISERS, *OF_VARIATION]


def lengths(points):
    return np.linalg.norm(np.diff(points, axis=0, prepend=points[:1]), axis=-1)


@pytest.mark.parametrize(
    "environment",
    [tracking(circle(40, 0.3), noise=0.6), linear(drifting_gradients(40), domain=an.Simplex(3))],
    ids=["tracking on a ball", "linear on a simplex"],
)
def test_measures_match_their_closed_forms(environment):
    result, rounds = play(an.OGD(0.3), environment, record=ALL), range(1, 41)
    for r in range(3):
        one = result.isel(replicate=r)
        problem, x = twin(environment, one), one.decision.values
        if isinstance(environment, an.Replay):  # The recorded gradients lack the level, which the losses have.
            problem = ref.linear(problem.domain, environment.features[r], environment.gradient_bound)
        best = np.array([problem.minimiser(t) for t in rounds])
        terms = {
            "movement": lengths(x),
            "gradient_changes": lengths(np.array([problem.gradient(t, x[t - 1]) for t in rounds])) ** 2,
            "restricted_regret": [problem.loss(t, x[t - 1])[0] - problem.loss(t, best[t - 1])[0] for t in rounds],
            "minimiser_path_length": lengths(best),
            "minimiser_squared_path_length": lengths(best) ** 2,
            "minimiser_squared_gradients": [np.sum(problem.gradient(t, best[t - 1]) ** 2) for t in rounds],
            "function_variation": [problem.function_variation(t) for t in rounds],
            "gradient_variation": [problem.gradient_variation(t) for t in rounds],
        }
        for name in ALL:
            assert np.sum(terms[name]) > 0
            np.testing.assert_allclose(one[name], np.cumsum(terms[name]), rtol=1e-12, atol=1e-12, err_msg=name)


def test_measures_change_nothing_else_and_do_not_depend_on_the_checkpoints():
    environment = tracking(circle(40, 0.3), noise=0.6)
    measured, plain = play(an.OGD(0.3), environment, record=ALL), play(an.OGD(0.3), environment)
    assert not set(ALL) & set(plain)
    for name in plain:
        np.testing.assert_array_equal(measured[name], plain[name])
    sparse = an.simulate(an.OGD(0.3), environment, replicates=3, checkpoints=[7, 40], record=ALL).isel(learner=0)
    for name in ALL:
        np.testing.assert_array_equal(sparse[name], measured[name].sel(time=[7, 40]))


def test_function_variation_is_the_largest_change_found_by_search():
    result = play(an.OGD(0.3), tracking(circle(6, 1.0), noise=0.6), record=ALL).isel(replicate=0)
    points = np.random.default_rng(0).normal(size=(20_000, 1, 3))
    points /= np.linalg.norm(points, axis=-1, keepdims=True)
    values = np.sum((points - (result.decision - result.gradient).values) ** 2, axis=-1) / 2
    np.testing.assert_allclose(np.diff(result.function_variation), np.abs(np.diff(values)).max(axis=0), rtol=1e-3)


def grid(domain):
    """Points of a domain in the plane, from its projection of a fine square grid."""
    axis = np.linspace(-0.5, 3.0, 141)
    return domain.project(np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2))


# They lie in the positive quadrant, so that wealth is positive, and away from the origin, so that the centre matters.
DOMAINS = {
    "ball": (an.Ball(2, 0.9, [1.0, 1.5]), grid(ref.Ball(2, 0.9, [1.0, 1.5]))),
    "box": (an.Box(2, [0.1, 0.5], [2.0, 1.0]), grid(ref.Box(2, [0.1, 0.5], [2.0, 1.0]))),
    "simplex": (an.Simplex(2), grid(ref.Simplex(2))),
}
LOSSES = {
    an.LinearLoss(): lambda p, y: p,
    an.SquaredLoss(): lambda p, y: (p - y) ** 2 / 2,
    an.AbsoluteLoss(): lambda p, y: abs(p - y),
    an.HuberLoss(0.3): lambda p, y: np.where(abs(p - y) < 0.3, (p - y) ** 2 / 2, 0.3 * (abs(p - y) - 0.15)),
    an.EpsilonInsensitiveLoss(0.2): lambda p, y: np.maximum(abs(p - y) - 0.2, 0),
    an.PinballLoss(0.8): lambda p, y: np.maximum(0.8 * (y - p), 0.2 * (p - y)),
    an.HingeLoss(): lambda p, y: np.maximum(1 - y * p, 0),
    an.LogisticLoss(): lambda p, y: np.logaddexp(0, -y * p),
    an.LogWealthLoss(): lambda p, y: -np.log(p),
}


@functools.cache
def rows(loss):
    random = np.random.default_rng(0)
    features, targets = 1.5 * random.normal(size=(30, 2)), 2 * random.normal(size=30)
    if isinstance(loss, an.LogWealthLoss):
        features = np.abs(features) + 0.1
    else:
        features[0], features[1, 0] = 0.0, 0.0
    return features, {"numbers": targets, "labels": np.sign(targets), "none": None}[loss.targets]


def assert_minimise(loss, name, points):
    (domain, searched), (features, targets) = DOMAINS[name], rows(loss)
    np.testing.assert_allclose(domain.project(points), points, atol=1e-12)
    least = LOSSES[loss](searched @ features.T, targets).min(axis=0)
    np.testing.assert_array_less(LOSSES[loss](np.sum(points * features, axis=-1), targets), least + 1e-12)


def test_every_exported_loss_is_searched():
    exported = {kind for kind in vars(an).values() if isinstance(kind, type) and issubclass(kind, an.Loss)}
    # The losses of several classes offer no minimiser.
    several = {an.MulticlassHingeLoss, an.SoftmaxLoss}
    assert not any(kind().provides("best_prediction") for kind in several)
    assert set(map(type, LOSSES)) == exported - {an.Loss, an.ScalarLoss} - several


@pytest.mark.parametrize("name", DOMAINS)
@pytest.mark.parametrize("loss", LOSSES, ids=repr)
def test_no_point_of_a_search_beats_the_minimiser(loss, name):
    """The compiled methods run as plain Python here, since each pair would compile apart."""
    features, targets = rows(loss)
    environment = an.Replay(DOMAINS[name][0], loss, features, targets)
    bound, points = environment.bind(environment.new_game(len(features))), np.empty_like(features)
    for t in range(len(features)):
        bound._table.number, bound.y = t, np.float64(0 if targets is None else targets[t])
        with np.errstate(all="ignore"):
            bound.minimiser(points[t])
    assert_minimise(loss, name, points)


@pytest.mark.parametrize(("loss", "name"), [(an.SquaredLoss(), "ball"), (an.LogisticLoss(), "box")], ids=repr)
def test_no_point_of_a_search_beats_the_compiled_minimiser(loss, name):
    """Greedy plays each minimiser a round later, so one more row shows the last."""
    features, targets = (np.concatenate([each, each[-1:]]) for each in rows(loss))
    result = play(an.Greedy(), an.Replay(DOMAINS[name][0], loss, features, targets))
    assert_minimise(loss, name, result.decision.values[0, 1:])


@pytest.mark.parametrize("name", OF_VARIATION)
@pytest.mark.parametrize(
    ("environment", "words"),
    [
        (an.DriftingRegression(an.Ball(2)), "losses whose variation has a closed form.*DriftingRegression"),
        (an.DriftingClassification(an.Ball(2)), "losses whose variation has a closed form.*DriftingClassification"),
        (an.Tracking(an.Unconstrained(2)), "a domain with a finite"),
    ],
)
def test_variation_is_refused_without_a_closed_form(name, environment, words):
    with pytest.raises(ValueError, match=f"record='{name}' needs {words}"):
        an.simulate(an.OGD(0.1), environment, horizon=5, record=[name])


@pytest.mark.parametrize("name", OF_MINIMISERS)
@pytest.mark.parametrize(
    "environment",
    [
        an.DriftingRegression(an.Unconstrained(2)),
        an.DriftingRegression(an.Ball(2), loss=lambda p, y: ((p - y) ** 4, 4 * (p - y) ** 3)),
    ],
)
def test_minimisers_are_refused_where_they_are_not_known(name, environment):
    with pytest.raises(ValueError, match=f"record='{name}' needs the minimiser of each round's loss"):
        an.simulate(an.OGD(0.1), environment, horizon=5, record=[name])


class Cube(an.Domain):
    """A domain that can only project."""

    diameter = 2 * np.sqrt(3)

    def project_in_place(self, x):
        for j in range(len(x)):
            x[j] = min(max(x[j], -1.0), 1.0)


def test_a_bound_does_without_a_measure_that_the_domain_cannot_give():
    environment = linear(drifting_gradients(20), domain=Cube(3))
    bound = play(an.RestartedOGD(period=4), environment).bound
    np.testing.assert_allclose(bound, 5 * environment.gradient_bound * 2 * np.sqrt(3) * np.sqrt(4))
    with pytest.raises(ValueError, match=r"record='function_variation' needs .*minimise_linear.*Cube"):
        play(an.OGD(), environment, record=["function_variation"])
