"""Routines: functions with one signature, which compiled code and Python can both call, written in either.

Compiled code reaches a routine through its *cell*, which holds the address of its machine code. So each routine
compiles alone and once, for all models, and only when a fit first calls it. An exception crosses either way.
"""

import ctypes
import inspect
import operator
from collections.abc import Callable
from functools import cache, cached_property, partial, update_wrapper
from types import MethodType
from typing import Any, ClassVar, TypeVar, cast, get_type_hints

import llvmlite.binding
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import TypingError
from numba.core.imputils import lower_constant
from numba.core.typeconv import Conversion
from numba.core.typing import templates
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model, typeof_impl

from consensac.numerics.calls import address, compile_for, emit_call
from consensac.numerics.kernel import Kernel, callback, kernel
from consensac.numerics.words import (
    Record,
    RecordType,
    address_of,
    decoder,
    encoder,
    flatten,
    format_of,
    inflate,
    type_of,
    word_types,
)

F = TypeVar("F", bound=Callable[..., Any])

_WORD, _POINTER, _STATUS = cgutils.intp_t, cgutils.voidptr_t, cgutils.int32_t
_RAISED = -1  # Numba's status for "Python has an exception"


def routine(function: F) -> F:
    """Compile a function, or a record's method, for the types in its annotations. It releases the GIL."""
    return cast(F, Routine(function))


def in_python(function: F) -> F:
    """Let compiled code call a Python function, whose result then lasts as long as its last record argument."""
    return cast(F, _PythonRoutine(function))


class Typed:
    """Something that compiled code calls by the signature in a function's annotations."""

    record: Any = None  # of which it is a method

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        update_wrapper(self, function, updated=())  # type: ignore[arg-type]

    def __set_name__(self, record: type, name: str) -> None:
        self.record = record

    @cached_property
    def signature(self) -> Any:
        hints, python = get_type_hints(self.function, include_extras=True), inspect.signature(self.function)
        kinds = [type_of(hints.get(name, self.record)) for name in python.parameters]
        return templates.signature(type_of(hints["return"]), *kinds).replace(pysig=python)

    def interface(self) -> tuple[str, list[Any]]:
        """For the kernel cache: what a caller's machine code depends on, and the types in that."""
        signature, function = self.signature, self.function
        text = f"{type(self).__name__} {function.__module__}.{function.__qualname__}{signature} {function.__defaults__}"
        return text, [signature.return_type, *signature.args]

    def lower(self, context: Any, builder: Any, signature: Any, values: Any) -> Any:
        raise NotImplementedError

    def template(self, signature: Any) -> Any:
        """For Numba to type a call by."""

        def generic(template: Any, kinds: Any, keywords: Any) -> Any:
            wanted = dict(zip(signature.pysig.parameters, signature.args, strict=True))
            for name, kind in signature.pysig.bind(*kinds, **keywords).arguments.items():
                if template.context.can_convert(kind, wanted[name]) is None:
                    raise TypingError(f"{self.function.__qualname__} needs {wanted[name]} as {name}, not {kind}")
            return signature

        lower_builtin(self, types.VarArg(types.Any))(self.lower)
        return type("Call", (templates.AbstractTemplate,), {"key": staticmethod(cast(Any, self)), "generic": generic})


class Routine(Typed):
    _by_cell: ClassVar[dict[int, "Routine"]] = {}  # compiled code holds on to cells, so they must never go

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._register(function)
        llvmlite.binding.add_symbol(self.symbol, self.cell)

    def _register(self, function: Callable[..., Any]) -> None:
        self._cell = (ctypes.c_int64 * 2)(0, id(self))
        self.cell, self.symbol = ctypes.addressof(self._cell), f"{function.__module__}.{function.__qualname__}"
        self._by_cell[self.cell] = self

    @classmethod
    def at(cls, cell: int) -> "Routine | None":
        return cls._by_cell.get(cell)

    @classmethod
    def link_all(cls, package: str) -> None:
        """Those of a package's modules that have been imported."""
        for each in list(cls._by_cell.values()):
            if each.symbol.startswith(package) and not isinstance(each, Callback):
                each.link()

    def link(self) -> int:
        """The address of the machine code, which is compiled or loaded the first time."""
        with global_compiler_lock:
            if not self._cell[0]:
                self._compiled, signature = self._compile()
                self._cell[0] = address(self._compiled, signature)
        return self._cell[0]

    def _compile(self) -> tuple[Kernel, Any]:
        return callback(self.function), _returning(self.signature.return_type)(*self.signature.args)

    def lower(self, context: Any, builder: Any, signature: Any, values: Any) -> Any:
        code = emit_link(builder, builder.ptrtoint(word_named(builder, self.symbol), _WORD))
        return emit_call(context, builder, code, self.signature, values)

    @cached_property
    def numba_type(self) -> Any:
        return types.Function(self.template(self.signature))

    def __get__(self, record: Any, _: Any = None) -> Any:
        return self if record is None else MethodType(self, record)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        enter, records, decode = self._entrance
        if keywords or len(arguments) < len(self.signature.args):
            bound = self.signature.pysig.bind(*arguments, **keywords)
            bound.apply_defaults()
            arguments = bound.args
        values = list(arguments)
        for place in records:
            values[place] = address_of(values[place])
        return decode(iter(enter(self.cell, tuple(values))), arguments[0])

    @cached_property
    def unchecked(self) -> Callable[[tuple[Any, ...]], Any]:
        """The same call at a tenth of the cost. It takes a tuple of all the arguments, with addresses for records.

        Nothing checks the arrays' types, and the result is left as words.
        """
        return partial(next(iter(self._entrance[0].overloads.values())).entry_point, self.cell)

    @cached_property
    def _entrance(self) -> tuple[Any, list[int], Any]:
        signature = self.signature
        records = [place for place, kind in enumerate(signature.args) if isinstance(kind, RecordType)]
        return _entrance(signature.return_type(*signature.args)), records, decoder(signature.return_type)


class Callback(Routine):
    """A routine from a `callback` and a signature, for a slot."""

    def __init__(self, compiled: Kernel, signature: Any) -> None:
        self._register(compiled.py_func)
        self._compiled, self.signature = compiled, signature

    def _compile(self) -> tuple[Kernel, Any]:
        return self._compiled, self.signature


class _PythonRoutine(Routine):
    def _compile(self) -> tuple[Kernel, Any]:
        signature = self.signature
        self._decoders, self._encode = [decoder(kind) for kind in signature.args], encoder(signature.return_type)
        arguments = types.StarArgTuple.from_types(signature.args)
        return _exit(self.symbol, signature.return_type), _returning(signature.return_type)(arguments)

    def answer(self, *given: Any) -> tuple[Any, ...]:
        words, arguments, owner = iter(given), [], None
        for decode in self._decoders:
            arguments.append(value := decode(words, owner))
            owner = value if isinstance(value, Record) else owner
        result = self.function(*arguments)
        if owner and (isinstance(result, np.ndarray) or (isinstance(result, Record) and result._owner is None)):
            owner.keep_alive(result)
        return self._encode(result)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.function(*arguments, **keywords)


typeof_impl.register(Routine)(lambda value, _: value.numba_type)


class _Returned(types.Type):
    """An array as a result. Numba would refuse one that has no reference count, though it is in an arena."""

    def __init__(self, array: Any) -> None:
        self.array, self.dtype, self.ndim = array, array.dtype, array.ndim
        super().__init__(f"returned {array}")

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if other == self.array else None


register_model(_Returned)(models.ArrayModel)
lower_cast(types.Array, _Returned)(lambda context, builder, source, target, value: value)


def _returning(kind: Any) -> Any:
    return partial(templates.signature, _Returned(kind) if isinstance(kind, types.Array) else kind)


def word_named(builder: Any, symbol: str) -> Any:
    """A pointer that is looked up as the code is loaded, so that cached code holds no address."""
    return builder.module.globals.get(symbol) or ir.GlobalVariable(builder.module, _WORD, symbol)


def emit_link(builder: Any, cell: Any) -> Any:
    """Emit the code that finds a cell's machine code. No cell at all stands for a routine that returns zeros."""
    module = builder.module
    linker = cgutils.get_or_insert_function(module, ir.FunctionType(_WORD, [_WORD]), "consensac_link")
    if linker.is_declaration:
        linker.linkage = "internal"
        linker.attributes.add("noinline")
        code = ir.IRBuilder(linker.append_basic_block())
        with code.if_then(cgutils.is_null(code, linker.args[0])):
            code.ret(_stub(module, "consensac_nothing", 0))
        place = code.inttoptr(linker.args[0], _WORD.as_pointer())
        with code.if_then(cgutils.is_null(code, code.load(place)), likely=False):
            failed = _emit_python(code, linker.args[0], "link", "", [])
            with code.if_then(failed):
                code.ret(_stub(module, "consensac_raised", _RAISED))
        code.ret(code.load(place))
    return builder.call(linker, [cell])


def _stub(module: Any, name: str, status: int) -> Any:
    function = ir.Function(module, ir.FunctionType(_STATUS, []), name)
    function.linkage = "internal"
    ir.IRBuilder(function.append_basic_block()).ret(_STATUS(status))
    return function.ptrtoint(_WORD)


def _emit_python(
    builder: Any, cell: Any, method: str, letters: str, words: list[Any], read: Callable[[Any], None] | None = None
) -> Any:
    """Emit a call to a method of a cell's routine, under the GIL, and give the flag that it raised."""
    owner = builder.load(builder.inttoptr(builder.add(cell, _WORD(8)), _POINTER.as_pointer()))
    state = _call_c(builder, "PyGILState_Ensure", _STATUS, [])
    result = _call_c(builder, "PyObject_CallMethod", _POINTER, [owner, method, f"({letters})"], words)
    if read:
        with builder.if_then(cgutils.is_not_null(builder, result)):
            read(result)
    _call_c(builder, "Py_DecRef", ir.VoidType(), [result])
    _call_c(builder, "PyGILState_Release", ir.VoidType(), [state])
    return cgutils.is_null(builder, result)


def _call_c(builder: Any, name: str, result: Any, fixed: list[Any], more: list[Any] | None = None) -> Any:
    def text(value: str) -> Any:
        constant = cgutils.make_bytearray(value.encode() + b"\0")
        return cgutils.global_constant(builder, builder.module.get_unique_name("text"), constant).bitcast(_POINTER)

    fixed = [text(value) if isinstance(value, str) else value for value in fixed]
    kind = ir.FunctionType(result, [value.type for value in fixed], var_arg=more is not None)
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), fixed + (more or []))


def _exit(symbol: str, result: Any) -> Kernel:
    """The machine code of a routine that is written in Python."""

    @intrinsic
    def call_python(_: Any, arguments: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            places = [cgutils.alloca_once(builder, context.get_value_type(word)) for word in word_types(result)]
            failed = _emit_python(
                builder, builder.ptrtoint(word_named(builder, symbol), _WORD), "answer", format_of(arguments),
                flatten(context, builder, arguments, values[0]),
                lambda answer: _call_c(builder, "PyArg_ParseTuple", _STATUS, [answer, format_of(result)], places),
            )  # fmt: skip
            with builder.if_then(failed):
                context.call_conv.return_exc(builder)
            return inflate(context, builder, result, map(builder.load, places))

        return result(arguments), lower

    def leave(*arguments: Any) -> Any:
        return call_python(arguments)

    return callback(leave)


@cache
def _entrance(signature: Any) -> Kernel:
    """The kernel by which Python calls routines of one signature. It takes records' addresses, and returns words."""
    given = types.Tuple([types.int64 if isinstance(kind, RecordType) else kind for kind in signature.args])
    returned = types.Tuple(word_types(signature.return_type))

    @intrinsic
    def call_routine(_: Any, cell: Any, arguments: Any) -> Any:
        def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
            passed = zip(signature.args, cgutils.unpack_tuple(builder, values[1], len(given)), strict=True)
            ready = [builder.inttoptr(v, _POINTER) if isinstance(kind, RecordType) else v for kind, v in passed]
            result = emit_call(context, builder, emit_link(builder, values[0]), signature, ready)
            return context.make_tuple(builder, returned, flatten(context, builder, signature.return_type, result))

        return returned(cell, arguments), lower

    def enter(cell: int, arguments: Any) -> Any:
        return call_routine(cell, arguments)

    compiled = kernel(enter)
    compile_for(compiled, (types.int64, given))
    compiled.disable_compile()
    return compiled


# None is a record at the address zero.
lower_cast(types.none, RecordType)(lambda *_: _POINTER(None))
lower_cast(RecordType, RecordType)(lambda context, builder, source, target, value: value)
lower_constant(RecordType)(lambda *_: _POINTER(None))


@lower_cast(types.Optional, RecordType)
def _unwrap(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    optional = context.make_helper(builder, source, value)
    return builder.select(cgutils.as_bool_bit(builder, optional.valid), optional.data, _POINTER(None))


def _define_test(function: Any, comparison: str) -> None:
    def generic(template: Any, kinds: Any, keywords: Any) -> Any:
        kind = getattr(kinds[0], "type", kinds[0]) if len(kinds) == 1 else None  # perhaps Numba's Optional
        return types.boolean(kind) if isinstance(kind, RecordType) else None

    template = type("RecordTest", (templates.AbstractTemplate,), {"key": function, "generic": generic})
    templates.infer_global(function, types.Function(template))
    lower_builtin(function, RecordType)(lambda _, code, sig, of: code.icmp_unsigned(comparison, of[0], _POINTER(None)))


_define_test(bool, "!=")
_define_test(operator.not_, "==")
lower_builtin(operator.is_, RecordType, RecordType)(lambda _, code, sig, values: code.icmp_unsigned("==", *values))
