"""What the formats share: paths, versions, optional packages, and the form of a Dataset on its way in and out."""

import contextlib
import errno
import importlib.util
import os
import secrets
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ader_nb.version import FORMAT_VERSION, STORE_FORMAT_VERSION, __version__

PathLike = str | os.PathLike[str]


def require_extra(purpose: str, *modules: str, extra: str = "large") -> None:
    """Name the extra to install if one of its packages is missing."""
    for module in modules:
        if not (sys.modules.get(module) or importlib.util.find_spec(module)):
            raise ImportError(f'{purpose} needs the package {module}: pip install "ader_nb[{extra}]"', name=module)


def local_path(name: str, value: Any, *suffixes: str) -> Path:
    """An absolute path with one of these suffixes, so that a lazy result survives a change of directory."""
    if not isinstance(value, str | os.PathLike):
        raise TypeError(f"{name} must be a path such as 'run{suffixes[0]}', not {type(value).__name__} {value!r:.60}")
    text = os.fsdecode(value)
    if "://" in text:
        raise ValueError(f"{name} must be a path on a local or mounted disk, not the address {text!r}")
    if Path(text).suffix.lower() not in suffixes:
        raise ValueError(f"{name} must end in {' or '.join(suffixes)}, not {text!r}")
    return Path(text).expanduser().absolute()


def check_parent(path: Path) -> None:
    """Refuse to make folders, since a missing one is more often a slip than a wish."""
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {path.parent}")


def scratch_beside(path: Path) -> Path:
    """An unused hidden name in the same folder, from which a rename is atomic."""
    return path.with_name(f".{path.name[:50]}.{secrets.token_hex(6)}.tmp")


def sync(descriptor: int) -> None:
    """See an open file onto the disk. On macOS `fsync` leaves it in the drive's cache."""
    os.fsync(descriptor)
    if sys.platform == "darwin":
        import fcntl

        with contextlib.suppress(OSError):  # Network disks do not offer it.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def flush(path: Path) -> None:
    """Make a file, or a folder and all that is in it, survive a power cut."""
    for each in [*path.rglob("*"), path] if path.is_dir() else [path]:
        if each.is_dir():
            flush_folder(each)
        elif each.is_file():
            with each.open("rb+") as stream:
                # The last one empties the drive's cache for all.
                (sync if each == path else os.fsync)(stream.fileno())


def flush_folder(path: Path) -> None:
    """Make the names in a folder survive a power cut, after a file was made or renamed there."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            sync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        # Windows, and some network file systems, cannot do this to a folder.
        if error.errno not in (errno.EACCES, errno.EINVAL, errno.ENOTSUP, errno.ENOSYS, errno.EBADF):
            raise


def publish(scratch: Path, file: Path) -> None:
    """Put a file in another's place in one step, and see that onto the disk."""
    flush(scratch)
    for pause in (0.01, 0.05, 0.2, 0.5, 1, 1, 2, 5):  # Windows refuses for as long as a reader has the file open.
        with contextlib.suppress(PermissionError):
            scratch.replace(file)
            break
        time.sleep(pause)
    else:
        scratch.replace(file)
    flush_folder(file.parent)


def failed_write(path: Path, error: OSError, comfort: str) -> OSError:
    """The same kind of error, naming the user's path and not a scratch file."""
    if error.errno is None:
        return OSError(f"could not write {path}: {error}. {comfort}")
    return OSError(error.errno, f"could not write {path}: {os.strerror(error.errno)}. {comfort}")


def check_format(path: Path, attributes: Mapping[Any, Any]) -> None:
    """Refuse another program's file, or one that a later version laid out."""
    version = attributes.get("format_version")
    if "ader_nb_version" not in attributes or not isinstance(version, int | np.integer):
        raise ValueError(f"{path} is not a result of ader_nb: it lacks the attributes ader_nb_version, format_version")
    if version > STORE_FORMAT_VERSION:
        raise ValueError(
            f"{path} has format_version {version}, from ader_nb {attributes['ader_nb_version']}, but this is ader_nb "
            f"{__version__}, which reads up to format_version {STORE_FORMAT_VERSION}: upgrade ader_nb"
        )


def plain(dataset: xr.Dataset) -> xr.Dataset:
    """A copy without one format's habits: no encodings, Python strings as labels, and Python numbers as attributes."""
    dataset = dataset.drop_encoding().copy()
    texts = {name: each for name, each in dataset.coords.items() if each.dtype.kind in "UT"}
    dataset = dataset.assign_coords(
        {name: (each.dims, each.values.astype(object), each.attrs) for name, each in texts.items()}
    )
    owners: list[Any] = [dataset, *dataset.variables.values()]
    for owner in owners:
        owner.attrs = {key: each.item() if isinstance(each, np.generic) else each for key, each in owner.attrs.items()}
    return dataset


def stamped(dataset: xr.Dataset) -> xr.Dataset:
    """A Dataset ready to be written. Arithmetic may have dropped the attributes by which `load` knows it."""
    dataset = plain(dataset)
    for key, value in dataset.attrs.items():
        if isinstance(value, bool | dict | None) or (isinstance(value, int) and not -(2**63) <= value < 2**63):
            raise TypeError(f"attribute {key!r} is {value!r:.60}, which a file cannot hold: make it a string")
    dataset.attrs.setdefault("format_version", FORMAT_VERSION)
    dataset.attrs.setdefault("ader_nb_version", __version__)
    return dataset
