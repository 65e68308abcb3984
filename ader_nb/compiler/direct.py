"""Turn scalar Python straight into one LLVM function. Through Numba the path solver compiles four times as long.

Calls are expanded in place, so arrays and tuples exist only here, and LLVM sees numbers, loops and branches. A variable
keeps its type, and functions of numbers give floats. A name for an array or a tuple is given once, and ends with its
block. Whatever else is met is refused.
"""

import ast
import builtins
import functools
import math
from collections.abc import Callable
from operator import add, eq, floordiv, ge, gt, le, lt, mul, ne, sub, truediv
from typing import Any, NamedTuple, TypeVar

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ader_nb.compiler.arrays import offset_of
from ader_nb.compiler.fragments import RolledLoop
from ader_nb.compiler.internals import cgutils
from ader_nb.compiler.kernels import kernel
from ader_nb.compiler.outermost import compile_outermost
from ader_nb.compiler.sources import source_of
from ader_nb.compiler.values import COMPARISONS, DOUBLE, I64, ON_REALS, call_llvm

_CONSTANTS: dict[type, Any] = {bool: ir.IntType(1), int: I64, float: DOUBLE}
_OPERATORS: dict[type, Any] = {ast.Add: add, ast.Sub: sub, ast.Mult: mul, ast.Div: truediv, ast.FloorDiv: floordiv}
_OPERATORS |= {ast.Lt: lt, ast.LtE: le, ast.Gt: gt, ast.GtE: ge, ast.Eq: eq, ast.NotEq: ne}
_VECTORISED = set[Any]()

F = TypeVar("F")


def vectorised(function: F) -> F:
    """Let LLVM vectorise this function's own loops, which pays for large d. For all it would double the compiling."""
    _VECTORISED.add(function)
    return function


def sized(array: Any, *sizes: int) -> Any:
    """The same array, whose sizes after the first are these. Constants let the loops over them be unrolled."""
    return array.reshape(len(array), *sizes)


class _Array(NamedTuple):
    data: Any
    shape: tuple[Any, ...]


@functools.cache
def _definitions(module: str) -> dict[str, ast.FunctionDef]:
    return {each.name: each for each in ast.parse(source_of(module)).body if isinstance(each, ast.FunctionDef)}


class _Call:
    """One call of a function, which `result` emits. An exit is a pair of a block that is left open and a value."""

    def __init__(self, context: Any, builder: Any, function: Any, **bound: Any) -> None:
        self.context, self.builder, self.function = context, builder, function
        self.names, self.cells = vars(builtins) | function.__globals__ | bound, dict[str, Any]()
        self.arrays: dict[str, Any] = {}
        self.exits: dict[type, list[tuple[Any, Any]]] = {ast.Return: []}

    def result(self, arguments: Any) -> Any:
        definition = _definitions(self.function.__module__)[self.function.__name__]
        for parameter, argument in zip(definition.args.args, arguments, strict=True):
            self.assign(ast.Name(parameter.arg), argument)
        return self.join(self.block(definition.body) + self.exits[ast.Return])

    def block(self, statements: list[ast.stmt]) -> list[tuple[Any, Any]]:
        """Emit statements, and return the exit at their end if it is reached."""
        outer = dict(self.arrays)
        reached = all(self.statement(each) for each in statements)
        self.arrays = outer
        return [(self.builder.block, None)] * reached

    def fork(self, condition: Any) -> Any:
        """Go on where a condition holds, and return the block for where it does not."""
        yes, no = self.builder.append_basic_block(), self.builder.append_basic_block()
        self.builder.cbranch(self.truth(condition), yes, no)
        self.builder.position_at_end(yes)
        return no

    def join(self, exits: list[tuple[Any, Any]]) -> Any:
        """Go on after all these exits, with the value of the one that was taken."""
        after = self.builder.append_basic_block()
        for block, _ in exits:
            self.builder.position_at_end(block)
            self.builder.branch(after)
        self.builder.position_at_end(after)

        def merged(*values: Any) -> Any:
            if len(values) == 1 or all(each is None for each in values):
                return values[0]
            if type(values[0]) is tuple:
                return tuple(merged(*each) for each in zip(*values, strict=True))
            phi = self.builder.phi(values[0].type)
            for (block, _), value in zip(exits, values, strict=True):
                phi.add_incoming(value, block)
            return phi

        return merged(*(value for _, value in exits))

    def statement(self, node: ast.stmt) -> bool:
        """Emit a statement, and return whether the next is reached."""
        match node:
            case ast.Expr(value):
                self.value(value)
            case ast.Assign(targets, value):
                found = self.value(value)
                for each in targets:
                    self.assign(each, found)
            case ast.AugAssign(target, op, value):
                place = self.place(target)
                self.builder.store(self.call(_OPERATORS[type(op)], self.builder.load(place), self.value(value)), place)
            case ast.If(test, body, orelse):
                otherwise, exits = self.fork(self.value(test)), self.block(body)
                self.builder.position_at_end(otherwise)
                self.join(exits + self.block(orelse))
            case ast.For(target, ast.Call(ast.Name("range"), [_] | [_, _] as limits), body, []):
                self.loop(target, body, *[I64(0), *map(self.value, limits)][-2:])
            case ast.Return() | ast.Break() | ast.Continue():
                found = self.value(node.value) if isinstance(node, ast.Return) and node.value else None
                self.exits[type(node)].append((self.builder.block, found))
                return False
            case _:
                raise TypeError(f"cannot compile `{ast.unparse(node)}`")
        return True

    def loop(self, target: ast.expr, body: list[ast.stmt], first: Any, last: Any) -> None:
        outer, self.exits = self.exits, self.exits | {ast.Break: [], ast.Continue: []}
        with cgutils.for_range(self.builder, last, first) as loop:
            self.assign(target, loop.index)
            self.join(self.block(body) + self.exits[ast.Continue])
            end = self.builder.block
        end.terminator.set_metadata("llvm.loop", RolledLoop(self.builder.module, self.function in _VECTORISED))
        self.join([(self.builder.block, None), *self.exits[ast.Break]])
        self.exits = outer

    def assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Tuple):
            for each, part in zip(target.elts, value, strict=True):
                self.assign(each, part)
        elif isinstance(target, ast.Name) and target.id in self.arrays:
            raise TypeError(f"`{target.id}` is an array or a tuple, and cannot be replaced")
        elif isinstance(target, ast.Name) and isinstance(value, tuple):
            self.arrays[target.id] = value
        else:
            if isinstance(target, ast.Name) and target.id not in self.cells:
                with self.builder.goto_entry_block():
                    self.cells[target.id] = self.builder.alloca(value.type)
            self.builder.store(value, self.place(target))

    def place(self, target: Any) -> Any:
        """The address of a variable or of an array's entry."""
        return (
            self.cells[target.id] if isinstance(target, ast.Name) else self.row(self.value(target.value), target).data
        )

    def row(self, array: _Array, subscript: ast.Subscript) -> _Array:
        indices = index if isinstance(index := self.value(subscript.slice), tuple) else (index,)
        offset = offset_of(self.context, self.builder, array.shape, indices)
        return _Array(self.builder.gep(array.data, [offset], inbounds=True), array.shape[len(indices) :])

    def value(self, node: ast.expr) -> Any:
        found = self.evaluate(node)
        return _CONSTANTS[type(found)](found) if type(found) in _CONSTANTS else found

    def evaluate(self, node: ast.expr) -> Any:
        builder = self.builder
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name) if name in self.function.__code__.co_varnames:
                return self.arrays.get(name) or builder.load(self.cells[name])
            case ast.Name(name):
                return self.names[name]
            case ast.Attribute(value, name):
                return getattr(self.value(value), name)
            case ast.Tuple(parts):
                return tuple(map(self.value, parts))
            case ast.Subscript(value, index):
                if not isinstance(whole := self.value(value), _Array):
                    return whole[ast.literal_eval(index)]
                row = self.row(whole, node)
                return row if row.shape else builder.load(row.data)
            case ast.BinOp(left, op, right):
                return self.call(_OPERATORS[type(op)], self.value(left), self.value(right))
            case ast.UnaryOp(ast.USub(), operand):
                return builder.fneg(x) if (x := self.value(operand)).type == DOUBLE else builder.neg(x)
            case ast.UnaryOp(ast.Not(), operand):
                return builder.not_(self.truth(self.value(operand)))
            case ast.Compare(left, ops, rest):
                orders, sides = [_OPERATORS[type(each)] for each in ops], [self.value(each) for each in (left, *rest)]
                return functools.reduce(builder.and_, map(self.call, orders, sides, sides[1:]))
            case ast.BoolOp(op, [first, *rest]):
                others = rest[0] if len(rest) == 1 else ast.BoolOp(op, rest)
                branches = (others, ast.Constant(False)) if isinstance(op, ast.And) else (ast.Constant(True), others)
                return self.evaluate(ast.IfExp(first, *branches))
            case ast.IfExp(test, body, orelse):
                otherwise, found = self.fork(self.value(test)), self.value(body)
                taken = builder.block, found
                builder.position_at_end(otherwise)
                found = self.value(orelse)
                return self.join([taken, (builder.block, found)])
            case ast.Call(function, arguments, []):
                return self.call(self.value(function), *map(self.value, arguments))
        raise TypeError(f"cannot compile `{ast.unparse(node)}`")

    def call(self, function: Any, *values: Any) -> Any:
        builder, x = self.builder, values[0]
        if all(getattr(each, "type", None) == I64 for each in values):
            if function in COMPARISONS:
                return builder.icmp_signed(COMPARISONS[function], *values)
            if function in (add, sub, mul):
                return getattr(builder, function.__name__)(*values, flags=["nsw"])
            if function is floordiv:  # Only of counts, which are never negative.
                return builder.udiv(*values)
        if function in (min, max) and len(values) > 2:
            return self.call(function, self.call(function, *values[:-1]), values[-1])
        if function in ON_REALS:
            return ON_REALS[function](builder, *map(self.real, values))
        if function in (math.exp, math.log):
            return call_llvm(builder, function.__name__, self.real(x))
        if function is math.isfinite:
            return self.call(lt, self.call(abs, x), DOUBLE(math.inf))
        if function is int:
            return builder.fptosi(x, I64)
        if function in (float, bool):
            return self.real(x) if function is float else self.truth(x)
        if function is sized:
            return _Array(x.data, (x.shape[0], *values[1:]))
        if hasattr(function, "_fields"):
            return function(*values)
        return _Call(self.context, builder, function).result(values)

    def real(self, x: Any) -> Any:
        return self.builder.sitofp(x, DOUBLE) if x.type == I64 else x

    def truth(self, x: Any) -> Any:
        return x if x.type == _CONSTANTS[bool] else self.call(ne, x, I64(0))


def _unpacked(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        return _Array(array.data, tuple(cgutils.unpack_tuple(builder, array.shape)))
    if isinstance(kind, types.BaseTuple):
        parts = [_unpacked(context, builder, each, builder.extract_value(value, k)) for k, each in enumerate(kind)]
        return kind.instance_class(*parts) if isinstance(kind, types.BaseNamedTuple) else parts
    return value


_BODY: Any = None  # Each compiled copy of `_enter` has its own.


def _enter(*arguments: Any) -> None:
    _BODY(arguments)


def compile_directly(function: Callable[..., None], signature: tuple[Any, ...], **bound: int) -> Any:
    """Compile a function of numbers, contiguous arrays and named tuples, with the globals in `bound` replaced."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _Call(context, builder, function, **bound).result(_unpacked(context, builder, signature.args[0], values[0]))
        return context.get_dummy_value()

    body = intrinsic(lambda typing, arguments: (types.none(arguments), emit))

    @kernel  # Numba would optimise the outermost function's own code twice.
    def expanded(arguments: Any) -> None:
        body(arguments)

    name, given = f"{function.__module__}.{function.__name__}{bound}", (types.Tuple(signature),)
    return compile_outermost(_enter, given, name=name, modules=[function.__module__], _BODY=expanded)
