"""All Numba policy: how kernels are compiled, inlined and cached, and how wide the lanes are.

Only the outermost function of a game is a Numba dispatcher. Everything that it calls is lowered to unoptimised LLVM
and inlined, so the optimiser and the code generator see each instruction once, not once for each level of nesting.
"""

import contextlib
import functools
import gc
import hashlib
import inspect
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import FunctionType, MethodType
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, compiler, config, errors, imputils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.targetconfig import ConfigStack
from numba.core.typing import templates

from ader_nb.compiler.errors import BLAME, check_arguments, explain, hint, refuse_global_random
from ader_nb.compiler.fingerprint import code_digest, is_builtin
from ader_nb.compiler.pipeline import GUARDS, USERS_GUARDS, guarded
from ader_nb.compiler.sources import sources_digest

F = TypeVar("F", bound=Callable[..., Any])

#: Given Numba types, a rule returns None, or a signature and `emit(context, builder, *values)`.
Rule = Callable[..., tuple[Any, Callable[..., Any]] | None]
ANY_ARGUMENTS = (types.VarArg(types.Any),)
# A pairing has up to some 200 fragments, and shares most of them with others.
_FRAGMENTS_KEPT = 2000
_LOOP_HEAD = re.compile(r"B\d|for\.cond")


@functools.cache
def has_avx512() -> bool:
    """Whether code is compiled for AVX-512, which has eight lanes in a register, and registers for masks."""
    return "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2].split(",")


@functools.cache
def native_width() -> int:
    """The lanes of a block: enough vector registers' worth to hide the latency of a chain of multiply-adds."""
    triple, _, features = cpu_target.target_context.codegen().magic_tuple()
    if triple.startswith("x86") and "+fma" not in features.split(","):
        warnings.warn(
            "Numba is compiling for a CPU without fused multiply-add: results are the same, but many times slower. "
            "Unset NUMBA_CPU_NAME and NUMBA_CPU_FEATURES if they are set.",
            errors.NumbaPerformanceWarning,
            stacklevel=2,
        )
    return 16 if has_avx512() else 8


def align_stack(function: Any) -> None:
    """Let an LLVM function spill its registers to whole cache lines.

    Left alone it aligns them to 16 bytes. In some processes one then lies across two pages, and the game runs slower.
    """
    function.attributes.alignstack = 64
    function.attributes.add("nounwind")  # It holds of all Numba's code. llvmlite writes no alignment without a flag.


def _template(key: Any, resolve: Callable[..., Any]) -> Any:
    def generic(self: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        return None if keywords else resolve(*args)

    return type("Template", (templates.AbstractTemplate,), {"key": key, "generic": generic})


def _register(key: Any, rule: Rule, patterns: Sequence[tuple[Any, ...]]) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        found = rule(*signature.args)
        assert found is not None
        result = found[1](context, builder, *args)
        return context.get_dummy_value() if result is None else result

    for pattern in patterns:
        imputils.lower_builtin(key, *pattern)(lower)
    return _template(key, lambda *args: found[0] if (found := rule(*args)) else None)


def primitive(*functions: Any, on: Sequence[tuple[Any, ...]] = (ANY_ARGUMENTS,)) -> Callable[[Rule], Rule]:
    """Give functions or operators a meaning in kernels, by emitting LLVM at the call.

    An `@overload` would run Numba's whole pipeline for every operator and pair of types. `on` lists the argument
    patterns to claim, for functions that Numba also implements.
    """

    def register(rule: Rule) -> Rule:
        for function in functions:
            templates.infer_global(function, typing_key=function)(_register(function, rule, on))
        return rule

    return register


def method_template(key: Any, rule: Rule, receiver: Any) -> Any:
    """Like `primitive`, for a method: `rule` takes the receiver's type first."""
    _register(key, rule, [(receiver, *ANY_ARGUMENTS)])

    def generic(self: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if keywords:
            raise hint("Compiled methods take their arguments by position, not by keyword.")
        found = rule(self.this, *args)
        return templates.signature(found[0].return_type, *found[0].args[1:], recvr=self.this) if found else None

    return type("Method", (templates.AbstractTemplate,), {"key": key, "generic": generic})


class Kernel:
    """A function or method that compiled code may call. Called from Python, it runs as plain Python."""

    #: Whether a user's code may hand it arithmetic on vectors.
    takes_expressions = False
    #: What is compiled in its place for vectors that are known to be short.
    when_short: "Kernel | None" = None

    def __init__(self, function: Callable[..., Any], inline: bool = True) -> None:
        self.py_func, self.inline = function, inline
        #: Whether the function is a user's, as in `Compiled.__checked__`.
        self.checked = not is_builtin(function)
        functools.update_wrapper(self, function)

    def __call__(self, *args: Any) -> Any:
        return self.py_func(*args)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> Any:
        return (Kernel, (self.py_func, self.inline)) if self.checked else self.py_func.__qualname__

    @functools.cached_property
    def _numba_type_(self) -> Any:
        return types.Function(_register(self, functools.partial(call_rule, self, None), [ANY_ARGUMENTS]))


def kernel(function: F) -> F:
    """Let compiled code call a function, for whichever mix of lanes, numbers and vectors it is given.

    The methods of a user's part need no decorator. Free functions that they call do.
    """
    return cast(F, Kernel(function))


def entrywise(function: F) -> F:
    """Mark a kernel that reads entry j of its vectors before it writes one, and so can be given an expression."""
    marked = Kernel(function)
    marked.takes_expressions = True
    return cast(F, marked)


def when_short(stand_in: Any) -> Callable[[F], F]:
    """Spare short vectors the compiling of a kernel's path for long ones. `stand_in` is its other path."""

    def mark(marked: Any) -> Any:
        marked.when_short = stand_in
        return marked

    return mark


def cold(function: F) -> F:
    """Mark a kernel that most rounds skip. It is called, not inlined, which keeps the time loop small."""
    return cast(F, Kernel(function, inline=False))


class _RolledLoop(ir.values.MDValue):
    """Metadata that keeps LLVM from unrolling a loop. On ten iterations, eightfold copies cost more than they save."""

    def __init__(self, module: Any) -> None:
        setting = module.add_metadata(["llvm.loop.unroll.runtime.disable"])
        super().__init__(module, [setting], name=str(len(module.metadata)))

    def descr(self, buffer: list[str]) -> None:
        # LLVM wants it to name itself first, which llvmlite has no way to say.
        buffer.append(f"distinct !{{{self.get_reference()}, {self.operands[0].get_reference()}}}\n")


class _Fragment(codegen.JITCodeLibrary):
    """LLVM code that only ever runs as part of another library, which links it and all that it `needs` once."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.needs: dict[Any, None] = {}

    def add_linking_library(self, library: Any) -> None:
        self.needs[library] = None

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.blocks and "alwaysinline" not in function.attributes:
                align_stack(function)
            passed = set()
            loops: dict[Any, _RolledLoop] = {}
            for block in function.blocks:
                passed.add(block)
                jump = block.terminator
                # A loop ends in a jump back to its head. Numba calls Python's blocks B0, B1, ..., and its own for.cond.
                if isinstance(jump, ir.Branch) and (head := jump.operands[0]) in passed and _LOOP_HEAD.match(head.name):
                    loops[head] = loops.get(head) or _RolledLoop(module)
                    jump.set_metadata("llvm.loop", loops[head])
        super().add_ir_module(module)

    def _get_module_for_linking(self) -> Any:
        self._final_module = super()._get_module_for_linking()  # Its own copy is of no more use.
        return self._final_module

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@functools.lru_cache(_FRAGMENTS_KEPT)
def _fragment(function: Any, digest: str, args: tuple[Any, ...], inline: bool, checked: bool) -> Any:
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.forceinline, flags.error_model = inline, "numpy"
    # A user's code gets index checks, and the runtime that a formatted error message needs.
    flags.boundscheck = flags.nrt = checked
    target = cpu_target.target_context
    library = _Fragment(target.codegen(), function.__qualname__)
    pipeline = guarded(*GUARDS, *USERS_GUARDS) if digest else guarded(*GUARDS, lean=True)
    result = compiler.compile_extra(
        cpu_target.typing_context, target, function, args, None, flags, {}, library, pipeline
    )
    if not inline:
        for attribute in ("noinline", "cold"):
            library.get_function(result.fndesc.llvm_func_name).add_function_attribute(attribute)
    return result._replace(type_annotation=None, metadata=None)


def call_rule(callee: Kernel, label: str | None, *args: Any) -> tuple[Any, Callable[..., Any]]:
    """Compile a kernel for these types. Whatever a user's code calls inherits its index checks."""
    label = label or callee.py_func.__name__
    if callee.when_short and any(getattr(each, "short", False) for each in args):
        callee = callee.when_short
    function = callee.py_func
    args = tuple(types.unliteral(each) for each in args)
    parameters = list(inspect.signature(function).parameters)
    if len(parameters) != len(args):
        raise hint(f"{label}({', '.join(parameters)}) is called with {len(args)} arguments, counting any self.")
    foreign = callee.checked
    if foreign:
        refuse_global_random(label, function)
    checked = foreign or bool(ConfigStack().top().boundscheck)
    if checked and not foreign:
        check_arguments(label, function, args)
    try:
        result = _fragment(function, code_digest(function) if foreign else "", args, callee.inline, checked)
    except (errors.NumbaError, errors.UnsupportedBytecodeError) as error:
        if foreign:
            raise explain(label, function, error) from None
        raise
    return result.signature, functools.partial(call_compiled, result, label if foreign else None)


def call_compiled(result: Any, label: str | None, context: Any, builder: Any, *values: Any) -> Any:
    """Emit a call to a compiled function. If it raises and has a `label`, it is the one blamed."""
    # The linker takes only what is already called, so callers go first, and Numba's own libraries last.
    needed = sorted(getattr(result.library, "needs", ()), key=lambda library: not isinstance(library, _Fragment))
    context.add_linking_libs([result.library, *needed])
    status, value = context.call_internal_no_propagate(builder, result.fndesc, result.signature, values)
    with cgutils.if_unlikely(builder, status.is_error):
        if label is not None:
            word = ir.IntType(64)
            cell = builder.inttoptr(word(BLAME.address), word.as_pointer())
            before = builder.load(cell)
            innermost = builder.icmp_signed("==", before, word(0))
            builder.store(builder.select(innermost, word(BLAME.number(label)), before), cell)
        context.call_conv.return_status_propagate(builder, status)
    return imputils.fix_returning_optional(context, builder, result.signature, status, value)


def compile_scalar(function: Any, args: tuple[Any, ...], guard: Any) -> Any:
    """Compile a private copy of a user's ordinary function, which may allocate, with index checks."""
    refuse_global_random(function.__name__, function)
    try:
        options = {"error_model": "numpy", "boundscheck": True, "_nrt": True, "forceinline": True}
        dispatcher = numba.njit(pipeline_class=guarded(guard), **options)(function)
        dispatcher.compile(args)
    except (errors.NumbaError, errors.UnsupportedBytecodeError) as error:
        raise explain(function.__name__, function, error) from None
    return dispatcher


@contextlib.contextmanager
def _without_collections() -> Iterator[None]:
    """Compiling makes so many objects that the collector would take a tenth of the time, to free almost none."""
    with global_compiler_lock:
        enabled = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if enabled:
                gc.enable()


@_without_collections()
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
    cpu, sources = cpu_target.target_context.codegen().magic_tuple(), sources_digest([function.__module__, *modules])
    copy.__qualname__ += "_" + hashlib.sha256(f"{sources}{name}{flags}{cpu}".encode()).hexdigest()[:20]
    # The cache is only an aid. A damaged entry is replaced, and without room or a folder for it the run goes on.
    for attempt in ("load", "replace", "do without")[0 if cache else 2 :]:
        dispatcher = numba.njit(nogil=True, parallel=parallel, error_model="numpy", no_cfunc_wrapper=True)(copy)
        try:
            if attempt != "do without":
                dispatcher.enable_caching()
            if attempt == "replace":
                dispatcher._cache.flush()
            dispatcher.compile(signature)
        except (TypeError, errors.NumbaError):
            raise
        except Exception:
            if attempt == "do without":
                raise
        if dispatcher.overloads:
            break
    dispatcher.disable_compile()
    return dispatcher
