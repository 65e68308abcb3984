"""Kernels as unoptimised LLVM. They are inlined, so the optimiser sees each instruction once."""

import functools
import re
from typing import Any

from llvmlite import binding, ir

from ader_nb.compiler.internals import UnoptimisedLibrary, cgutils, compile_into, cpu_target, fix_returning_optional
from ader_nb.compiler.pipeline import KernelCompiler
from ader_nb.compiler.target import align_stack

# A pairing has up to some 200 fragments, and shares most of them with others.
_FRAGMENTS_KEPT = 2000
_LOOP_HEAD = re.compile(r"B\d|for\.cond")


class RolledLoop(ir.values.MDValue):
    """Metadata that keeps LLVM from unrolling a loop. On ten iterations, eightfold copies cost more than they save."""

    def __init__(self, module: Any, vectorise: bool = True) -> None:
        settings = [module.add_metadata(["llvm.loop.unroll.runtime.disable"])]
        if not vectorise:
            settings.append(module.add_metadata(["llvm.loop.isvectorized", ir.IntType(32)(1)]))
        super().__init__(module, settings, name=str(len(module.metadata)))

    def descr(self, buffer: list[str]) -> None:
        # LLVM wants it to name itself first, which llvmlite has no way to say.
        buffer.append(f"distinct !{{{', '.join(each.get_reference() for each in (self, *self.operands))}}}\n")


class _Fragment(UnoptimisedLibrary):
    """LLVM code that only ever runs as part of another library, which links it and all that it `needs` once."""

    def __init__(self, name: str) -> None:
        super().__init__(cpu_target.target_context.codegen(), name)
        self.needs: dict[Any, None] = {}

    def add_linking_library(self, library: Any) -> None:
        self.needs[library] = None

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.blocks and "alwaysinline" not in function.attributes:
                align_stack(function)
            passed = set()
            loops: dict[Any, RolledLoop] = {}
            for block in function.blocks:
                passed.add(block)
                jump = block.terminator
                # A loop ends in a jump back to its head. Numba calls Python's blocks B0, B1, ..., and its own for.cond.
                if isinstance(jump, ir.Branch) and (head := jump.operands[0]) in passed and _LOOP_HEAD.match(head.name):
                    loops[head] = loops.get(head) or RolledLoop(module)
                    jump.metadata.setdefault("llvm.loop", loops[head])
        super().add_ir_module(module)


def target_context() -> Any:
    """Numba's context for emitting LLVM."""
    cpu_target.target_context.refresh()
    return cpu_target.target_context


def link(context: Any, text: str) -> None:
    """Let the function that is being lowered call those of a module of LLVM."""
    library = _Fragment("linked")
    library.add_llvm_module(binding.parse_assembly(text))
    context.add_linking_libs([library])


@functools.lru_cache(_FRAGMENTS_KEPT)
def fragment(function: Any, args: tuple[Any, ...], inline: bool) -> Any:
    """Compile a function for some types."""
    result = compile_into(library := _Fragment(function.__qualname__), KernelCompiler, function, args, inline)
    if not inline:
        for attribute in ("noinline", "cold"):
            library.get_function(result.fndesc.llvm_func_name).add_function_attribute(attribute)
    return result


def call_compiled(result: Any, context: Any, builder: Any, *values: Any) -> Any:
    """Emit a call of a `fragment`."""
    # The linker takes only what is already called, so callers go first, and Numba's own libraries last.
    needed = sorted(getattr(result.library, "needs", ()), key=lambda library: not isinstance(library, _Fragment))
    context.add_linking_libs([result.library, *needed])
    status, value = context.call_internal_no_propagate(builder, result.fndesc, result.signature, values)
    with cgutils.if_unlikely(builder, status.is_error):
        context.call_conv.return_status_propagate(builder, status)
    return fix_returning_optional(context, builder, result.signature, status, value)
