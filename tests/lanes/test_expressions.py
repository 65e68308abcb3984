"""Arithmetic on whole vectors gives what the same lines give in NumPy."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ader_nb as an
from ader_nb import lanes
from tests.custom.notebook import Notebook
from tests.support import WIDTHS, Probe, run_probe


class Lines(Probe):
    def __init__(self, dim):
        self.x, self.y, self.s, self.shared = lanes.state(dim), lanes.state(dim), lanes.state(), np.linspace(1, 2, dim)
        self.m, self.numbers = lanes.state(8, dim), lanes.state(6)

    def advance(self, first, last):
        x, y, m = self.x, self.y, self.m
        m[0] = 0.5 * x - self.s * y
        m[1][:] = x * y - 2 + self.shared / (1 + y**2)
        m[2] = lanes.where((x > 0) & ~(y >= self.s), -x, np.exp(self.shared) * abs(y))
        m[3] = np.clip(x, -0.5, self.s * self.s) + np.maximum(y, 0) * np.sign(x) + np.sqrt(np.square(y))
        m[4] = x < y
        m[5] = self.s
        m[5] /= self.shared
        m[6] = self.shared * 3
        m[6] -= m[6] * m[0]
        self.numbers[0], self.numbers[1] = x @ (y - self.s * self.shared), np.linalg.norm(x - 2 * y)
        self.numbers[2], self.numbers[3], self.numbers[4] = sum(x > 0) + y.sum(), (x + y).min(), y.max() - min(x)
        self.x -= x[0] * x
        self.y[:] = y / lanes.norm(y) + self.x
        factor = 2.0
        for _ in range(2):
            x[:] = factor * x + 1
            factor += self.s
        self.numbers[5] = lanes.distance(x + 1, y)
        self.y = np.where(y > 0, y / max(abs(y)), self.s * x)


@pytest.mark.parametrize("dim", [1, 5, 37])
def test_the_lines_agree_with_numpy_and_at_every_width(dim):
    random = np.random.default_rng(dim)
    inputs = {"x": random.normal(size=(9, dim)), "y": random.normal(size=(9, dim)), "s": random.normal(size=9)}
    narrow, wide = (run_probe(Lines(dim), 9, width, **inputs) for width in WIDTHS)
    for r in range(9):
        plain = Lines(dim)
        vars(plain).update({name: copy.copy(values[r]) for name, values in inputs.items()})
        plain.advance(0, 0)
        for name in ("x", "y", "m", "numbers"):
            assert_allclose(getattr(wide, name)[r], getattr(plain, name), rtol=1e-13, atol=1e-14, err_msg=name)
            assert_array_equal(getattr(wide, name), getattr(narrow, name))


SOURCE = """
class Mine(an.Learner):
    case: int = 0

    def setup(self, game):
        self.v, self.short = lanes.state(game.dim, initial=0.25), lanes.state(2)

    def update(self, t, loss):
        g = loss.gradient(self.x)
        if self.case == 0:
            self.v[:] = 0.5 * self.v - 0.1 * loss.gradient(self.x)
        elif self.case == 4:
            self.v[:] = self.x - self.short
        elif self.case == 5:
            self.short[:] = g
        elif self.case == 6:
            self.v += self.short @ g
        self.x += self.v
        self.domain.project_in_place(self.x)
"""


@pytest.fixture(scope="module")
def play():
    kind, game = Notebook(SOURCE)["Mine"], an.Tracking(an.Ball(3, 9.0), drift=an.Stationary(start=[1, 0, 0]))
    return lambda case: an.simulate(kind(case), game, horizon=5, replicates=3, checkpoints="all", record="decision")


def test_momentum_reads_as_in_numpy(play):
    x, v, expected = np.zeros(3), np.full(3, 0.25), []
    for _ in range(5):
        expected.append(x)
        v = 0.5 * v - 0.1 * (x - [1, 0, 0])
        x = x + v
    assert_allclose(play(0).decision[0, 0], expected, atol=1e-15)


@pytest.mark.parametrize("case", [4, 5, 6])
def test_unequal_lengths_are_refused(play, case):
    with pytest.raises(ValueError, match=r"broadcast|mismatch"):
        play(case)
