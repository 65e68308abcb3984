"""Build built-in parts from the tables and names of a study file."""

import contextlib
import functools
import inspect
import typing
from collections.abc import Iterator
from typing import Any

from ader_nb.cli.data_file import COLUMNS, DataFiles
from ader_nb.cli.names import find, resolve, resolve_keys
from ader_nb.parts.part import Part
from ader_nb.studies.identity.description import builtin_parts


class Misplaced(ValueError):
    """An error that already says where in the file it is."""


@contextlib.contextmanager
def located(place: str) -> Iterator[None]:
    """Put the place in front of an error, unless a place further in has been put there."""
    try:
        yield
    except Misplaced:
        raise
    except (ValueError, TypeError, OverflowError) as error:
        raise Misplaced(f"{place}: {error}") from None


def parameters(cls: type[Part]) -> dict[str, inspect.Parameter]:
    """The arguments of a part."""
    return dict(list(inspect.signature(cls.__init__).parameters.items())[1:])


def nameable_parts() -> dict[str, type[Part]]:
    """The built-in parts, less those that only wrap a user's function, which a study file cannot hold."""
    return {name: cls for name, cls in builtin_parts().items() if "function" not in parameters(cls)}


def part_key(table: dict[str, Any]) -> str | None:
    """The key `part` as this table spells it, if it has one."""
    return next((key for key in table if find(key, ["part"])), None)


def build_part(value: Any, place: str, kind: type[Part] = Part, files: DataFiles | None = None) -> Any:
    """The part that a table such as {"part": "Ball", "dim": 10} describes, or a name alone.

    A part that takes `features` may have them, and its other columns, from one of the `files`.
    """
    table = {"part": value} if isinstance(value, str) else value
    with located(place):
        if not isinstance(table, dict) or not isinstance(name := table.get(part_key(table) or "part"), str):
            raise ValueError(f'expected a name, or a table with part = "Name" and its arguments, not {value!r:.80}')
        parts = {name: cls for name, cls in nameable_parts().items() if issubclass(cls, kind)}
        name = resolve(name, parts, f"there is no {'part' if kind is Part else kind.__name__} called")
        taken = parameters(parts[name])
        reads = ["data"] if files and "features" in taken else []
        given = resolve_keys(table, ["part", *taken, *reads], f"{name} has no argument")
        read = COLUMNS if "data" in given else ()
        if missing := [key for key, each in taken.items() if each.default is each.empty and key not in {*given, *read}]:
            example = ", ".join(f"{key} = ..." for key in missing)
            raise ValueError(f'{name} needs {" and ".join(missing)}, as in {{ part = "{name}", {example} }}')
        arguments = {
            key: _argument(given[key], taken[key], f"{place}.{key}") for key in taken if key in given.keys() - read
        }
        make = functools.partial(parts[name], **arguments)
        return files.build(make, given) if files and read else make()


def _argument(value: Any, parameter: inspect.Parameter, place: str) -> Any:
    if isinstance(value, list):
        return [_argument(each, parameter, f"{place}[{k}]") for k, each in enumerate(value)]
    if isinstance(value, str) and value.casefold() == "none" and parameter.annotation is not str:
        return None  # TOML has no word for it, and a grid or a list of models may need it.
    if not isinstance(value, dict | str):
        return value
    kind = _kind(parameter)
    if kind is None and isinstance(value, str) and (parameter.annotation is str or not find(value, builtin_parts())):
        return value
    return build_part(value, place, kind or Part)


def kinds() -> list[type[Part]]:
    """The kinds of part, such as Learner and Domain."""
    found = {cls.__mro__[cls.__mro__.index(Part) - 1] for cls in builtin_parts().values()}
    return sorted(found, key=lambda kind: kind.__name__)


def _kind(parameter: inspect.Parameter) -> type[Part] | None:
    """The kind of part that an argument takes, if its annotation says, or its name: `loss` takes a function too."""
    for option in (parameter.annotation, *typing.get_args(parameter.annotation)):
        if isinstance(option, type) and issubclass(option, Part):
            return option
    return next((kind for kind in kinds() if kind.__name__.lower() == parameter.name), None)
