"""Vector instructions for the Hamming kernels, which Numba does not emit from plain loops.

A row holds one bit of each of LANES codes, so one logical instruction works on them all. The rows
are LLVM's portable vector types, which compile to AVX2, AVX-512 or NEON. Arrays must be
C-contiguous, and nothing here checks bounds.

Numba keys its cache on the file that holds the kernel: after a change here, touch `hamming.py`.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic

WORDS = 4
LANES = 64 * WORDS
DIGITS = 11
"""The rows of a number up to twice the longest code's bits."""
AT_ONCE = 16

# Kernels call these without their first parameter, which Numba's annotations do not express.
intrinsic: Callable[[Callable[..., Any]], Callable[..., int]] = _intrinsic

_ROW = ir.VectorType(ir.IntType(64), WORDS)


def _start(context: Any, builder: Any, array_type: Any, array: Any, element: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(data, element.as_pointer())


def _splat(builder: Any, value: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))


def _prefetch(builder: Any, pointer: Any) -> None:
    address, number = builder.bitcast(pointer, cgutils.voidptr_t), ir.IntType(32)
    signature = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
    function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
    builder.call(function, [address, number(0), number(3), number(1)])  # Read, keep, as data.


@intrinsic
def add_rows(
    _typing: Any,
    rows: Any,
    _first: Any,
    _next: Any,
    chosen: Any,
    _from: Any,
    _groups: Any,
    _least: Any,
    out: Any,
) -> Any:
    """Add twice some rows of a block to the number in its first DIGITS rows, in every lane.

    The block starts at row `first`, and `chosen` lists `groups` times AT_ONCE of its rows, `from`
    a place in it. The sum goes to the first DIGITS rows of `out`, and the next marks where it is at
    least `least`. Returns whether any lane is marked. The same rows of the `next` block are sent
    for meanwhile.
    """

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        start = _start(context, builder, rows, values[0], _ROW)
        block, following = (builder.gep(start, [first]) for first in values[1:3])
        places = builder.gep(
            _start(context, builder, chosen, values[3], ir.IntType(32)), [values[4]]
        )
        results = _start(context, builder, out, values[7], _ROW)

        def at(pointer: Any, offset: int) -> Any:
            return builder.gep(pointer, [ir.IntType(64)(offset)])

        def fetch(row: Any) -> Any:
            _prefetch(builder, builder.gep(following, [row]))
            return builder.load(builder.gep(block, [row]), align=8)

        digits = [
            cgutils.alloca_once_value(builder, fetch(ir.IntType(64)(digit)))
            for digit in range(DIGITS)
        ]

        def carry(digit: int, listed: Any, first: int) -> Any:
            """Add 2 ** digit rows to the digits up to this one, with full adders."""
            if not digit:
                return fetch(builder.load(at(listed, first)))
            one = carry(digit - 1, listed, first)
            other = carry(digit - 1, listed, first + 2 ** (digit - 1))
            held, either = builder.load(digits[digit]), builder.xor(one, other)
            builder.store(builder.xor(held, either), digits[digit])
            return builder.or_(builder.and_(one, other), builder.and_(held, either))

        with cgutils.for_range(builder, values[5]) as loop:
            listed = builder.gep(places, [builder.mul(loop.index, loop.index.type(AT_ONCE))])
            over = carry(AT_ONCE.bit_length() - 1, listed, 0)
            for digit in digits[AT_ONCE.bit_length() :]:
                held = builder.load(digit)
                builder.store(builder.xor(held, over), digit)
                over = builder.and_(held, over)

        least = _splat(builder, values[6], _ROW)
        under = _ROW(None)  # The borrow from subtracting `least`.
        for place, digit in enumerate(digits):
            held = builder.load(digit)
            bar = builder.icmp_signed(
                "!=", builder.and_(least, _ROW([1 << place] * WORDS)), _ROW(None)
            )
            bar = builder.sext(bar, _ROW)
            builder.store(held, at(results, place), align=8)
            differs = builder.xor(held, bar)
            under = builder.or_(
                builder.and_(differs, bar), builder.and_(builder.not_(differs), under)
            )
        builder.store(builder.not_(under), at(results, DIGITS), align=8)
        return builder.icmp_unsigned(
            "!=", builder.bitcast(under, ir.IntType(LANES)), ir.IntType(LANES)(-1)
        )

    return types.boolean(rows, *[types.intp] * 2, chosen, *[types.intp] * 3, out), generate


@intrinsic
def turn_squares(_typing: Any, squares: Any, _which: Any) -> Any:
    """Transpose, in place, the WORDS squares of 64 by 64 bits that 64 rows make side by side."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        number = ir.IntType(64)
        start = _start(context, builder, squares, values[0], _ROW)
        rows = builder.gep(start, [builder.mul(values[1], number(64))])
        for size in (32, 16, 8, 4, 2, 1):  # Swap the corners of ever smaller squares.
            mask = _ROW([sum(1 << bit for bit in range(64) if not bit & size)] * WORDS)
            shift = _ROW([size] * WORDS)
            with cgutils.for_range(builder, number(32)) as loop:
                row = builder.add(loop.index, builder.and_(loop.index, number(-size)))
                upper = builder.gep(rows, [row])
                lower = builder.gep(upper, [number(size)])
                one, other = builder.load(upper, align=8), builder.load(lower, align=8)
                swapped = builder.and_(builder.xor(builder.lshr(one, shift), other), mask)
                builder.store(builder.xor(one, builder.shl(swapped, shift)), upper, align=8)
                builder.store(builder.xor(other, swapped), lower, align=8)

    return types.void(squares, types.intp), generate


@intrinsic
def count_bits(_typing: Any, _mask: Any) -> Any:
    """Return the number of set bits."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.ctpop(values[0])

    return types.int64(types.int64), generate


@intrinsic
def lowest_bit(_typing: Any, _mask: Any) -> Any:
    """Return the position of the lowest set bit of a mask that is not zero."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.int64(types.int64), generate
