"""What the direct compiler makes of a function is what Python does, or it is refused."""

import itertools
import math
from pathlib import Path

import numpy as np
import pytest
from numba import types

from ader_nb.compiler import sources
from ader_nb.compiler.direct import compile_directly, sized

SIGNATURE = (types.float64, types.float64, types.int64, types.float64[:, ::1])


@pytest.fixture(autouse=True)
def this_source(monkeypatch):
    monkeypatch.setitem(sources._SOURCES, __name__, Path(__file__).read_bytes())


def ordered(a, b):
    if a <= b:
        return a, b
    a, b = b, a
    return a, b


def counted(row, holds):
    row[5] += 1.0
    return holds


def constructs(a, b, n, out):
    values, tests, loops = sized(out, 6)[0], out[1], out[2]
    values[0], values[1] = ordered(a, b)
    values[2], values[3], values[4], values[5] = min(a, b, n), max(a, b), -abs(a), n / 2 + n // 2 + int(2.7)
    tests[0], tests[1] = 1.0 if a != b else 0.0, 1.0 if not a > b else 0.0
    tests[2], tests[3] = 1.0 if 0 <= a < b else 0.0, 1.0 if math.isfinite(a) else 0.0
    tests[4] = 1.0 if (n and counted(tests, a > 0.0)) or counted(tests, b > 0.0) else 0.0
    for i in range(1, n):
        n -= 1
        for j in range(out.shape[1]):
            if j == i:
                continue
            if j > i + 1:
                break
            loops[j] += i - n
        if i == 3:
            return


def test_every_construct_means_what_it_does_in_python():
    compiled, numbers = compile_directly(constructs, SIGNATURE), (-1.5, -0.0, 0.0, 2.0, math.inf, math.nan)
    for given in itertools.product(numbers, numbers, (0, 3, 7)):
        found, expected = np.zeros((2, 3, 6))
        compiled(*given, found)
        constructs(*given, expected)
        np.testing.assert_array_equal(found, expected, str(given))


def replaces_an_array(a, b, n, out):
    row = out[0]
    for i in range(n):
        row[0] = a
        row = out[i]


def changes_a_type(a, b, n, out):
    n = a
    out[0, 0] = n


def has_a_step(a, b, n, out):
    for i in range(0, n, 2):
        out[0, i] = a


@pytest.mark.parametrize(
    ("function", "message"),
    [(replaces_an_array, "cannot be replaced"), (changes_a_type, "cannot store"), (has_a_step, "cannot compile")],
)
def test_what_it_would_get_wrong_is_refused(function, message):
    with pytest.raises(TypeError, match=message):
        compile_directly(function, SIGNATURE)
