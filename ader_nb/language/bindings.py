"""What users' parts could read when a study was built, so that it plays with those values even if they change later.

A sweep's `build` may set a global, a class attribute or a reused array anew for each point.
"""

import contextlib
import sys
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np
from numba.extending import is_jitted

from ader_nb.compiler.attributes import attributes, held, is_helper
from ader_nb.compiler.declarations import Compiled, StateArray, bases
from ader_nb.compiler.errors import PartError
from ader_nb.compiler.fingerprint import is_users, names_used

_ABSENT, _LOCK = object(), threading.RLock()
_WRAPPED = ("py_func", "fget", "__func__", "func", "args", "keywords")
# The last copy of each array, which serves again while it is equal.
_COPIES: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


class Binding(NamedTuple):
    """A `value` of a function's global or enclosed variable, of an attribute, or without a `name` of a container."""

    holder: Any
    name: str | None
    value: Any

    def _place(self) -> Any:
        code = self.holder.__code__
        return self.holder.__closure__[code.co_freevars.index(self.name)] if self.name in code.co_freevars else None

    def current(self) -> Any:
        """What is there now. A container's is not copied."""
        if self.name is None:
            return self.holder
        if not isinstance(self.holder, FunctionType):
            return vars(self.holder).get(self.name, _ABSENT)
        with contextlib.suppress(ValueError):
            return cell.cell_contents if (cell := self._place()) else self.holder.__globals__.get(self.name, _ABSENT)
        return _ABSENT

    def holds(self) -> bool:
        now, then = self.current(), self.value
        if self.name is not None or isinstance(now, np.ndarray):
            return now is then or (self.name is None and _is_equal(now, then))
        pairs = (
            zip(now.values(), then.values(), strict=False) if isinstance(now, dict) else zip(now, then, strict=False)
        )
        return len(now) == len(then) and all(a is b for a, b in pairs)

    def install(self) -> None:
        holder, name, value = self
        if name is None and isinstance(holder, dict):
            holder.clear()
            holder.update(value)
        elif name is None:
            holder[:] = value
        elif not isinstance(holder, FunctionType):
            (type.__setattr__ if isinstance(holder, type) else object.__setattr__)(holder, name, value)
        elif cell := self._place():
            cell.cell_contents = value
        else:
            holder.__globals__[name] = value


def _is_equal(first: Any, second: Any) -> bool:
    return bool(first.shape == second.shape and np.array_equal(first, second, equal_nan=first.dtype.kind == "f"))


def _taken(holder: Any, name: str | None) -> Binding:
    if name is not None:
        return Binding(holder, name, Binding(holder, name, None).current())
    if not isinstance(holder, np.ndarray):
        return Binding(holder, None, holder.copy())
    if (copy := _COPIES.get(id(holder))) is None or not _is_equal(holder, copy):
        copy = _COPIES[id(holder)] = holder.copy()
    return Binding(holder, None, copy)


def _is_numbas(thing: Any) -> bool:
    """Whether it is a function under `njit`, `vectorize` or another of Numba's decorators."""
    return type(thing).__module__.startswith("numba.") and hasattr(thing, "__wrapped__")


def _within(thing: Any, names: frozenset[str]) -> tuple[list[Binding], list[Any]]:
    """What can be set in something other than an array, and what it leads to. Of a module, only some `names` count."""
    if isinstance(thing, list | tuple | dict):
        items = list(thing.values()) if isinstance(thing, dict) else thing
        further = [each for each in items if type(each) not in (int, float)]
        return [] if isinstance(thing, tuple) else [_taken(thing, None)], further
    if isinstance(thing, Compiled):
        if not thing.__checked__:
            return [], held(thing)
        return [], [*bases(type(thing), checked=True), *attributes(thing).values()]
    if isinstance(thing, FunctionType) and is_users(thing):
        modules = [sys.modules[name] for name in names if name in sys.modules]  # It may import them as it runs.
        return [_taken(thing, name) for name in (*names, *thing.__code__.co_freevars)], [*modules, thing.__defaults__]
    if (isinstance(thing, type | ModuleType) and is_users(thing)) or is_helper(thing):
        own = [name for name in vars(thing) if name in names or not (isinstance(thing, ModuleType) or name[:2] == "__")]
        return [_taken(thing, name) for name in own], [] if isinstance(thing, ModuleType) else [*type(thing).__mro__]
    if _is_numbas(thing):
        return [_taken(thing, "py_func" if is_jitted(thing) else "__wrapped__")], []
    wraps = callable(thing) or isinstance(thing, property | classmethod)
    return [], [getattr(thing, name, None) for name in _WRAPPED if wraps]


def _reached(parts: Iterable[Compiled]) -> Iterator[tuple[Any, list[Binding]]]:
    """Each thing that the code of some parts can reach, with what can be set in it. It reads no array's entries."""
    seen = {}
    waiting: list[tuple[Any, frozenset[str]]] = [(part, frozenset()) for part in parts]
    while waiting:
        thing, names = waiting.pop()
        names = frozenset(names_used(thing.__code__)) if isinstance(thing, FunctionType) else names
        if (key := (id(thing), names if isinstance(thing, ModuleType) else None)) not in seen:
            seen[key], (own, more) = thing, _within(thing, names)
            yield thing, [each for each in own if each.value is not _ABSENT]
            waiting += [(each, names) for each in (*more, *(each.value for each in own if each.name))]


def _is_changeable_array(thing: Any) -> bool:
    plain = isinstance(thing, np.ndarray) and type(thing) is not StateArray
    return bool(plain and thing.flags.writeable and thing.ndim and thing.dtype.kind in "biuf")


def bindings(parts: Iterable[Compiled]) -> list[Binding]:
    """All that the code of some parts can reach, as it is now."""
    found = []
    for thing, own in _reached(parts):
        found += [_taken(thing, None)] if _is_changeable_array(thing) else own
    return found


def renew_jitted(parts: Iterable[Compiled]) -> None:
    """Numba freezes a helper's globals. Compile each one anew whose globals may have changed, or else refuse it."""
    reads = {thing: bindings([thing]) for thing, _ in _reached(parts) if _is_numbas(thing)}
    for helper, found in sorted(reads.items(), key=lambda item: len(item[1])):  # Each before those that call it.
        if known := getattr(helper, "_ader_nb_reads", None):
            stale = [each for each in known if not each.holds()]
        else:
            stale = [each for each in found if isinstance(each.value, int | float | tuple | np.generic | np.ndarray)]
        if is_jitted(helper):
            if stale and helper.signatures:
                helper.recompile()
        elif known and (changed := [each for each in stale if not np.array_equal(each.current(), each.value)]):
            raise PartError(
                f"{helper.__name__} reads {changed[0].name or 'an array'}, which has changed, but Numba keeps its "
                "first value. Put the helper under @numba.njit, pass the value as an argument, or define it again."
            )
        helper._ader_nb_reads = found


@contextlib.contextmanager
def restored(changed: Sequence[Binding]) -> Iterator[None]:
    """Put some values back for a while. Only one thread at a time may."""
    with _LOCK:
        current = [_taken(each.holder, each.name) for each in changed]
        try:
            for each in changed:
                each.install()
            yield
        finally:
            for each in reversed(current):
                if each.value is not _ABSENT:
                    each.install()
