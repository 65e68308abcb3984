"""What a run with keep="summary" has gathered, and the folder in which that survives a crash.

The folder holds the result's labels, and one file with each point's tally, which is replaced whole.
"""

import contextlib
import dataclasses
import json
import math
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ader_nb.statistics.running import Tally
from ader_nb.statistics.spans import SPAN
from ader_nb.storage import folders
from ader_nb.storage import run_folder as runs
from ader_nb.storage.blueprint import Arrays, Blueprint
from ader_nb.storage.common import publish
from ader_nb.storage.reader import OWN_GROUP

#: For each kind of trouble, the first replicate and the point of the earliest chunk that had it, and its message.
Trouble = dict[str, tuple[int, int, str]]


class Gathered:
    """A tally for each point of a `blueprint`, the `totals` of the variables without replicates, and the `trouble`."""

    def __init__(self, blueprint: Blueprint) -> None:
        self.blueprint = blueprint
        self.tallies = [Tally() for _ in range(math.prod(blueprint.grid))]
        names = [name for name, each in blueprint.variables.items() if "replicate" not in each.dims]
        self.totals: Arrays = {name: np.zeros(blueprint.shape(name)) for name in names}
        self.trouble: Trouble = {}
        #: The signature of the run that made it, and for some (point, first, size) the node of those replicates.
        self.signature: str | None = None
        self.witness: dict[tuple[int, int, int], Any] = {}

    @property
    def nodes(self) -> dict[tuple[int, int, int], Any]:
        """Those of all the tallies, by (point, first, size)."""
        return {(point, *key): node for point, tally in enumerate(self.tallies) for key, node in tally.nodes.items()}

    def save(self, path: Path) -> None:
        """Replace a store's file in one step."""
        nodes, span = self.nodes, self.blueprint.replicates
        notes = {
            "replicates": [span.start, span.stop],
            **self.blueprint.description,
            "totals": {name: values.tolist() for name, values in self.totals.items()},
            "trouble": self.trouble,
            "tails": self.blueprint.tails,
        }
        tails = {f"tails {k}": each.tails for k, each in enumerate(self.tallies) if each.tails is not None}
        arrays: dict[str, Any] = {"keys": list(nodes), "nodes": list(nodes.values()), "notes": json.dumps(notes)}
        arrays |= tails | {"witness keys": list(self.witness), "witness": list(self.witness.values())}
        scratch = _file(path).with_suffix(".partial")
        with runs.keeping(path):
            with scratch.open("wb") as stream:
                (np.savez_compressed if tails else np.savez)(stream, **arrays)
            publish(scratch, _file(path))

    @classmethod
    def read(cls, path: Path) -> "Gathered":
        """What a store holds."""
        _, manifest = folders.read_metadata(path)
        folders.check_files(path, manifest["files"])
        try:
            with np.load(_file(path)) as file:
                keys, nodes, notes = file["keys"], file["nodes"], json.loads(file["notes"].item())
                rest = {name: file[name] for name in file.files if name.startswith(("tails", "witness"))}
        except (FileNotFoundError, EOFError, ValueError, KeyError, zipfile.BadZipFile) as error:
            raise ValueError(f"{path} is damaged: {OWN_GROUP}/{_file(path).name} cannot be read ({error})") from error
        stored = runs.stored_blueprint(path, manifest | {"replicates": notes["replicates"]})
        latest = {name: notes.get(name, text) for name, text in stored.description.items()}
        attributes = {**stored.attributes, **latest}
        gathered = cls(dataclasses.replace(stored, attributes=attributes, tails=tuple(notes.get("tails", ()))))
        gathered.signature = manifest.get("signature")
        gathered.witness = dict(
            zip((tuple(key.tolist()) for key in rest.get("witness keys", ())), rest.get("witness", ()), strict=True)
        )
        for k, tally in enumerate(gathered.tallies):
            tally.tails = rest.get(f"tails {k}")
        for (point, first, size), node in zip(keys.tolist(), nodes, strict=True):
            gathered.tallies[point].nodes[first, size] = node
        gathered.totals = {name: np.array(values) for name, values in notes["totals"].items()}
        gathered.trouble = {kind: tuple(found) for kind, found in notes["trouble"].items()}
        return gathered


def _file(path: Path) -> Path:
    return path / OWN_GROUP / "tallies.npz"


@contextlib.contextmanager
def writing(path: Path, blueprint: Blueprint, identity: runs.Identity) -> Iterator[Gathered]:
    """Make or reopen the store of a summary, as its only writer, and give what it holds."""

    def lay_out(scratch: Path, manifest: dict[str, Any]) -> None:
        folders.write_manifest(scratch, manifest)
        Gathered(blueprint).save(scratch)

    runs.prepare(path, "summary", blueprint, identity, lay_out)
    gathered = Gathered.read(path)
    if gathered.blueprint.replicates.stop > blueprint.replicates.stop or (_done(gathered) == _wanted(blueprint)).all():
        yield gathered  # It will only be read, so it needs no lock and may be read-only.
        return
    with runs.locked(path):
        yield Gathered.read(path)


def _grid_sizes(blueprint: Blueprint) -> dict[str, int]:
    return dict(zip(next(iter(blueprint.variables.values())).dims, blueprint.grid, strict=False))


def _done(gathered: Gathered) -> Any:
    return np.array([len(tally) for tally in gathered.tallies])


def _wanted(blueprint: Blueprint) -> Any:
    """The number of replicates at each point."""
    dims, everywhere = _grid_sizes(blueprint), xr.Variable((), len(blueprint.replicates))
    return blueprint.coordinates.get(SPAN[1], everywhere).set_dims(dims).transpose(*dims).values.ravel()


def load(path: Path, partial: bool) -> xr.Dataset:
    """The summary in a store. If `partial`, each point's is of the replicates that it has so far."""
    gathered = Gathered.read(path)
    blueprint, done, wanted = gathered.blueprint, _done(gathered), _wanted(gathered.blueprint)
    (first, count), dims = SPAN, _grid_sizes(blueprint)
    if (done == wanted).all():
        return blueprint.summarised(gathered.tallies, gathered.totals)
    if not (partial and done.all()):
        raise ValueError(
            f"{path} is incomplete: {done.sum():,} of {wanted.sum():,} replicates are done. Repeat the call that made "
            f"it to finish it{', or summarise those with load(path, partial=True)' if done.all() else ''}"
        )
    summary = blueprint.summarised(gathered.tallies, gathered.totals)
    summary["statistic"].attrs["replicates"] = int(done.max())
    spans = {
        first: blueprint.coordinates.get(first, blueprint.replicates.start),
        count: (list(dims), done.reshape(blueprint.grid)),
    }
    return summary.assign_coords(spans) if dims else summary
