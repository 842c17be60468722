"""Vector types for numba: several numbers, one in each lane, that compiled code treats as one.

Every operation on `Floats`, `Flags` and uint32 words becomes one LLVM vector instruction, so the code is
vectorised by construction on any CPU. The scan has one SNP per lane, and its updates are written as if for
one SNP. With a width of one, the same source is the scalar code of a GPU thread. The protein sampler has one
amino acid per lane.

The scan's arrays are (blocks, rows, LANES). `Rows` points into one block; indexing it loads or stores a row.
It does not keep the array alive, so arrays always come from the Python caller.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, overload, register_model

LANES = 32

Floats: TypeAlias = Any  # float32 in each lane; Python numbers mix in without widening it
Flags: TypeAlias = Any  # a truth value in each lane
Rows: TypeAlias = Any
Scalar: TypeAlias = Any  # one number for all lanes

ELEMENTS = {
    types.float32: ir.FloatType(),
    types.float64: ir.DoubleType(),
    types.uint32: ir.IntType(32),
    types.boolean: ir.IntType(1),
}
FUSE = ("contract",)  # the only liberty taken with IEEE arithmetic: fused multiply-adds


class LanesType(types.Type):
    """numba's type for a vector of `width` numbers."""

    def __init__(self, element: types.Type, width: int) -> None:
        self.element, self.width = element, width
        super().__init__(f"Lanes({element}, {width})")

    def of(self, element: types.Type) -> "LanesType":
        return LanesType(element, self.width)

    @property
    def part(self) -> "LanesType":
        """The widest power of two that divides the lanes. LLVM takes other widths apart lane by lane."""
        return LanesType(self.element, self.width & -self.width)

    @property
    def parts(self) -> int:
        return self.width // self.part.width

    @property
    def llvm(self) -> ir.Type:
        if self.parts > 1:
            return ir.ArrayType(self.part.llvm, self.parts)
        element = ELEMENTS[self.element]
        return element if self.width == 1 else ir.VectorType(element, self.width)


class RowsType(types.Type):
    """numba's type for a pointer to consecutive vectors."""

    def __init__(self, row: LanesType) -> None:
        self.row = row
        super().__init__(f"Rows({row})")


class LanesModel(models.PrimitiveModel):
    """Represents lanes as an LLVM vector."""

    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, kind.llvm)


class RowsModel(models.PrimitiveModel):
    """Represents rows as a pointer to their first element."""

    def __init__(self, manager: Any, kind: RowsType) -> None:
        super().__init__(manager, kind, ELEMENTS[kind.row.element].as_pointer())


register_model(LanesType)(LanesModel)
register_model(RowsType)(RowsModel)


def _split(builder: Any, kind: LanesType, value: Any) -> list[Any]:
    return cgutils.unpack_tuple(builder, value) if kind.parts > 1 else [value]


def _join(builder: Any, parts: list[Any]) -> Any:
    return cgutils.pack_array(builder, parts) if len(parts) > 1 else parts[0]


def _in_every_lane(context: Any, builder: Any, value: Any, given: types.Type, wanted: LanesType) -> Any:
    if isinstance(given, LanesType):
        return value
    part = context.cast(builder, value, given, wanted.element)
    if wanted.part.width > 1:
        index = ir.IntType(32)
        first = builder.insert_element(wanted.part.llvm(ir.Undefined), part, index(0))
        part = builder.shuffle_vector(first, first, ir.VectorType(index, wanted.part.width)(None))
    return _join(builder, [part] * wanted.parts)


def _lanewise(emit: Callable[..., Any], operands: tuple[Any, ...], result: Any = None) -> Any:
    """Type and lower an operation whose operands are lanes of one kind, or plain numbers."""
    kinds = {operand for operand in operands if isinstance(operand, LanesType)}
    if len(kinds) != 1:
        return None
    (kind,) = kinds
    returned = kind.of(result) if result else kind

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        split = [_split(builder, kind, _in_every_lane(context, builder, *pair, kind)) for pair in pairs]
        return _join(builder, [emit(builder, returned.part, *parts) for parts in zip(*split, strict=True)])

    return returned(*operands), lower


def _operator(function: Any, kinds: list[tuple[Any, ...]], definition: Callable[..., Any]) -> None:
    """Give an operator the signature and the code of `definition`, for these kinds of operand.

    With `overload` every use would be a call to a function of its own, and take far longer to compile.
    """

    @infer_global(function)
    class Template(AbstractTemplate):
        def generic(self, operands: tuple[Any, ...], _: Any) -> Any:
            fits = any(len(each) == len(operands) and all(map(isinstance, operands, each)) for each in kinds)
            found = fits and definition(*operands)
            return found[0] if found else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return definition(*signature.args)[1](context, builder, signature, values)

    for each in kinds:
        lower_builtin(function, *each)(lower)


def _binary(operators: list[Any], on_floats: Any = None, on_words: Any = None, result: Any = None) -> None:
    def definition(left: Any, right: Any) -> Any:
        kind = left if isinstance(left, LanesType) else right
        emit = on_floats if isinstance(kind.element, types.Float) else on_words
        return emit and _lanewise(lambda builder, _, a, b: emit(builder, a, b), (left, right), result)

    for each in operators:
        _operator(
            each, [(LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)], definition
        )


def _comparison(function: Any, symbol: str) -> None:
    _binary([function], lambda b, x, y: b.fcmp_ordered(symbol, x, y), result=types.boolean)


_binary([operator.add, operator.iadd], lambda b, x, y: b.fadd(x, y, flags=FUSE), ir.IRBuilder.add)
_binary([operator.sub, operator.isub], lambda b, x, y: b.fsub(x, y, flags=FUSE), ir.IRBuilder.sub)
_binary([operator.mul, operator.imul], lambda b, x, y: b.fmul(x, y, flags=FUSE))
_binary([operator.truediv, operator.itruediv], ir.IRBuilder.fdiv)
_binary([operator.and_, operator.iand], on_words=ir.IRBuilder.and_)
_binary([operator.or_, operator.ior], on_words=ir.IRBuilder.or_)
_binary([operator.xor, operator.ixor], on_words=ir.IRBuilder.xor)
_binary([operator.lshift], on_words=ir.IRBuilder.shl)
_binary([operator.rshift], on_words=ir.IRBuilder.lshr)
_comparison(operator.lt, "<")
_comparison(operator.le, "<=")
_comparison(operator.gt, ">")
_comparison(operator.ge, ">=")
_comparison(operator.eq, "==")


@overload(operator.neg, strict=False)
def _negative(x: Any) -> Any:
    return (lambda x: as_float(as_bits(x) ^ 0x80000000)) if isinstance(x, LanesType) else None


@intrinsic
def where(_: Any, condition: Any, yes: Any, no: Any) -> Any:
    """`yes` in the lanes where the condition holds, `no` in the others."""
    kind = next((each for each in (yes, no) if isinstance(each, LanesType)), condition.of(types.float32))

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values[1:], signature.args[1:], strict=True)
        return builder.select(values[0], *(_in_every_lane(context, builder, *pair, kind) for pair in pairs))

    return kind(condition, yes, no), lower


@intrinsic
def sqrt(_: Any, x: Any) -> Any:
    """The square root of each lane."""

    def emit(builder: Any, kind: LanesType, value: Any) -> Any:
        name = "llvm.sqrt.f32" if kind.width == 1 else f"llvm.sqrt.v{kind.width}f32"
        function = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(kind.llvm, [kind.llvm]), name
        )
        return builder.call(function, [value])

    return _lanewise(emit, (x,))


def _conversion(instruction: Any, result: types.Type) -> Any:
    @intrinsic
    def convert(_: Any, x: Any) -> Any:
        return _lanewise(lambda builder, kind, value: instruction(builder, value, kind.llvm), (x,), result)

    return convert


as_bits = _conversion(ir.IRBuilder.bitcast, types.uint32)
as_float = _conversion(ir.IRBuilder.bitcast, types.float32)
to_float = _conversion(ir.IRBuilder.sitofp, types.float32)  # reads the word as signed
to_word = _conversion(ir.IRBuilder.fptosi, types.uint32)  # truncates


@intrinsic
def full(_: Any, like: Any, value: Any) -> Any:
    """`value` in every lane; `like` gives the kind."""
    return _lanewise(lambda builder, kind, like, value: value, (like, value))


@intrinsic
def look_up(_: Any, table: Any, index: Any) -> Any:
    """table[index] in each lane, for a contiguous float32 table."""
    kind = index.of(types.float32)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        entries = context.make_array(table)(context, builder, values[0]).data
        if kind.width == 1:
            return builder.load(builder.gep(entries, [values[1]]))
        result = kind.llvm(ir.Undefined)
        for lane in map(ir.IntType(32), range(kind.width)):
            entry = builder.gep(
                entries, [builder.zext(builder.extract_element(values[1], lane), ir.IntType(64))]
            )
            result = builder.insert_element(result, builder.load(entry), lane)
        return result

    return kind(table, index), lower


@intrinsic
def rows(_: Any, array: Any, place: Any) -> Any:
    """The rows of a contiguous (blocks, rows, LANES) array at `(block,)` or at `(block, lane)`."""
    kind = RowsType(LanesType(array.dtype, LANES if len(place) == 1 else 1))

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0])
        block, *lane = cgutils.unpack_tuple(builder, values[1])
        offset = builder.mul(block, builder.mul(builder.extract_value(data.shape, 1), block.type(LANES)))
        return builder.gep(data.data, [builder.add(offset, *lane) if lane else offset])

    return (kind(array, place), lower) if array.ndim == 3 and array.layout == "C" else None


def _address(builder: Any, start: Any, index: Any) -> Any:
    return builder.gep(start, [builder.mul(index, index.type(LANES))])


@intrinsic
def after(_: Any, start: Any, skipped: Any) -> Any:
    """The rows that follow the first `skipped`."""
    return start(start, types.intp), lambda context, builder, signature, values: _address(builder, *values)


def _read(builder: Any, address: Any, kind: LanesType) -> Any:
    pointer = builder.bitcast(address, kind.llvm.as_pointer())
    return builder.load(pointer, align=kind.element.bitwidth // 8, typ=kind.llvm)


def _write(builder: Any, address: Any, kind: LanesType, value: Any) -> None:
    builder.store(value, builder.bitcast(address, kind.llvm.as_pointer()), align=kind.element.bitwidth // 8)


def _load_row(start: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _read(builder, _address(builder, *values), start.row)

    return start.row(start, types.intp), lower


def _store_row(start: Any, index: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        row = _in_every_lane(context, builder, values[2], signature.args[2], start.row)
        _write(builder, _address(builder, *values[:2]), start.row, row)
        return context.get_dummy_value()

    return types.void(start, types.intp, value), lower


def _last_axis(context: Any, builder: Any, kind: types.Array, array: Any, index: Any) -> Any:
    """The address of `array[index][0]`."""
    leading = cgutils.unpack_tuple(builder, index) if kind.ndim > 2 else [index]
    array = context.make_array(kind)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, kind, array, [*leading, cgutils.intp_t(0)])


@intrinsic(prefer_literal=True)
def load_lanes(_: Any, array: Any, index: Any, width: Any) -> Any:
    """`array[index]` as lanes, where the last axis of a contiguous array has the constant length `width`."""
    kind = LanesType(array.dtype, width.literal_value)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _read(builder, _last_axis(context, builder, array, *values[:2]), kind)

    return (kind(array, index, width), lower) if array.layout == "C" else None


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """`array[index] = value`, where the last axis of a contiguous array is as long as the lanes are many."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _write(builder, _last_axis(context, builder, array, *values[:2]), value, values[2])
        return context.get_dummy_value()

    fits = array.layout == "C" and array.dtype == value.element
    return (types.void(array, index, value), lower) if fits else None


@intrinsic
def total(_: Any, x: Any) -> Any:
    """The sum over the lanes."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        part = reduce(builder.fadd, _split(builder, x, values[0]))
        lanes = map(ir.IntType(32), range(x.part.width))
        return reduce(builder.fadd, [builder.extract_element(part, lane) for lane in lanes])

    return x.element(x), lower


def _lane(x: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        copy = cgutils.alloca_once_value(builder, values[0])
        return builder.load(builder.gep(builder.bitcast(copy, ELEMENTS[x.element].as_pointer()), values[1:]))

    return x.element(x, types.intp), lower


_operator(operator.getitem, [(RowsType, types.Integer)], _load_row)
_operator(operator.getitem, [(LanesType, types.Integer)], _lane)
_operator(operator.setitem, [(RowsType, types.Integer, types.Type)], _store_row)
