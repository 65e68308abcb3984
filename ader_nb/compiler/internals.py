"""All that we use of Numba beyond its public API. Importing this fails in plain words if any of it has gone."""

# Other modules import these names from here.
# ruff: noqa: F401
# mypy: implicit-reexport

from types import FunctionType
from typing import Any

import numba


def _require(owner: Any, names: str) -> None:
    """Fail unless a module or a class has these attributes, or the class's constructors name them."""
    makers = [vars(base).get(name) for base in getattr(owner, "__mro__", ()) for name in ("__init__", "_init")]
    found = set(dir(owner)).union(*(each.__code__.co_names for each in makers if isinstance(each, FunctionType)))
    if gone := set(names.split()) - found:
        raise ImportError(f"{owner.__name__} has no {' and no '.join(sorted(gone))}")


try:
    from numba.core import callconv, cgutils, ir, typed_passes, untyped_passes
    from numba.core.analysis import compute_cfg_from_blocks
    from numba.core.codegen import JITCodeLibrary, JITCPUCodegen, JitEngine
    from numba.core.compiler import CompilerBase, DefaultPassBuilder, Flags, compile_extra, run_frontend
    from numba.core.compiler_lock import global_compiler_lock
    from numba.core.compiler_machinery import register_pass
    from numba.core.dispatcher import Dispatcher
    from numba.core.imputils import fix_returning_optional
    from numba.core.lowering import Lower
    from numba.core.registry import cpu_target
    from numba.core.typeconv import Conversion
    from numba.core.typed_passes import NativeLowering
    from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_global

    _require(callconv, "CPUCallConv RETCODE_USEREXC excinfo_ptr_t")
    _require(cgutils, "alloca_once alloca_once_value false_bit true_bit for_range for_range_slice if_unlikely")
    _require(cgutils, "get_or_insert_function make_anonymous_struct pack_array unpack_tuple")
    _require(ir, "Arg Assign Branch Const Del FreeVar FunctionIR Global Jump Raise Return Var Yield")
    _require(ir, "SetAttr SetItem StaticRaise StaticSetItem")
    _require(callconv.CPUCallConv, "_get_return_status")
    _require(Dispatcher, "_cache")
    _require(ir.FunctionIR, "_definitions")
    _require(JITCodeLibrary, "_get_module_for_linking _optimize_functions _optimize_final_module")
    _require(JITCodeLibrary, "_finalize_final_module _finalized _final_module _shared_module _linking_libraries")
    _require(JITCPUCodegen, "_data_layout _engine")
    _require(JitEngine, "_ee")
    _require(Lower, "lower_inst loadvar typeof fndesc func_ir")
    _require(NativeLowering, "_name lowering_class")

    # Passes for closures, `with`, NumPy's arrays and the like, of which kernels have none.
    _NEEDLESS_PASSES = (
        untyped_passes.WithLifting,
        untyped_passes.InlineClosureLikes,
        untyped_passes.MakeFunctionToJitFunction,
        untyped_passes.InlineInlinables,
        untyped_passes.FindLiterallyCalls,
        untyped_passes.LiteralUnroll,
        untyped_passes.LiteralPropagationSubPipelinePass,
        typed_passes.InlineOverloads,
        typed_passes.NopythonRewrites,
    )
except (ImportError, AttributeError) as error:
    raise ImportError(
        f"ader_nb does not work with Numba {numba.__version__}, which has changed: {error}. "
        "Install the version that ader_nb asks for"
    ) from error


class UnoptimisedLibrary(JITCodeLibrary):
    """LLVM code that is neither optimised nor turned into machine code, but only linked into other libraries."""

    def _get_module_for_linking(self) -> Any:
        self._final_module = super()._get_module_for_linking()  # Its own copy is of no more use.
        return self._final_module

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self.codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def kernel_pipeline(lower: type) -> type:
    """The nopython pipeline, less what kernels have no use for, and with this subclass of `Lower`."""

    @register_pass(mutates_CFG=True, analysis_only=False)
    class Lowering(NativeLowering):
        _name, lowering_class = "ader_nb_lowering", lower

    class Pipeline(CompilerBase):
        def define_pipelines(self) -> list[Any]:
            manager = DefaultPassBuilder.define_nopython_pipeline(self.state)
            kept = [(each, text) for each, text in manager.passes if each not in _NEEDLESS_PASSES]
            manager.passes = [(Lowering if each is NativeLowering else each, text) for each, text in kept]
            manager.finalize()
            return [manager]

    return Pipeline


def compile_into(library: Any, pipeline: type, function: Any, args: tuple[Any, ...], inline: bool) -> Any:
    """Put a kernel's LLVM into a library."""
    flags = Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.forceinline, flags.error_model, flags.boundscheck, flags.nrt = inline, "numpy", False, False
    contexts = cpu_target.typing_context, cpu_target.target_context
    result = compile_extra(*contexts, function, args, None, flags, {}, library, pipeline)
    return result._replace(type_annotation=None, metadata=None)


def front_end(function: Any) -> tuple[dict[int, Any], Any]:
    """A function's blocks of statements, with each variable deleted after its last use, and the graph of the jumps."""
    blocks = run_frontend(function, emit_dels=True).blocks
    return blocks, compute_cfg_from_blocks(blocks)


def definitions(function_ir: Any, name: str) -> Any:
    """The expressions that a variable is assigned."""
    return function_ir._definitions[name]


def drop_module(library: Any) -> None:
    """Free a library's LLVM. The machine code is a hundredth of that, and outlives it."""
    library.codegen._engine._ee.remove_module(library._final_module)
    library._final_module, library._shared_module, library._linking_libraries = None, None, []


def forget_cache(dispatcher: Any) -> None:
    """Empty a dispatcher's index on disk."""
    dispatcher._cache.flush()


def failure_status(context: Any, builder: Any, exception: Any) -> Any:
    """Emit the status of a call that has raised the exception at this pointer."""
    return context.call_conv._get_return_status(builder, callconv.RETCODE_USEREXC, exception)
