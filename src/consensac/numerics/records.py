"""`@record`: a class whose annotated fields and routines work alike in compiled code and in Python.

A *slot* is a method that each record fills with a routine of its own choice, compiled or in Python.
"""

import ctypes
import struct
import sys
from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial
from types import MethodType
from typing import Any, TypeVar, cast

from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing import templates
from numba.extending import intrinsic

from consensac.numerics.calls import emit_call
from consensac.numerics.routines import F, Routine, Typed, emit_link
from consensac.numerics.words import Record, RecordType, decoder, encoder, flatten, format_of, inflate, type_of

R = TypeVar("R", bound=type[Record])


def record(declared: R) -> R:
    """Lay out a subclass of `Record`: after those of its base, its fields in their order, and then its slots."""
    cls, words = cast(Any, declared), list[tuple[str, Any]]()
    cls.compiled_fields, start = dict(getattr(cls, "compiled_fields", {})), ctypes.sizeof(cls.__base__)
    for name, annotation in cls.__annotations__.items():
        field = cls.compiled_fields[name] = Field(cls, name, annotation, start + 8 * len(words))
        letters = format_of(field.kind_so_far())
        if annotation in ("int", "float", "bool", int, float, bool):  # ctypes reads these itself, and faster
            words.append((name, ctypes.c_double if letters == "d" else ctypes.c_int64))
        else:
            words += [(f"_{name}_{index}", ctypes.c_int64) for index in range(len(letters))]
            setattr(cls, name, field)
    for name, member in vars(cls).items():
        if isinstance(member, property) and isinstance(member.fget, Routine):
            member.fget.record = cls
        if isinstance(member, Slot):
            member.offset = start + 8 * len(words)
            words.append((f"_{name}_cell", ctypes.c_int64))
    cls._fields_, cls.interface = words, partial(_interface, cls)
    templates.infer_global(cls, types.TypeRef(RecordType(cls)))
    return cls


@cache
def _interface(cls: Any) -> tuple[str, list[Any]]:
    """For the kernel cache, as `Typed.interface`."""
    members = (getattr(member, "fget", member) for member in vars(cls).values())
    methods = [member.interface() for member in members if isinstance(member, Typed)]
    text = repr([(name, field.kind) for name, field in cls.compiled_fields.items()] + [text for text, _ in methods])
    return text, [field.kind for field in cls.compiled_fields.values()] + [
        kind for _, kinds in methods for kind in kinds
    ]


def slot(function: F) -> F:
    """Declare a slot by a method's signature. An empty one returns zeros: False, None, or an empty array."""
    return cast(F, Slot(function, True))


def formula(function: F) -> F:
    """Declare a slot whose routine is not given the record."""
    return cast(F, Slot(function, False))


class Field:
    def __init__(self, record: type, name: str, annotation: Any, offset: int) -> None:
        self.name, self.offset = name, offset
        self._annotation, self._names = annotation, vars(sys.modules[record.__module__])

    def kind_so_far(self) -> Any:
        """A name that its module has yet to define is a record's."""
        try:
            return type_of(
                eval(self._annotation, self._names) if isinstance(self._annotation, str) else self._annotation
            )
        except NameError:
            return RecordType(Record)

    kind = cached_property(kind_so_far)

    @cached_property
    def _codec(self) -> tuple[struct.Struct, Callable[..., Any], Callable[..., Any]]:
        return struct.Struct(format_of(self.kind)), decoder(self.kind), encoder(self.kind)

    def __get__(self, record: Any, _: Any = None) -> Any:
        if record is None:
            return self
        if self.name in (given := vars(record)):
            return given[self.name]
        words, decode, _ = self._codec
        return decode(iter(words.unpack_from(record, self.offset)), record)

    def __set__(self, record: Record, value: Any) -> None:
        """Compiled code must not change a field that Python gave to a record of its own making."""
        words, _, encode = self._codec
        words.pack_into(record, self.offset, *encode(value))  # type: ignore[arg-type]
        if record._owner is None:
            vars(record)[self.name] = value
        else:
            record.keep_alive(value)

    def places(self, context: Any, builder: Any, address: Any) -> Iterator[Any]:
        for index, letter in enumerate(format_of(self.kind)):
            word = context.get_value_type(types.float64 if letter == "d" else types.int64)
            yield cgutils.pointer_add(builder, address, self.offset + 8 * index, word.as_pointer())

    def store(self, context: Any, builder: Any, address: Any, value: Any) -> None:
        words = flatten(context, builder, self.kind, value)
        for word, place in zip(words, self.places(context, builder, address), strict=True):
            builder.store(word, place)


class Slot(Typed):
    offset = 0

    def __init__(self, function: Callable[..., Any], bound: bool) -> None:
        super().__init__(function)
        self._skipped = 0 if bound else 1

    def __set_name__(self, record: type, name: str) -> None:
        self.record, self.name, self._cell = record, name, f"_{name}_cell"

    def interface(self) -> tuple[str, list[Any]]:
        text, kinds = super().interface()
        return f"{self.name} {self._skipped} {text}", kinds

    @cached_property
    def filling(self) -> Any:
        """The signature of the routines that can fill it."""
        return self.signature.return_type(*self.signature.args[self._skipped :])

    def __get__(self, record: Any, _: Any = None) -> Any:
        if record is None:
            return self
        filled = Routine.at(getattr(record, self._cell))
        return filled if self._skipped or filled is None else MethodType(filled, record)

    def __set__(self, record: Record, filled: Routine | None) -> None:
        if filled and (filled.signature.return_type, filled.signature.args) != (
            self.filling.return_type,
            self.filling.args,
        ):
            raise TypeError(f"{filled.symbol} must have the signature {self.filling}, not {filled.signature}")
        setattr(record, self._cell, filled.cell if filled else 0)

    def emit_address(self, builder: Any, record: Any) -> Any:
        place = cgutils.pointer_add(builder, record, self.offset, cgutils.intp_t.as_pointer())
        return emit_link(builder, builder.load(place))

    def lower(self, context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit_call(context, builder, self.emit_address(builder, values[0]), self.filling, values[self._skipped :])


@intrinsic
def code_of(_: Any, method: Any) -> Any:
    """The address of the machine code in a record's slot."""
    return types.int64(method), lambda _, builder, sig, values: method.typing_key.emit_address(builder, values[0])


@templates.infer_getattr
class _Members(templates.AttributeTemplate):
    key = RecordType

    def generic_resolve(self, kind: RecordType, name: str) -> Any:
        if field := kind.record.compiled_fields.get(name):  # type: ignore[attr-defined]
            return field.kind
        member = vars(kind.record).get(name)
        if isinstance(member, property) and isinstance(member.fget, Routine):
            return member.fget.signature.return_type
        return _method_type(member, kind) if isinstance(member, Typed) else None


@cache
def _method_type(method: Typed, kind: RecordType) -> Any:
    return types.BoundFunction(method.template(method.signature.as_method()), kind)


@lower_getattr_generic(RecordType)
def _get(context: Any, builder: Any, kind: Any, address: Any, name: str) -> Any:
    if field := kind.record.compiled_fields.get(name):
        return inflate(context, builder, field.kind, map(builder.load, field.places(context, builder, address)))
    return vars(kind.record)[name].fget.lower(context, builder, None, [address])


@lower_setattr_generic(RecordType)
def _set(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    field = signature.args[0].record.compiled_fields[name]
    field.store(context, builder, values[0], context.cast(builder, values[1], signature.args[1], field.kind))
