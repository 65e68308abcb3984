import errno
import json
import os
import re
import shutil
import signal
import sys
import time
import warnings
from pathlib import Path

import filelock
import numpy as np
import pytest
import xarray as xr
import zarr.storage._local

import ader_nb as an
from ader_nb.storage import store as stores
from ader_nb.studies.grid import Grid
from ader_nb.studies.planning import tasks
from ader_nb.studies.planning.plan import Plan
from ader_nb.studies.running.chunks import Work
from tests.storage.common import assert_same, build, contents, journal, python, run


@pytest.fixture
def store(tmp_path):
    return tmp_path / "run.zarr"


def test_a_store_holds_the_result_and_is_not_computed_twice(store, computed):
    expected = run(record=["weights"])
    lazy = run(record=["weights"], store=store)
    assert lazy.weights.chunks == ((2,), (40,), (4,), (expected.sizes["expert"],))
    assert_same(lazy, expected)
    assert len(computed) == 3
    assert_same(run(record=["weights"], store=str(store)), expected)
    assert_same(an.load(store), expected)
    assert len(computed) == 3
    xr.testing.assert_identical(xr.open_zarr(store, consolidated=False), expected.assign_attrs(format_version=3))
    xr.testing.assert_allclose(an.summarize(lazy), an.summarize(expected))


def test_more_replicates_extend_it_and_fewer_leave_it(store, computed, monkeypatch):
    first = run(replicates=range(5, 25), store=store)
    computed.clear()
    monkeypatch.setattr(tasks, "_CHUNK_REPLICATES", 32)
    expected = run(replicates=range(5, 45))
    assert_same(run(replicates=range(5, 45), store=store, threads=1), expected)
    assert computed == [range(21, 37), range(37, 45)]
    assert_same(first, run(replicates=range(5, 25)))
    before = contents(store)
    assert_same(run(replicates=range(5, 8), store=store), run(replicates=range(5, 8)))
    assert contents(store) == before
    assert_same(an.load(store), expected)


@pytest.mark.parametrize("curves", [False, True])
def test_a_sweep_is_stored_and_extended(store, curves):
    grid = {"horizon": [4, 30], "dim": [2, 3]}
    an.sweep(lambda **point: build(**point, replicates=5), grid, curves=curves, store=store)
    expected = an.sweep(build, grid, curves=curves)
    assert_same(an.sweep(build, grid, curves=curves, store=store), expected)
    assert_same(an.load(store), expected)


def test_seed_none_resumes_with_the_stored_seed(store):
    first = run(seed=None, replicates=5, store=store)
    assert_same(run(seed=None, store=store), run(seed=int(first.attrs["seed"])))


def test_seconds_are_summed_over_the_chunks(store):
    seconds = run(record="seconds", store=store).seconds
    lines = (store / "ader_nb/journal").read_text().split("\n")[1:]
    np.testing.assert_allclose(seconds, sum(np.array(json.loads(line)["totals"]["seconds"]) for line in lines))
    assert seconds.dims == ("learner",) and (seconds > 0).all()


def test_another_study_is_refused_by_name(store):
    run(store=store)
    before = contents(store)
    for changes, words in [
        ({"horizon": 50}, "horizon is 40 there, and 50 here"),
        ({"seed": 1}, "seed is"),
        ({"environment": an.RandomSigns(an.Ball(4))}, "environment.domain.dim is 3 there, and 4 here"),
        ({"learners": {"Ader": an.ImprovedAder(), "OGD": an.OGD(0.1)}}, "learners.OGD.step is left out there"),
        ({"learners": {"OGD": an.OGD(), "Ader": an.ImprovedAder()}}, "the order of the learners"),
        ({"record": "decision"}, "record is"),
        ({"checkpoints": 5}, "checkpoints is"),
        ({"replicates": range(40, 80)}, "the first replicate is 0 there, and 40 here"),
    ]:
        with pytest.raises(ValueError, match=f"holds another study: {words}"):
            run(store=store, **changes)
    with pytest.raises(ValueError, match="another study: grid is left out there"):
        an.sweep(build, {"dim": [3]}, store=store)
    assert contents(store) == before


def test_another_sweep_is_refused_by_name(store):
    an.sweep(build, {"dim": [2, 3]}, store=store)
    for other, grid, curves, words in [
        (build, {"dim": [2, 4]}, False, r"grid.dim is \[2, 3\] there"),
        (build, {"dim": [2, 3]}, True, "curves is False there"),
        (lambda dim: build(dim=dim + 1), {"dim": [2, 3]}, False, r"environment.domain.dim is \[2, 3\] there"),
        (lambda dim: build(dim=dim, seed=None), {"dim": [2, 3]}, False, "only with fixed seeds"),
    ]:
        with pytest.raises(ValueError, match=words):
            an.sweep(other, grid, curves=curves, store=store)


def test_an_edited_part_is_another_study(store):
    def defined(factor):
        source = (
            "class Mine(an.OGD):\n"
            "    def bound(self, game, sums):\n"
            f"        return {factor} * super().bound(game, sums)"
        )
        exec(source, scope := {"an": an, "__name__": "notebook"})
        return scope["Mine"]()

    first = run(learners=defined(2), replicates=3, store=store)
    assert_same(run(learners=defined(2), replicates=3, store=store), first)
    with pytest.raises(ValueError, match=r"another study: learners\.Mine\.digest"):
        run(learners=defined(3), replicates=3, store=store)


@pytest.mark.parametrize("version", ["random_version", "format_version"])
def test_a_store_of_another_version_does_not_resume(store, version):
    run(replicates=3, store=store)
    zarr.open_group(store).attrs[version] = 99
    with pytest.raises(ValueError, match=f"has {version} 99"):
        run(store=store)


def test_a_mistyped_path_harms_nothing(tmp_path, computed):
    (tmp_path / "thesis.zarr").mkdir()
    (tmp_path / "thesis.zarr" / "chapter.tex").write_text("work")
    (tmp_path / "file.zarr").write_text("work")
    xr.Dataset({"rain": ("day", [1.0])}).to_zarr(tmp_path / "rain.zarr", consolidated=False)
    an.save(run(), tmp_path / "saved.zarr")
    before = contents(tmp_path)
    for name, error, words in [
        ("thesis.zarr", ValueError, "not a Zarr folder of ader_nb"),
        ("file.zarr", ValueError, "not a Zarr folder of ader_nb"),
        ("rain.zarr", ValueError, "not a result of ader_nb"),
        ("saved.zarr", ValueError, "written by save"),
        ("result.nc", ValueError, "store must end in .zarr"),
        ("absent/run.zarr", FileNotFoundError, "there is no folder"),
    ]:
        with pytest.raises(error, match=words):
            run(store=tmp_path / name)
    with pytest.raises(ValueError, match="even with a store"):
        run(horizon=10**12, checkpoints="all", store=tmp_path / "huge.zarr")
    assert contents(tmp_path) == before and not computed
    (tmp_path / "empty.zarr").mkdir()
    assert_same(run(store=tmp_path / "empty.zarr"), run())


def test_a_second_writer_is_refused(store, monkeypatch):
    compute, refused = Work.run, []

    def meanwhile(*arguments):
        with pytest.raises(RuntimeError, match="another run is writing") as error:
            run(store=store, replicates=100)
        refused.append(error)
        return compute(*arguments)

    expected = run()
    monkeypatch.setattr(Work, "run", meanwhile)
    assert_same(run(store=store, threads=1), expected)
    assert len(refused) == 3
    assert an.load(store).sizes["replicate"] == 40


def test_a_full_disk_loses_nothing_that_was_finished(store, computed, monkeypatch):
    put = stores._put

    def filling(path, *arguments, **options):
        if path == store / "regret/c.0.2.0":
            raise OSError(errno.ENOSPC, "full")
        return put(path, *arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"run\.zarr: No space left.*the same call"):
        patch.setattr(stores, "_put", filling)
        run(store=store, threads=1)
    with pytest.raises(ValueError, match="incomplete: the first 32 of 40 replicates"):
        an.load(store)
    xr.testing.assert_equal(an.load(store, partial=True), run(replicates=32))
    computed.clear()
    assert_same(run(store=store), run())
    assert computed == [range(32, 40)]


def test_a_chunk_that_cannot_be_synced_is_reported_and_not_done(store, monkeypatch):
    def failing(file):
        if file.name == "c.0.2.0":
            raise OSError(errno.EIO, "lost")

    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"run\.zarr: Input/output error"):
        patch.setattr("ader_nb.storage.journal.flush", failing)
        run(store=store, threads=1)
    assert (0, 2, 8) not in journal(store)
    assert_same(run(store=store), run())


def test_a_lost_file_or_a_torn_mark_is_not_taken_as_done(store, computed):
    run(store=store, threads=1)
    (store / "loss/c.0.0.0").unlink()
    marks = store / "ader_nb/journal"
    marks.write_bytes(marks.read_bytes()[:-9])
    (store / "loss/c.0.2.0").write_bytes(b"torn")
    with pytest.raises(ValueError, match="the first 0 of 40"):
        an.load(store, partial=True)
    computed.clear()
    assert_same(run(store=store, threads=1), run())
    assert computed == [range(16), range(32, 40)]
    assert_same(an.load(store), run())


def test_a_damaged_or_removed_store_gives_no_numbers(store):
    lazy = run(store=store)
    file = store / "regret/c.0.1.0"
    file.write_bytes(file.read_bytes()[:-20] + bytes(20))
    with pytest.raises(ValueError, match=r"regret/c\.0\.1\.0 is damaged"):
        lazy.regret.compute()
    store.rename(store.with_name("moved.zarr"))
    with pytest.raises(FileNotFoundError, match="was removed"):
        lazy.loss.compute()


@pytest.mark.parametrize("saved", [False, True])
def test_a_lazy_result_notices_that_its_folder_changed(store, saved):
    def write(**changes):
        an.save(run(**changes), store) if saved else run(store=store, **changes)
        return an.load(store)

    lazy, file = write(), "loss/c/0/0/0" if saved else "loss/c.0.0.0"
    (store / file).unlink()
    with pytest.raises(FileNotFoundError, match=f"{file} was removed"):
        an.summarize(lazy)
    xr.testing.assert_equal(lazy.regret.isel(replicate=slice(None, None, -3)), run().regret[:, ::-3])
    for changes in ({"seed": 7}, {"replicates": 3}):
        shutil.rmtree(store)
        assert_same(write(**changes), run(**changes))
        with pytest.raises(ValueError, match=r"was replaced .* load it again"):
            lazy.regret.compute()


def test_chunks_are_bounded_in_bytes_and_in_work(monkeypatch):
    monkeypatch.undo()

    def size(**changes):
        plan = Plan([build(**changes)], Grid({}))
        return tasks.chunk_size(plan), plan.bytes_per_replicate

    rows, each = size(horizon=100, checkpoints=100)
    assert 8e6 < rows * each < 32e6
    assert size(horizon=100, checkpoints=100, replicates=10**7)[0] == rows
    assert size(horizon=10**8)[0] == 16
    assert size(horizon=10**7, checkpoints="all")[0] == 1


KILLED = """
import os, signal, sys
import zarr.storage._local as local
from ader_nb.storage import store as stores
from ader_nb.studies.planning import tasks
from tests.storage.common import run

store, replicates, fatal = sys.argv[1:]
tasks._CHUNK_REPLICATES = 16

def dying(put):
    def write(path, *arguments, **options):
        if path.match(fatal):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.with_suffix(".0.partial").write_bytes(b"cut short")
            os.kill(os.getpid(), signal.SIGKILL)
        return put(path, *arguments, **options)
    return write

if fatal != "nothing":  # The disk has each chunk before the next is begun, so that it is known what is lost.
    write = stores.Store.write
    stores.Store.write = lambda self, *arguments: (write(self, *arguments), self.commit())
local._put, stores._put = dying(local._put), dying(stores._put)
run(store=store, replicates=int(replicates), threads=1)
"""
posix = pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")


@posix
def test_killed_at_several_moments_and_resumed(store, computed):
    def kill(replicates, fatal):
        with python(KILLED, store, replicates, fatal) as process:
            assert process.wait() == -signal.SIGKILL

    kill(40, "regret/zarr.json")  # While the store is laid out.
    assert not store.exists()
    kill(40, "regret/c.0.1.0")  # Between the variables of a chunk.
    assert_same(run(store=store, threads=1), run())
    assert computed == [range(16, 32), range(32, 40)]
    assert not list(store.rglob("*.partial"))

    kill(70, "regret/zarr.json")  # With some arrays resized and others not.
    assert_same(an.load(store), run())
    kill(70, "regret/c.0.2.0")  # While the short last chunk is replaced by a full one.
    xr.testing.assert_equal(an.load(store, partial=True), run())
    assert_same(run(store=store, replicates=70, threads=1), run(replicates=70))
    assert journal(store) == [(0, 0, 16), (0, 1, 16), (0, 2, 8), (0, 2, 16), (0, 3, 16), (0, 4, 6)]


@posix
def test_killed_from_outside_while_threads_run(store, computed):
    with python(KILLED.replace("threads=1", "threads=2"), store, 640, "nothing") as process:
        while process.poll() is None and not (store / "ader_nb/journal").exists():
            time.sleep(0.002)
        process.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(RuntimeError, match="another run is writing"):
                run(store=store, replicates=640)
        finally:
            process.kill()
    done = len(journal(store))
    assert_same(run(store=store, replicates=640), run(replicates=640))
    assert len(computed) == 40 - done > 0


def test_consolidated_metadata_follows_an_extension(store):
    run(replicates=20, store=store)
    with warnings.catch_warnings(action="ignore"):
        zarr.consolidate_metadata(store)
    run(store=store)
    xr.testing.assert_identical(xr.open_zarr(store, consolidated=True), run().assign_attrs(format_version=3))


def test_the_librarys_own_folder_is_no_key_of_a_grid(store):
    assert an.sweep(lambda ader_nb: build(dim=ader_nb), {"ader_nb": [3]}).sizes["ader_nb"] == 1
    with pytest.raises(ValueError, match="cannot be called 'ader_nb'"):
        an.sweep(lambda ader_nb: build(dim=ader_nb), {"ader_nb": [3]}, store=store)
    assert not os.listdir(store.parent)


@pytest.mark.parametrize("keep", ["all", "summary"])
def test_a_finished_store_is_only_read(store, keep, monkeypatch):
    expected = run(keep=keep, store=store).compute()
    (store / "ader_nb/lock").unlink(missing_ok=True)
    before = {each: each.stat().st_mtime_ns for each in [store, *store.rglob("*")]}

    def denied(*arguments, **options):  # Taking the permissions away would not stop root.
        raise PermissionError(errno.EACCES, "read-only")

    monkeypatch.setattr(filelock.FileLock, "acquire", denied)
    assert_same(run(keep=keep, store=store), expected)
    assert_same(run(keep=keep, store=store, replicates=20), run(keep=keep, replicates=20))
    with pytest.raises(PermissionError, match=r"could not write .*run\.zarr"):
        run(keep=keep, store=store, replicates=41)
    assert {each: each.stat().st_mtime_ns for each in [store, *store.rglob("*")]} == before


def test_a_lock_file_that_a_killed_run_left_is_named(store, monkeypatch):
    run(replicates=20, store=store)
    (file := store / "ader_nb/lock").unlink(missing_ok=True)
    # What filelock falls back on where there is no flock. The file is from another node, so it cannot be judged stale.
    monkeypatch.setattr(filelock, "FileLock", filelock.SoftFileLock)
    file.write_text("4242\nanother-node\n")
    with pytest.raises(RuntimeError, match=f"a killed run leaves {re.escape(str(file))} behind: delete that"):
        run(store=store)
    file.unlink()
    assert_same(run(store=store), run())


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("how", ["store", "summary", "save.nc", "save.zarr"])
def test_all_is_on_the_disk_before_it_is_said_to_be(how, tmp_path, monkeypatch):
    """A power cut keeps of each file, and of each folder's names, what they held at their last fsync."""
    synced, fsync, marks = {}, os.fsync, []

    def held(path):
        if path.is_file():
            return path.read_bytes()
        kept = [each for each in path.iterdir() if each.name != "lock" and each.suffix not in (".tmp", ".partial")]
        return {each.name: each.stat().st_ino for each in kept}

    def check(paths):
        for path in paths:
            assert path.name == "lock" or synced.get(path.stat().st_ino) == held(path), path

    def check_marks(store):
        """Later chunks may be on their way meanwhile."""
        variables = {file.parent for file in store.glob("*/c.0.*")}
        check([tmp_path, store, *store.rglob("zarr.json"), *(store / "replicate").rglob("*")])
        for _, number, _ in journal(store)[len(marks) :]:
            files = [file for folder in variables for file in folder.glob(f"c.0.{number}*")]
            assert len(files) == len(variables) == 7
            check(files)
            assert all(synced[file.parent.stat().st_ino][file.name] == file.stat().st_ino for file in files)
            marks.append(number)

    def watching(descriptor):
        path = Path(os.readlink(f"/proc/self/fd/{descriptor}"))
        if path.name == "journal":
            check_marks(path.parents[1])
        synced[path.stat().st_ino] = held(path)
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", watching)
    for replicates in (20, 40):
        if how.startswith("save"):
            an.save(run(replicates=replicates), tmp_path / how)
        else:
            run(replicates=replicates, keep=how.replace("store", "all"), store=tmp_path / "run.zarr", threads=1)
        check([tmp_path, *tmp_path.rglob("*")])
    assert len(marks) == 4 * (how == "store")
