import errno
import json
import os
import shutil
import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import ader_nb as an
from ader_nb.games.constants import constants_from_json, constants_to_json
from ader_nb.version import STORE_FORMAT_VERSION
from tests.storage.common import assert_same, build, contents, python, run

FIXTURES = Path(__file__).parent / "fixtures"
both_formats = pytest.mark.parametrize("suffix", [".nc", ".zarr"])


@pytest.fixture(scope="module")
def result():
    return run(record=["weights", "decision"])


@both_formats
def test_a_result_comes_back_and_reruns(result, suffix, tmp_path):
    an.save(result, str(tmp_path / f"result{suffix}"))
    loaded = an.load(tmp_path / f"result{suffix}")
    assert_same(loaded, result)
    assert (loaded.regret.chunks is None) == (suffix == ".nc")
    study = an.Study.from_result(loaded)
    assert study.seed == 2**100
    assert_same(run(**vars(study)), result)


@both_formats
def test_whatever_is_made_from_a_result_is_saved_too(result, suffix, tmp_path):
    swept = an.sweep(build, {"horizon": [4, 30]}, curves=True, store=tmp_path / "run.zarr")
    path = tmp_path / f"result{suffix}"
    for made in (
        swept,
        swept.isel(replicate=[0, 17, 3]),
        an.summarize(result),
        result.sel(learner="OGD", time=40),
        result.assign_coords(learner=["η = ½", "b"]),
    ):
        an.save(made, path)
        assert_same(an.load(path), made)
    an.save(result[["regret"]].drop_attrs(), path)
    np.testing.assert_array_equal(an.load(path).regret, result.regret)
    assert sorted(os.listdir(tmp_path)) == [path.name, "run.zarr"]


def test_a_loaded_netcdf_file_is_closed(result, tmp_path):
    an.save(result, path := tmp_path / "result.nc")
    before = h5py.h5f.get_obj_count(types=h5py.h5f.OBJ_FILE)
    loaded = an.load(path)
    assert h5py.h5f.get_obj_count(types=h5py.h5f.OBJ_FILE) <= before
    path.write_bytes(b"")
    assert_same(loaded, result)


@both_formats
def test_a_failed_save_leaves_the_earlier_result_whole(result, suffix, tmp_path, monkeypatch):
    an.save(result, path := tmp_path / f"result{suffix}")
    before = contents(tmp_path)

    def failing(error):
        def fail(*arguments):
            raise error

        return fail

    lazy = result.chunk(replicate=8)
    broken = lazy.assign(regret=lazy.regret.copy(data=lazy.regret.data.map_blocks(failing(EOFError), meta=np.empty(0))))
    with pytest.raises(EOFError):
        an.save(broken, path)
    with pytest.raises(TypeError, match="attribute 'note' is None"):
        an.save(result.assign_attrs(note=None), path)
    monkeypatch.setattr(os, "fsync", failing(OSError(errno.ENOSPC, "full")))
    with pytest.raises(OSError, match=f"could not write .*{path.name}: No space left"):
        an.save(result.isel(time=0), path)
    assert contents(tmp_path) == before


NO_ROOM = """
import resource, sys
import numpy as np, xarray as xr
import ader_nb as an

large = xr.Dataset({"regret": (("replicate", "time"), np.random.default_rng(0).random((2000, 100)))})
for room in (3000, 1_000_000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
    for result in (large, large.chunk(replicate=300)):
        for path in sys.argv[1:]:
            try:
                an.save(result, path)
            except OSError as error:
                print(error)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_writes_that_the_system_refuses(result, tmp_path):
    for path in (paths := [tmp_path / "result.nc", tmp_path / "result.zarr"]):
        an.save(result, path)
    before = contents(tmp_path)
    with python(NO_ROOM, *paths) as process:
        messages = process.communicate()[0]
    assert process.returncode == 0
    assert messages.count("File too large. Any earlier") == 8
    assert contents(tmp_path) == before
    assert sorted(tmp_path.iterdir()) == paths


@both_formats
def test_a_newer_format_is_refused_by_name(result, suffix, tmp_path):
    newer = STORE_FORMAT_VERSION + 1  # Results and summaries share one numbering.
    an.save(result.assign_attrs(format_version=newer, ader_nb_version="9.1"), tmp_path / f"new{suffix}")
    with pytest.raises(ValueError, match=rf"format_version {newer}, from ader_nb 9\.1.*upgrade"):
        an.load(tmp_path / f"new{suffix}")


def test_missing_and_foreign_files(tmp_path):
    foreign = xr.Dataset({"rain": ("day", [1.0])})
    foreign.to_netcdf(tmp_path / "rain.nc", engine="h5netcdf")
    foreign.to_zarr(tmp_path / "rain.zarr", consolidated=False)
    (tmp_path / "text.nc").write_text("regret,1")
    (tmp_path / "empty.zarr").mkdir()
    for name, error, words in [
        ("absent.nc", FileNotFoundError, "no result at"),
        ("absent.zarr", FileNotFoundError, "no result at"),
        ("rain.nc", ValueError, "not a result of ader_nb"),
        ("rain.zarr", ValueError, "not a result of ader_nb"),
        ("text.nc", ValueError, "is not a netCDF-4 file"),
        ("empty.zarr", ValueError, "not a Zarr folder"),
        ("table.csv", ValueError, "must end in .nc or .zarr"),
    ]:
        with pytest.raises(error, match=words):
            an.load(tmp_path / name)


def test_damage_is_an_error_and_not_other_numbers(result, tmp_path):
    an.save(result, path := tmp_path / "result.nc")
    whole = path.read_bytes()
    place = whole.index(result.regret.values[0, 0].tobytes())
    for damaged in (whole[: len(whole) // 2], whole[:place] + b"damaged!" + whole[place + 8 :]):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="is damaged"):
            an.load(path)
    an.save(result, path := tmp_path / "result.zarr")
    (path / "regret/c/0/0/0").unlink()
    with pytest.raises(ValueError, match="regret/c/0/0/0 is missing"):
        an.load(path)


def test_bad_arguments(result, tmp_path):
    with pytest.raises(TypeError, match=r"not DataArray; call \.to_dataset"):
        an.save(result.regret, tmp_path / "a.nc")
    with pytest.raises(TypeError, match="path must be a path"):
        an.save(result, None)
    with pytest.raises(FileNotFoundError, match="there is no folder"):
        an.save(result, tmp_path / "absent" / "a.nc")
    assert not os.listdir(tmp_path)


def test_save_replaces_no_folder_but_its_own(result, tmp_path):
    for name in ("thesis.zarr", "thesis.nc"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "chapter.tex").write_text("work")
    run(store=tmp_path / "run.zarr")
    an.save(result, tmp_path / "noted.zarr")
    (tmp_path / "noted.zarr" / "notes.txt").write_text("work")
    before = contents(tmp_path)
    for name, words in [
        ("thesis.zarr", "not a Zarr folder of ader_nb"),
        ("thesis.nc", "it is a folder"),
        ("run.zarr", "the store of a run"),
        ("noted.zarr", "holds notes.txt"),
    ]:
        with pytest.raises((ValueError, IsADirectoryError), match=words):
            an.save(result, tmp_path / name)
    assert contents(tmp_path) == before


def test_a_missing_extra_is_named(result, tmp_path, monkeypatch):
    for module in ("zarr", "dask", "distributed"):
        monkeypatch.setitem(sys.modules, module, None)
    for call in (
        lambda: an.save(result, tmp_path / "a.zarr"),
        lambda: an.load(FIXTURES / "format-1-saved.zarr"),
        lambda: run(store=tmp_path / "a.zarr"),
        lambda: run(client=object()),
    ):
        with pytest.raises(ImportError, match=r"ader_nb\[large\]"):
            call()


def fixture_study(**changes):
    """What the fixtures hold. They are never written again: a new format gets new ones beside them."""
    game = an.Replay(an.Ball(1), an.LinearLoss(), [[1.0], [1.0], [-1.0], [1.0]], comparator=[-1.0])
    return an.simulate(an.OGD(0.25), game, **{"replicates": 3, "checkpoints": 2, "seed": 2**100} | changes)


@pytest.mark.parametrize("name", ["format-1.nc", "format-1-saved.zarr", "format-1-store.zarr", "format-3-store.zarr"])
def test_files_of_earlier_versions_open(name):
    old = an.load(FIXTURES / name)
    # OGD plays 0, -1/4, -1/2 and -1/4, and the comparator loses -1, -1, 1 and -1.
    np.testing.assert_array_equal(old.loss, [[[-0.25, 0]] * 3])
    np.testing.assert_array_equal(old.regret, [[[1.75, 2]] * 3])
    assert old.regret.dims == ("learner", "replicate", "time")
    assert (old.learner.item(), old.time.values.tolist(), old.attrs["seed"]) == ("OGD", [2, 4], str(2**100))
    assert json.loads(old.attrs["study"])["learners"] == {"OGD": {"part": "OGD", "step": 0.25}}


@pytest.mark.parametrize("version", [1, 3])
def test_a_store_of_each_format_is_extended(version, tmp_path):
    store = shutil.copytree(FIXTURES / f"format-{version}-store.zarr", tmp_path / "run.zarr")
    xr.testing.assert_equal(fixture_study(replicates=5, store=store), fixture_study(replicates=5))


@both_formats
@pytest.mark.parametrize(
    "labels",
    [
        pd.IntervalIndex.from_breaks([0, 1, 2]),
        pd.date_range("2020", periods=2, tz="UTC"),
        pd.period_range("2020", periods=2),
        np.array([1, "a"], object),
    ],
    ids=["intervals", "time zone", "periods", "mixed"],
)
def test_a_coordinate_that_a_format_cannot_hold_is_named_with_its_remedy(labels, suffix, tmp_path):
    made = xr.Dataset({"regret": ("k", [1.0, 2.0])}, {"k": labels})
    with pytest.raises(TypeError, match=r"the coordinate 'k' has values of type .* as with (.*)") as caught:
        an.save(made, tmp_path / f"a{suffix}")
    assert not os.listdir(tmp_path)
    exec(str(caught.value).partition("as with ")[2], {"result": made})
    an.save(made, tmp_path / f"a{suffix}")
    assert an.load(tmp_path / f"a{suffix}").equals(made)


@both_formats
@pytest.mark.parametrize("value", [Path("data.csv"), [1, "a"], True, [True, False], "a\0b"], ids=repr)
@pytest.mark.parametrize("owner", [None, "regret"])
def test_an_odd_attribute_is_saved_or_named(value, owner, suffix, tmp_path):
    made = xr.Dataset({"regret": ("k", [1.0, 2.0])})
    (made[owner] if owner else made).attrs["note"] = value
    try:
        an.save(made, tmp_path / f"a{suffix}")
    except TypeError as error:
        assert str(error).startswith(f"attribute 'note' {f'of {owner!r} ' * bool(owner)}is {value!r}")
    else:
        loaded = an.load(tmp_path / f"a{suffix}")
        assert (loaded[owner] if owner else loaded).attrs["note"] == value


def test_constants_are_strict_json_and_earlier_ones_are_read():
    old = an.load(FIXTURES / "format-1.nc")
    new = fixture_study()
    assert "NaN" in old.attrs["constants"]
    assert json.loads(new.attrs["constants"], parse_constant=pytest.fail)["feature_radius"] is None
    assert repr(constants_from_json(new.attrs["constants"])) == repr(constants_from_json(old.attrs["constants"]))
    unknown = an.Constants(exp_concavity=np.inf)
    assert repr(constants_from_json(constants_to_json(unknown))) == repr(unknown)
