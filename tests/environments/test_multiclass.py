"""Several classes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.datasets import load_iris
from sklearn.metrics import hinge_loss, log_loss

import ader_nb as an
from tests.support import play

IRIS = load_iris(as_frame=True)
ORDER = np.random.default_rng(3).permutation(150)
TABLE = ((IRIS.data - IRIS.data.mean()) / 3).iloc[ORDER]
X, Y = TABLE.to_numpy(), IRIS.target.to_numpy()[ORDER]
HINGE = an.Replay(an.Unconstrained(12), an.MulticlassHingeLoss(), TABLE, IRIS.target_names[Y], np.zeros(12))
RECORD = ("decision", "prediction")


def test_the_losses_are_those_of_scikit_learn():
    scores = np.random.default_rng(0).normal(0, 2, (150, 3))
    assert an.MulticlassHingeLoss().evaluate(scores, Y)[0].mean() == pytest.approx(hinge_loss(Y, scores))
    values, slopes = an.SoftmaxLoss().evaluate(scores, Y)
    assert values.mean() == pytest.approx(log_loss(Y, softmax(scores, axis=1)))
    assert_allclose(slopes, softmax(scores, axis=1) - np.eye(3)[Y], atol=1e-15)
    assert_allclose(an.SoftmaxLoss().evaluate([1000.0, 950.0, -1000.0], [0, 2])[0], [np.exp(-50), 2000])


def crammer(variant, C):
    """Section 8 of Crammer et al., with one label for each example. Return the decisions and the mistakes."""
    w, decisions, mistakes = np.zeros((3, 4)), [], []
    for z, r in zip(X, Y, strict=True):
        decisions.append(w.flatten())
        s = max((k for k in range(3) if k != r), key=lambda k: w[k] @ z)
        margin, square = w[r] @ z - w[s] @ z, 2 * z @ z
        loss = max(0, 1 - margin)
        tau = {"hard": loss / square, "I": min(C, loss / square), "II": loss / (square + 1 / (2 * C))}[variant]
        w[r], w[s] = w[r] + tau * z, w[s] - tau * z
        mistakes.append(margin <= 0)
    return decisions, np.cumsum(mistakes)


@pytest.mark.parametrize("variant", ["hard", "I", "II"])
def test_passive_aggressive_is_the_papers_rule(variant):
    result = play(an.PassiveAggressive(0.5, variant), HINGE, record=RECORD)
    decisions, mistakes = crammer(variant, 0.5)
    assert_allclose(result.decision[0], decisions, atol=1e-9)
    assert_array_equal(result.mistakes[0], mistakes)
    assert_allclose(result.prediction[0], np.einsum("tkj,tj->tk", np.reshape(decisions, (-1, 3, 4)), X), atol=1e-9)
    assert result.label.values.tolist() == list(HINGE.classes) == ["setosa", "versicolor", "virginica"]
    assert result.feature.values[5] == "versicolor: sepal width (cm)"


def test_two_classes_give_the_binary_rule_at_twice_the_aggressiveness():
    halves = an.Replay(an.Unconstrained(8), an.MulticlassHingeLoss(), X, Y > 1, np.zeros(8))
    binary = an.Replay(an.Unconstrained(4), an.HingeLoss(), X, Y > 1, np.zeros(4))
    two, one = (play(an.PassiveAggressive(C), each, record=RECORD) for C, each in ((0.25, halves), (0.5, binary)))
    assert_allclose(two.prediction[..., 1] - two.prediction[..., 0], one.prediction, atol=1e-12)
    assert_array_equal(two.mistakes, one.mistakes)


def test_the_mistake_bound_doubles_the_squared_radius():
    u = np.ravel([X[k == Y].mean(0) for k in range(3)])
    result = play(an.PassiveAggressive(2.0), HINGE.replace(comparator=u), record=RECORD)
    losses = 150 * hinge_loss(Y, X @ u.reshape(3, 4).T)
    assert result.mistake_bound[0, -1].item() == pytest.approx(2 * (X**2).sum(1).max() * (u @ u + 4 * losses))
    assert (result.mistakes <= result.mistake_bound).all()


def test_labels_keep_their_names_under_another_loss():
    binary = an.Replay(an.Ball(4), an.HingeLoss(), X[:3], ["yes", "no", "yes"])
    several = binary.replace(domain=an.Ball(8), loss=an.SoftmaxLoss())
    assert (several.classes, several.targets.tolist()) == (("no", "yes"), [1, 0, 1])
    assert several.replace(domain=binary.domain, loss=binary.loss) == binary


def test_softmax_descent_with_weights_and_an_intercept():
    weights, rows = 1 + Y / 2, np.column_stack([X, np.ones(150)])
    replay = an.Replay(an.Ball(15, 50), an.SoftmaxLoss(), X, Y, weights=weights, intercept=True)
    w, expected = np.zeros((3, 5)), []
    for z, y, weight in zip(rows, Y, weights, strict=True):
        expected.append(w.flatten())
        w -= 0.3 * weight * np.outer(softmax(w @ z) - np.eye(3)[y], z)
    assert_allclose(play(an.OGD(0.3), replay).decision[0], expected, atol=1e-12)
    norms = np.linalg.norm(rows, axis=1)
    assert_allclose(
        [replay.gradient_bound, replay.smoothness], [max(weights * norms) * 2**0.5, max(weights * norms**2) / 2]
    )


def test_ader_runs_over_passive_aggressive_on_drifting_classes():
    drifting = an.DriftingClassification(an.Ball(12, 8), 0.2, loss=an.MulticlassHingeLoss(3), drift=an.Switches(2))
    record = ("comparator", "decision", "gradient", "prediction")
    result = play(an.Ader(expert=an.PassiveAggressive()), drifting, horizon=600, replicates=16, record=record)
    assert (result.regret <= result.bound).all() and (result.max_gradient_norm <= 2**0.5 + 1e-12).all()
    assert result.mistakes[:, -1].mean() < 0.55 * 600  # Guessing is wrong two times in three.
    # In round 1 all scores are 0. The gradient is −z for the label, and z for the first other class.
    still = drifting.replace(drift=an.Switches(0))
    first = play(an.Ader(expert=an.PassiveAggressive()), still, horizon=1, replicates=6000, record=record)
    gradients, truths = (first[name].values.reshape(-1, 3, 4) for name in ("gradient", "comparator"))
    labelled_2 = gradients[:, 2].any(1)
    true = np.einsum("rkj,rj->rk", truths, -gradients[:, 2])[labelled_2].argmax(1)
    assert_allclose(np.bincount(true) / len(true), [0.1, 0.1, 0.8], atol=0.03)


def test_classes_that_are_numbered_from_zero_may_be_absent():
    assert_array_equal(HINGE.replace(features=X[:2], targets=[2, 0]).targets, [2, 0])
    assert_array_equal(HINGE.replace(features=X[:3], targets=["10", "9", "2"]).targets, [2, 1, 0])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: HINGE.replace(domain=an.Ball(4)), r"4 columns, but the domain has dim=4.*classes times"),
        (lambda: HINGE.replace(domain=an.Ball(16), comparator=None), "of 4 classes, but targets has 3"),
        (lambda: HINGE.replace(loss=an.SoftmaxLoss(2)), r"dim=12.*must be 8"),
        (lambda: an.SoftmaxLoss(1), "classes must be"),
        (lambda: an.SoftmaxLoss().evaluate([0, 1], 2), "classes from 0 to 1, not 2"),
        (lambda: an.DriftingClassification(an.Ball(6), loss=an.SoftmaxLoss()), r"SoftmaxLoss\(classes="),
        (lambda: an.DriftingClassification(an.Ball(7), loss=an.SoftmaxLoss(3)), "dim=7.*multiple of 3"),
        (lambda: an.DriftingClassification(an.Ball(6), margin=0.1, loss=an.SoftmaxLoss(3)), "margin needs two classes"),
        (lambda: an.DriftingRegression(an.Ball(6), loss=an.SoftmaxLoss(3)), "takes classes"),
    ],
)
def test_what_does_not_fit_is_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()
