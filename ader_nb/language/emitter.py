"""The function that is being written, and the few kinds of control flow that array code needs."""

import contextlib
import dataclasses
import linecache
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, NoReturn, Self

from llvmlite import ir

from ader_nb.compiler.calls import FAULT, TOP, key_of, take_scratch, word
from ader_nb.compiler.errors import PartError
from ader_nb.compiler.fragments import RolledLoop
from ader_nb.compiler.internals import cgutils
from ader_nb.compiler.values import I64


class Site(NamedTuple):
    """A line of a user's code."""

    function: str
    file: str
    line: int

    def __str__(self) -> str:
        source = linecache.getline(self.file, self.line).strip()
        return f"{self.function}, line {self.line}" + (f" (`{source}`)" if source else "")


class Unsupported(PartError):
    """The line at `site` is not compiled, for a `reason`."""

    def __init__(self, reason: str, site: Site | None = None) -> None:
        self.reason, self.site = reason, site or now.site
        super().__init__(f"{self.site}: {reason}")

    def __reduce__(self) -> Any:
        return type(self), (self.reason, self.site)

    def again(self) -> Self:
        """The same, without a traceback."""
        return type(self)(self.reason, self.site)


class Branches(Unsupported):
    """It can be compiled, but only at one lane."""


class Unreachable(Exception):
    """The code that was emitted last never goes on."""


@dataclasses.dataclass
class Inferred:
    """What passes over some methods have found out. Passes are repeated until one adds nothing.

    Memory is known by *tokens*: one for each attribute, each argument and each place that makes an array.
    """

    #: What each attribute that is assigned can hold, and each variable at the head of each loop.
    kinds: dict[Hashable, Any] = dataclasses.field(default_factory=dict)
    #: For some tokens, all those whose memory they may share.
    shared: dict[Any, frozenset[Hashable]] = dataclasses.field(default_factory=dict)
    #: What is assigned as a whole, what is written in place, and the arguments that are kept in attributes.
    assigned: set[Any] = dataclasses.field(default_factory=set)
    written: set[Any] = dataclasses.field(default_factory=set)
    kept: set[Hashable] = dataclasses.field(default_factory=set)
    #: What is copied where NumPy would share it. That can be told only if it is also written in place.
    copied: dict[Hashable, Site] = dataclasses.field(default_factory=dict)
    #: Whether this pass has found something that changes the code.
    stale: bool = False

    @property
    def changing(self) -> set[Any]:
        """The attributes that are known to change."""
        return {token for token in (*self.assigned, *self.written, *self.shared) if token.sort == "state"}

    def forget_loops(self) -> None:
        """Keep only the `kinds` of attributes. A loop is known by its place, which is a plain tuple."""
        self.kinds = {key: held for key, held in self.kinds.items() if type(key) is not tuple}

    def note(self, found: set[Hashable], token: Hashable) -> None:
        self.stale |= token not in found
        found.add(token)

    def group(self, token: Hashable) -> frozenset[Any]:
        return self.shared.get(token, frozenset({token}))

    def share(self, tokens: Iterable[Hashable]) -> None:
        group = frozenset[Hashable]().union(*map(self.group, tokens))
        self.stale |= any(self.group(token) != group for token in group)
        self.shared.update(dict.fromkeys(group, group))


class _Now:
    """One function is written at a time, under Numba's lock."""

    context: Any
    builder: Any
    #: The lanes of a number that differs between replicates, and the address of the block's state.
    width: int
    state: Any
    inferred: Inferred
    site: Site = Site("", "", 0)
    #: The calls under way and the statement, which name a place in the code from pass to pass.
    position: tuple[Hashable, ...]
    #: Each variable that is still needed, of every call under way.
    variables: dict[Any, Any]
    #: Whether arithmetic on Python's own numbers raises where Python does.
    strict: bool
    #: The first branch on data, the reason for each fault, and the constant arrays that the code reads.
    branch: Branches | None
    faults: dict[int, Unsupported]
    constants: dict[int, tuple[int, Any, Any]]
    datum: Any
    #: Each look at the world outside the game, with a test of whether it would still see the same.
    facts: list[Callable[[], bool]]
    #: How many calls of the library, and changes of attributes or arrays, have been emitted.
    effects = 0
    #: Emits a call of a function.
    call: Callable[..., Any]

    def open(self, builder: Any, state: Any, datum: Any) -> None:
        """Begin a function."""
        self.builder, self.state, self.datum, self.variables, self._checks = builder, state, datum, {}, 0
        #: The first address of its scratch memory, and where the first free one is kept.
        self.bottom = builder.load(word(builder, state, TOP))
        self.top, self._stopped = cgutils.alloca_once_value(builder, self.bottom), builder.append_basic_block()
        with builder.goto_block(self._stopped):
            self._fault = builder.phi(I64)
            self.stop(self.context, builder, state, self._fault)

    def close(self) -> None:
        """End the blocks that a line which is not compiled has left open."""
        if not self._fault.incomings:
            self._stopped.instructions, self._stopped.terminator = [], None
        for block in self.builder.function.blocks:
            if not block.is_terminated:
                ir.IRBuilder(block).unreachable()

    @staticmethod
    def stop(context: Any, builder: Any, state: Any, fault: Any = None) -> None:
        """Like the library's `stop`. It names no exception, since that would put an address into the code."""
        if fault is not None:
            builder.store(fault, word(builder, state, FAULT))
        context.call_conv.return_exc(builder)

    def _insist(self, holds: Any, fault: int) -> None:
        rest = self.builder.append_basic_block()
        self._fault.add_incoming(I64(fault), self.builder.block)
        self.builder.cbranch(holds, rest, self._stopped).set_weights([9999, 1])
        self.builder.position_at_end(rest)

    def insist(self, holds: Any, reason: str | Unsupported) -> None:
        """Emit a stop for when `holds` is false. Python then shows whether that is an error, or only a limit."""
        self._checks += 1
        fault = key_of(f"{self.position[0]}{self._checks}")
        self.faults[fault] = Unsupported(reason) if isinstance(reason, str) else reason
        self._insist(holds, fault)

    def fail(self, reason: str | Unsupported) -> NoReturn:
        """Emit a stop."""
        self.insist(cgutils.false_bit, reason)
        raise Unreachable

    def scratch(self, count: Any) -> Any:
        """Emit memory for so many numbers. It lasts until the method returns, or a loop is done with it."""
        return take_scratch(self.builder, self.top, self.state, times(count, I64(8 * self.width)), self._insist)

    def branches(self, reason: str) -> None:
        """Note that the code takes a number of one replicate for a plain one."""
        self.branch = self.branch or Branches(reason)
        if self.width > 1:
            raise self.branch

    @contextlib.contextmanager
    def discarded(self) -> Iterator[None]:
        """Emit where nothing leads, to see what kind of value comes out."""
        block = self.builder.block
        self.builder.position_at_end(self.builder.append_basic_block())
        yield
        self.builder.position_at_end(block)


now = _Now()


def known(value: Any) -> int | None:
    """The whole number that a length or a stride is, if that is known while compiling."""
    return int(value.constant) if isinstance(value, ir.Constant) else None


def times(first: Any, *others: Any) -> Any:
    """Emit a product of lengths."""
    for other in others:
        a, b = known(first), known(other)
        if a is not None and b is not None:
            first = I64(a * b)
        else:
            first = other if a == 1 else first if b == 1 else now.builder.mul(first, other)
    return first


def compare(a: Any, symbol: str, b: Any) -> Any:
    """Emit a comparison of lengths or addresses."""
    return now.builder.icmp_signed(symbol, a, I64(b) if isinstance(b, int) else b)


def rolled(jump: Any) -> None:
    """Keep LLVM from unrolling the loop that this jump closes, which on short vectors costs more than it saves."""
    jump.set_metadata("llvm.loop", RolledLoop(now.builder.module))


@contextlib.contextmanager
def loop(count: Any, first: Any = None) -> Iterator[Any]:
    """Emit a loop, and give its index."""
    builder = now.builder
    before, (head, body, after) = builder.block, (builder.append_basic_block() for _ in range(3))
    builder.branch(head)
    builder.position_at_end(head)
    index = builder.phi(I64)
    index.add_incoming(I64(0) if first is None else first, before)
    builder.cbranch(compare(index, "<", count), body, after)
    builder.position_at_end(body)
    yield index
    index.add_incoming(builder.add(index, I64(1), flags=["nsw"]), builder.block)
    rolled(builder.branch(head))
    builder.position_at_end(after)


@contextlib.contextmanager
def loops(shape: Sequence[Any]) -> Iterator[list[Any]]:
    """Emit a loop over each axis, and give the indices."""
    with contextlib.ExitStack() as stack:
        yield [I64(0) if known(length) == 1 else stack.enter_context(loop(length)) for length in shape]
