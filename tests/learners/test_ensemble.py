import numpy as np
import pytest
from numpy.testing import assert_allclose

import ader_nb as an
from tests import reference as ref
from tests.support import DOMAINS, assert_matches_reference, assert_same_bits, play, replayed


@pytest.mark.parametrize("surrogate", [False, True])
@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 8, 9, 17])
def test_matches_the_reference_with_any_number_of_experts(count, surrogate):
    steps, reference = np.geomspace(0.01, 0.5, count), ref.improved_ader if surrogate else ref.ader
    learner = an.Ensemble(an.OGD(), steps, surrogate=surrogate)
    assert_matches_reference(learner, *replayed(DOMAINS["ball"], True), reference, steps=steps)


@pytest.mark.parametrize("count", [1, 5, 62, 63, 70])
def test_matches_the_reference_with_any_number_of_experts_on_the_simplex(count):
    steps = np.geomspace(0.01, 300, count)
    learner = an.Ensemble(an.OGD(), steps, surrogate=True)
    assert_matches_reference(learner, *replayed(DOMAINS["simplex"]), ref.improved_ader, steps=steps)


@pytest.mark.parametrize("rate", [None, 0.7])
def test_anytime_rate(rate):
    learner = an.Ader(meta=an.Hedge("anytime"), rate=rate)
    assert_matches_reference(learner, *replayed(DOMAINS["ball"]), ref.ader, meta="anytime", rate=rate)


def test_ader_is_a_recipe():
    environment, steps = replayed(DOMAINS["box"])[0], [0.01, 0.1]
    general = an.Ensemble(an.OGD(), steps, an.Hedge(), surrogate=True)
    assert_same_bits(play(general, environment), play(an.ImprovedAder(steps=steps), environment))


@pytest.mark.parametrize("surrogate", [False, True])
def test_an_expert_that_falls_behind_by_2000_takes_the_weight_back(surrogate):
    # The bold expert loses 1 a round while the sign alternates, and gains 1 a round once it stays.
    g = np.concatenate([(-1.0) ** np.arange(202), np.ones(400)])[:, None]
    environment, options = an.Replay(an.Ball(1), an.LinearLoss(), g, comparator=[0]), {"steps": [1e-9, 5], "rate": 10}
    learner = an.Ensemble(an.OGD(), surrogate=surrogate, **options)
    result = assert_matches_reference(learner, environment, [ref.linear(ref.Ball(1), g)] * 3, ref.ader, **options)
    assert_allclose(result.weights[0, [202, -1]], [[1, 0], [0, 1]], rtol=0, atol=1e-250)


@pytest.mark.parametrize("surrogate", [False, True])
def test_bound_is_the_best_experts_plus_the_price_of_finding_it(surrogate):
    environment, steps, prior = replayed(DOMAINS["ball"])[0], np.array([0.02, 0.2, 1.0]), np.array([0.5, 0.3, 0.2])
    result = play(an.Ensemble(an.OGD(), steps, surrogate=surrogate, prior=prior, rate=0.05), environment)
    T, D, G, P = 120, 3.0, environment.gradient_bound, result.path_length.values[..., None]
    descent = (D**2 + 2 * D * P) / (2 * steps) + steps * T * G**2 / 2
    assert_allclose(result.bound, (descent - np.log(prior) / 0.05 + 0.05 * T * (G * D) ** 2 / 8).min(-1))


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: an.Ader(steps=[0.2, 0.1]), ValueError, r"steps must ascend.*\[0.2, 0.1\]"),
        (lambda: an.Ensemble(an.OGD(), []), ValueError, "steps is empty"),
        (lambda: an.Ader(prior=[1, 0]), ValueError, "prior must be positive"),
        (lambda: an.Ader(rate=-1), ValueError, "rate.*-1"),
        (lambda: an.Ader(loss_range=0), ValueError, "loss_range.*0"),
        (lambda: an.Ader(expert=an.OGD), TypeError, "expert is the class OGD"),
        (lambda: an.Ader(expert=an.Ader()), ValueError, "cannot be an expert"),
        (lambda: an.Ader(expert=an.OGD(start=[0])), ValueError, "give start and dynamics to Ader"),
        (lambda: an.Ader(meta="hedge"), TypeError, "meta.*'hedge'"),
        (lambda: an.Ensemble(an.OGD(), [1], surrogate="yes"), TypeError, "surrogate.*'yes'"),
    ],
)
def test_bad_arguments(build, error, message):
    with pytest.raises(error, match=message):
        build()
