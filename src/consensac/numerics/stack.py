"""Room that lasts until a kernel returns: on the stack while it is small, and otherwise on the heap.

A thread may have only 256 KB of stack, and a size that is known only at run time may be any size. Kernels count no
references, so a function keeps its heap blocks in a list, and frees them wherever it returns or raises.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from consensac.numerics.lanes import BYTES

_ALLOWANCE = 16 * 1024  # bytes of stack for one call of one function: calls nest, and Python needs its share
_POINTER, _SIZE = cgutils.voidptr_t, cgutils.intp_t


def reserve(context: Any, builder: Any, value_type: Any, count: Any) -> Any:
    """Emit the code that finds room for `count` values, and give the pointer to it."""
    if not hasattr(builder, "consensac_frame"):
        builder.consensac_frame = _Frame(builder)
    frame = builder.consensac_frame
    size = builder.mul(count, _SIZE(context.get_abi_sizeof(value_type)))
    left = builder.load(frame.allowance)
    with builder.if_else(builder.icmp_unsigned("<=", size, left), likely=True) as (small, large):
        with small:
            builder.store(builder.sub(left, size), frame.allowance)
            on_stack = builder.alloca(value_type, count), builder.block
        with large:
            on_heap = builder.bitcast(frame.allocate(context, size), value_type.as_pointer()), builder.block
    data = builder.phi(value_type.as_pointer())
    data.add_incoming(*on_stack)
    data.add_incoming(*on_heap)
    return data


class _Frame:
    """One function's allowance of stack and its heap blocks, each of which starts with the address of the last."""

    def __init__(self, builder: Any) -> None:
        self._builder = builder
        with builder.goto_entry_block():
            self.allowance, self._newest = builder.alloca(_SIZE), builder.alloca(_POINTER)
            builder.store(_SIZE(_ALLOWANCE), self.allowance)
            builder.store(_POINTER(None), self._newest)
        # The function is only half written: a loop can lead back to an exit that exists, and more are to come.
        for block in builder.function.blocks:
            if isinstance(block.terminator, ir.Ret):
                with builder.goto_block(block):
                    self._release()
        builder.ret = self._release_and_return

    def allocate(self, context: Any, size: Any) -> Any:
        builder = self._builder
        allocator = _declared(builder.module, "PyMem_RawMalloc", _POINTER, _SIZE)  # needs no GIL
        block = builder.call(allocator, [builder.add(size, _SIZE(2 * BYTES))])
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, block)):
            context.call_conv.return_user_exc(builder, MemoryError, ("no memory for a kernel's working array",))
        builder.store(builder.load(self._newest), builder.bitcast(block, _POINTER.as_pointer()))
        builder.store(block, self._newest)
        # Lanes must be aligned to their own size.
        misalignment = builder.and_(builder.ptrtoint(block, _SIZE), _SIZE(BYTES - 1))
        return builder.gep(block, [builder.sub(_SIZE(2 * BYTES), misalignment)])

    def _release(self) -> None:
        self._builder.call(_free_all(self._builder.module), [self._builder.load(self._newest)])

    def _release_and_return(self, status: Any) -> Any:
        self._release()
        return ir.IRBuilder.ret(self._builder, status)


def _free_all(module: Any) -> Any:
    """The function that frees a list of blocks. It is inlined, so an empty list costs one comparison."""
    function = _declared(module, "consensac_free_all", ir.VoidType(), _POINTER)
    if function.is_declaration:
        function.linkage = "internal"
        function.attributes.add("alwaysinline")
        entry, test, free, done = (function.append_basic_block() for _ in range(4))
        builder = ir.IRBuilder(entry)
        builder.branch(test)
        builder.position_at_end(test)
        block = builder.phi(_POINTER)
        block.add_incoming(function.args[0], entry)
        builder.cbranch(cgutils.is_null(builder, block), done, free)
        builder.position_at_end(free)
        block.add_incoming(builder.load(builder.bitcast(block, _POINTER.as_pointer())), free)
        builder.call(_declared(module, "PyMem_RawFree", ir.VoidType(), _POINTER), [block])
        builder.branch(test)
        builder.position_at_end(done)
        builder.ret_void()
    return function


def _declared(module: Any, name: str, result: Any, argument: Any) -> Any:
    return cgutils.get_or_insert_function(module, ir.FunctionType(result, [argument]), name)
