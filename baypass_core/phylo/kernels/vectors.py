"""One number per amino acid, as a value that compiled code keeps in vector registers.

numba does not vectorise loops this short: a 20 × 20 product takes several times as long on plain arrays.
Vectors support indexing, and `+`, `-`, `*` and `/` with a vector or a float on the right.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, TypeAlias

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

STATES = 20
Vector: TypeAlias = Any
intrinsic: Any = extending.intrinsic  # its own annotations count the typing context as an argument

# LLVM takes a vector apart lane by lane unless its width is a power of two, so this one is five of four.
_WIDTH = 4
_PART = ir.VectorType(ir.DoubleType(), _WIDTH)
_PARTS = ir.ArrayType(_PART, STATES // _WIDTH)
_LANE = ir.IntType(32)


class _VectorType(types.Type):
    pass


_vector = _VectorType("amino_acid_vector")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _PARTS))


def _parts(builder: Any, value: Any) -> list[Any]:
    """The parts of a vector, or of a float repeated."""
    if value.type == _PARTS:
        return cgutils.unpack_tuple(builder, value)
    first = builder.insert_element(_PART(None), value, _LANE(0))
    return [builder.shuffle_vector(first, first, ir.VectorType(_LANE, _WIDTH)(None))] * _PARTS.count


def _lanewise(name: str) -> Callable[..., Any]:
    def generate(builder: Any, left: Any, right: Any) -> Any:
        pairs = zip(_parts(builder, left), _parts(builder, right), strict=True)
        return cgutils.pack_array(builder, [getattr(builder, name)(*x, flags=["contract"]) for x in pairs])

    return generate


def _addresses(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> list[Any]:
    """Pointers to the parts of `array[index]`."""
    assert (kind.dtype, kind.layout) == (types.float64, "C")
    leading = cgutils.unpack_tuple(builder, index) if kind.ndim > 2 else [index]
    array = context.make_array(kind)(context, builder, array)
    first = cgutils.get_item_pointer(context, builder, kind, array, [*leading, cgutils.intp_t(0)])
    first = builder.bitcast(first, _PART.as_pointer())
    return [builder.gep(first, [_LANE(part)]) for part in range(_PARTS.count)]


def _load(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    addresses = _addresses(context, builder, kind, array, index)
    return cgutils.pack_array(builder, [builder.load(address, align=8) for address in addresses])


def _element(builder: Any, vector: Any, index: Any) -> Any:
    spilled = builder.bitcast(cgutils.alloca_once_value(builder, vector), ir.DoubleType().as_pointer())
    return builder.load(builder.gep(spilled, [index]))


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The vector `array[index]`, of a C-ordered array whose last axis runs over amino acids."""
    return _vector(array, index), lambda context, builder, _, args: _load(context, builder, array, *args)


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """`array[index] = vector`."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        addresses = _addresses(context, builder, array, *args[:2])
        for part, address in zip(_parts(builder, args[2]), addresses, strict=True):
            builder.store(part, address, align=8)

    return types.none(array, index, vector), generate


@intrinsic
def filled(typing: Any, value: Any) -> Any:
    """The vector that holds `value` throughout."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return cgutils.pack_array(builder, _parts(builder, args[0]))

    return _vector(types.float64), generate


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        part = reduce(builder.fadd, _parts(builder, args[0]))
        return reduce(builder.fadd, [builder.extract_element(part, _LANE(lane)) for lane in range(_WIDTH)])

    return types.float64(_vector), generate


@intrinsic
def product(typing: Any, symmetric: Any, vector: Any) -> Any:
    """A symmetric (20, 20) matrix times a vector."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        parts, result = _parts(builder, args[1]), _PARTS(None)
        for state in range(STATES):
            row = _load(context, builder, symmetric, args[0], cgutils.intp_t(state))
            factor = builder.extract_element(parts[state // _WIDTH], _LANE(state % _WIDTH))
            result = _lanewise("fadd")(builder, result, _lanewise("fmul")(builder, row, factor))
        return result

    return _vector(symmetric, vector), generate


def _define(operation: Callable[..., Any], instructions: Callable[..., Any], result: Any) -> None:
    """Give vectors a binary operator."""

    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        return result(left, right), lambda context, builder, _, args: instructions(builder, *args)

    # numba wants both signatures alike, and a lambda cannot be annotated.
    overload(operation, jit_options={"forceinline": True})(
        lambda left, right: (lambda left, right: apply(left, right)) if left == _vector else None
    )


_define(operator.add, _lanewise("fadd"), _vector)
_define(operator.sub, _lanewise("fsub"), _vector)
_define(operator.mul, _lanewise("fmul"), _vector)
_define(operator.truediv, _lanewise("fdiv"), _vector)
_define(operator.getitem, _element, types.float64)
