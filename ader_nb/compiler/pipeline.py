"""Numba's compiler as kernels go through it."""

from typing import Any

from ader_nb.compiler.errors import PartError
from ader_nb.compiler.expressions import Expression, assign
from ader_nb.compiler.internals import (
    compiler,
    compiler_machinery,
    definitions,
    ir,
    lowering,
    typed_passes,
    untyped_passes,
)

# Passes for closures, `with`, NumPy's arrays and the like, of which kernels have none.
_NEEDLESS = (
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


class _Lower(lowering.Lower):
    def lower_inst(self, inst: Any) -> None:
        """`self.x = a + b` fills the vector x. `self.x -= v` ends by storing x where it is, which is skipped."""
        if isinstance(inst, ir.SetAttr) and isinstance(self.typeof(inst.value.name), Expression):
            return self._fill(inst)
        if isinstance(inst, ir.SetAttr | ir.SetItem | ir.StaticSetItem) and hasattr(
            self.typeof(inst.value.name), "ndim"
        ):
            made = definitions(self.func_ir, inst.value.name)
            if inst.value.is_temp and [getattr(each, "op", None) for each in made] == ["inplace_binop"]:
                return
        super().lower_inst(inst)

    def _fill(self, inst: Any) -> None:
        owner, target = self.fndesc.calltypes[inst].args
        if getattr(target, "constant", True):
            raise PartError(f"{owner.label}.{inst.attr} cannot be assigned a vector: it is not a vector of state.")
        read = self.context.get_getattr(owner, inst.attr)
        view = read(self.context, self.builder, owner, self.loadvar(inst.target.name), inst.attr)
        assign(self.context, self.builder, target, view, self.typeof(inst.value.name), self.loadvar(inst.value.name))


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name, lowering_class = "ader_nb_lowering", _Lower


class KernelCompiler(compiler.CompilerBase):
    """The nopython pipeline, less what kernels have no use for."""

    def define_pipelines(self) -> list[Any]:
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.passes = [
            (_Lowering if each is typed_passes.NativeLowering else each, text)
            for each, text in manager.passes
            if each not in _NEEDLESS
        ]
        manager.finalize()
        return [manager]
