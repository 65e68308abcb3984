"""Read a study file. It is TOML that names built-in parts, and nothing in it is ever run as code."""

import codecs
import itertools
import math
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ader_nb.cli.data_file import DataFiles
from ader_nb.cli.names import find, resolve, resolve_keys
from ader_nb.cli.part_tables import build_part, located, part_key
from ader_nb.environments.environment import Environment
from ader_nb.learners.learner import Learner
from ader_nb.limits import check_grid
from ader_nb.parts import checks
from ader_nb.studies.identity.description import builtin_parts
from ader_nb.studies.study import Study

_SETTINGS = ("horizon", "replicates", "seed", "checkpoints", "record", "path_budgets")
_KEEPING = ("keep", "baseline", "tails")
_KEYS = ("learners", "environment", *_SETTINGS, "grid", "curves", *_KEEPING)


class StudyFile:
    """A study, or one for each point of a grid. The text "$name" stands for the value of the grid's `name`.

    Attributes
    ----------
    grid : dict
        For each name, its values by their labels. It is empty for a single study.
    curves : bool
        Whether a sweep keeps every checkpoint.
    keeping : dict
        The arguments `keep`, `baseline` and `tails` of `simulate`, as far as the file gives them.
    """

    def __init__(self, path: Path, replicates: range | None = None) -> None:
        self._body = resolve_keys(_read_toml(path), _KEYS, "a study file has no key")
        self._files = DataFiles(path.parent)
        for key in ("learners", "environment"):
            if key not in self._body:
                raise ValueError(f"there is no [{key}] table")
        self.curves = checks.flag("curves", self._body.pop("curves", False))
        self.keeping = {key: self._body.pop(key) for key in _KEEPING if key in self._body}
        self.grid = _grid(self._body.pop("grid", {}))
        for name in _SETTINGS:
            if name in self.grid:
                self._body.setdefault(name, f"${name}")
        used = {self._resolved(name) for name in _references(self._body)}
        for name in (name for name in self.grid if name not in used):
            raise ValueError(f'grid.{name} sets nothing: write "${name}" in place of the value that it should set')
        if replicates is not None:
            if isinstance(self._body.get("replicates"), str):
                raise ValueError("the grid sets replicates, so --replicates cannot")
            self._body["replicates"] = replicates

    def _resolved(self, name: str) -> str:
        return resolve(name, self.grid, "the [grid] has no name")

    def points(self) -> list[dict[str, Any]]:
        """The labels of each point of the grid."""
        return [dict(zip(self.grid, labels, strict=True)) for labels in itertools.product(*self.grid.values())]

    def study(self, /, **point: Any) -> Study:
        """The study at the point with these labels."""
        values = {name: self.grid[name][label] for name, label in point.items()}
        body = _substituted(self._body, lambda name: values[self._resolved(name)])
        try:
            learners = _learners(body.pop("learners"))
            environment = build_part(body.pop("environment"), "environment", Environment, self._files)
            return Study(learners, environment, **body)
        except (ValueError, TypeError) as error:
            raise ValueError(f"{error} (at {show_point(point)})" if point else str(error)) from None


def show_point(point: dict[str, Any]) -> str:
    """A point of a grid, for people."""
    return ", ".join(f"{name}={label}" for name, label in point.items())


def _read_toml(path: Path) -> dict[str, Any]:
    raw = path.read_bytes()
    # Notepad may write a byte-order mark, and PowerShell's `>` writes UTF-16.
    encoding = "utf-16" if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        text = raw.decode(encoding).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not UTF-8 text: save the study file as UTF-8") from None
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"not valid TOML: {error}{_line_at_fault(text, str(error))}") from None


def _line_at_fault(text: str, message: str) -> str:
    # Before Python 3.14 the line number is only in the message.
    number = message.rpartition("(at line ")[2].partition(",")[0]
    line = text.split("\n")[int(number) - 1] if number.isdigit() else text.rstrip().rpartition("\n")[2]
    return f" in {line.strip()[:100]!r}"


def _grid(table: Any) -> dict[str, dict[Any, Any]]:
    if not isinstance(table, dict):
        raise ValueError(f"grid must be a table of lists, such as horizon = [100, 1000] under [grid], not {table!r}")
    grid = {}
    for key, values in table.items():
        name = find(key, _SETTINGS) or key
        with located(f"grid.{key}"):
            if not name.isidentifier():
                raise ValueError(
                    "a name in the grid takes letters, digits and underscores only, and starts with no digit"
                )
            if find(name, table.keys() - {key}) or name in grid:
                raise ValueError("the grid has this name twice")
            grid[name] = _axis(values)
    check_grid(math.prod(map(len, grid.values())))
    return grid


def _axis(values: Any) -> dict[Any, Any]:
    if not isinstance(values, list | dict) or not values or (isinstance(values, dict) and part_key(values)):
        raise ValueError(f"expected a list of values, or a table from labels to values, not {values!r}")
    if nested := _references(values):
        raise ValueError(f'a value of the grid cannot refer to "${nested[0]}"')
    if isinstance(values, dict):
        return values
    if not all(isinstance(each, int | float | str) for each in values):
        raise ValueError("tables and lists need labels: write { small = ..., large = ... } in place of [..., ...]")
    if len({(isinstance(each, str), isinstance(each, bool)) for each in values}) > 1:
        raise ValueError(f"{values} mixes kinds of value, so they need labels: write {{ label = value, ... }}")
    if len(set(values)) < len(values):
        raise ValueError(f"{values} has a value twice")
    return {each: each for each in values}


def _substituted(value: Any, value_of: Callable[[str], Any]) -> Any:
    """A copy with `value_of(name)` in place of each "$name"."""
    if isinstance(value, dict):
        return {key: _substituted(each, value_of) for key, each in value.items()}
    if isinstance(value, list):
        return [_substituted(each, value_of) for each in value]
    return value_of(value[1:]) if isinstance(value, str) and value.startswith("$") else value


def _references(value: Any) -> list[str]:
    names: list[str] = []
    _substituted(value, names.append)
    return names


def _learners(value: Any) -> Any:
    if isinstance(value, list):
        return [build_part(each, f"learners[{k}]", Learner) for k, each in enumerate(value)]
    if not isinstance(value, dict) or part_key(value):
        return build_part(value, "learners", Learner)
    for label, each in value.items():
        # In TOML a line belongs to the table above it, however it is meant.
        if find(label, _KEYS) and not (find(label, _KEEPING) and _names_a_part(each)):
            raise ValueError(f"{label} = {each!r:.40} is inside [learners]: move it above the first table")
    return {label: build_part(each, f"learners.{label}", Learner) for label, each in value.items()}


def _names_a_part(value: Any) -> bool:
    """A learner may well be labelled "baseline"."""
    return isinstance(value, dict) or (isinstance(value, str) and bool(find(value, builtin_parts())))
