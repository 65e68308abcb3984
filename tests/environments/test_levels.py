"""On a simplex, a level that is common to all forecasts and the target changes no loss, and so must change no run."""

import os

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ader_nb as an
from tests import reference as ref
from tests.support import play
from tests.test_checks import build, exported

DIM, HORIZON = 4, 40


def forecasts(seed, level=0.0, loss=an.SquaredLoss()):  # noqa: B008
    """The level may differ from row to row."""
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=HORIZON)
    guesses = truth[:, None] + rng.normal(size=(HORIZON, DIM)) * rng.uniform(0.1, 1.5, DIM)
    levels = level * rng.uniform(0.5, 1.5, HORIZON)
    return an.Replay(an.Simplex(DIM), loss, guesses + levels[:, None], truth + levels, np.eye(DIM)[0])


# One for each way in which a rule reads a gradient's size: through G, in each round, and summed. All the others see the
# same gradients and constants. They take minutes to compile, so they are played only if EVERY_LEARNER is set.
NAMES = exported(an.Learner) if os.environ.get("EVERY_LEARNER") else ["Ader", "PassiveAggressive", "AdaGradNorm"]


@pytest.mark.filterwarnings("ignore:OnlineNewtonStep will hardly move")
@pytest.mark.parametrize("name", NAMES)
def test_a_common_level_changes_no_learners_run(name):
    try:
        an.Study(learner := build(name), forecasts(0))
    except ValueError as refusal:
        assert len(NAMES) > 3
        pytest.skip(str(refusal))
    for seed, level in enumerate([1000.0, -1000.0, 3.0, 1e4]):
        plain, raised = (play(learner, forecasts(seed, each), replicates=1) for each in (0.0, level))
        assert name == "Constant" or np.ptp(plain.decision.values[0], axis=0).max() > 0.01
        for each in ("decision", "loss", "regret", "max_gradient_norm"):
            assert_allclose(raised[each], plain[each], rtol=1e-7, atol=1e-8, equal_nan=False, err_msg=each)


@pytest.mark.parametrize("loss", [an.SquaredLoss(), an.HuberLoss(0.5), an.EpsilonInsensitiveLoss()], ids=repr)
def test_a_common_level_changes_no_constant(loss):
    plain, raised = (vars(forecasts(0, each, loss).new_game(HORIZON).constants) for each in (0.0, 1000.0))
    assert raised.pop("loss") == plain.pop("loss") and raised == pytest.approx(plain, rel=1e-9, nan_ok=True)


def test_the_recorded_gradient_is_whole_and_its_bound_is_within_the_plane():
    rows = np.random.default_rng(0).normal(5.0, 1.0, (HORIZON, DIM))
    rows[7] = 1e9 + 0.1
    within = rows - rows.mean(axis=1, keepdims=True)
    within[7] = 0.0
    environment = an.Replay(an.Simplex(DIM), an.LinearLoss(), rows)
    result = play(an.OGD(), environment, replicates=1, record=("decision", "gradient"))
    assert_array_equal(result.gradient[0], environment.features)
    assert_allclose([environment.gradient_bound, *result.max_gradient_norm], np.linalg.norm(within, axis=1).max())
    assert_allclose(result.loss[0], np.cumsum(np.sum(rows * result.decision[0].values, axis=1)))


class Peeking(an.OGD):
    def update(self, t, loss):
        loss.gradient(self.x)
        super().update(t, loss)


def test_a_users_query_does_not_change_the_gradient_that_the_library_gets_next():
    data, x, simplex = forecasts(0, 5.0), np.full(DIM, 1 / DIM), ref.Simplex(DIM)
    decisions = play(Peeking(0.05), data, replicates=1).decision.values[0]
    for z, y, played in zip(data.features, data.targets, decisions, strict=True):
        assert_allclose(played, x, atol=1e-12)
        x = simplex.project(x - 0.05 * (z @ x - y) * z)


def test_online_takes_the_level_out_of_the_gradients_that_it_is_given():
    gradients = np.random.default_rng(1).normal(size=(20, DIM))
    plain, raised = (an.Online(an.AdaGradNorm(), an.Simplex(DIM), gradient_bound=5.0) for _ in range(2))
    for g in gradients:
        plain.update(g)
        raised.update(g + 1000)
        assert_allclose(raised.predict(), plain.predict(), rtol=0, atol=1e-10)


def test_forecasts_that_all_agree_leave_nothing_to_learn():
    with pytest.raises(ValueError, match=r"bound G.*no row that is played can tell"):
        an.Study(an.OGD(), an.Replay(an.Simplex(2), an.SquaredLoss(), [[0.1, 0.1], [3.0, 3.0]], [0.0, 1.0]))
