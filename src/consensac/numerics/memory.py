"""Moving lanes and tuples in and out of arrays, and working arrays, inside kernels."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from consensac.numerics.lanes import BYTES, WIDEST, broadcast, lanes_of
from consensac.numerics.stack import reserve

Array = np.ndarray[Any, Any]


def padded(count: int) -> int:
    """The length of an array that holds `count` numbers and can be read in whole lanes."""
    return -(-count // WIDEST) * WIDEST


def _lanes_at(context: Any, builder: Any, kind: Any, value: Any, indices: list[Any]) -> Any:
    array = context.make_array(kind)(context, builder, value)
    lanes = lanes_of(kind.dtype)
    last = [*indices[:-1], builder.add(indices[-1], cgutils.intp_t(lanes.count - 1))]
    cgutils.get_item_pointer(context, builder, kind, array, last, boundscheck=context.enable_boundscheck)
    pointer = cgutils.get_item_pointer(context, builder, kind, array, indices)
    return builder.bitcast(pointer, context.get_value_type(lanes).as_pointer())


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """Lanes from a contiguous one-dimensional array."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_lanes_at(context, builder, array, values[0], [values[1]]), align=4)

    return lanes_of(array.dtype)(array, types.intp), lower


@intrinsic
def store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _lanes_at(context, builder, array, values[0], [values[1]]), align=4)

    return types.void(array, types.intp, lanes_of(array.dtype)), lower


@intrinsic(prefer_literal=True)
def load_columns(_: Any, table: Any, start: Any, count: Any) -> Any:
    """A tuple of lanes, one from each of the first `count` (a constant) columns of a `[column, row]` table."""
    result = types.UniTuple(lanes_of(table.dtype), count.literal_value)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        places = ([cgutils.intp_t(column), values[1]] for column in range(result.count))
        pointers = (_lanes_at(context, builder, table, values[0], place) for place in places)
        return context.make_tuple(builder, result, [builder.load(pointer, align=4) for pointer in pointers])

    return result(table, types.intp, count), lower


@intrinsic(prefer_literal=True)
def head(_: Any, array: Any, count: Any) -> Any:
    """The first `count` (a constant) entries of a contiguous array, as a tuple that stays in registers."""
    result = types.Tuple([array.dtype] * count.literal_value)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        entries = [builder.load(cgutils.gep(builder, data, index)) for index in range(len(result))]
        return context.make_tuple(builder, result, entries)

    return result(array, count), lower


@intrinsic
def put(_: Any, array: Any, vector: Any) -> Any:
    """Write a tuple to the start of a contiguous array."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        for index, entry in enumerate(cgutils.unpack_tuple(builder, values[1])):
            value = context.cast(builder, entry, vector[index], array.dtype)
            builder.store(value, cgutils.gep(builder, data, index))

    return types.void(array, vector), lower


@intrinsic(prefer_literal=True)
def scratch(_: Any, fill: Any, *shape: Any) -> Any:
    """A working array, filled with a number or with lanes. It lasts until the function returns: do not return it.

    A constant shape goes on the stack, so keep it small. Any other may be as large as memory allows, but each call
    takes more room: keep such calls out of loops.
    """
    element = types.unliteral(fill)
    result = types.Array(element, len(shape), "C")

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value_type = context.get_data_type(element)
        extents = cgutils.unpack_tuple(builder, values[1])
        strides = [cgutils.intp_t(context.get_abi_sizeof(value_type))]
        size = extents[-1]
        for extent in extents[-2::-1]:
            strides.insert(0, builder.mul(strides[-1], size))
            size = builder.mul(size, extent)
        if all(isinstance(length, types.IntegerLiteral) for length in shape):
            constant = math.prod(length.literal_value for length in shape)
            data = cgutils.alloca_once(builder, value_type, size=constant)
        else:
            data = reserve(context, builder, value_type, size)
        with cgutils.for_range(builder, size) as loop:
            builder.store(values[0], builder.gep(data, [loop.index]))
        array = context.make_array(result)(context, builder)
        populate_array(array, data=data, shape=extents, strides=strides, itemsize=strides[-1], meminfo=None)
        return array._getvalue()

    return result(element, types.StarArgTuple.from_types(shape)), lower


@intrinsic
def numbers(_: Any, array: Any) -> Any:
    """An array of lanes seen as plain numbers: `[entry, lane]`, with the entries flattened."""
    result = types.Array(array.dtype.element, 2, "C")

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source = context.make_array(array)(context, builder, values[0])
        view = context.make_array(result)(context, builder)
        size = cgutils.intp_t(BYTES // array.dtype.count)
        shape, strides = [source.nitems, cgutils.intp_t(array.dtype.count)], [source.itemsize, size]
        data = builder.bitcast(source.data, view.data.type)
        populate_array(view, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None)
        return view._getvalue()

    return result(array), lower


@intrinsic
def append_where(_: Any, rows: Any, count: Any, start: Any, mask: Any) -> Any:
    """List the true lanes of a mask, numbered from `start`, after the first `count` of int32 `rows`.

    Returns the new count. It writes a whole set of lanes, for which there must be room.
    """

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, word = lanes_of(types.int32), ir.IntType(WIDEST)
        vector = context.get_value_type(kind)
        numbers = builder.add(broadcast(context, builder, values[2], types.intp, kind), vector(list(range(WIDEST))))
        compress = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector, values[3].type, vector]),
            f"llvm.experimental.vector.compress.v{WIDEST}i32",
        )  # fmt: skip
        kept = builder.call(compress, [numbers, values[3], vector(ir.Undefined)])
        builder.store(kept, _lanes_at(context, builder, rows, values[0], [values[1]]), align=4)
        return builder.add(values[1], builder.zext(builder.ctpop(builder.bitcast(values[3], word)), cgutils.intp_t))

    return types.intp(rows, types.intp, types.intp, mask), lower


@intrinsic
def float_bits(_: Any, number: Any) -> Any:
    """The bits of a float64. Above the lowest 52 they grow like its base-2 logarithm, plus 1023."""
    return types.int64(types.float64), lambda _, code, sig, values: code.bitcast(values[0], cgutils.intp_t)
