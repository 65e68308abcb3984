"""Give functions and methods a meaning in kernels, by emitting LLVM where they are called."""

from collections.abc import Callable, Sequence
from typing import Any

from numba import types
from numba.extending import lower_builtin

from ader_nb.compiler.internals import AbstractTemplate, infer_global

#: Given Numba types, a rule returns None, or a signature and `emit(context, builder, *values)`.
Rule = Callable[..., tuple[Any, Callable[..., Any]] | None]
ANY_ARGUMENTS = (types.VarArg(types.Any),)


def register_rule(key: Any, rule: Rule, patterns: Sequence[tuple[Any, ...]]) -> Any:
    """Register how a rule lowers, and return the template that types it. A method's rule takes the receiver first."""

    def generic(self: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        receiver = [self.this] if hasattr(self, "this") else []
        if keywords or not (found := rule(*receiver, *args)):
            return None
        return found[0].replace(args=found[0].args[1:], recvr=self.this) if receiver else found[0]

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        found = rule(*signature.args)
        assert found is not None
        result = found[1](context, builder, *args)
        return context.get_dummy_value() if result is None else result

    for pattern in patterns:
        lower_builtin(key, *pattern)(lower)
    return type("Template", (AbstractTemplate,), {"key": key, "generic": generic})


def primitive(*functions: Any, on: Sequence[tuple[Any, ...]] = (ANY_ARGUMENTS,)) -> Callable[[Rule], Rule]:
    """Give functions or operators a meaning in kernels, by emitting LLVM at the call.

    An `@overload` would run Numba's whole pipeline for every operator and pair of types. `on` lists the argument
    patterns to claim, for functions that Numba also implements.
    """

    def register(rule: Rule) -> Rule:
        for function in functions:
            infer_global(function, typing_key=function)(register_rule(function, rule, on))
        return rule

    return register


def method_template(key: Any, rule: Rule, receiver: Any) -> Any:
    """Like `primitive`, for a method of a class of types."""
    return register_rule(key, rule, [(receiver, *ANY_ARGUMENTS)])


def operation(function: Any, *kinds: Any) -> Callable[[Rule], Rule]:
    """Like `primitive`, for a rule that is asked only about arguments whose types are of these classes."""

    def register(rule: Rule) -> Rule:
        def guarded(*args: Any) -> Any:
            return rule(*args) if len(args) == len(kinds) and all(map(isinstance, args, kinds)) else None

        return primitive(function, on=[tuple(types.Any if kind is types.Type else kind for kind in kinds)])(guarded)

    return register
