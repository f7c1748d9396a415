"""A SIMD number for kernels: 16 float32 or 8 float64 lanes that behave like one float.

Code written with lanes reads like scalar code and is always vectorized, on any processor.
Arithmetic and comparisons work as usual, and a plain number beside lanes takes their precision.
Branch with `where`; combine comparisons with `&`, `|` and `~`. `memory` loads and stores lanes.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import intrinsic, lower_builtin, models, register_model

Lanes = Any  # in annotations: lanes, or a plain number where the code suits both
Vector = Any  # in annotations: a tuple of those

BYTES = 64
WIDTH = BYTES // 8  # of float64 lanes
WIDEST = BYTES // 4  # tables are padded to a multiple of this


class LanesType(types.Type):
    def __init__(self, element: Any, count: int) -> None:
        self.element, self.count = element, count
        super().__init__(f"lanes{count}_{element}")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        element = manager.lookup(kind.element).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.count))


def lanes_of(element: Any) -> LanesType:
    return LanesType(element, 8 * BYTES // element.bitwidth)


def broadcast(context: Any, builder: Any, value: Any, kind: Any, wanted: LanesType) -> Any:
    if isinstance(kind, LanesType):
        return value
    empty = ir.Constant(context.get_value_type(wanted), ir.Undefined)
    element = context.cast(builder, value, kind, wanted.element)
    first = builder.insert_element(empty, element, cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(cgutils.int32_t, wanted.count)(None))


def _shared_type(kinds: Any) -> LanesType | None:
    lanes = {kind for kind in kinds if isinstance(kind, LanesType)}
    fitting = all(isinstance(kind, LanesType | types.Number | types.Boolean) for kind in kinds)
    return lanes.pop() if fitting and len(lanes) == 1 else None


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        vector = values[0].type
        signature = ir.FunctionType(vector, [vector] * len(values))
        full_name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
        return builder.call(cgutils.get_or_insert_function(builder.module, signature, full_name), values)

    return emit


def _define(key: Any, arity: int, emit: Callable[..., Any], compares: bool = False) -> None:
    """Teach Numba an operator on lanes, with plain numbers allowed on either side."""

    def generic(self: Any, kinds: Any, keywords: Any) -> Any:
        shared = _shared_type(kinds) if len(kinds) == arity else None
        if shared is None:
            return None
        return templates.signature(LanesType(types.boolean, shared.count) if compares else shared, *kinds)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        shared: Any = _shared_type(signature.args)
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(broadcast(context, builder, *pair, shared) for pair in pairs))

    template = type("LanesOperator", (templates.AbstractTemplate,), {"key": key, "generic": generic})
    templates.infer_global(key, types.Function(template))
    mixed = [(LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)]
    for kinds in mixed if arity == 2 else [(LanesType,)]:
        lower_builtin(key, *kinds)(lower)


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=("contract",))


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


for _name, _emit in {
    "add": _arithmetic("fadd"),
    "sub": _arithmetic("fsub"),
    "mul": _arithmetic("fmul"),
    "truediv": _arithmetic("fdiv"),
    "and": ir.IRBuilder.and_,
    "or": ir.IRBuilder.or_,
    "xor": ir.IRBuilder.xor,
}.items():
    _define(getattr(operator, f"__{_name}__"), 2, _emit)
    _define(getattr(operator, f"__i{_name}__"), 2, _emit)
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define(getattr(operator, _name), 2, _comparison(_symbol), compares=True)
_define(operator.neg, 1, ir.IRBuilder.fneg)
_define(operator.invert, 1, ir.IRBuilder.not_)
_define(abs, 1, _llvm("fabs"))


def _function(name: str, arity: int, emit: Callable[..., Any]) -> Any:
    def stub(*arguments: Lanes) -> Lanes:
        raise TypeError(f"{name} works only inside a kernel")

    stub.__name__ = stub.__qualname__ = name
    _define(stub, arity, emit)
    return stub


sqrt = _function("sqrt", 1, _llvm("sqrt"))
copysign = _function("copysign", 2, _llvm("copysign"))
# Both give their second argument where the first is NaN.
minimum = _function("minimum", 2, lambda code, a, b: code.select(code.fcmp_ordered("<", a, b), a, b))
maximum = _function("maximum", 2, lambda code, a, b: code.select(code.fcmp_ordered(">", a, b), a, b))


@intrinsic
def where(_: Any, mask: Any, yes: Any, no: Any) -> Any:
    """Choose lane by lane. Between two plain numbers, the result is as wide as the mask."""
    kind = _shared_type((yes, no)) or lanes_of(types.float64 if mask.count == WIDTH else types.float32)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values[1:], signature.args[1:], strict=True)
        return builder.select(values[0], *(broadcast(context, builder, *pair, kind) for pair in pairs))

    return kind(mask, yes, no), lower


@intrinsic
def splat(_: Any, like: Any, number: Any) -> Any:
    """A number in every lane, with the precision of `like`: lanes, or an array."""
    kind = like if isinstance(like, LanesType) else lanes_of(like.dtype)
    return kind(like, number), lambda context, code, sig, values: broadcast(context, code, values[1], number, kind)


@intrinsic
def width(_: Any, array: Any) -> Any:
    """How many of an array's numbers make one set of lanes."""
    return types.intp(array), lambda *_: cgutils.intp_t(lanes_of(array.dtype).count)


@intrinsic
def lane(_: Any, lanes: Any, index: Any) -> Any:
    return lanes.element(lanes, index), lambda _, code, sig, values: code.extract_element(*values)


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum across lanes, as a float64."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value, count = values[0], lanes.count
        while count := count // 2:
            picks = (list(range(start, start + count)) for start in (0, count))
            halves = ir.VectorType(cgutils.int32_t, count)
            value = builder.fadd(*(builder.shuffle_vector(value, value, halves(pick)) for pick in picks))
        result = builder.extract_element(value, cgutils.int32_t(0))
        return context.cast(builder, result, lanes.element, types.float64)

    return types.float64(lanes), lower


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """A mask as an integer whose lowest bit is the first lane: zero if no lane is true."""
    return types.intp(mask), lambda _, code, sig, values: code.zext(
        code.bitcast(values[0], ir.IntType(mask.count)), cgutils.intp_t
    )


@intrinsic
def lowest_bit(_: Any, number: Any) -> Any:
    """The position of an integer's lowest set bit."""
    return number(number), lambda _, code, sig, values: code.cttz(values[0], cgutils.true_bit)


@intrinsic
def add_outer(context: Any, triangle: Any, weight: Any, vector: Any) -> Any:
    """Add `weight * v v'` to a packed lower triangle of lanes, skipping products with constant zeros.

    The vector must be finite.
    """

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        flags = ("contract", "nnan", "ninf", "nsz")
        sums = context.make_array(triangle)(context, builder, values[0]).data
        entries = cgutils.unpack_tuple(builder, values[2])
        for i, left in enumerate(entries):
            weighted = builder.fmul(left, values[1], flags=flags)
            for j, right in enumerate(entries[: i + 1]):
                slot = cgutils.gep(builder, sums, i * (i + 1) // 2 + j)
                product = builder.fmul(weighted, right, flags=flags)
                builder.store(builder.fadd(builder.load(slot), product, flags=flags), slot)

    return types.void(triangle, weight, vector), lower


@intrinsic
def scaled(_: Any, vector: Any, factor: Any) -> Any:
    """A tuple of lanes, or a tuple of such tuples, times lanes."""

    def times(context: Any, builder: Any, kind: Any, value: Any, by: Any) -> Any:
        if isinstance(kind, LanesType):
            return builder.fmul(value, by, flags=("contract", "nsz"))
        members = zip(kind, cgutils.unpack_tuple(builder, value), strict=True)
        return context.make_tuple(builder, kind, [times(context, builder, *member, by) for member in members])

    return vector(vector, factor), lambda context, code, sig, values: times(context, code, vector, *values)


@intrinsic
def masked(_: Any, mask: Any, vector: Any) -> Any:
    """A tuple of lanes, zeroed where the mask is false."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        entries = cgutils.unpack_tuple(builder, values[1])
        kept = [builder.select(values[0], entry, entry.type(None)) for entry in entries]
        return context.make_tuple(builder, vector, kept)

    return vector(mask, vector), lower
