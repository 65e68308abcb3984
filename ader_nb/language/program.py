"""The code for a layout with users' objects in it, and the choice of how their methods run."""

import ctypes
import functools
import threading
import time
import warnings
import weakref
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from llvmlite import ir

from ader_nb.compiler import calls
from ader_nb.compiler.arrays import Vector
from ader_nb.compiler.calls import FAULT, FINDER, IN_PYTHON, METHODS, NO_ROOM, TOP, Fault, convention, key_of, word
from ader_nb.compiler.declarations import Compiled
from ader_nb.compiler.errors import PartError
from ader_nb.compiler.kernels import Kernel
from ader_nb.compiler.launch import Code, Program, compile_code, method_entry
from ader_nb.compiler.values import I64
from ader_nb.language.emitter import Branches, Site, Unsupported
from ader_nb.language.interpreter import Interpreter
from ader_nb.language.library import CALLED
from ader_nb.language.tables import UsersLayout
from ader_nb.language.units import methods_of, translated
from ader_nb.limits import how_many_fit

Mode: TypeAlias = Literal["auto", "lanes", "scalar", "python"]
MODES = ("auto", "lanes", "scalar", "python")
# A thread's scratch memory starts at this size, and more for a large state. Pages that are not touched cost nothing.
_FIRST_ROOM, _MOST_GROWTH = 2**21, 2**10
# Compiled code knows a program by its tables.
_programs: weakref.WeakValueDictionary[int, "UsersProgram"] = weakref.WeakValueDictionary()


def choose_mode(users: Sequence[Compiled], asked: str, width: int) -> tuple[str, Unsupported | None]:
    """The mode in which some users' objects play, and the line that keeps them from a faster one."""
    if not users or asked == "python":
        return "python" if users else "scalar" if asked == "scalar" else "lanes", None
    columns = [[thing] for thing in users]
    _, unit = translated(columns, 1 if asked == "scalar" else width)
    branch = unit.branch
    if isinstance(unit.error, Branches):
        _, unit = translated(columns, 1)
    found = "python" if unit.error else "scalar" if branch or asked == "scalar" else "lanes"
    reason = unit.error or branch
    if asked not in ("auto", found):
        assert reason is not None
        raise refusal(asked, reason)
    return found, reason


def refusal(asked: str, reason: Unsupported) -> PartError:
    """The error for a mode that is insisted on."""
    other = "scalar" if isinstance(reason, Branches) else "python"
    return PartError(f"mode={asked!r} cannot run {reason}. Leave mode= out, or give mode={other!r}.")


def warn_of_python(reason: Unsupported) -> None:
    """Warn, at the user's line, that it has kept a part from compiling."""
    message = f'{reason}. So this part runs as plain Python, which is slow. Give mode="python" if that is meant.'
    warnings.warn_explicit(message, RuntimeWarning, reason.site.file, reason.site.line)


class NoRoom(Unsupported):
    """The scratch memory has run out."""


class UsersProgram(Program):
    """The library's methods that users' code calls are compiled when it first does, which `waited` seconds in all."""

    layout: UsersLayout

    def __init__(self, layout: UsersLayout) -> None:
        super().__init__(layout)
        self.waited, self._room, self._caller = 0.0, _FIRST_ROOM + 8 * layout.stride, threading.local()
        self._lists: dict[int, list[Any]] = {}
        self._failure: BaseException | None = None
        self._lock, self._entries = threading.Lock(), list[Callable[[int], None]]()
        self.interpreter: Interpreter | None = None
        if layout.users:
            _programs.update(dict.fromkeys(layout.tables, self))
        self.compiled()

    def compiled(self) -> None:
        """Let the users' methods run as they were translated."""
        self.interpreter, unit = None, self.layout.unit
        for root, k in self.layout.roots.values():
            for name in methods_of(root.cls) if (table := self.layout.table_of(*root.columns[k])) else ():
                assert unit is not None
                self._list(table, key_of(name), unit.code[root.number, name].address, unit.datum.ctypes.data)

    def interpreted(self, state: Vector) -> Interpreter:
        """Let them run as plain Python, in this block of one lane."""
        weak = weakref.proxy(self)
        self.interpreter, self._entries = Interpreter(self.layout, state, lambda *args: weak._library_code(*args)), []
        for player in self.interpreter.players.values():
            for name, model in methods_of(type(player.thing)).items():
                datum = self.layout._pin(np.array([_CALL_PYTHON_ADDRESS, len(self._entries)], np.int64))
                self._entries.append(self.interpreter.entry(player.thing, name, convention(model)))
                self._list(self.layout.table_of(player.thing), key_of(name), _trampoline().address, datum)
        return self.interpreter

    def _list(self, table: int, key: int, address: int, datum: int) -> None:
        """Put a method first in a table's list. The old list stays, since another thread may be reading it."""
        lists = self._lists.setdefault(table, [np.zeros((1, 3), np.int64)])
        lists.append(np.vstack([[key, address, datum], lists[-1][lists[-1][:, 0] != key]], dtype=np.int64))
        self.layout.tables[table][2][METHODS] = lists[-1].ctypes.data

    def _library_code(self, table: int, method: str | Kernel, other: int) -> Code:
        began, layout = time.perf_counter(), self.layout
        (thing, variant, _), given = layout.tables[table], layout.type_of(layout.tables[other][1]) if other else None
        if isinstance(method, str):
            getattr(thing, method := thing._called_by_users(method))  # One that it lacks is Python's own error.
        code = method_entry(layout.type_of(variant), method, given, thing._vector_length() < 0)
        self.waited += time.perf_counter() - began
        return code

    def _find(self, table: int, key: int, other: int) -> int:
        try:
            with self._lock:
                own = [row for row in self._lists.get(table, [()])[-1] if row[0] == key]  # A user's takes any object.
                address, datum = (
                    own[0][1:] if own and other else (self._library_code(table, CALLED[key], other).address, 0)
                )
                self._list(table, key + other, address, datum)
        except BaseException as error:
            self._failure = error
            return 0
        return 1

    def open(self, state: Vector, threads: int = 1) -> Any:
        """Give each block the scratch memory of the thread that will run it. Return the words before the blocks."""
        if len(getattr(self._caller, "scratch", ())) < threads * self._room + 64:
            self._caller.scratch = np.empty(threads * self._room + 64, np.uint8)
        raw, count = state.base, len(state)
        assert raw is not None
        words = np.ndarray(
            (count, -TOP), np.int64, raw, state.ctypes.data - raw.ctypes.data + 8 * TOP, (state.strides[0], 8)
        )
        thread = np.repeat(np.arange(threads), np.diff(np.arange(threads + 1) * count // threads))
        words[:, TOP] = -(-self._caller.scratch.ctypes.data // 64) * 64 + thread * self._room
        words[:, calls.END], words[:, FAULT], words[:, FINDER] = words[:, TOP] + self._room, 0, _FIND_ADDRESS
        return words

    def advance(self, state: Vector, first: int, last: int, threads: int, skip: Any = ()) -> dict[int, BaseException]:
        if not self.layout.users:
            return super().advance(state, first, last, threads, skip)
        if self.layout.unit is None and (self.interpreter is None or self.interpreter.address != state.ctypes.data):
            self.interpreted(state)
        words = self.open(state, min(threads, len(state)))
        raised = super().advance(state, first, last, threads, skip)
        return {block: self.explain(error, words[block]) for block, error in raised.items()}

    def explain(self, error: BaseException, words: Any) -> BaseException:
        """What lies behind an exception from the block with these words before it."""
        if not isinstance(error, Fault):
            return error
        if words[FAULT] == NO_ROOM:
            return NoRoom("its arrays need more memory within one call than is free", Site("a method", "", 0))
        if words[FAULT] == IN_PYTHON:
            return self._failure or (self.interpreter.raised() if self.interpreter else KeyboardInterrupt())
        assert self.layout.unit is not None
        return self.layout.unit.faults[words[FAULT]].again()

    def grow(self) -> bool:
        """Take more scratch memory, if there is any."""
        room = 8 * self._room
        if room > _MOST_GROWTH * (_FIRST_ROOM + 8 * self.layout.stride) or how_many_fit(room, 4) < 4:
            return False
        self._room = room
        return True


@ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * 3)
def _find(table: int, key: int, other: int) -> int:
    return _programs[table]._find(table, key, other)


@ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 3)
def _call_python(table: int, frame: int, number: int) -> None:
    """An exception cannot cross compiled code, so it waits in the interpreter."""
    program = _programs[table]
    interpreter: Any = program.interpreter
    try:
        program._entries[number](frame)
        interpreter.fault[0] = 0
    except BaseException as error:
        interpreter.failure, interpreter.fault[0] = error, IN_PYTHON


_FIND_ADDRESS, _CALL_PYTHON_ADDRESS = (ctypes.cast(each, ctypes.c_void_p).value for each in (_find, _call_python))


@functools.cache
def _trampoline() -> Code:
    """The entry of a method in Python. It has failed unless it says otherwise: Ctrl-C can end it before it begins."""

    def emit(context: Any, builder: Any, receiver: Any, frame: Any, datum: Any) -> None:
        table, state = builder.ptrtoint(builder.extract_value(receiver, 0), I64), builder.extract_value(receiver, 1)
        address, number = (builder.load(word(builder, datum, k)) for k in range(2))
        builder.store(I64(IN_PYTHON), fault := word(builder, state, FAULT))
        builder.call(
            builder.inttoptr(address, ir.FunctionType(ir.VoidType(), [I64] * 3).as_pointer()), [table, frame, number]
        )
        with builder.if_then(builder.icmp_signed("!=", builder.load(fault), I64(0))):
            calls.stop(context, builder, state)

    return compile_code("python", lambda: emit)
