"""Calling one kernel from another by its address.

The engine's kernels reach a model this way, so they compile once for all models. Passing the kernel
itself would cost microseconds a call, and would compile the caller again for every model.
"""

import gc
from typing import Any

from numba import types
from numba.extending import intrinsic

from consensac.numerics.kernel import Kernel


def compile_for(function: Kernel, signature: Any) -> None:
    """With the garbage collector paused: it would search Numba's many objects again and again, a fifth of the time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        function.compile(signature)
    finally:
        if collecting:
            gc.enable()


def address(function: Kernel, signature: Any) -> int:
    """Compile a kernel for a signature, and say where its machine code is."""
    compile_for(function, signature)
    compiled = function.overloads[signature.args]
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


def emit_call(context: Any, builder: Any, code: Any, signature: Any, values: Any) -> Any:
    """Emit a call to the machine code at an address, which passes on any exception."""
    convention = context.call_conv
    function = builder.inttoptr(code, convention.get_function_type(signature.return_type, signature.args).as_pointer())
    status, result = convention.call_function(builder, function, signature.return_type, signature.args, values)
    with builder.if_then(status.is_error, likely=False):
        convention.return_status_propagate(builder, status)
    return result


def caller(signature: Any) -> Kernel:
    """Make `call(address, *arguments)`, for use in kernels."""
    arguments = types.StarArgTuple.from_types(signature.args)

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        unpacked = [builder.extract_value(values[1], index) for index in range(len(signature.args))]
        return emit_call(context, builder, values[0], signature, unpacked)

    @intrinsic
    def call(_: Any, address: Any, *given: Any) -> Any:
        return signature.return_type(types.intp, arguments), lower

    return call
