"""Within the stated limits, a change of units by powers of two changes a result's units and nothing else."""

import dataclasses
import math

import numpy as np
import pytest

import ader_nb as an
from ader_nb.limits import LARGEST_RADIUS, LARGEST_SCALE, SMALLEST_SCALE
from tests.test_checks import DIM, adversary, build, exported

HORIZON = 100
LOW, HIGH = math.ceil(math.log2(SMALLEST_SCALE)), math.floor(math.log2(LARGEST_SCALE))
WIDEST = math.floor(math.log2(LARGEST_RADIUS))


#: Its rule starts a sum of squared gradients at 1, and compares lengths with squared lengths.
NOT_SCALE_FREE = {"AdaptiveOptimisticOGD"}
#: The arguments that have units, as powers of a length and of a gradient.
UNITS = {
    "step": (1, -1),
    "steps": (1, -1),
    "C": (1, -1),
    "rate": (-1, -1),
    "switching_cost": (0, 1),
    "noise": (0, 1),
    "epsilon": (1, 0),
    "delta": (0, 2),
}
#: For the learners whose defaults ignore the units.
GIVEN = {"DynamicFixedShare": {"step": 0.125, "rate": 0.125}, "PassiveAggressive": {"C": 1.0}}


def in_units(name, length, slope):
    learner = build(name).replace(**GIVEN.get(name, {}))
    given = {field.name: getattr(learner, field.name) for field in dataclasses.fields(learner)}
    return learner.replace(
        **{
            key: given[key] * length**a * slope**b
            for key, (a, b) in UNITS.items()
            if isinstance(given.get(key), float | np.ndarray)
        }
    )


def signs(domain, slope):
    return adversary(an.RandomSigns, domain, 3.5 * domain.diameter, slope)


def on_a_ball(length, slope):
    return signs(an.Ball(DIM, length / 2, length / 8), slope)


def on_the_simplex(length, slope):
    return signs(an.Simplex(DIM), slope)


def tracking(length, slope):
    return an.Tracking(an.Ball(DIM, length / 2, length / 8), drift=an.Switches(3))


def exponents(game):
    """Pairs (log₂ D, log₂ G): the corners of what is allowed, and seeded ones inside."""
    drawn = np.random.default_rng(16).integers(LOW // 2, HIGH // 2, (3, 2)).tolist()
    if game is tracking:
        return [(k, k) for k in (LOW // 2, HIGH // 2, *drawn[0])]
    if game is on_the_simplex:
        return [(0, k) for k in (LOW, HIGH - 1, *drawn[0])]
    return [(LOW + 1, -1), (LOW + 1, HIGH), (0, LOW), (0, HIGH), (WIDEST, LOW), (WIDEST, HIGH - WIDEST), *drawn]


def play(name, game, length, slope):
    learner, environment = in_units(name, length, slope), game(length, slope)
    return an.simulate(learner, environment, horizon=HORIZON, replicates=16, record="decision", threads=1)


def assert_rescaled(scaled, plain, length, slope):
    units = {"decision": length, "path_length": length, "max_gradient_norm": slope}
    for name, unit in (units | dict.fromkeys(["loss", "regret", "bound"], length * slope)).items():
        where = f"{name} at D = 2^{math.log2(length)}, G = 2^{math.log2(slope)}"
        np.testing.assert_allclose(scaled[name] / unit, plain[name], 1e-9, 1e-9, err_msg=where)


@pytest.mark.parametrize("name", [name for name in exported(an.Learner) if name not in NOT_SCALE_FREE])
def test_a_learner_does_not_mind_the_units(name):
    """The pairings are those of test_checks.py, so this compiles nothing more."""
    played = 0
    for game in (on_a_ball, tracking, on_the_simplex):
        if game is on_the_simplex and played:
            break
        try:
            plain = play(name, game, 1.0, 1.0)
        except ValueError as refusal:
            assert " needs " in str(refusal)
            continue
        played += 1
        for length, slope in 2.0 ** np.array(exponents(game)):
            assert_rescaled(play(name, game, length, slope), plain, length, slope)
    assert played


@pytest.mark.parametrize("exponent", [LOW + 1, -300, 400, HIGH - 1])
def test_passive_aggressive_does_not_mind_the_units_of_the_features(exponent):
    def losses(unit):
        rng = np.random.default_rng(16)
        features = rng.choice([-1.0, 1.0], (30, 2)) * rng.uniform(0.25, 1, (30, 2))
        game = an.Replay(an.Unconstrained(2), an.HingeLoss(), unit * features, np.sign(features[:, 0]))
        return an.simulate(an.PassiveAggressive(variant="hard"), game, replicates=3).loss

    np.testing.assert_allclose(losses(2.0**exponent), losses(1.0), rtol=1e-9)


@pytest.mark.parametrize("name", exported(an.Learner))
def test_a_game_just_outside_the_limits_is_refused(name):
    for pair in [(LOW - 1, 10), (10, LOW - 1), (LOW // 2, LOW // 2 - 1), (0, HIGH + 1), (WIDEST, HIGH - WIDEST + 1)]:
        with pytest.raises(ValueError, match=r"e-150 to 1e\+150"):
            an.Study(build(name), on_a_ball(*2.0 ** np.array(pair)), horizon=HORIZON)
