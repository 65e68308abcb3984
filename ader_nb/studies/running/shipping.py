"""A plan's work, packed to travel to each worker of a cluster once."""

import io
import pickle
import threading
from typing import Any

import numpy as np

from ader_nb.studies.identity.description import array_digest
from ader_nb.studies.running.chunks import Work

# Arrays of this many bytes are sent once, even if each point holds a copy of its own.
_LARGE = 2**12


def pack(work: Work) -> bytes:
    """Users' parts in `__main__` go by value."""
    import cloudpickle

    first_copies: dict[Any, Any] = {}

    class Packer(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, thing: Any) -> Any:
            if (
                type(thing) is np.ndarray
                and thing.nbytes >= _LARGE
                and not thing.flags.writeable
                and thing.dtype.kind in "biuf"
            ):
                first = first_copies.setdefault((thing.shape, thing.dtype.str, array_digest(thing)), thing)
                if first is not thing:
                    return np.asarray, (first,)
            return super().reducer_override(thing)

    buffer = io.BytesIO()
    Packer(buffer).dump(work)
    return buffer.getvalue()


class PackedWork:
    """What `pack` gave, as the value of a Dask task. A worker opens it once, and frees it all with that task."""

    def __init__(self, packed: bytes) -> None:
        self._packed, self._opening = packed, threading.Lock()
        self._work: Work | None = None

    def open(self) -> Work:
        with self._opening:
            self._work = self._work or pickle.loads(self._packed)
            return self._work

    def __reduce__(self) -> tuple[Any, ...]:
        return PackedWork, (self._packed,)

    def __sizeof__(self) -> int:
        return 2 * len(self._packed)
