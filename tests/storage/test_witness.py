"""A study plays with the values that it was built with, and a store is refused when what a part reads has changed."""

import sys
import types

import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr
from numpy.testing import assert_allclose

import ader_nb as an
from ader_nb.storage import folders
from tests.custom.notebook import Notebook

GAME = an.SwitchingAdversary(an.Ball(3))
SOURCE = """
RATE, RATES, OPTIONS = 0.0, np.zeros(1), {{"rate": 0.0}}

class Mine(an.Learner):
    factor = 0.0

    def setup(self, game):
        self.rates = RATES

    def update(self, t, loss):
        self.x -= ({}) * loss.gradient(self.x)

    def bound(self, game, sums):
        return 100 + RATE + 0 * sums.time
"""


@pytest.mark.parametrize("mode", ["auto", "python"])
@pytest.mark.parametrize(
    ("reads", "sets"),
    [
        ("RATE", "RATE"),
        ("self.factor", "Mine.factor"),
        ("RATES[0]", "RATES[0]"),
        ("self.rates[0]", "RATES[0]"),
        ("OPTIONS['rate']", "OPTIONS['rate']"),
    ],
)
def test_each_point_of_a_sweep_plays_its_own_value(reads, sets, mode):
    notebook = Notebook(SOURCE.format(reads))

    def build(rate):
        return an.Study(notebook.run(f"{sets} = {rate}")["Mine"](), GAME, horizon=2, replicates=3, record="decision")

    result = an.sweep(build, {"rate": [0.1, 0.2]}, mode=mode).isel(learner=0, replicate=0)
    assert_allclose(result.decision[:, 0], [-0.1, -0.2])
    assert_allclose(result.bound, [100.1, 100.2] if sets == "RATE" else 100)
    assert eval(sets, notebook) == 0.2


@pytest.mark.parametrize(("reads", "mode"), [("outer()", "python"), ("self.rates", "auto")])
def test_the_globals_of_jitted_helpers_are_followed_in_setup_a_round_and_the_bound(reads, mode):
    helpers = "import numba\n@numba.njit\ndef inner(): return RATE\n@numba.njit\ndef outer(): return inner()\n"
    source = SOURCE.format(reads).replace("self.rates = RATES", "self.rates = outer()").replace("+ RATE", "+ outer()")
    notebook = Notebook(helpers + source)
    assert notebook["outer"]() == 0

    def build(rate):
        return an.Study(notebook.run(f"RATE = {rate}")["Mine"](), GAME, horizon=2, replicates=3, record="decision")

    result = an.sweep(build, {"rate": [0.1, 0.2]}, mode=mode).isel(learner=0, replicate=0)
    assert_allclose(result.decision[:, 0], [-0.1, -0.2])
    assert_allclose(result.bound, [100.1, 100.2])


def test_a_helper_that_cannot_be_compiled_again_is_refused_once_its_global_changes():
    helper = "import numba\n@numba.vectorize\ndef scaled(x): return RATE * x\n"
    notebook = Notebook(helper + SOURCE.format("scaled(1.0)"))

    def step(cell):
        result = an.simulate(notebook.run(cell)["Mine"](), GAME, horizon=2, record="decision", mode="python")
        return -result.decision.values[0, 0, -1, 0]

    assert step("RATE = 0.1") == step("RATE = 0.1") == pytest.approx(0.1)
    for _ in range(2):
        with pytest.raises(TypeError, match="scaled reads RATE, which has changed"):
            step("RATE = 0.2")
    assert step(helper) == pytest.approx(0.2)


@pytest.mark.parametrize("loss", [an.LogisticLoss(), an.HingeLoss()], ids=repr)
def test_a_false_certificate_in_any_replicate_of_an_early_store_is_found(tmp_path, loss):
    store, data = tmp_path / "s.zarr", an.Replay(an.Ball(1), loss, np.arange(24.0).reshape(12, 2, 1) / 9, [1, -1])
    first = an.simulate(an.OGD(0.1), data, path_budgets=1, store=store).load()
    _, manifest = folders.read_metadata(store)
    folders.write_manifest(store, manifest | {"signature": None})
    xr.testing.assert_equal(an.simulate(an.OGD(0.1), data, path_budgets=1, store=store).load(), first)
    zarr.open_array(store / "worst_regret")[0, 11] -= 0.1
    with pytest.raises(ValueError, match="played again, its `worst_regret`"):
        an.simulate(an.OGD(0.1), data, path_budgets=1, store=store)


@pytest.fixture
def settings(monkeypatch):
    monkeypatch.setitem(sys.modules, "settings", module := types.ModuleType("settings"))
    module.RATE = 0.01
    return module


class Importing(an.Learner):
    def update(self, t, loss):
        import settings

        self.x -= settings.RATE * loss.gradient(self.x)


@pytest.mark.parametrize("keep", ["all", "summary"])
@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_store_sees_what_no_digest_does(tmp_path, settings, keep, elsewhere):
    def run(replicates):
        options = {"horizon": 4, "mode": "python", "keep": keep, "store": tmp_path / "s.zarr"}
        return an.simulate(Importing(), GAME, replicates=replicates, **options)

    run(3)
    if elsewhere:
        _, manifest = folders.read_metadata(tmp_path / "s.zarr")
        folders.write_manifest(tmp_path / "s.zarr", manifest | {"signature": "another machine"})
    first = run(5).load()
    settings.RATE = 0.02
    for replicates in (5, 9):
        with pytest.raises(ValueError, match="another study: played again, its `loss` is"):
            run(replicates)
    xr.testing.assert_equal(an.load(tmp_path / "s.zarr").load(), first)


class Chaotic(an.Learner):
    def update(self, t, loss):
        import settings

        self.x[0] = 1 - (1.9 + settings.RATE) * self.x[0] ** 2


def test_rounding_that_an_unstable_game_magnifies_is_no_difference(tmp_path, settings):
    def run(replicates):
        game = an.SwitchingAdversary(an.Box(3))
        return an.simulate(
            Chaotic(start=[0.3, 0, 0]),
            game,
            horizon=300,
            replicates=replicates,
            mode="python",
            store=tmp_path / "s.zarr",
        )

    first = run(1).load()
    _, manifest = folders.read_metadata(tmp_path / "s.zarr")
    folders.write_manifest(tmp_path / "s.zarr", manifest | {"signature": "another machine"})
    settings.RATE += 4e-16
    assert abs(run(2).loss[0, 1, -1] - first.loss[0, 0, -1]) > 1e-3


@pytest.mark.parametrize("change", [{"columns": ["b", "a"]}, {"index": pd.date_range("2021", periods=3)}])
def test_the_same_numbers_under_other_labels_are_refused(tmp_path, change):
    def run(**labels):
        table = pd.DataFrame(
            np.eye(3, 2), **{"columns": ["a", "b"], "index": pd.date_range("2020", periods=3)} | labels
        )
        return an.simulate(
            an.OGD(0.1), an.Replay(an.Ball(2), an.LinearLoss(), table), record="decision", store=tmp_path / "s.zarr"
        )

    xr.testing.assert_identical(run().load(), run().load())
    with pytest.raises(ValueError, match="other labels"):
        run(**change)


def test_a_stored_summary_keeps_and_extends_its_tails(tmp_path):
    def run(replicates, tails="regret", **options):
        return an.simulate(
            an.OGD(),
            an.RandomSigns(an.Ball(3)),
            horizon=20,
            checkpoints=2,
            replicates=replicates,
            keep="summary",
            tails=tails,
            **options,
        )

    run(50, store=tmp_path / "s.zarr")
    xr.testing.assert_identical(run(130, store=tmp_path / "s.zarr"), whole := run(130))
    xr.testing.assert_equal(an.quantiles(an.load(tmp_path / "s.zarr"), 0.5), an.quantiles(whole, 0.5))
    with pytest.raises(ValueError, match="another study: tails"):
        run(130, tails=(), store=tmp_path / "s.zarr")
