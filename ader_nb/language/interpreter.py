"""Play users' methods as plain Python, within the compiled game of one replicate.

Each user's object has a *live* copy, made anew at the start and at each restart. The library's objects appear in
it as proxies, whose methods run compiled. The state that the library knows of is copied in and out around each call.
"""

import ctypes
import functools
import inspect
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ader_nb.compiler.attributes import STATE, attributes, foreign_state, held, seen_by_library, walk
from ader_nb.compiler.calls import FAULT, Convention, Fault, convention
from ader_nb.compiler.declarations import Compiled, Counter, StateArray, bases
from ader_nb.compiler.errors import PartError
from ader_nb.compiler.kernels import Kernel
from ader_nb.compiler.launch import Code
from ader_nb.language.bindings import renew_jitted
from ader_nb.language.copies import Frozen
from ader_nb.language.joins import UNSET
from ader_nb.language.tables import UsersLayout
from ader_nb.language.translator import uses_lanes


def _at(address: int, length: int) -> Any:
    return np.frombuffer(memoryview((ctypes.c_double * length).from_address(address)))


class _Place(NamedTuple):
    first: int
    shape: tuple[int, ...] | None


class Interpreter:
    """It serves one block of one lane. `find(table, method, other)` gives the code of one of the library's methods."""

    def __init__(self, layout: UsersLayout, state: Any, find: Callable[[int, str | Kernel, int], Code]) -> None:
        self.layout, self.memory, self.address, self._find = layout, state.reshape(-1), state.ctypes.data, find
        self.fault, self.view = _at(self.address + 8 * FAULT, 1).view(np.int64).data, functools.lru_cache(256)(_at)
        #: What a method has raised, on its way through compiled code.
        self.failure: BaseException | None = None
        renew_jitted(thing for (thing,) in layout.users)
        self.players = {id(thing): _Player(self, thing) for (thing,) in layout.users if id(thing) in layout.marks}
        self._proxies: dict[int, Any] = {key: player.live for key, player in self.players.items()}
        self._tables = {id(player.live): layout.table_of(player.thing) for player in self.players.values()}

    def seen(self, value: Any) -> Any:
        """One of the game's values as a user's code sees it."""
        if isinstance(value, Compiled) and (table := self.layout.table_of(value)):
            if id(value) not in self._proxies:
                self._proxies[id(value)] = proxy = _Proxy(self, value)
                self._tables[id(proxy)] = table
            return self._proxies[id(value)]
        if isinstance(value, STATE):
            found = self.slots(value)
            return found if isinstance(value, StateArray) else found[()]
        return type(value)(map(self.seen, value)) if type(value) in (list, tuple) else value

    def slots(self, declaration: Any) -> Any:
        """The memory of some state."""
        first, memory = self.layout.slot(declaration), self.memory
        found = memory[first : first + np.size(declaration)].reshape(np.shape(declaration))
        return found.view(np.int64) if isinstance(declaration, Counter) else found

    def caller(self, thing: Compiled, method: str | Kernel, model: Any) -> Callable[..., Any]:
        """A function that calls one of the library's methods."""
        called, own, signature = convention(model), self.layout.table_of(thing), inspect.signature(model)
        frame = np.zeros(2 * len(called.takes + called.gives) + 1, np.int64)
        words, floats, address, length = frame.data, frame.view(float).data, frame.ctypes.data, thing._vector_length()
        spares = [np.zeros(max(length, 0)) for _ in called.takes]
        places, count = [spare.ctypes.data for spare in spares], len(called.takes)
        find, players = functools.cache(functools.partial(self._find, own, method)), self.players
        label, outputs = f"{model.__name__}", [k for k in range(count) if called.writes[k]]

        def call(*args: Any, **keywords: Any) -> Any:
            if keywords or len(args) != count:
                args = signature.bind(thing, *args, **keywords).args[1:]
            other, open_ = 0, [players[id(thing)]] if thing.__checked__ else []
            for k, kind in enumerate(called.takes):
                if kind == "vector":
                    if length < 0:
                        places[k] = (spare := np.zeros(len(args[k]))).ctypes.data
                        spares[k] = spare
                    _put(spares[k], args[k], f"the vector that {label} is given")
                    words[2 * k], words[2 * k + 1] = places[k], len(spares[k])
                elif kind == "object":
                    args = (*args[:k], args[k].current() if type(args[k]) is _Loss else args[k], *args[k + 1 :])
                    if id(args[k]) not in self._tables:
                        raise TypeError(f"{label} takes the round's loss or another part of the game, not {args[k]!r}")
                    words[2 * k] = other = self._tables[id(args[k])]
                    open_ += [player for player in players.values() if player.live is args[k]]
                else:
                    (floats if kind == "real" else words)[2 * k] = args[k]
            for player in open_:
                player.leave()
            try:
                find(other).call(own, self.address, address, 0)
            except Fault:
                raise self.raised() from None
            for player in open_:
                player.enter()
            for k in outputs:
                if not isinstance(args[k], np.ndarray) or args[k].dtype.kind != "f":
                    raise TypeError(f"{label} changes its vector in place, so that must be an array of floats")
                args[k][:] = spares[k]
            found = [self.receive(words, floats, count + k, kind) for k, kind in enumerate(called.gives)]
            return tuple(found) if len(found) > 1 else found[0] if found else None

        return call

    def frozen(self) -> list[Frozen]:
        """The attributes of the live copies as they are now."""
        return [player.frozen(vars(player.live)) for player in self.players.values()]

    def revive(self, lives: list[Frozen]) -> None:
        """The reverse of `frozen`."""
        for player, frozen in zip(self.players.values(), lives, strict=True):
            player.revive(frozen)

    def _landmarks(self) -> list[Any]:
        things = [thing for thing, _, _ in self.layout.tables.values()]
        return [*map(self.seen, things), *(vars(player.thing).get("game") for player in self.players.values())]

    def exported(self) -> list[Frozen]:
        """Like `frozen`, with a place in the game for each of the library's objects, so that it can be pickled."""
        places = {id(each): _Place(k, None) for k, each in enumerate(self._landmarks())}
        for frozen in (lives := self.frozen()):
            views = {
                id(each): _Place((each.ctypes.data - self.address) // 8, each.shape)
                for each in frozen.kept
                if type(each) is np.ndarray and np.may_share_memory(each, self.memory)
            }
            frozen.kept = [(places | views).get(id(each), each) for each in frozen.kept]
        return lives

    def adopt(self, lives: list[Frozen]) -> None:
        """The reverse of `exported`."""
        known = self._landmarks()

        def found(place: _Place) -> Any:
            return (
                known[place.first]
                if place.shape is None
                else np.ndarray(place.shape, float, self.memory, 8 * place.first)
            )

        for frozen in lives:
            frozen.kept = [found(each) if type(each) is _Place else each for each in frozen.kept]
        self.revive(lives)

    def raised(self) -> BaseException:
        """What a method raised. Ctrl-C may come before anything can catch it."""
        failure, self.failure = self.failure, None
        return failure or KeyboardInterrupt()

    def receive(self, words: Any, floats: Any, place: int, kind: str) -> Any:
        """A value from a frame."""
        if kind == "vector":
            return self.view(words[2 * place], words[2 * place + 1]).copy()
        if kind == "object":
            return self.seen(self.layout.tables[words[2 * place]][0])
        return (
            np.float64(floats[2 * place])
            if kind == "real"
            else bool(words[2 * place])
            if kind == "bool"
            else words[2 * place]
        )

    def entry(self, thing: Compiled, name: str, called: Convention) -> Callable[[int], None]:
        """A function of a frame's address that calls a user's method."""
        player, count, label = self.players[id(thing)], len(called.takes), f"{type(thing).__name__}.{name}"
        result, outputs = np.zeros(max(thing._vector_length(), 0)), [k for k in range(count) if called.writes[k]]
        place, size = result.ctypes.data, 2 * len(called.takes + called.gives) + 1
        frames = functools.lru_cache(16)(
            lambda address: (_at(address, size).view(np.int64).data, _at(address, size).data)
        )

        takes_loss = called.takes == ("int", "object")

        def call(address: int) -> None:
            words, floats = frames(address)
            args = [self.receive(words, floats, k, kind) for k, kind in enumerate(called.takes)]
            if takes_loss:
                args[1] = _Loss(self, args[1])
            player.enter()
            found = getattr(player.live, name)(*args)
            if takes_loss and (kept := weakref.ref(args.pop())()):
                kept.end()
            player.leave()
            for k in outputs:
                self.view(words[2 * k], words[2 * k + 1])[:] = args[k]
            if not called.gives and isinstance(found, np.ndarray):
                raise PartError(f"{label} returns an array, which is lost. Change the state or the argument in place.")
            if len(called.gives) > 1 and (np.ndim(found) != 1 or len(found) != len(called.gives)):
                raise PartError(f"{label} must return (value, slope), not {found!r}")
            for k, (kind, value) in enumerate(
                zip(called.gives, found if called.gives[1:] else [found], strict=False), count
            ):
                if kind == "vector":
                    _put(result, value, f"what {label} returns")
                    words[2 * k], words[2 * k + 1] = place, len(result)
                elif value is None or np.ndim(value):
                    raise PartError(f"{label} must return a number, not {value!r}")
                elif kind == "real":
                    floats[2 * k] = value
                else:
                    words[2 * k] = bool(value) if kind == "bool" else value

        return call


def _put(target: Any, value: Any, what: str) -> None:
    if getattr(value, "shape", None) != target.shape and (value is None or np.shape(value) != target.shape):
        raise ValueError(f"{what} must have the shape {target.shape}, and is {value!r:.80}")
    target[...] = value


class _Proxy:
    """One of the library's objects."""

    def __init__(self, interpreter: Interpreter, thing: Compiled) -> None:
        vars(self).update(_interpreter=interpreter, _thing=thing)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._thing)

    def __getattr__(self, name: str) -> Any:
        thing, interpreter = self._thing, self._interpreter
        member = inspect.getattr_static(type(thing), name, None)
        if isinstance(member, Kernel):
            found = vars(self)[name] = interpreter.caller(thing, name, member.py_func)
        elif name in thing.__in_games__:
            found = vars(self)[name] = functools.partial(thing.__in_games__[name], self)
        elif isinstance(value := getattr(thing, name), Compiled) and id(value) in interpreter.players:
            interpreter.players[id(value)].enter()
            found = interpreter.seen(value)
        else:
            found = interpreter.seen(value)
        return found

    def __setattr__(self, name: str, value: Any) -> None:
        if not (isinstance(own := getattr(self, name), np.ndarray) and np.shares_memory(own, value)):
            raise AttributeError(f"{type(self._thing).__name__}.{name} is the library's, and cannot be assigned")

    def __repr__(self) -> str:
        return repr(self._thing)


class _Loss:
    """The loss of one round. If a learner keeps it, it keeps a copy of the block, in which it is asked later."""

    def __init__(self, interpreter: Interpreter, proxy: Any) -> None:
        self._interpreter, self._proxy, self._then = interpreter, proxy, None

    def end(self) -> None:
        self._then = self._interpreter.memory.copy()

    def current(self) -> Any:
        if self._then is not None:
            raise PartError("the loss of an earlier round cannot be handed on: use update_linear with its gradient")
        return self._proxy

    def _ask(self, name: str, *args: Any, **keywords: Any) -> Any:
        method, memory = getattr(self._proxy, name), self._interpreter.memory
        if self._then is None:
            return method(*args, **keywords)
        # What a user's environment or the caller of `Online` knows of a round is not in the block.
        sources = [each for each in walk(getattr(self._proxy, "_thing", self._proxy)) if hasattr(each, "reveal")]
        if type(self._proxy) is not _Proxy or any(each.__checked__ or hasattr(each, "by_function") for each in sources):
            raise PartError("in this game a loss lasts only for its round: keep its values or its gradients instead")
        now, memory[:] = memory.copy(), self._then
        try:
            return method(*args, **keywords)
        finally:
            memory[:] = now
            if name == "gradient" and (queries := getattr(self._proxy._thing, "queries", None)) is not None:
                self._interpreter.slots(queries)[...] += 1

    def gradient(self, x: Any) -> Any:
        return self._proxy.gradient(x) if self._then is None else self._ask("gradient", x)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not callable(getattr(self._proxy, name)):
            raise AttributeError(f"the round's loss has no `{name}`")
        return functools.partial(self._ask, name)

    def __reduce__(self) -> Any:
        raise PartError("in Online a loss lasts only for its round: keep its values or its gradients instead")


class _Player:
    """A user's object, and its `live` copy."""

    def __init__(self, interpreter: Interpreter, thing: Any) -> None:
        self.thing, self.live, self._interpreter = thing, object.__new__(type(thing)), interpreter
        self._mark, self._memory = interpreter.layout.marks[id(thing)], interpreter.memory.data
        own, known, self._foreign = attributes(thing), seen_by_library(thing), foreign_state(thing)
        self._state = {
            name: interpreter.slots(value)
            for name, value in own.items()
            if isinstance(value, STATE) and id(value) not in self._foreign
        }
        self._constants = {
            name: value
            for name, value in known.items()
            if name not in self._state and name in own and isinstance(value, int | float | np.ndarray)
        }
        self._last: dict[str, bytes] = {}
        self._callers = functools.cache(lambda kernel: interpreter.caller(thing, kernel, kernel.py_func))
        self._given = {id(value) for value in (*vars(thing).get("_choices", own).values(),) if callable(value)}
        self._first = self.frozen(vars(thing))

    @functools.cached_property
    def _within(self) -> list["_Player"]:
        """The users' parts that it holds, whose methods it calls with no word to the library."""
        players = self._interpreter.players
        return [players[id(each)] for each in held(self.thing) if id(each) in players and each is not self.thing]

    def frozen(self, values: dict[str, Any]) -> Frozen:
        """Some attributes, to be copied by `revive`."""
        classes = reversed(bases(type(self.thing), checked=True))
        defaults = {
            name: value
            for base in classes
            for name, value in vars(base).items()
            if isinstance(value, (np.ndarray, list, dict, set, Compiled, *STATE)) and not name.startswith("__")
        }
        values = defaults | {name: value for name, value in values.items() if name != "__playing__"}
        if uses_lanes(getattr(type(self.thing), "setup", None)):
            values = {name: np.float64(value) if type(value) is float else value for name, value in values.items()}
        block = self._interpreter.memory

        def is_shared(value: Any) -> bool:
            return (
                id(value) in self._foreign
                or id(value) in self._given
                or type(value) is _Proxy
                or (type(value) is np.ndarray and np.may_share_memory(value, block))
            )

        try:
            return Frozen(values, is_shared)
        except Exception as error:
            raise PartError(
                f"{type(self.thing).__name__} holds something that cannot be copied for each replicate "
                f"({error}). Make it in begin()."
            ) from None

    def revive(self, frozen: Frozen) -> None:
        """Give the live copy these attributes."""
        own = vars(self.live)
        own.clear()
        own.update(
            frozen.copy(self._interpreter.seen), __playing__=lambda kernel, *a, **k: self._callers(kernel)(*a, **k)
        )
        self._seen = {name: own[name] for name in self._constants}
        self._last = {name: np.asarray(own[name], slots.dtype).tobytes() for name, slots in self._state.items()}
        self._memory[self._mark] = 1.0

    def enter(self) -> None:
        """Take in what the library has changed."""
        if not self._memory[self._mark]:
            self.revive(self._first)
        own = vars(self.live)
        for name, slots in self._state.items():
            if (found := slots.tobytes()) != self._last[name]:
                self._last[name], value = found, own[name]
                if isinstance(value, np.ndarray) and value.flags.writeable and value.dtype == slots.dtype:
                    value[...] = slots
                else:
                    own[name] = slots.copy()[()]
        for player in self._within:
            player.enter()

    def leave(self) -> None:
        """Hand the library its state."""
        own, owner = vars(self.live), type(self.thing).__name__
        for name, slots in self._state.items():
            _put(slots, own[name], f"{owner}.{name}")
            self._last[name] = slots.tobytes()
        for name, value in self._constants.items():
            if isinstance(value, StateArray):
                if own[name] is not self._seen[name]:
                    raise PartError(f"{owner}.{name} is shared with the library: write self.{name}[:] = ...")
            elif not np.array_equal(own[name], value, equal_nan=True):
                raise PartError(f"{owner}.{name} is read by the library as setup left it, and cannot be changed.")
        for player in self._within:
            player.leave()


def take_over(interpreter: Interpreter) -> None:
    """Give the live copies the values that compiled code has left in the block."""
    changed = list(interpreter.layout.values(interpreter.memory.copy()))
    holders = [
        (thing if isinstance(name, tuple) else vars(thing), name[0] if isinstance(name, tuple) else name)
        for thing, name, _ in changed
    ]
    before = [holder.get(key, UNSET) for holder, key in holders]

    def install(values: list[Any]) -> None:
        for (holder, key), value in zip(holders, values, strict=True):
            holder[key] = value
            if value is UNSET:
                del holder[key]

    install([value for _, _, value in changed])
    try:
        for player in interpreter.players.values():
            player.revive(player.frozen(vars(player.thing)))
    finally:
        install(before)
