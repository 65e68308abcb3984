"""Digests of the library's own sources, which name what is cached on disk."""

import functools
import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

_ROOT = Path(__file__).parents[2]
_PACKAGE = __name__.partition(".")[0]
_IMPORT = re.compile(rf"^ *(?:from|import) ({_PACKAGE}[\w.]*)(?: import (\([^)]*\)|.*))?".encode(), re.MULTILINE)

# Read at import, so that they are of the code that is running even if a file is edited later.
_SOURCES = {
    ".".join(path.relative_to(_ROOT).with_suffix("").parts).removesuffix(".__init__"): path.read_bytes()
    for path in sorted((_ROOT / _PACKAGE).rglob("*.py"))
}

#: Of the whole package, whatever its line endings.
SOURCE_DIGEST = hashlib.sha256(b"".join(_SOURCES.values()).replace(b"\r", b"")).hexdigest()


def source_of(module: str) -> bytes:
    """A module's text, as it was at import."""
    return _SOURCES[module]


@functools.cache
def _imported_by(module: str) -> set[str]:
    found = set()
    for source, names in _IMPORT.findall(_SOURCES[module]):
        found |= {source.decode(), *(f"{source.decode()}.{name}" for name in re.findall(r"\w+", names.decode()))}
    return found & _SOURCES.keys() - {_PACKAGE}


def sources_digest(modules: Iterable[str]) -> str:
    """A digest of these modules, of the compiler and the lanes, and of all that any of those import."""
    reached = {name for name in _SOURCES if name.startswith((f"{_PACKAGE}.compiler", f"{_PACKAGE}.lanes"))}
    waiting = [*reached, *modules]
    while waiting:
        reached.add(module := waiting.pop())
        waiting += _imported_by(module) - reached
    return hashlib.sha256(b"".join(_SOURCES[name] for name in sorted(reached))).hexdigest()
