"""The outermost function of a game, which alone is optimised, and cached on disk."""

import contextlib
import gc
import hashlib
from collections.abc import Iterable, Iterator
from types import FunctionType
from typing import Any

import numba
from numba import config

from ader_nb.compiler.internals import forget_cache, global_compiler_lock
from ader_nb.compiler.sources import sources_digest
from ader_nb.compiler.target import machine


@contextlib.contextmanager
def compiling() -> Iterator[None]:
    """Hold Numba's lock. Compiling makes so many objects that the collector would take a tenth of the time."""
    with global_compiler_lock:
        enabled = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if enabled:
                gc.enable()


@compiling()
def compile_outermost(
    function: Any,
    signature: Any,
    *,
    name: str = "",
    modules: Iterable[str] = (),
    cache: bool = True,
    parallel: bool = False,
    **bound: Any,
) -> Any:
    """Compile a copy of `function` in which the globals named in `bound` are replaced, and return its dispatcher.

    Numba's disk cache notices neither edits in other files nor flags, and lets all CPUs write to one index. So a digest
    of the three goes into the name, and each copy has an index of its own. `name` stands for `bound`, and `modules`
    hold the code that it brings in.
    """
    if config.DISABLE_JIT:
        raise RuntimeError("ader_nb's lanes exist only in compiled code: unset NUMBA_DISABLE_JIT")
    copy = FunctionType(function.__code__, function.__globals__ | bound, function.__name__)
    flags = (parallel, config.BOUNDSCHECK, config.OPT, config.LOOP_VECTORIZE, config.SLP_VECTORIZE)
    cpu, sources = machine(), sources_digest([function.__module__, *modules])
    copy.__qualname__ += "_" + hashlib.sha256(f"{sources}{name}{flags}{cpu}".encode()).hexdigest()[:20]
    # The cache is only an aid. A damaged entry is replaced, and without room or a folder for it the run goes on.
    for attempt in ("load", "replace", "do without")[0 if cache else 2 :]:
        dispatcher = numba.njit(nogil=True, parallel=parallel, error_model="numpy", no_cfunc_wrapper=True)(copy)
        try:
            if attempt != "do without":
                dispatcher.enable_caching()
            if attempt == "replace":
                forget_cache(dispatcher)
            dispatcher.compile(signature)
        except (TypeError, numba.NumbaError):
            raise
        except Exception:
            if attempt == "do without":
                raise
        if dispatcher.overloads:
            break
    dispatcher.disable_compile()
    return dispatcher
