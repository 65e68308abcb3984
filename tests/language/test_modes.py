"""How a mode is chosen, and that Python mode works wherever compiled code does."""

import json
import pickle

import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal

import ader_nb as an
from ader_nb import limits
from tests.language.harness import BALL, DATA, FEATURES, assert_as_numpy, by_numpy, learner, play


class Plain(an.Learner):
    step: float = 0.1

    def setup(self, game):
        self.total, self.rounds = np.zeros(game.dim), 0

    def update(self, t, loss):
        self.total, self.rounds = self.total + loss.gradient(self.x), self.rounds + 1
        self.x = self.domain.project(-self.step * np.tanh(self.total / self.rounds))

    def records(self):
        return {"rounds": self.rounds}


class Branching(Plain):
    def update(self, t, loss):
        if loss.value(self.x) > -np.inf:
            super().update(t, loss)


class Growing(Plain):
    def setup(self, game):
        self.seen, self.rounds = [], 0

    def update(self, t, loss):
        self.seen.append(loss.gradient(self.x))
        self.rounds += 1
        self.x = self.domain.project(-self.step * (2 * scipy.special.expit(2 * np.mean(self.seen, axis=0)) - 1))


THREE = [Plain(), Branching(), Growing()]


def test_each_learner_gets_its_own_mode_and_one_warning_names_the_line():
    with pytest.warns(RuntimeWarning, match=r"Growing.update, line \d+ \(`self.seen.append") as caught:
        result = an.simulate([*THREE, an.OGD(0.1)], DATA, record="decision")
    modes = {"Plain": "lanes", "Branching": "scalar", "Growing": "python", "OGD": "lanes"}
    assert json.loads(result.attrs["modes"]) == an.Study([*THREE, an.OGD(0.1)], DATA).modes == modes
    assert [each.filename for each in caught] == [__file__]
    assert_array_equal(result.decision[0], result.decision[1])
    assert_allclose(result.decision[2], result.decision[0], atol=1e-14)
    assert_array_equal(result.rounds[:3, 0], [range(1, 7)] * 3)


@pytest.mark.parametrize(
    ("part", "mode", "line"), [(Branching(), "lanes", "if loss.value"), (Growing(), "scalar", "append")]
)
def test_a_mode_that_insists_names_the_line(part, mode, line):
    with pytest.raises(TypeError, match=f"mode='{mode}' cannot run .*{line}"):
        an.simulate(part, DATA, mode=mode)


def test_only_the_replicates_that_compiled_code_cannot_finish_go_to_python():
    source = learner(
        "self.v = np.zeros(2)", "if t == 1 and g[0] > 0:\n    self.v = np.ones(3)\nself.out[0] += self.v.sum()"
    )
    with pytest.warns(RuntimeWarning, match="some replicates .* `v` changes its length"):
        assert_as_numpy(source, "auto")
    assert len(np.unique(by_numpy(source)[1][:, -1, 0])) == 2
    with pytest.raises(TypeError, match="changes its length"):
        play(source, "scalar")


@pytest.mark.parametrize("value", ["np.ones(2, np.float32)", "np.float32(1)"])
def test_single_precision_rounds_as_in_numpy(value):
    with pytest.warns(RuntimeWarning, match="float32"):
        assert_as_numpy(learner(f"self.v = {value}", "self.v = self.v / 3\nself.out[0] = self.v.sum()"), "auto")


def test_plain_state_that_would_not_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "usable_memory", lambda: 2e7)
    with pytest.raises(ValueError, match="the state of Mine, at least 1,000,0"):
        play(learner("self.big = np.zeros(10**6)", "self.big[t] = g[0]"))


def test_pythons_own_floats_raise_as_in_python():
    with pytest.raises(ZeroDivisionError):
        play(learner("self.total = 0.0", "self.out[0] = 1 / self.total"))


def test_queries_of_a_kept_loss_are_counted():
    source = learner("self.past = []", "for f in self.past:\n    f.gradient(self.x)\nself.past.append(loss)")
    assert_array_equal(play(source, "python").gradient_queries, sum(range(1, 7)))


def test_scratch_memory_grows_as_needed():
    assert_as_numpy(learner("", "big = np.arange(300_000) * g[0]\nself.out[0] = big[-t]"), "lanes")


@pytest.mark.parametrize(
    "wrap", [an.Doubling, lambda inner: an.Delayed(inner, 1), lambda inner: an.Ensemble(inner, [0.1, 0.5])]
)
def test_python_within_the_librarys_learners(wrap):
    compiled, python = (
        an.simulate(wrap(part), DATA, record="decision", mode=mode)
        for part, mode in [(Plain(), "lanes"), (Growing(), "python")]
    )
    assert_allclose(python.decision, compiled.decision, atol=1e-14)


def test_python_in_a_stored_summary_of_a_sweep(tmp_path):
    def run(kind, **options):
        return an.sweep(
            lambda step: an.Study({"it": kind(step)}, DATA), {"step": [0.1, 0.2]}, keep="summary", **options
        )

    for _ in range(2):
        assert_allclose(run(Growing, mode="python", store=tmp_path / "s.zarr").loss, run(Plain).loss, rtol=1e-9)


def test_bits_do_not_depend_on_the_width_or_on_packing():
    def build(step, replicates=3):
        return an.Study(Plain(step), DATA, replicates=replicates)

    swept = an.sweep(build, {"step": np.linspace(0.1, 1, 100)})
    assert_array_equal(swept.loss[-1, 0, 0], an.simulate(**vars(build(1.0, 1))).loss[0, 0, -1])


class Fickle(Plain):
    def update(self, t, loss):
        super().update(t, loss)
        if t == 3:
            self.total = np.append(self.total, 0.0)
            self.total = self.total[:-1]


@pytest.mark.filterwarnings("ignore:.*plain Python")
@pytest.mark.parametrize(("part", "mode"), [(Plain(), "lanes"), (Growing(), "python"), (Fickle(), "python")])
def test_online_in_each_mode_survives_a_failure_and_a_pickle(part, mode):
    online = an.Online(part, BALL, horizon=6)
    for t, g in enumerate(FEATURES[0], 1):
        with pytest.raises(ZeroDivisionError):
            online.update(lambda x: 1 / 0)
        online.update(g)
        online = pickle.loads(pickle.dumps(online))
        assert_allclose(online.predict(), -0.1 * np.tanh(FEATURES[0, :t].mean(0)), atol=1e-14)
    assert online.mode == mode


def test_an_expert_changes_only_its_own_gradient():
    class Shrinking(an.Learner):
        def update(self, t, loss):
            g = loss.gradient(self.x)
            g *= 0.1
            self.x = self.domain.project(self.x - g)

    linear = an.Replay(BALL, an.LinearLoss(), FEATURES)
    mixed, alone = (
        an.simulate(each, linear, record="decision") for each in (an.Mixture([Shrinking(), Shrinking()]), Shrinking())
    )
    assert_allclose(mixed.decision, alone.decision, atol=1e-14)


def test_a_domain_and_an_environment_in_plain_numpy():
    class Triangle(an.Domain):
        diameter = 2**0.5

        def project(self, v):
            ordered = np.sort(v)[::-1]
            shifts = (np.cumsum(ordered) - 1) / np.arange(1, len(v) + 1)
            return np.maximum(v - shifts[ordered > shifts][-1], 0)

    class Rows(an.Environment):
        def setup(self, game):
            self.u = np.eye(4)[0]

        def reveal(self, t, x):
            self.row = FEATURES[0, t - 1]

        def value(self, x):
            return self.row @ x

        def gradient(self, x):
            return self.row

    expected = an.simulate(an.OGD(0.3), an.Replay(an.Simplex(4), an.LinearLoss(), FEATURES[0], comparator=np.eye(4)[0]))
    for mode in ("scalar", "python"):
        assert_allclose(
            an.simulate(an.OGD(0.3), Rows(Triangle(4)), horizon=6, mode=mode).regret, expected.regret, atol=1e-13
        )
