"""Check where a command will write, before it does any work."""

import os
from collections.abc import Collection
from pathlib import Path

import click

from ader_nb.storage.common import require_extra

RESULT_SUFFIXES = (".nc", ".zarr")
FIGURE_SUFFIXES = (".png", ".pdf", ".svg")

force_option = click.option("--force", is_flag=True, help="Replace output that already exists.")


def check_output(path: Path, suffixes: Collection[str], force: bool) -> None:
    """Refuse a path that could not be written, or that holds something which must be kept."""
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"the name {path} must end in {' or '.join(suffixes)}")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(path.parent, os.W_OK | os.X_OK):
        raise ValueError(f"cannot write {path}: the folder {path.parent} is read-only")
    if path.suffix.lower() == ".zarr":
        require_extra(f"writing {path}", "zarr")
        if path.exists() and not (path / "zarr.json").exists():
            raise ValueError(f"{path} exists and is not a Zarr store, so it is never replaced: choose another name")
    elif path.is_dir():
        raise ValueError(f"{path} is a folder, so it is never replaced: choose another name")
    if path.exists() and not force:
        raise ValueError(f"{path} already exists: choose another name, or add --force to replace it")
