"""Numba types for a SIMD register of doubles or of singles, and their arithmetic. See `lanes`."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import intrinsic, lower_cast, models, overload, register_model

from taxodyn.numerics.jit import cache_folder

REGISTER_BYTES = 64
_INDEX = ir.IntType(32)
FUSE = ("contract",)


class LanesType(types.Type):
    """As many of one kind of float as fill a register."""

    def __init__(self, element: Any) -> None:
        self.element, self.width = element, 8 * REGISTER_BYTES // element.bitwidth
        # Other modules' caches hold code built on this type; the hash in its name retires it after an edit.
        super().__init__(f"lanes_{element}_{cache_folder(__name__).name}")

    def unify(self, context: Any, other: Any) -> Any:
        """A sum that starts at a plain zero becomes lanes."""
        return self if isinstance(other, types.Float) else None

    def can_convert_from(self, context: Any, other: Any) -> Any:
        """A plain number stands for the same in every lane."""
        return Conversion.safe if isinstance(other, types.Float | types.Integer) else None


DOUBLES, SINGLES = LanesType(types.float64), LanesType(types.float32)


def kind_among(*kinds: Any, otherwise: Any = None) -> Any:
    """The first of these types that is lanes."""
    return next((kind for kind in kinds if isinstance(kind, LanesType)), otherwise)


@register_model(LanesType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(
            manager, kind, ir.VectorType(manager.lookup(kind.element).get_value_type(), kind.width)
        )


@lower_cast(types.Float, LanesType)
@lower_cast(types.Integer, LanesType)
def _broadcast(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    value = context.cast(builder, value, source, target.element)
    first = builder.insert_element(context.get_value_type(target)(None), value, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, target.width)(None))


def precision_of(value: Any) -> np.finfo:
    """The number format of an LLVM float or vector."""
    single = isinstance(getattr(value.type, "element", value.type), ir.FloatType)
    return np.finfo(np.float32 if single else np.float64)


def llvm_call(builder: Any, name: str, value: Any) -> Any:
    """One of LLVM's own functions of a float or vector."""
    count = f"v{value.type.count}" if isinstance(value.type, ir.VectorType) else ""
    function = cgutils.get_or_insert_function(
        builder.module,
        ir.FunctionType(value.type, [value.type]),
        f"llvm.{name}.{count}f{precision_of(value).bits}",
    )
    return builder.call(function, [value])


def _instruction(emit: Callable[..., Any], result: Any = None) -> Any:
    """A function of two lanes (or lanes and a number) that compiles to ``emit(builder, a, b)``."""

    @intrinsic
    def function(context: Any, a: Any, b: Any) -> Any:
        kind = kind_among(a, b)
        return (result or kind)(kind, kind), lambda _, builder, __, values: emit(builder, *values)

    return function


def _define(operations: list[Any], emit: Callable[..., Any], result: Any = None) -> None:
    function = _instruction(emit, result)

    def select(a: Any, b: Any) -> Any:
        def implementation(a: Any, b: Any) -> Any:
            return function(a, b)

        return implementation if kind_among(a, b) else None

    for operation in operations:
        overload(operation, jit_options={"forceinline": True})(select)


def _define_unary(operation: Any, emit: Callable[..., Any]) -> None:
    function = _instruction(lambda builder, a, _: emit(builder, a))

    @overload(operation, jit_options={"forceinline": True})
    def select(x: Any) -> Any:
        def implementation(x: Any) -> Any:
            return function(x, x)

        return implementation if kind_among(x) else None


def _bits(builder: Any, comparison: str, a: Any, b: Any) -> Any:
    return builder.bitcast(builder.fcmp_ordered(comparison, a, b), ir.IntType(a.type.count))


_define([operator.add, operator.iadd], lambda ir, a, b: ir.fadd(a, b, flags=FUSE))
_define([operator.sub, operator.isub], lambda ir, a, b: ir.fsub(a, b, flags=FUSE))
_define([operator.mul, operator.imul], lambda ir, a, b: ir.fmul(a, b, flags=FUSE))
_define([operator.truediv, operator.itruediv], lambda ir, a, b: ir.fdiv(a, b))
_define([max], lambda ir, a, b: ir.select(ir.fcmp_ordered(">", a, b), a, b))
_define([min], lambda ir, a, b: ir.select(ir.fcmp_ordered("<", a, b), a, b))
_define([operator.gt], lambda ir, a, b: cgutils.is_not_null(ir, _bits(ir, ">", a, b)), types.boolean)
_define([operator.lt], lambda ir, a, b: cgutils.is_null(ir, ir.not_(_bits(ir, "<", a, b))), types.boolean)
_define_unary(operator.neg, lambda ir, a: ir.fneg(a))
_define_unary(abs, lambda ir, a: llvm_call(ir, "fabs", a))
_define_unary(math.sqrt, lambda ir, a: llvm_call(ir, "sqrt", a))
# These two are library calls, lane by lane: loops over cells use those of `vector`.
_define_unary(math.exp, lambda ir, a: llvm_call(ir, "exp", a))
_define_unary(math.log, lambda ir, a: llvm_call(ir, "log", a))


@overload(operator.pow, prefer_literal=True, jit_options={"forceinline": True})
def _square(x: Any, power: Any) -> Any:
    def implementation(x: Any, power: Any) -> Any:
        return x * x

    return implementation if kind_among(x) and getattr(power, "literal_value", None) == 2 else None
