import os
import pickle
import shutil
import signal
from pathlib import Path

import numpy as np
import pandas
import pytest
import xarray as xr

import ader_nb as an
from ader_nb.statistics.running import Tally
from ader_nb.studies.grid import Grid
from ader_nb.studies.planning import tasks
from ader_nb.studies.planning.plan import Plan
from ader_nb.studies.running import shipping
from ader_nb.studies.running.chunks import Work
from tests.storage.common import assert_same, build, contents, python, run

KEPT = ["mean", "sem", "lower", "upper", "min", "max"]


def summary(**changes):
    return run(**{"keep": "summary", "baseline": "OGD"} | changes)


def assert_summarises(found, result):
    expected = an.summarize(result).sel(statistic=KEPT)
    xr.testing.assert_allclose(found[list(expected.data_vars)], expected, rtol=1e-12, atol=1e-13)
    assert found.attrs == expected.attrs and found.statistic.attrs == expected.statistic.attrs


@pytest.mark.parametrize("replicates", [1, 43, range(5, 70)], ids=str)
def test_it_is_what_summarize_and_compare_give(replicates):
    options = {"replicates": replicates, "record": ("decision", "weights")}
    found, result = summary(**options), run(**options)
    assert_summarises(found, result)
    difference = an.compare(result, "OGD").regret.sel(statistic=KEPT)
    np.testing.assert_allclose(found.regret_difference.sel(learner=["Ader"]), difference, rtol=1e-12, atol=1e-13)
    assert found.regret_difference.attrs == difference.attrs


@pytest.mark.parametrize("curves", [False, True])
def test_each_point_of_a_sweep_is_summarised_over_its_own_replicates(curves, tmp_path):
    def study(horizon, dim):
        return build(horizon, dim, replicates=range(horizon, 3 * horizon + dim))

    grid = {"horizon": [4, 30], "dim": [2, 3]}
    found = an.sweep(study, grid, curves=curves, keep="summary", store=tmp_path / "run.zarr")
    assert_summarises(found, an.sweep(study, grid, curves=curves))
    assert_same(an.load(tmp_path / "run.zarr"), found)


def test_a_tally_has_the_same_bits_from_any_pieces_in_any_order():
    random = np.random.default_rng(0)
    values = random.normal(1e6, 1, (1000, 6))
    values[:, 1], values[17, 2], values[500, 3] = 0.1, np.nan, np.inf
    expected = Tally.of([values], 0).statistics()
    for _ in range(5):
        cuts, tally = [0, *np.sort(random.choice(np.arange(1, 1000), 20, replace=False)).tolist(), 1000], Tally()
        for k in random.permutation(21):
            tally.add(Tally.of([values[cuts[k] : cuts[k + 1], :2], values[cuts[k] : cuts[k + 1], 2:]], cuts[k]))
        np.testing.assert_array_equal(tally.statistics(), expected)
    plain = [values[:, 0].mean(), values[:, 0].std(ddof=1) / 1000**0.5, values[:, 0].min(), values[:, 0].max()]
    np.testing.assert_allclose(expected[[0, 1, 4, 5], 0], plain, rtol=1e-9)
    assert expected[:2, 1].tolist() == [0.1, 0.0] and np.isnan(expected[:, 2]).all() and expected[0, 3] == np.inf


def test_threads_and_chunks_change_no_bit(monkeypatch):
    expected = summary(replicates=100, threads=1)
    monkeypatch.setattr(tasks, "_CHUNK_REPLICATES", 64)
    assert_same(summary(replicates=100, threads=2), expected)


def test_a_store_resumes_and_extends_and_fewer_replicates_leave_it(tmp_path, computed):
    store = tmp_path / "run.zarr"
    assert_same(summary(replicates=21, store=store), summary(replicates=21))
    expected = summary()
    computed.clear()
    for _ in range(2):
        assert_same(summary(store=store, threads=1), expected)
    assert computed == [range(21, 32), range(32, 40)]
    before = contents(store)
    assert_same(summary(replicates=5, store=store), summary(replicates=5))
    assert contents(store) == before
    assert_same(an.load(store), expected)
    with pytest.raises(ValueError, match="holds a summary"):
        run(store=store)
    with pytest.raises(ValueError, match="baseline is 'OGD' there, and 'Ader' here"):
        summary(store=store, baseline="Ader")
    with pytest.raises(ValueError, match="the store of a run"):
        an.save(expected, store)
    file = store / "ader_nb/tallies.npz"
    file.write_bytes(file.read_bytes()[:900] + bytes(8) + file.read_bytes()[908:])
    with pytest.raises(ValueError, match="is damaged"):
        an.load(store)


def test_an_interrupted_store_keeps_what_was_finished(tmp_path, monkeypatch):
    store, play = tmp_path / "run.zarr", Work.run

    def interrupted(work, chunks, *rest):
        if chunks[0].replicates.start == 32:
            raise KeyboardInterrupt
        return play(work, chunks, *rest)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Work, "run", interrupted)
        summary(store=store, threads=1)
    with pytest.raises(ValueError, match="incomplete: 32 of 40 replicates"):
        an.load(store)
    xr.testing.assert_equal(an.load(store, partial=True), summary(replicates=32))


KILLED = """
import os, signal, sys
import numpy as np
from ader_nb.studies.running import sinks
from ader_nb.studies.planning import tasks
from tests.storage.test_summaries import summary

tasks._CHUNK_REPLICATES, sinks._SAVE_SECONDS, savez, calls = 16, 0, np.savez, []

def dying(stream, **arrays):
    if len(calls) == 2:
        stream.write(b"torn")
        os.kill(os.getpid(), signal.SIGKILL)
    calls.append(savez(stream, **arrays))

np.savez = dying
summary(store=sys.argv[1], threads=1)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_kill_during_a_write_loses_only_that_write(tmp_path, computed):
    expected = summary()
    with python(KILLED, tmp_path / "run.zarr") as process:
        assert process.wait() == -signal.SIGKILL
    computed.clear()
    assert_same(summary(store=tmp_path / "run.zarr", threads=1), expected)
    assert computed == [range(16, 32), range(32, 40)]


@pytest.mark.parametrize(("version", "tails"), [(2, ()), (3, "regret")])
def test_a_store_of_each_format_opens_and_extends(version, tails, tmp_path):
    store = shutil.copytree(Path(__file__).parent / f"fixtures/format-{version}-summary.zarr", tmp_path / "run.zarr")
    xr.testing.assert_allclose(an.load(store), summary(replicates=5, tails=tails))
    xr.testing.assert_allclose(summary(store=store, tails=tails), summary(tails=tails))


def test_trouble_names_a_replicate_also_when_resumed(tmp_path):
    gradients = np.ones((40, 5, 2))
    gradients[37] = 5
    game = an.Replay(an.Ball(2), an.LinearLoss(), gradients, comparator=[0, 0], gradient_bound=2)
    for store in (None, tmp_path / "run.zarr", tmp_path / "run.zarr"):
        with pytest.warns(RuntimeWarning, match="exceeds gradient_bound.*first in replicate 37"):
            assert an.simulate(an.OGD(), game, keep="summary", store=store).bound.isnull().all()


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"keep": "means"}, "keep cannot be 'means'"),
        ({"keep": "all"}, 'goes with keep="summary"'),
        ({"baseline": "ogd"}, "did you mean 'OGD'"),
        ({"learners": an.OGD()}, "needs another learner"),
    ],
)
def test_bad_arguments(changes, words, computed):
    with pytest.raises(ValueError, match=words):
        summary(**changes)
    assert not computed


def test_data_go_to_a_worker_once_however_many_points_copy_them():
    data = np.random.default_rng(0).normal(size=(5000, 4))
    dated = pandas.DataFrame(data, pandas.date_range("2000", periods=5000))
    assert shipping.pack(Plan([an.Study(an.OGD(), an.Replay(an.Ball(4), an.LinearLoss(), dated))], Grid({})).work)
    grid = Grid({"step": [0.1, 0.2, 0.3, 0.4]})
    studies = grid.studies(lambda step: an.Study(an.OGD(step), an.Replay(an.Ball(4), an.LinearLoss(), data)))
    packed = shipping.pack(Plan(studies, grid).work)
    assert data.nbytes < len(packed) < 1.1 * data.nbytes
    opened = pickle.loads(pickle.dumps(shipping.PackedWork(packed))).open().studies
    assert opened == studies and len({id(study.environment.features) for study in opened}) == 1
