"""Numba's compiler as kernels go through it."""

from typing import Any

from ader_nb.compiler.errors import PartError
from ader_nb.compiler.expressions import Expression, assign
from ader_nb.compiler.internals import Lower, definitions, ir, kernel_pipeline


class _Lower(Lower):
    def lower_inst(self, inst: Any) -> None:
        """`self.x = a + b` fills the vector x. `self.x -= v` ends by storing x where it is, which is skipped."""
        if isinstance(inst, ir.SetAttr) and isinstance(self.typeof(inst.value.name), Expression):
            return self._fill(inst)
        stores = isinstance(inst, ir.SetAttr | ir.SetItem | ir.StaticSetItem)
        if stores and inst.value.is_temp and hasattr(self.typeof(inst.value.name), "ndim"):
            made = definitions(self.func_ir, inst.value.name)
            if [getattr(each, "op", None) for each in made] == ["inplace_binop"]:
                return
        super().lower_inst(inst)

    def _fill(self, inst: Any) -> None:
        owner, target = self.fndesc.calltypes[inst].args
        if getattr(target, "constant", True):
            raise PartError(f"{owner.label}.{inst.attr} cannot be assigned a vector: it is not a vector of state.")
        read = self.context.get_getattr(owner, inst.attr)
        view = read(self.context, self.builder, owner, self.loadvar(inst.target.name), inst.attr)
        assign(self.context, self.builder, target, view, self.typeof(inst.value.name), self.loadvar(inst.value.name))


KernelCompiler = kernel_pipeline(_Lower)
