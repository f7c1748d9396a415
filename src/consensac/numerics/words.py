"""The values that compiled code and Python share, each as a few 8-byte words.

A number is one word, a record is its address, and a C-ordered array is its address and its shape. Fields of records,
and arguments that cross between the two languages, all take this form. Annotations say which value is which.
"""

import ctypes
import sys
from collections.abc import Callable, Iterator
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Self, get_args, get_origin

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import models, register_model
from numba.np.arrayobj import populate_array

from consensac.numerics.memory import Array

Floats = Annotated[Array, types.float64[::1]]
Table = Annotated[Array, types.float64[:, ::1]]
Squares = Annotated[Array, types.float32[::1]]
CoarseTable = Annotated[Array, types.float32[:, ::1]]
Rows = Annotated[Array, types.int64[::1]]
ShortRows = Annotated[Array, types.int32[::1]]
RowTable = Annotated[Array, types.int64[:, ::1]]
Mask = Annotated[Array, types.bool_[::1]]
ConstantTable = Annotated[Array, types.Array(types.float64, 2, "C", readonly=True)]

_NUMBERS = {int: types.int64, float: types.float64, bool: types.boolean, None: types.none, NoneType: types.none}


class Record(ctypes.Structure):
    """Fields in memory that both languages read. The first word points to the Python object that owns the memory."""

    _fields_ = [("_owner_id", ctypes.c_int64)]
    _owner: Any = None  # of a view; a record that Python made owns itself

    def __init__(self, *first_words: Any, **fields: Any) -> None:
        super().__init__(id(self), *first_words, **fields)

    @classmethod
    def at(cls, address: int) -> Self | None:
        if not address:
            return None
        owner: Any = ctypes.py_object.from_address(address).value
        if ctypes.addressof(owner) == address:
            return owner
        view = cls.from_address(address)
        view._owner = owner
        return view

    def keep_alive(self, value: Any) -> None:
        """For as long as this record's memory lasts, since compiled code counts no references."""
        vars(self._owner or self).setdefault("_kept", []).append(value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and ctypes.addressof(self) == ctypes.addressof(other)

    def __hash__(self) -> int:
        return ctypes.addressof(self)


fill = ctypes.Structure.__init__  # a record's first words, with no frame of Python: the first is its own `id`


class RecordType(types.Type):
    """A record in compiled code: its address, which is zero for None."""

    def __init__(self, record: type[Record]) -> None:
        self.record = record
        super().__init__(f"{record.__module__}.{record.__qualname__}")

    def __reduce__(self) -> tuple[Any, ...]:
        return _record_type, (self.record.__module__, self.record.__name__)

    def can_convert_from(self, context: Any, other: Any) -> Any:
        extends = isinstance(other, RecordType) and issubclass(other.record, self.record)
        return Conversion.safe if extends or other == types.none else None

    def unify(self, context: Any, other: Any) -> Any:
        return self if other == types.none else None


def _record_type(module: str, name: str) -> RecordType:
    return RecordType(getattr(sys.modules[module], name))


register_model(RecordType)(models.OpaqueModel)


def type_of(annotation: Any) -> Any:
    """Numba's type for an annotation."""
    origin, members = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return members[1]
    if origin is tuple:
        return types.BaseTuple.from_types([type_of(member) for member in members])
    if origin is UnionType:  # a record, or None
        return type_of(members[0])
    return _NUMBERS.get(annotation) or RecordType(annotation)


def format_of(kind: Any) -> str:
    """A letter for each word, as `struct` and Python's C interface both write them."""
    if isinstance(kind, types.BaseTuple):
        return "".join(map(format_of, kind))
    if isinstance(kind, types.Array):
        return "n" * (1 + kind.ndim)
    return {types.none: "", types.float64: "d"}.get(kind, "n")


def word_types(kind: Any) -> list[Any]:
    return [types.float64 if letter == "d" else types.int64 for letter in format_of(kind)]


def flatten(context: Any, builder: Any, kind: Any, value: Any) -> list[Any]:
    """Emit the code that takes a value apart."""
    if isinstance(kind, types.BaseTuple):
        members = zip(kind, cgutils.unpack_tuple(builder, value, len(kind)), strict=True)
        return [word for member in members for word in flatten(context, builder, *member)]
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        return [builder.ptrtoint(array.data, cgutils.intp_t), *cgutils.unpack_tuple(builder, array.shape)]
    if isinstance(kind, RecordType):
        return [builder.ptrtoint(value, cgutils.intp_t)]
    return [context.cast(builder, value, kind, word) for word in word_types(kind)]


def inflate(context: Any, builder: Any, kind: Any, words: Iterator[Any]) -> Any:
    """Emit the code that puts a value together."""
    if isinstance(kind, types.BaseTuple):
        return context.make_tuple(builder, kind, [inflate(context, builder, member, words) for member in kind])
    if isinstance(kind, types.Array):
        array, element = context.make_array(kind)(context, builder), context.get_data_type(kind.dtype)
        data, shape = builder.inttoptr(next(words), element.as_pointer()), [next(words) for _ in range(kind.ndim)]
        strides = [cgutils.intp_t(context.get_abi_sizeof(element))]
        for extent in shape[:0:-1]:
            strides.insert(0, builder.mul(strides[0], extent))
        populate_array(array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None)
        return array._getvalue()
    if isinstance(kind, RecordType):
        return builder.inttoptr(next(words), cgutils.voidptr_t)
    if kind == types.none:
        return context.get_dummy_value()
    return context.cast(builder, next(words), word_types(kind)[0], kind)


class _Memory(ctypes.c_char * 2**46):  # type: ignore[misc]
    """Whatever follows an address. An array that views it keeps it, and so its `owner`, alive."""


@cache
def decoder(kind: Any) -> Callable[[Iterator[Any], Any], Any]:
    """From the next words, and the owner of any memory that they point to, to a Python value."""
    if isinstance(kind, types.BaseTuple):
        members = [decoder(member) for member in kind]
        return lambda words, owner: tuple([member(words, owner) for member in members])
    if isinstance(kind, types.Array):
        dtype, flat = np.dtype(kind.dtype.name), kind.ndim == 1

        def view(words: Iterator[Any], owner: Any) -> Array:
            address, shape = next(words), next(words) if flat else (next(words), next(words))
            if not address:
                return np.empty(shape, dtype)
            memory = _Memory.from_address(address)
            memory.owner = owner
            return np.ndarray(shape, dtype, memory)

        return view
    if isinstance(kind, RecordType):
        return lambda words, owner: kind.record.at(next(words))
    if kind == types.none:
        return lambda words, owner: None
    return (lambda words, owner: bool(next(words))) if kind == types.boolean else lambda words, owner: next(words)


@cache
def encoder(kind: Any) -> Callable[[Any], tuple[Any, ...]]:
    """From a Python value to its words. The caller keeps the value alive."""
    if isinstance(kind, types.BaseTuple):
        members = [encoder(member) for member in kind]
        return lambda values: sum((member(value) for member, value in zip(members, values, strict=True)), ())
    if isinstance(kind, types.Array):
        dtype = np.dtype(kind.dtype.name)

        def words(array: Array) -> tuple[int, ...]:
            if array.dtype != dtype or array.ndim != kind.ndim or not array.flags.c_contiguous:
                raise TypeError(f"compiled code needs {kind}, not {array.dtype} of shape {array.shape}")
            return array.__array_interface__["data"][0], *array.shape

        return words
    if isinstance(kind, RecordType):
        return lambda record: (address_of(record),)
    if kind == types.none:
        return lambda value: ()
    return (lambda value: (float(value),)) if kind == types.float64 else lambda value: (int(value),)


def address_of(record: Record | None) -> int:
    return 0 if record is None else ctypes.addressof(record)
