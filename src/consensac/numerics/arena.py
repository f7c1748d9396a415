"""Memory for the records and arrays that compiled code makes. All of it is freed at once, with its `Arena`."""

from __future__ import annotations

import ctypes
from typing import Any

import llvmlite.binding
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from consensac.numerics.lanes import BYTES
from consensac.numerics.records import record
from consensac.numerics.routines import routine, word_named
from consensac.numerics.words import Record, RecordType, flatten, inflate

_FIRST_CHUNK = 120 * 1024  # bytes: enough for a small fit, and under the size at which malloc asks the system
_LARGEST_SPARE, _SPARE = 8 << 20, ctypes.c_int64()
llvmlite.binding.add_symbol("consensac_spare_chunk", ctypes.addressof(_SPARE))
_allocate = types.ExternalFunction("PyMem_RawMalloc", types.int64(types.int64))  # neither needs the GIL
_free = types.ExternalFunction("PyMem_RawFree", types.void(types.int64))


@record
class Arena(Record):
    """A list of chunks, each of which starts with the address of the one before, and its own length."""

    cursor: int
    end: int
    newest: int

    @routine
    def take(self, size: int) -> int:
        """The address of so many bytes, aligned for lanes."""
        size = (size + BYTES - 1) & -BYTES
        if size > self.end - self.cursor:
            chunk = 0 if self.newest else _swap_spare(0)
            if chunk and _word_at(chunk)[1] < size + 2 * BYTES:
                _free(chunk)
                chunk = 0
            if not chunk:
                length = max(size + 2 * BYTES, _FIRST_CHUNK, min(2 * (self.end - self.newest), _LARGEST_SPARE))
                chunk = _allocate(length)
                if not chunk:
                    raise MemoryError("no memory for a fit's working arrays")
                _word_at(chunk)[1] = length
            _word_at(chunk)[0] = self.newest
            self.cursor, self.end, self.newest = (chunk + 2 * BYTES) & -BYTES, chunk + _word_at(chunk)[1], chunk
        self.cursor += size
        return self.cursor - size

    def __del__(self) -> None:
        """Without `release`: the collector may call this in the middle of a compilation, or as Python ends."""
        while self.newest and self._owner is None:
            chunk, self.newest = self.newest, self._word.from_address(self.newest).value
            self._free(chunk)

    _word, _free = ctypes.c_int64, ctypes.PYFUNCTYPE(None, ctypes.c_int64)(("PyMem_RawFree", ctypes.pythonapi))


_ARENA = RecordType(Arena)


@routine
def release(arena: Arena) -> None:
    """The newest chunk is kept for the next fit, since fresh pages from the system cost as much as a tenth of one."""
    spare = arena.newest if arena.end - arena.newest <= _LARGEST_SPARE else 0
    while arena.newest:
        chunk, arena.newest = arena.newest, _word_at(arena.newest)[0]
        _free(_swap_spare(chunk) if chunk == spare else chunk)
    arena.cursor = arena.end = 0


@intrinsic
def record_at(_: Any, cls: Any, address: Any) -> Any:
    kind = cls.instance_type
    return kind(cls, types.int64), lambda _, code, sig, values: code.inttoptr(values[1], cgutils.voidptr_t)


@intrinsic
def _swap_spare(_: Any, chunk: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.atomic_rmw("xchg", word_named(builder, "consensac_spare_chunk"), values[0], "acq_rel")

    return types.int64(types.int64), lower


@intrinsic
def _word_at(_: Any, address: Any) -> Any:
    pointer = types.CPointer(types.int64)
    return pointer(types.int64), lambda _, code, sig, values: code.inttoptr(values[0], cgutils.intp_t.as_pointer())


def _take(context: Any, builder: Any, arena: Any, size: Any) -> Any:
    return Arena.take.lower(context, builder, None, [arena, size])  # type: ignore[attr-defined]


def _allot(context: Any, builder: Any, arena: Any, kind: RecordType, original: Any = None) -> Any:
    size = cgutils.intp_t(ctypes.sizeof(kind.record))
    address = builder.inttoptr(_take(context, builder, arena, size), cgutils.voidptr_t)
    if original is None:
        cgutils.memset(builder, address, size, 0)
    else:
        cgutils.raw_memcpy(builder, address, original, size, 1)
    cgutils.raw_memcpy(builder, address, arena, ir.Constant(size.type, 8), 1)  # it has the arena's owner
    return address


@intrinsic
def new(_: Any, arena: Any, cls: Any, *first_fields: Any) -> Any:
    """A record of this class, with these first fields and zeros in the rest."""
    kind = cls.instance_type
    fields = list(kind.record.compiled_fields.values())[: len(first_fields)]

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _allot(context, builder, values[0], kind)
        for field, value in zip(fields, cgutils.unpack_tuple(builder, values[2], len(fields)), strict=True):
            field.store(context, builder, address, value)
        return address

    return kind(_ARENA, cls, types.StarArgTuple.from_types([field.kind for field in fields])), lower


@intrinsic
def clone(_: Any, arena: Any, kind: Any) -> Any:
    """A shallow copy of a record."""
    return kind(_ARENA, kind), lambda context, code, sig, values: _allot(context, code, values[0], kind, values[1])


@intrinsic
def empty(_: Any, arena: Any, dtype: Any, *shape: Any) -> Any:
    """As NumPy's."""
    kind = types.Array(dtype.instance_type, len(shape), "C")

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        extents = cgutils.unpack_tuple(builder, values[2])
        size = cgutils.intp_t(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
        for extent in extents:
            size = builder.mul(size, extent)
        return inflate(context, builder, kind, iter([_take(context, builder, values[0], size), *extents]))

    return kind(_ARENA, dtype, types.StarArgTuple.from_types([types.int64] * len(shape))), lower


@intrinsic
def copy(_: Any, arena: Any, array: Any) -> Any:
    kind = array.copy(readonly=False)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source = context.make_array(array)(context, builder, values[1])
        size = builder.mul(source.nitems, source.itemsize)
        address = _take(context, builder, values[0], size)
        cgutils.raw_memcpy(builder, builder.inttoptr(address, cgutils.voidptr_t), source.data, size, 1)
        return inflate(context, builder, kind, iter([address, *cgutils.unpack_tuple(builder, source.shape)]))

    return kind(_ARENA, array), lower


@intrinsic
def first(_: Any, array: Any, count: Any) -> Any:
    """`array[:count]`, for a count from zero. It compiles in a fraction of a slice's time."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, length, *rest = flatten(context, builder, array, values[0])
        length = builder.select(builder.icmp_signed("<", values[1], length), values[1], length)
        return inflate(context, builder, array, iter([address, length, *rest]))

    return array(array, types.int64), lower
