"""Ask the processor for memory ahead of use. Scattered rows otherwise wait on every read."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from surefoot.core.compiled import inline
from surefoot.core.rows import Rows


def _prefetch_typing(_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        offset = context.cast(builder, arguments[1], index, types.intp)
        address = builder.bitcast(builder.gep(data, [offset]), cgutils.voidptr_t)
        flag = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, flag(0), flag(3), flag(1)])  # read, keep close, data

    return types.void(array, index), generate


prefetch = intrinsic(_prefetch_typing)


@inline
def prefetch_row(rows: Rows, pair: Any) -> None:
    first = rows.row_start[pair]
    prefetch(rows.successor, first)
    prefetch(rows.successor, first + 9)
    prefetch(rows.probability, first)
    prefetch(rows.probability, first + 8)
    prefetch(rows.reward, pair)
