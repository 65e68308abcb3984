"""Numba's compiler as kernels go through it, with `Guard`s that watch each statement on its way to LLVM."""

import functools
from typing import Any

from numba.core import compiler, compiler_machinery, lowering, typed_passes, untyped_passes
from numba.core import ir as numba_ir

#: Every kernel's guards, and those that only a user's kernels have. The modules that define them add them.
GUARDS: list[Any] = []
USERS_GUARDS: list[Any] = []
# Passes for closures, `with`, NumPy's arrays and the like, of which the library's own kernels have none.
_ONLY_FOR_USERS = (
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


class Guard:
    """It may refuse a statement, emit checks beside it, or lower it in a way of its own."""

    def __init__(self, lower: Any) -> None:
        self.lower = lower

    def typeof(self, variable: numba_ir.Var) -> Any:
        """A variable's type."""
        return self.lower.typeof(variable.name)

    def statement(self, inst: Any) -> bool:
        """Called before a statement is lowered. Return whether to skip it."""
        return False

    def after(self, inst: Any) -> None:
        """Called once it has been."""

    def expression(self, result: Any, expr: Any) -> Any:
        """Return the value of an expression of this `result` type, or None to leave it to Numba."""
        return None

    def call(self, expr: Any) -> tuple[Any, list[Any]]:
        """The function that an expression applies, and its arguments."""
        if getattr(expr, "op", None) in ("binop", "inplace_binop"):
            return expr.fn, [expr.lhs, expr.rhs]
        if getattr(expr, "op", None) == "unary":
            return expr.fn, [expr.value]
        if getattr(expr, "op", None) == "call":
            return getattr(self.typeof(expr.func), "typing_key", None), list(expr.args)
        return None, []

    def number(self, variable: numba_ir.Var, kind: Any) -> Any:
        """Emit a variable's value as another type."""
        return self.lower.context.cast(
            self.lower.builder, self.lower.loadvar(variable.name), self.typeof(variable), kind
        )


@functools.cache
def guarded(*guards: Any, lean: bool = False) -> Any:
    """Numba's nopython pipeline, with these guards. A `lean` one is enough for the library's own code."""

    class Lower(lowering.Lower):
        def init(self) -> None:
            super().init()
            self.guards = [guard(self) for guard in guards]

        def lower_inst(self, inst: Any) -> None:
            if not any([guard.statement(inst) for guard in self.guards]):  # noqa: C419  (each must see it)
                super().lower_inst(inst)
            for guard in self.guards:
                guard.after(inst)

        def lower_expr(self, resty: Any, expr: Any) -> Any:
            for guard in self.guards:
                if (value := guard.expression(resty, expr)) is not None:
                    return value
            return super().lower_expr(resty, expr)

    @compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
    class Lowering(typed_passes.NativeLowering):
        _name = "_".join(["ader_nb", *(guard.__name__ for guard in guards)])
        lowering_class = Lower

    class Compiler(compiler.CompilerBase):
        def define_pipelines(self) -> list[Any]:
            manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
            manager.passes = [
                (Lowering if each is typed_passes.NativeLowering else each, text)
                for each, text in manager.passes
                if not (lean and each in _ONLY_FOR_USERS)
            ]
            manager.finalize()
            return [manager]

    return Compiler
