"""Run a laid-out object's `advance(first, last)` on blocks of state, under the library's one `prange`.

The loop over blocks calls the game by its address, so it is compiled once and serves every game, serial or parallel.
"""

import ctypes
import functools
import os
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import callconv, cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic

from ader_nb.compiler.arrays import POINTER, Vector, advance, load
from ader_nb.compiler.declarations import Linked
from ader_nb.compiler.layout import Layout
from ader_nb.compiler.objects import Links, Object
from ader_nb.compiler.policy import align_stack, compile_outermost, primitive
from ader_nb.compiler.values import I64

_ENTRY_ARGUMENTS = (types.int64,) * 4
_open_root: Any = None  # Each compiled copy of `_enter` has its own.


def _enter(table: int, state: int, first: int, last: int) -> None:
    _open_root(table, state).advance(first, last)


def compile_entry(root: Object, cache: bool) -> Any:
    """Compile the function `(table, state, first, last)` that advances one block, and return its dispatcher."""

    @intrinsic
    def open_root(typing: Any, table: Any, state: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            align_stack(builder.function)
            return cgutils.make_anonymous_struct(builder, [builder.inttoptr(args[0], POINTER), args[1], I64(0)])

        return root(table, state), emit

    return compile_outermost(
        _enter, _ENTRY_ARGUMENTS, name=root.name, modules=root.modules, cache=cache, _open_root=open_root
    )


class _Code(NamedTuple):
    """Machine code, a way to call it from Python, and the Python objects that it refers to."""

    address: int
    call: Callable[[int, int, int, int], None]
    environments: list[Any]


@functools.lru_cache(512)
def _entry(root: Object) -> _Code:
    compiled = compile_entry(root, not root.checked).overloads[_ENTRY_ARGUMENTS]
    library, environments = compiled.library, compiled._find_referenced_environments() if root.checked else []
    for environment in environments:  # A formatted error message is built through that of the function that raised it.
        library.codegen.set_env(environment.env_name, environment)
    code = _Code(library.get_pointer_to_function(compiled.fndesc.llvm_func_name), compiled.entry_point, environments)
    # The machine code is a hundredth of the LLVM that it came from, and outlives it.
    library.codegen._engine._ee.remove_module(library._final_module)
    library._final_module, library._shared_module, library._linking_libraries = None, None, []
    return code


def _emit_call(context: Any, builder: Any, address: Any, args: Any) -> Any:
    function = builder.inttoptr(address, context.call_conv.get_function_type(types.none, _ENTRY_ARGUMENTS).as_pointer())
    return context.call_conv.call_function(builder, function, types.none, _ENTRY_ARGUMENTS, args)[0]


@intrinsic
def _call(typing: Any, address: Any, table: Any, state: Any, first: Any, last: Any) -> Any:
    """Call an entry. Return the address of its exception, or 0: raised in a `prange` worker, it would be lost."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        status = _emit_call(context, builder, args[0], args[1:])
        return builder.select(status.is_error, builder.ptrtoint(status.excinfoptr, I64), I64(0))

    return types.int64(types.int64, *_ENTRY_ARGUMENTS), emit


@intrinsic
def _propagate(typing: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        exception = builder.inttoptr(args[0], callconv.excinfo_ptr_t)
        status = context.call_conv._get_return_status(builder, callconv.RETCODE_USEREXC, exception)
        with builder.if_then(status.is_error):
            context.call_conv.return_status_propagate(builder, status)
        return context.get_dummy_value()

    return types.none(address), emit


def advance_linked(linked: Linked, first: int, last: int) -> None:
    """Call `advance(first, last)` of each of some linked objects."""
    raise NotImplementedError("it exists only in compiled code")


@primitive(advance_linked)
def _advance_linked(linked: Links, first: Any, last: Any) -> Any:
    def emit(context: Any, builder: Any, value: Any, *rounds: Any) -> None:
        pairs, state, length = cgutils.unpack_tuple(builder, value, linked.size)
        with cgutils.for_range(builder, length) as loop:
            pair = advance(builder, pairs, loop.index, 16)
            address, table = (load(builder, advance(builder, pair, I64(k), 8), I64, True) for k in range(2))
            status = _emit_call(context, builder, address, [table, state, *rounds])
            with cgutils.if_unlikely(builder, status.is_error):
                context.call_conv.return_status_propagate(builder, status)

    return types.none(linked, types.int64, types.int64), emit


def call_back(address: int) -> int:
    """Call the C function `int64 f(void)` at an address, and return its result."""
    return int(ctypes.CFUNCTYPE(ctypes.c_int64)(address)())


@primitive(call_back)
def _call_back(address: Any) -> Any:
    kind = ir.FunctionType(I64, []).as_pointer()
    return types.int64(types.int64), lambda context, builder, value: builder.call(builder.inttoptr(value, kind), [])


def _raise(address: int) -> None:
    _propagate(address)


def _blocks(entry: int, table: int, state: int, stride: int, first: int, last: int, failures: Any) -> None:
    for block in numba.prange(len(failures)):
        failures[block] = _call(entry, table, state + stride * np.int64(block), first, last)


@functools.cache
def _driver(parallel: bool) -> Any:
    return compile_outermost(_blocks, (*[types.int64] * 6, types.int64[::1]), parallel=parallel)


# Numba's thread pools abort when two Python threads enter them, or a forked child does. Whoever cannot take this
# lock runs serially, and a child finds it taken for good.
_pool = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _pool.acquire(blocking=False))


def available_threads() -> int:
    """The most threads that Numba will run."""
    return int(numba.config.NUMBA_NUM_THREADS)


class BlockError(Exception):
    """Compiled code raised `error` in the block with this number."""

    def __init__(self, block: int, error: Exception) -> None:
        self.block, self.error = block, error


class Program:
    """The compiled code for a layout."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        with global_compiler_lock:
            self._code = {kind: _entry(kind) for kind in (layout.type, *(link.type for link in layout.links))}
        for link in layout.links:
            link.words[0] = self._code[link.type].address
        self._address = self._code[layout.type].address
        #: `(table, state, first, last)` for one block, without the cost of dispatch. It takes Python ints only.
        self.enter = self._code[layout.type].call

    @staticmethod
    def prepare(threads: int) -> None:
        """Compile the loop over blocks now, so that a timed run does not."""
        _driver(threads > 1)

    def advance(self, state: Vector, first: int, last: int, threads: int) -> None:
        """Advance every block of `state` through the rounds from `first` to `last`."""
        failures = np.zeros(len(state), np.int64)
        args = (self._address, self.layout.address, state.ctypes.data, self.layout.stride, first, last, failures)
        threads = min(threads, len(state))
        if threads > 1 and _pool.acquire(blocking=False):
            try:
                driver, before = _driver(True), numba.get_num_threads()
                numba.set_num_threads(threads)
                try:
                    driver(*args)
                finally:
                    numba.set_num_threads(before)
            finally:
                _pool.release()
        else:
            _driver(False)(*args)
        for block in np.flatnonzero(failures)[:1]:
            try:
                compile_outermost(_raise, (types.int64,))(failures[block])
            except Exception as error:
                raise BlockError(int(block), error) from None
