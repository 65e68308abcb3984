"""Moving comparators for every loss, against Clarabel."""

import itertools
import queue
import signal
import threading

import cvxpy as cp
import numpy as np
import pytest

import ader_nb as an
from ader_nb.solvers.path import paths, pooling
from ader_nb.solvers.rounds import Rounds
from ader_nb.solvers.switching import branching
from tests.hindsight.oracle import optimum, round_losses
from tests.hindsight.test_fixed import LOSSES, pinball


class Elastic(an.Loss):
    """A kink between two curved pieces."""

    def value(self, prediction, target):
        return abs(prediction - target) + (prediction - target) ** 2

    def slope(self, prediction, target):
        return np.sign(prediction - target) + 2 * (prediction - target)


def poisson(prediction, target):
    return np.exp(prediction) - target * prediction, np.exp(prediction) - target


#: Each loss, and what the oracle takes for it. None is tracking.
ALL = {
    **{type(loss).__name__: (loss, loss) for loss in (an.LinearLoss(), an.LogWealthLoss(), *LOSSES)},
    "tracking": (None, None),
    "pinball": (an.ScalarLoss(pinball), lambda p, y: cp.maximum(0.1 * (p - y), 0.9 * (y - p))),
    "elastic": (Elastic(), lambda p, y: cp.abs(p - y) + cp.square(p - y)),
    "poisson": (an.ScalarLoss(poisson), lambda p, y: cp.exp(p) - cp.multiply(y, p)),
}
#: Rounds, dimension and budget.
CASES = {
    "plain": (40, 3, 2.0),
    "zero rows": (30, 2, 1.0),
    "ties": (30, 3, 3.0),
    "slack budget": (12, 2, 1e3),
    "tiny budget": (20, 3, 1e-9),
    "no budget": (20, 3, 0.0),
    "one round": (1, 3, 1.0),
    "one column": (30, 1, 2.5),
    "weights": (30, 3, 2.0),
    "pooled": (300, 3, 1.0),
}


def domain_of(shape, dim):
    if shape == "ball":
        return an.Ball(dim, 1.5, np.linspace(0.3, -0.4, dim))
    return an.Box(dim, [-1.0, 0.5, 0.0][:dim], [0.5, 0.5, 2.0][:dim]) if shape == "box" else an.Simplex(dim)


def data(loss, rounds, dim, seed, case="plain"):
    random = np.random.default_rng(seed)
    z = random.normal(size=(rounds, dim))
    y = np.sum(z * np.repeat(random.normal(size=(3, dim)), rounds // 3 + 1, 0)[:rounds], 1) / 2
    y += 0.3 * random.normal(size=rounds)
    if case == "zero rows":
        z[random.random(rounds) < 0.4] = 0.0
    if case == "ties":
        z, y = np.sign(z), np.round(y)
    if isinstance(loss, an.LogWealthLoss):
        z = np.exp(z / 2)
    kind = getattr(loss, "targets", "none")
    return z, None if kind == "none" else np.where(y > 0, 1.0, -1.0) if kind == "labels" else y


def summed(loss, z, y, u, weights=1.0):
    return np.sum(weights * (np.sum((u - z) ** 2, 1) / 2 if loss is None else loss.evaluate(np.sum(z * u, 1), y)[0]))


def solve(domain, loss, z, y, budget, weights=1.0):
    """Solve, and check that the comparator is allowed, has the loss that is claimed, and is certified."""
    best = paths.best_paths(domain, Rounds.of(loss, z, y, weights), budget, comparators=True)[0]
    u = domain.check_members("comparator", best.comparator)
    assert np.linalg.norm(np.diff(u, axis=0), axis=1).sum() <= budget * (1 + 1e-12) + 1e-14
    assert best.loss == pytest.approx(summed(loss, z, y, u, weights), rel=1e-10, abs=1e-12)
    assert best.gap <= 1e-5
    return best


def assert_brackets(best, other):
    """Clarabel's own tolerance is 1e-8, on each of its constraints too."""
    slack = 3e-7 * (1 + abs(other))
    assert best.lower_bound - slack <= other <= best.loss + slack


def shapes(name):
    return ["simplex"] if name == "LogWealthLoss" else ["ball", "box", "simplex"]


@pytest.mark.parametrize(("name", "shape"), [(name, shape) for name in ALL for shape in shapes(name)])
def test_a_path_agrees_with_clarabel(name, shape):
    loss, other = ALL[name]
    for seed, (case, (rounds, dim, budget)) in enumerate(CASES.items()):
        domain, (z, y) = domain_of(shape, dim), data(loss, rounds, dim, seed, case)
        weights = np.resize([1.0, 0.0, 0.01, 5.0], rounds) if case == "weights" else 1.0
        assert_brackets(solve(domain, loss, z, y, budget, weights), optimum(domain, other, z, y, budget, weights))


@pytest.mark.parametrize("loss", [an.LinearLoss(), an.SquaredLoss(), an.AbsoluteLoss()], ids=repr)
def test_a_budget_below_rounding_is_as_good_as_none(loss):
    domain, (z, y) = an.Ball(3), data(loss, 30, 3, 0)
    still = optimum(domain, loss, z, y, 0.0)
    for budget in (1e-20, 1e-30, 1e-320):
        assert_brackets(solve(domain, loss, z, y, budget), still)


@pytest.mark.parametrize("shape", ["ball", "box"])
@pytest.mark.parametrize("loss", LOSSES, ids=repr)
def test_columns_whose_sizes_differ_by_1e15(loss, shape):
    """A huge column's coordinate moves for nothing and meets no limit, which Clarabel can be told in so many words."""
    domain = an.Ball(3) if shape == "ball" else an.Box(3, -1.0, 2.0)
    z, y = data(loss, 30, 3, 1)
    z[::2, 0] = 0.0
    best = solve(domain, loss, z * [1e15, 1.0, 1.0], y, 0.5)
    rest = an.Ball(2) if shape == "ball" else an.Box(2, -1.0, 2.0)
    assert_brackets(best, optimum(rest, loss, z[:, 1:], y, 0.5, np.resize([1.0, 0.0], 30)))
    best = solve(domain, loss, z * [1e-15, 1.0, 1.0], y, 0.5)
    assert_brackets(best, optimum(rest, loss, z[:, 1:], y, 0.5))


@pytest.mark.parametrize("budget", [3.0, 30.0])
def test_a_huge_column_on_the_simplex(budget):
    """Where the column is not 0, its coordinate all but vanishes, and moves the prediction one way for nothing."""
    z, y = data(an.AbsoluteLoss(), 30, 3, 0)
    z[::2, 0] = 0.0
    best = solve(an.Simplex(3), an.AbsoluteLoss(), z * [1e15, 1.0, 1.0], y, budget)
    u, push = cp.Variable((30, 3), nonneg=True), cp.Variable(30, nonneg=True)
    errors = cp.sum(cp.multiply(z, u), axis=1) + cp.multiply(z[:, 0], push) - y
    limits = [cp.sum(u, axis=1) == 1, u[1::2, 0] == 0, cp.sum(cp.norm(u[1:] - u[:-1], axis=1)) <= budget]
    problem = cp.Problem(cp.Minimize(cp.norm1(errors)), limits)
    assert_brackets(best, problem.solve(cp.CLARABEL, canon_backend=cp.SCIPY_CANON_BACKEND))


@pytest.mark.parametrize("loss", [an.SquaredLoss(), an.AbsoluteLoss()], ids=repr)
def test_two_huge_columns_on_the_simplex(loss):
    """Each moves the prediction one way for nothing. Three replicates are solved together."""
    z, y = (np.array(each) for each in zip(*(data(loss, 30, 4, seed) for seed in (92, 175, 715)), strict=True))
    together = paths.best_paths(an.Simplex(4), Rounds.of(loss, z * [1e15, 1e15, 1.0, 1.0], y), 0.5)
    for r in range(3):
        best = solve(an.Simplex(4), loss, z[r] * [1e15, 1e15, 1.0, 1.0], y[r], 0.5)
        assert (best.loss, best.lower_bound) == (together.loss[r], together.lower_bound[r])
        u = cp.Variable((30, 4), nonneg=True)
        limits = [cp.sum(u[:, 2:], axis=1) == 1, cp.sum(cp.norm(u[1:, 2:] - u[:-1, 2:], axis=1)) <= 0.5]
        problem = cp.Problem(
            cp.Minimize(cp.sum(round_losses(loss, cp.sum(cp.multiply(z[r], u), axis=1), y[r]))), limits
        )
        assert_brackets(best, problem.solve(cp.CLARABEL, canon_backend=cp.SCIPY_CANON_BACKEND))


@pytest.mark.parametrize("shape", ["ball", "box"])
def test_two_huge_columns_about_a_centre_that_is_not_0(shape):
    """Their coordinates stay near 0, which leaves the others a slice of the domain."""
    domain = an.Ball(4, 1.3, [0.3, -0.4, 0.0, 0.0]) if shape == "ball" else an.Box(4, -1.0, 2.0)
    rest = an.Ball(2, 1.2) if shape == "ball" else an.Box(2, -1.0, 2.0)
    loss, (z, y) = an.SquaredLoss(), data(an.SquaredLoss(), 30, 4, 0)
    z[::2, :2] = 0.0
    best = solve(domain, loss, z * [1e15, 1e15, 1.0, 1.0], y, 0.5)
    assert_brackets(best, optimum(rest, loss, z[:, 2:], y, 0.5, np.resize([1.0, 0.0], 30)))


@pytest.mark.parametrize("domain", [an.Ball(3, 5.0), an.Box(3, -5.0, 5.0), an.Box(3, -2.0, 5.0)], ids=repr)
@pytest.mark.parametrize("loss", [an.SquaredLoss(), an.AbsoluteLoss(), an.LogisticLoss()], ids=repr)
def test_a_column_of_unix_time_in_nanoseconds(loss, domain):
    z, y = data(loss, 200, 3, 2)
    z[:, 0] = 1.7e18 + 8.64e13 * np.arange(200)
    best, free = (
        an.best_comparator(an.Replay(each, loss, z, y), path_budget=0) for each in (domain, an.Unconstrained(3))
    )
    assert best.gap <= 1e-5 and best.loss.item() == pytest.approx(free.loss.item(), rel=1e-5)
    assert_brackets(best, optimum(domain, loss, z / [1e18, 1.0, 1.0], y, 0.0))


@pytest.mark.parametrize("loss", LOSSES[:4], ids=repr)
def test_a_perfect_fit_is_certified(loss):
    z, _ = data(loss, 120, 3, 3)
    assert solve(an.Ball(3), loss, z, z @ [0.1, -0.5, 0.3], 60.0).loss < 1e-8


@pytest.mark.parametrize("name", ["HingeLoss", "pinball", "elastic"])
def test_the_comparator_is_labelled_and_each_replicate_has_its_own(name):
    (loss, other), domain = ALL[name], an.Ball(2)
    z, y = data(loss, 25, 2, 4)
    best = an.best_comparator(an.Replay(domain, loss, z, [y, y[::-1]], gradient_bound=99.0), path_budget=1.5)
    assert best.comparator.dims == ("replicate", "time", "coordinate") and (best.path_length <= 1.5).all()
    for r, targets in enumerate([y, y[::-1]]):
        assert_brackets(best.isel(replicate=r), optimum(domain, other, z, targets, 1.5))


@pytest.mark.parametrize("name", ["LinearLoss", "SquaredLoss", "tracking", "LogisticLoss", "elastic"])
def test_a_replicate_has_the_same_bits_alone_and_in_a_batch(name):
    loss, domain = ALL[name][0], an.Box(3)
    z, y = zip(*(data(loss, 30, 3, seed) for seed in range(7)), strict=True)
    rounds = Rounds.of(loss, np.array(z) * np.logspace(-1, 1, 7)[:, None, None], None if y[0] is None else np.array(y))
    for budget in (0.0, 2.0):
        together = paths.best_paths(domain, rounds, budget, comparators=True)
        for r in range(7):
            alone = paths.best_paths(domain, rounds[[r]], budget, comparators=True)
            for field, values in vars(alone).items():
                np.testing.assert_array_equal(values[0], vars(together)[field][r])


@pytest.mark.parametrize("shape", ["ball", "box", "simplex"])
def test_plain_python_with_its_index_checks_gives_the_same_bits(shape, monkeypatch):
    rounds = Rounds.of(an.HuberLoss(0.3), *data(an.HuberLoss(), 8, 3, 5))
    compiled = paths.best_paths(domain_of(shape, 3), rounds, 1.0, comparators=True)
    monkeypatch.setattr(pooling, "compiled_solver", lambda dim: pooling._solve_all)
    plain = paths.best_paths(domain_of(shape, 3), rounds, 1.0, comparators=True)
    np.testing.assert_array_equal(plain.comparator, compiled.comparator)


def test_an_interrupt_stops_the_solver(ctrl_c, monkeypatch):
    solver, losses = pooling.compiled_solver(0), queue.Queue()

    def interrupted(*arguments):
        threading.Timer(0.05, signal.pthread_kill, (threading.main_thread().ident, signal.SIGINT)).start()
        solver(*arguments)
        losses.put(arguments[-2][0, pooling.LOSS])

    monkeypatch.setattr(pooling, "compiled_solver", lambda dim: interrupted)
    z = np.random.default_rng(0).normal(size=(200, 300))
    with pytest.raises(KeyboardInterrupt):
        an.best_comparator(an.Replay(an.Ball(300), an.LinearLoss(), z), path_budget=5.0)
    assert losses.get(timeout=30) == np.inf


def test_a_concave_loss_is_refused():
    def concave(prediction, target):
        return -((prediction - target) ** 2), -2 * (prediction - target)

    replay = an.Replay(an.Ball(2), concave, *data(an.SquaredLoss(), 20, 2, 6), gradient_bound=99.0)
    for limit in ({"path_budget": 1.0}, {"switches": 1}):
        with pytest.raises(ValueError, match="must be convex"):
            an.best_comparator(replay, **limit)


def switching(domain, loss, z, y, switches):
    best = an.best_comparator(an.Replay(domain, loss, z, y, gradient_bound=99.0), switches=switches)
    u = domain.check_members("comparator", best.comparator.values)
    assert np.diff(u, axis=0).any(1).sum() <= switches
    assert best.loss.item() == pytest.approx(summed(loss, z, y, u), rel=1e-9)
    return best


@pytest.mark.parametrize(
    ("name", "shape"),
    [("SquaredLoss", "ball"), ("HingeLoss", "box"), ("LogWealthLoss", "simplex"), ("pinball", "ball")],
)
def test_switches_agree_with_brute_force(name, shape):
    (loss, other), domain = ALL[name], domain_of(shape, 2)
    z, y = data(loss, 9, 2, 7)
    costs = {
        (a, b): optimum(domain, other, z[a:b], None if y is None else y[a:b], 0.0)
        for a, b in itertools.combinations(range(10), 2)
    }
    for switches in (1, 2, 5, 7, 8, 20):
        cuts = itertools.combinations(range(1, 9), min(switches, 8))
        best = switching(domain, loss, z, y, switches)
        assert_brackets(best, min(sum(costs[pair] for pair in itertools.pairwise((0, *c, 9))) for c in cuts))
        assert best.gap <= 1e-5


@pytest.fixture(scope="module")
def regression():
    """Data, and the least loss with 4 switches in a domain too large to matter, by dynamic programming."""
    z, y = data(an.SquaredLoss(), 90, 2, 8)
    costs = np.full((91, 91), np.inf)
    for a, b in itertools.combinations(range(91), 2):
        costs[a, b] = np.sum((z[a:b] @ np.linalg.lstsq(z[a:b], y[a:b])[0] - y[a:b]) ** 2) / 2
    least = costs[0]
    for _ in range(4):
        least = (least[:, None] + costs).min(0)
    return z, y, least[-1]


def test_switches_agree_with_segmented_least_squares(regression):
    z, y, least = regression
    best = switching(an.Ball(2, 1e3), an.SquaredLoss(), z, y, 4)
    assert_brackets(best, least)
    assert best.gap <= 1e-5


def test_a_search_that_runs_out_of_work_gives_true_bounds_and_a_warning(regression, monkeypatch):
    z, y, least = regression
    monkeypatch.setattr(branching, "MOST_SEGMENT_WORK", 2e6)
    with pytest.warns(RuntimeWarning, match="certified only to a relative gap"):
        best = switching(an.Ball(2, 1e3), an.SquaredLoss(), z, y, 4)
    assert 0 < best.lower_bound < least <= best.loss
