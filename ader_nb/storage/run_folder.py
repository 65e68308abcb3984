"""What the stores of runs share: a folder that is made whole, holds one study, and has one writer."""

import contextlib
import json
import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import xarray as xr

from ader_nb.storage import folders
from ader_nb.storage.blueprint import Blueprint, Variable
from ader_nb.storage.common import check_parent, failed_write, flush, flush_folder, plain, scratch_beside
from ader_nb.storage.reader import OWN_GROUP, new_token
from ader_nb.version import DIGEST_MARK, FORMAT_VERSION, RANDOM_VERSION, STORE_FORMAT_VERSION

_KINDS = {"run": "every replicate", "summary": 'a summary, from keep="summary"'}

#: Given the scratch folder and the manifest so far, it adds what one kind of store needs and writes the manifest.
LayOut = Callable[[Path, dict[str, Any]], None]


class Identity(NamedTuple):
    """What must agree for a run to resume."""

    #: The study, as JSON.
    text: str
    #: Given a store's attributes, it says where users' parts were set up otherwise, or returns None.
    setup_difference: Callable[[Mapping[str, Any]], str | None]
    #: It gives `text` with the slower digests of version 0.1.
    with_sha256: Callable[[], str]
    #: A digest of the code and the machine that play it, which a new store keeps.
    signature: str = ""


def prepare(path: Path, kind: str, blueprint: Blueprint, identity: Identity, lay_out: LayOut) -> None:
    """Make the store if there is none, and refuse one of another study."""
    if folders.is_vacant(path):
        check_parent(path)
        folders.check_names([*blueprint.coordinates, *blueprint.variables])
        with keeping(path):
            _create(path.resolve(), kind, blueprint, identity, lay_out)
    _check_same(path, kind, identity)
    _check_labels(path, blueprint)


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Be a store's only writer."""
    import filelock

    lock = filelock.FileLock(file := path / OWN_GROUP / "lock")
    with keeping(path), contextlib.suppress(filelock.Timeout):
        lock.acquire(timeout=0)
    if not lock.is_locked:
        raise RuntimeError(
            f"another run is writing to {path}: wait for it, or choose another store. On a file system without locks, "
            f"a killed run leaves {file} behind: delete that if you are sure that no run is going"
        )
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def keeping(path: Path) -> Iterator[None]:
    """Say of a failed write that nothing finished is lost."""
    try:
        yield
    except OSError as error:
        raise failed_write(path, error, "Finished chunks are kept, and the same call resumes.") from error


def stored_blueprint(path: Path, manifest: dict[str, Any]) -> Blueprint:
    """The form of the result that a store is for."""
    labels = plain(folders.open_arrays(path, without=[*manifest["variables"], "replicate"]))
    variables = {
        name: Variable(tuple(each["dims"]), each["long_name"], baseline=each.get("baseline"))
        for name, each in manifest["variables"].items()
    }
    coordinates = {name: each.variable for name, each in labels.coords.items()}
    attributes = labels.attrs | {"format_version": FORMAT_VERSION}
    return Blueprint(tuple(manifest["grid"]), range(*manifest["replicates"]), variables, coordinates, attributes)


def difference(first: Any, second: Any, path: str = "") -> str | None:
    """Say where two descriptions first differ, or return None if they do not."""
    if isinstance(first, dict) and isinstance(second, dict):
        found = (difference(first.get(key), second.get(key), f"{path}.{key}") for key in first | second)
        return next(filter(None, found), None)
    if first == second:
        return None
    one, other = (("left out" if each is None else f"{each!r:.80}") for each in (first, second))
    return f"{path.lstrip('.')} is {one} there, and {other} here"


def _check_same(path: Path, kind: str, identity: Identity) -> None:
    attributes, manifest = folders.read_metadata(path)
    if manifest["kind"] == "saved":
        raise ValueError(f"{path} was written by save, so no run can resume it: load it, or choose another store")
    if manifest["kind"] != kind:
        raise ValueError(
            f"{path} holds {_KINDS[manifest['kind']]}, but this call keeps {_KINDS[kind]}: choose another store"
        )
    if (version := attributes.get("random_version")) != RANDOM_VERSION:
        raise ValueError(
            f"{path} has random_version {version}, and this ader_nb draws the numbers of {RANDOM_VERSION}: resume it "
            f"with ader_nb {attributes['ader_nb_version']}, or choose another store"
        )
    # NaN is read as text, so that it equals itself.
    there, here = (json.loads(each, parse_constant=str) for each in (manifest["identity"], identity.text))
    if difference(there, here) and DIGEST_MARK not in manifest["identity"]:
        here = json.loads(identity.with_sha256(), parse_constant=str)
    if found := difference(there, here) or identity.setup_difference(attributes):
        hint = ", and note that a sweep resumes only with fixed seeds" * (
            found.startswith("seed") and bool(here["grid"])
        )
        raise ValueError(f"{path} holds another study: {found}. Choose another store{hint}")


def _check_labels(path: Path, blueprint: Blueprint) -> None:
    """The names of columns and the dates of rows are no part of a study's numbers, but they are of its result."""
    _, manifest = folders.read_metadata(path)
    if "Replay" not in manifest["identity"] and '"features"' not in manifest["identity"]:
        return
    for name, stored in stored_blueprint(path, manifest).coordinates.items():
        given = getattr(blueprint.coordinates.get(name), "values", None)
        if stored.dtype.kind in "OUTM" and name not in stored.dims and not _are_same_labels(stored.values, given):
            raise ValueError(f"{path} holds another study: its data had other labels as `{name}`. Choose another store")


def _are_same_labels(first: Any, second: Any) -> bool:
    return second is not None and xr.Variable("label", first.ravel()).equals(xr.Variable("label", second.ravel()))


def _create(path: Path, kind: str, blueprint: Blueprint, identity: Identity, lay_out: LayOut) -> None:
    """Lay the store out beside `path`, so that a crash leaves either all of it or none."""
    scratch = scratch_beside(path)
    try:
        attributes = {**blueprint.attributes, "format_version": STORE_FORMAT_VERSION}
        folders.write_arrays(xr.Dataset(coords=blueprint.coordinates, attrs=attributes), scratch)
        manifest = {
            "kind": kind,
            "token": new_token(),
            "identity": identity.text,
            "signature": identity.signature,
            "variables": {name: {"dims": each.dims} | each.attributes for name, each in blueprint.variables.items()},
            "files": folders.file_sizes(scratch),
            "grid": blueprint.grid,
            "replicates": [blueprint.replicates.start] * 2,
        }
        lay_out(scratch, manifest)
        flush(scratch)
        try:
            with contextlib.suppress(FileNotFoundError):
                path.rmdir()
            scratch.rename(path)
        except OSError:
            if folders.is_vacant(path):  # Otherwise another run was first, and the lock decides.
                raise
        flush_folder(path.parent)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
