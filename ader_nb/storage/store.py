"""The Zarr folder that a run fills chunk by chunk, and from which it resumes.

Each chunk of each variable is one file, which is replaced atomically. A chunk counts as done only if the journal
says so, which it does after the files are on the disk, and only while those files exist.
"""

import contextlib
import functools
import math
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ader_nb.compiler.launch import available_threads
from ader_nb.storage import folders
from ader_nb.storage import run_folder as runs
from ader_nb.storage.blueprint import Arrays, Blueprint, Chunk
from ader_nb.storage.common import flush, flush_folder
from ader_nb.storage.journal import Entry, Journal
from ader_nb.storage.reader import OWN_GROUP, Reader, chunk_name

# The variables of a chunk with this many bytes are compressed side by side.
_LARGE_BYTES = 2**18


class Store:
    """A run's folder as it was when this was made. Only one that `writing` gave may be written to."""

    def __init__(self, path: Path) -> None:
        import zarr

        self.path = path
        self.attributes, self._manifest = folders.read_metadata(path)
        self.replicates, self.chunk_size = range(*self._manifest["replicates"]), int(self._manifest["chunk_size"])
        self._grid = tuple(self._manifest["grid"])
        self._dims: dict[str, list[str]] = {name: each["dims"] for name, each in self._manifest["variables"].items()}
        self._journal = Journal(path / OWN_GROUP / "journal")
        self._writers = ThreadPoolExecutor(available_threads(), "ader_nb")
        folders.check_files(path, self._manifest["files"])
        try:
            names = [name for name, dims in self._dims.items() if "replicate" in dims]
            self._arrays = {name: zarr.open_array(path / name, mode="r+") for name in names}
        except (KeyError, ValueError) as error:
            raise ValueError(f"{path} is damaged: {error}") from error

    def _files(self, point: int, number: int) -> Iterator[Path]:
        index = np.unravel_index(point, self._grid) if self._grid else ()
        for name, array in self._arrays.items():
            own = [number if dim == "replicate" else 0 for dim in self._dims[name][len(index) :]]
            yield self.path.joinpath(name, chunk_name(array, (*index, *own)))

    def _held(self, point: int, number: int) -> int:
        """How many replicates of a chunk are safely stored."""
        entry = self._journal.entries.get((point, number))
        whole = entry is not None and all(each.is_file() and each.stat().st_size for each in self._files(point, number))
        return entry.replicates if entry and whole else 0

    def _key(self, chunk: Chunk) -> tuple[int, int]:
        return chunk.point, (chunk.replicates.start - self.replicates.start) // self.chunk_size

    def has(self, chunk: Chunk) -> bool:
        """Whether a chunk is done. One that ended an earlier, shorter run is not."""
        return self._held(*self._key(chunk)) >= len(chunk.replicates)

    @property
    def signature(self) -> str | None:
        """That of the run that made it. Early releases kept none."""
        return self._manifest.get("signature")

    def peek(self, blueprint: Blueprint, chunk: Chunk) -> Arrays | None:
        """The variables of some replicates within one stored chunk, if they are done."""
        point, number = self._key(chunk)
        if self._held(point, number) < chunk.replicates.stop - self.replicates.start - number * self.chunk_size:
            return None
        return {name: np.asarray(array[blueprint.region(name, chunk)]) for name, array in self._arrays.items()}

    def trouble(self, chunk: Chunk) -> dict[str, str]:
        """The warnings of a finished chunk."""
        return self._journal.entries[self._key(chunk)].trouble

    def finished(self) -> int:
        """How many replicates, counting from the first, are done at every point."""
        count = 0
        while count < len(self.replicates):
            held = min(self._held(point, count // self.chunk_size) for point in range(math.prod(self._grid)))
            count += held
            if held < self.chunk_size:
                break
        return min(count, len(self.replicates))

    def write(self, chunk: Chunk, arrays: Arrays, trouble: dict[str, str]) -> None:
        """Store a chunk. It is marked as done as soon as the disk has it."""
        key = self._key(chunk)
        files, replaces = list(self._files(*key)), self._held(*key) > 0
        with runs.keeping(self.path):
            if key in self._journal.entries and not replaces:  # An old entry may not pass for part of this chunk.
                self._journal.add(Entry(*key, 0, {}, {}), [])
                self._journal.wait()
            each = self._writers.map if sum(each.nbytes for each in arrays.values()) >= _LARGE_BYTES else map
            put = functools.partial(_put, flushes=replaces)
            list(each(put, files, self._arrays.values(), [arrays[name] for name in self._arrays]))
            totals = {name: values.tolist() for name, values in arrays.items() if name not in self._arrays}
            self._journal.add(Entry(*key, len(chunk.replicates), totals, trouble), files)

    def commit(self) -> None:
        """Wait until all that was written is marked as done."""
        with runs.keeping(self.path):
            self._journal.wait()

    def extend(self, blueprint: Blueprint) -> None:
        """Make room for the blueprint's replicates. The manifest changes last, and until then the rest is ignored."""
        import zarr

        count = len(blueprint.replicates)
        for name, array in self._arrays.items():
            array.resize(blueprint.shape(name))
            flush(self.path / name / "zarr.json")
            flush_folder(self.path / name)
        numbers = zarr.open_array(self.path / "replicate", mode="r+")
        numbers.resize((count,))
        numbers[:] = np.arange(blueprint.replicates.start, blueprint.replicates.stop)
        flush(self.path / "replicate")
        group = zarr.open_group(self.path, mode="r+")
        # An earlier store, which did not record its setup, cannot be vouched for afterwards.
        group.attrs.update({name: text for name, text in blueprint.description.items() if name in self.attributes})
        if group.metadata.consolidated_metadata is not None:  # Another program added it, and would now read old sizes.
            with warnings.catch_warnings(action="ignore"):
                zarr.consolidate_metadata(self.path)
        flush(self.path / "zarr.json")
        flush_folder(self.path)
        self.replicates = blueprint.replicates
        self._manifest["replicates"] = [blueprint.replicates.start, blueprint.replicates.stop]
        folders.write_manifest(self.path, self._manifest)

    def read(self, count: int) -> xr.Dataset:
        """The first `count` replicates, which must be done, as a lazy result that is chunked along them only."""
        self.commit()
        blueprint = runs.stored_blueprint(self.path, self._manifest)
        chunk_bytes = sum(8 * math.prod(self._grid) * math.prod(each.chunks) for each in self._arrays.values())
        rows = self.chunk_size * max(1, folders.CHUNK_BYTES // chunk_bytes)
        variables = {}
        for name, dims in self._dims.items():
            shape = blueprint.shape(name, count)
            if name in self._arrays:
                array = self._arrays[name]
                reader = Reader(array, shape, array.chunks, self.path / name, self._manifest.get("token"))
                values = reader.lazy(tuple(rows if dim == "replicate" else -1 for dim in dims))
            else:
                values = self._total(name, count).reshape(shape)
            variables[name] = values
        return blueprint.labelled(variables, count)

    def _total(self, name: str, count: int) -> Any:
        points, numbers = range(math.prod(self._grid)), range(-(-count // self.chunk_size))
        return np.sum([[self._journal.entries[point, k].totals[name] for k in numbers] for point in points], axis=1)


def _put(file: Path, array: Any, values: Any, flushes: bool = False) -> None:
    """Write a chunk's file as Zarr would, in a fraction of its time. One that replaces another `flushes`."""
    import numcodecs

    shape = array.chunks[len(array.chunks) - values.ndim :]
    if values.shape != shape:
        own, values = values, np.full(shape, array.fill_value, array.dtype)
        values[tuple(map(slice, own.shape))] = own
    values = np.ascontiguousarray(values, array.dtype.newbyteorder("<"))
    data = numcodecs.Blosc("lz4", 1, numcodecs.Blosc.SHUFFLE).encode(values)
    file.parent.mkdir(parents=True, exist_ok=True)
    with (scratch := file.with_name(f"{file.name}.partial")).open("wb") as stream:
        stream.writelines([data, numcodecs.CRC32C.checksum(data).to_bytes(4, "little")])
    if flushes:
        flush(scratch)
    scratch.replace(file)


@contextlib.contextmanager
def writing(
    path: Path, blueprint: Blueprint, identity: runs.Identity, chunk_size: int, check: Callable[[Store], None]
) -> Iterator[Store]:
    """Make or reopen the store of a run, as its only writer. One that exists keeps its own chunk size.

    `check` may refuse it before anything is changed.
    """
    runs.prepare(path, "run", blueprint, identity, functools.partial(_lay_out, blueprint, chunk_size))
    check(store := Store(path))
    if store.finished() >= len(blueprint.replicates):
        yield store  # It will only be read, so it needs no lock and may be read-only.
        return
    with runs.locked(path):
        store = Store(path)
        with runs.keeping(path):
            for name in blueprint.variables:
                for leftover in (path / name).rglob("*.partial"):
                    leftover.unlink()
            if blueprint.replicates.stop > store.replicates.stop:
                store.extend(blueprint)
        try:
            yield store
        finally:
            store._writers.shutdown()  # After a failure some may still be writing, and they need the lock.
            store.commit()


def _lay_out(blueprint: Blueprint, chunk_size: int, path: Path, manifest: dict[str, Any]) -> None:
    import zarr

    group, points = zarr.open_group(path, mode="r+"), len(blueprint.grid)
    group.create_array(
        "replicate", shape=(0,), chunks=(2**20,), dtype=np.int64, fill_value=-1, dimension_names=["replicate"]
    )
    for name, variable in blueprint.variables.items():
        if "replicate" in variable.dims:
            group.create_array(
                name,
                shape=blueprint.shape(name, 0),
                chunks=(*[1] * points, *blueprint.shape(name, chunk_size)[points:]),
                dtype=np.dtype(variable.dtype),
                fill_value=np.nan if variable.dtype is np.float64 else -1,
                compressors=folders.codecs(),
                chunk_key_encoding={"name": "default", "separator": "."},  # A folder costs more than a small file.
                dimension_names=variable.dims,
                attributes={"long_name": variable.long_name},
            )
            manifest["files"][f"{name}/zarr.json"] = 0
    folders.write_manifest(path, manifest | {"chunk_size": chunk_size})
    Store(path).extend(blueprint)
