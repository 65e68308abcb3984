"""Lazy variables that refuse to give numbers once their files have changed.

Zarr reads a missing chunk as NaN, and another result's chunk as if it were this one's.
"""

import dataclasses
import itertools
import json
import math
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

#: The subgroup of a folder that holds the library's own files.
OWN_GROUP = "ader_nb"


def new_token() -> str:
    """What a manifest holds to tell its folder from one that takes its place."""
    return secrets.token_hex(8)


def chunk_name(array: Any, index: tuple[Any, ...]) -> str:
    """The file of a chunk within a Zarr array's folder. Stores before format 3 have a folder for each axis."""
    return str(array.metadata.chunk_key_encoding.encode_chunk_key(index))


@dataclasses.dataclass(frozen=True)
class Reader:
    """The leading `shape` of the `array` that is stored in the folder `path`, in files of `file_shape`."""

    array: Any
    shape: tuple[int, ...]
    file_shape: tuple[int, ...]
    path: Path
    token: str | None

    def lazy(self, chunks: Any) -> Any:
        """A Dask array that reads through this."""
        import dask.array

        meta = np.empty((0,) * self.ndim, self.dtype)
        return dask.array.from_array(self, chunks, name=f"{self.path.name}-{new_token()}", meta=meta, fancy=False)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> Any:
        return self.array.dtype

    def __getitem__(self, key: Any) -> Any:
        keys = iter(key if isinstance(key, tuple) else (key,))
        picks = [range(size)[next(keys, slice(None))] for size in self.shape]
        box = [_bounding(pick) for pick in picks]
        try:
            values = self._read(box)
        finally:
            # If the folder changed, that is also the better explanation of any failure.
            self._check()
        return np.asarray(values[tuple(0 if isinstance(pick, int) else slice(None, None, pick.step) for pick in picks)])

    def _read(self, box: list[range]) -> Any:
        """Put a box of the array together from the files that it touches."""
        shape = tuple(map(len, box))
        if 0 in shape:
            return np.empty(shape, self.dtype)
        touched = list(itertools.product(*map(_pieces, box, self.file_shape)))
        values = np.empty(shape, self.dtype) if len(touched) > 1 else None
        for pieces in touched:
            part = self._decode(tuple(each.number for each in pieces))[tuple(each.in_file for each in pieces)]
            if values is None:
                # A narrow view would keep the whole file in memory.
                return part if 2 * part.size > math.prod(self.file_shape) else part.copy()
            values[tuple(each.in_box for each in pieces)] = part
        return values

    def _decode(self, index: tuple[int, ...]) -> Any:
        import numcodecs

        is_saved = isinstance(self.array, xr.Variable)
        file = self.path / ("/".join(map(str, ("c", *index))) if is_saved else chunk_name(self.array, index))
        try:
            if is_saved:
                # What `save` wrote may be of any type, which xarray has encoded.
                region = tuple(slice(k * step, (k + 1) * step) for k, step in zip(index, self.file_shape, strict=True))
                values = self.array[region].to_numpy()
                file.stat()
                return values
            # A run's files hold plain numbers. Zarr's own reading of them takes several times as long.
            data = file.read_bytes()
            for codec in reversed(self.array.compressors):
                data = numcodecs.get_codec({"id": codec.to_dict()["name"]}).decode(data)
            return np.frombuffer(data, self.dtype.newbyteorder("<")).reshape(self.file_shape)
        except FileNotFoundError:
            raise FileNotFoundError(f"{file} was removed after this lazy result was opened: load it again") from None
        except (RuntimeError, ValueError) as error:
            raise ValueError(
                f"{file} is damaged. If it is a chunk of a run's store, delete it and repeat the call that made it"
            ) from error

    def _check(self) -> None:
        folder = self.path.parent
        if not self.path.is_dir():
            raise FileNotFoundError(f"{self.path} was removed or is not visible here, and a lazy result reads from it")
        if json.loads((folder / OWN_GROUP / "zarr.json").read_bytes())["attributes"].get("token") != self.token:
            raise ValueError(f"{folder} was replaced after this lazy result was opened: load it again")


class _Piece(NamedTuple):
    """Along one axis: a file's number, and where its share of a box lies."""

    number: int
    in_file: slice
    in_box: slice


def _bounding(pick: int | range) -> range:
    ends = [pick] if isinstance(pick, int) else [*pick[:1], *pick[-1:]]
    return range(min(ends), max(ends) + 1) if ends else range(0)


def _pieces(span: range, step: int) -> Iterator[_Piece]:
    for number in range(span.start // step, span[-1] // step + 1):
        start, stop = max(span.start, number * step), min(span.stop, (number + 1) * step)
        in_file = slice(start - number * step, stop - number * step)
        yield _Piece(number, in_file, slice(start - span.start, stop - span.start))
