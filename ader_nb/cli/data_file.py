"""The keys by which a study file names a data file and its columns."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ader_nb.cli.names import find, resolve, resolve_keys
from ader_nb.data import files
from ader_nb.data.files import Source
from ader_nb.data.tables import TextError
from ader_nb.parts import checks
from ader_nb.storage.common import require_extra

_FORMATS = {".csv": "csv", ".tsv": "tsv", ".parquet": "parquet", ".libsvm": "libsvm", ".svm": "libsvm"}
_MARKS = ("separator", "decimal", "thousands")
_LEAST = {"skip_rows": 0, "unit_rows": 0, "skip_last_rows": 0, "columns": 1}
_TABLE_KEYS = ("missing", "drop_missing", "dates", "date_format", "sort_by_date")
_TEXT_KEYS = (*_MARKS, "encoding", "skip_rows", "header", "unit_rows", "skip_last_rows", *_TABLE_KEYS)
_KEYS = {"csv": _TEXT_KEYS, "tsv": _TEXT_KEYS, "parquet": _TABLE_KEYS, "libsvm": ("encoding", "columns", "zero_based")}
_SINGLE = ("targets", "weights")
#: The arguments of `Replay` that name columns of the file.
COLUMNS = ("features", *_SINGLE)


def _checked(key: str, value: Any) -> Any:
    if key in _LEAST:
        return checks.whole(key, value, _LEAST[key])
    if key in ("header", "drop_missing", "sort_by_date", "zero_based"):
        return checks.flag(key, value)
    if key == "missing":
        codes = value if isinstance(value, list) else [value]
        if any(type(code) not in (str, int, float) for code in codes):
            raise ValueError(f'missing must list numbers or text, as in [-200, "?"], not {value!r}')
        return tuple(map(str, codes))
    if not isinstance(value, str):
        raise ValueError(f"{key} must be text in quotes, not {value!r}")
    if key in _MARKS and (len(value) != 1 or value.isalnum() or not (value.isascii() or key == "thousands")):
        raise ValueError(f'{key} must be one character, such as "," or "\\t", not {value!r}')
    return value


def _source(value: Any, folder: Path) -> Source:
    table = {"file": value} if isinstance(value, str) else value
    if not isinstance(table, dict):
        raise ValueError(f'data must be the name of a file, or a table with file = "name.csv", not {value!r:.80}')
    given = resolve_keys(table, [field.name for field in dataclasses.fields(Source)], "data has no key")
    given = {key: _checked(key, each) for key, each in given.items()}
    if "file" not in given:
        raise ValueError('data needs file = "name.csv"')
    if not (file := folder / given.pop("file")).is_file():
        raise ValueError(f"there is no file {file}: the name of a data file is relative to the study file")
    known = [_FORMATS[suffix.lower()] for suffix in file.suffixes if suffix.lower() in _FORMATS]
    if not known and "format" not in given:
        raise ValueError(f"the name {file.name} does not tell its format: set format to one of {', '.join(_KEYS)}")
    kind = checks.choice("format", given.pop("format") if "format" in given else known[-1], list(_KEYS))
    for key in given.keys() - _KEYS[kind]:
        raise ValueError(f"{key} does not apply to a {kind} file, which takes {', '.join(_KEYS[kind])}")
    source = Source(file, kind, **({"separator": "\t"} | given if kind == "tsv" else given))
    if source.thousands == source.decimal:
        raise ValueError(f'thousands and decimal are both "{source.decimal}": set decimal to the other mark')
    if source.sort_by_date and source.dates is None:
        raise ValueError("sort_by_date needs dates, the name of their column")
    return source


def _read(source: Source) -> Any:
    if source.format == "libsvm":
        require_extra("reading LIBSVM", "sklearn", extra="data")
        return files.read_libsvm(source)
    if source.format == "parquet":
        require_extra("reading Parquet", "pyarrow", extra="data")
    read = files.read_parquet if source.format == "parquet" else files.read_text
    return read(source, lambda name: source.dates is not None and find(source.dates, [name]) is not None)


class DataFiles:
    """The data files of one study file, each read once however many points of a grid use it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._read: dict[Source, Any] = {}
        self._said: set[str] = set()

    def build(self, make: Callable[..., Any], chosen: dict[str, Any]) -> Any:
        """Call `make` with the columns that `chosen` names in its file ``data``. An error names the file."""
        source = _source(chosen["data"], self._folder)
        try:
            if source not in self._read:
                self._read[source] = _read(source)
            if source.format != "libsvm":
                return self._from_columns(make, source, chosen)
            if named := [key for key in COLUMNS if key in chosen]:
                raise ValueError(f"a LIBSVM file has no names for {named[0]} to choose from: leave it out")
            features, targets = self._read[source]
            return make(features=features, targets=targets)
        except (ValueError, TypeError, OSError) as error:
            raise ValueError(f"{source.file}: {error}") from None

    def _from_columns(self, make: Callable[..., Any], source: Source, chosen: dict[str, Any]) -> Any:
        whole = self._read[source]
        features, single = _names(list(whole.columns), source, chosen)
        files.refuse_text(whole[features], source)
        table = whole[list(dict.fromkeys([*features, *single.values()]))]
        if (gaps := table.isna()).any(axis=None):
            table, first = table[~gaps.any(axis=1)], table[gaps.iloc[gaps.any(axis=1).argmax()].idxmax()]
            where = files.place(first, first.isna())
            if not source.drop_missing:
                raise ValueError(f"a value is missing at {where}: set drop_missing = true to leave such rows out")
            note = f"{source.file}: left out {len(whole) - len(table):,} of {len(whole):,} rows that lack a value"
            if note not in self._said:
                self._said.add(note)
                click.echo(f"{note}, the first at {where}", err=True)
        table = files.in_time_order(table, whole, single.pop("dates", None), source)
        try:
            return make(features=table[features], **{key: table[name] for key, name in single.items()})
        except TextError:
            # Only the loss knows whether text among the targets is a class.
            files.refuse_text(whole[[single[key] for key in ("weights", "targets") if key in single]], source)
            raise


def _names(names: list[str], source: Source, chosen: dict[str, Any]) -> tuple[list[str], dict[str, str]]:
    """The columns of the features, and those of the targets, the weights and the dates."""

    def column(key: str, name: Any) -> str:
        if not isinstance(name, str):
            raise ValueError(f"{key} must name columns of the file, in quotes, not {name!r:.40}")
        try:
            found = resolve(name, dict.fromkeys(names), f"{key} names no column:")
        except ValueError as error:
            raise ValueError(f"{error!s:.300}{source.layout()}") from None
        if (count := names.count(found)) > 1:
            raise ValueError(f"{count} columns are called {found!r}: give them different names")
        return found

    given = chosen if source.dates is None else chosen | {"dates": source.dates}
    single = {key: column(key, given[key]) for key in (*_SINGLE, "dates") if key in given}
    listed = chosen.get("features", [name for name in names if name not in single.values()])
    if "features" not in chosen and source.format != "parquet" and source.header:
        # Without `features` and `targets` nothing else would notice that the first row of numbers became the names.
        for name in (name for name in listed if not name or source.is_number()(name)):
            what = f"is called {name!r}" if name else "has no name"
            raise ValueError(f"a column {what}: list the features, or name it{source.layout()}")
    features = [column("features", name) for name in (listed if isinstance(listed, list) else [listed])]
    for key in ("targets", "dates"):
        if single.get(key) in features:
            raise ValueError(f"the column {single[key]!r} is both the {key} and a feature: take it out of features")
    return features, single
