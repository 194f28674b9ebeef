"""Vector instructions for the Hamming kernels, which Numba does not emit from plain loops.

A row holds one bit of each of LANES codes, so one logical instruction works on them all. The rows
are LLVM's portable vector types, which compile to AVX2, AVX-512 or NEON. Arrays must be
C-contiguous, and nothing here checks bounds.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic

WORDS = 4
LANES = 64 * WORDS
DIGITS = 11
"""The rows of a number up to twice the longest code's bits."""
AT_ONCE = 16
BARS = (np.arange(2**DIGITS)[:, None] >> np.arange(DIGITS) & 1) - 1
"""For each number, a word of ones for each digit that it lacks."""

# Kernels call these without their first parameter, which Numba's annotations do not express.
intrinsic: Callable[[Callable[..., Any]], Callable[..., int]] = _intrinsic

_ROW = ir.VectorType(ir.IntType(64), WORDS)


def _start(context: Any, builder: Any, array_type: Any, array: Any, element: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(data, element.as_pointer())


def _splat(builder: Any, value: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))


def _at(builder: Any, pointer: Any, offset: int) -> Any:
    return builder.gep(pointer, [ir.IntType(64)(offset)])


def _sum(context: Any, builder: Any, array_type: Any, array: Any, which: Any) -> Any:
    """Point to one of several sums, each of DIGITS rows and a row of marks."""
    start = _start(context, builder, array_type, array, _ROW)
    return builder.gep(start, [builder.mul(which, which.type(DIGITS + 1))])


@intrinsic
def add_rows(
    _typing: Any, rows: Any, _first: Any, chosen: Any, _count: Any, sums: Any, _which: Any
) -> Any:
    """Add twice some rows of a block to the number in its first DIGITS rows, in every lane.

    The block starts at row `first`. `chosen` lists the first words of `count` of its rows, and then
    of blank ones up to a multiple of AT_ONCE. The result goes to `sums[which]`.
    """

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        block = builder.gep(_start(context, builder, rows, values[0], _ROW), [values[1]])
        words = builder.bitcast(block, _ROW.element.as_pointer())
        places = _start(context, builder, chosen, values[2], ir.IntType(32))
        digits = [
            cgutils.alloca_once_value(builder, builder.load(_at(builder, block, digit), align=8))
            for digit in range(DIGITS)
        ]

        def carry(digit: int, listed: Any, first: int) -> Any:
            """Add 2 ** digit rows to the digits up to this one, with full adders."""
            if not digit:
                row = builder.gep(words, [builder.load(_at(builder, listed, first))])
                return builder.load(builder.bitcast(row, block.type), align=8)
            one = carry(digit - 1, listed, first)
            other = carry(digit - 1, listed, first + 2 ** (digit - 1))
            held, either = builder.load(digits[digit]), builder.xor(one, other)
            builder.store(builder.xor(held, either), digits[digit])
            return builder.or_(builder.and_(one, other), builder.and_(held, either))

        number = values[3].type
        with cgutils.for_range_slice(builder, number(0), values[3], number(AT_ONCE)) as (first, _):
            over = carry(AT_ONCE.bit_length() - 1, builder.gep(places, [first]), 0)
            for digit in digits[AT_ONCE.bit_length() :]:
                held = builder.load(digit)
                builder.store(builder.xor(held, over), digit)
                over = builder.and_(held, over)

        result = _sum(context, builder, sums, values[4], values[5])
        for place, digit in enumerate(digits):
            builder.store(builder.load(digit), _at(builder, result, place), align=8)

    return types.void(rows, types.intp, chosen, types.intp, sums, types.intp), generate


@intrinsic
def mark_lanes(_typing: Any, sums: Any, _which: Any, bars: Any, _least: Any) -> Any:
    """Mark the lanes in which `sums[which]` is at least `least`, and count them. Give it BARS."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        digits, number = _sum(context, builder, sums, values[0], values[1]), ir.IntType(64)
        start = _start(context, builder, bars, values[2], number)
        bar = builder.gep(start, [builder.mul(values[3], number(DIGITS))])
        marks = _ROW([-1] * WORDS)  # The carry from subtracting `least`.
        for place in range(DIGITS):
            held = builder.load(_at(builder, digits, place), align=8)
            clear = _splat(builder, builder.load(_at(builder, bar, place)), _ROW)
            marks = builder.or_(
                builder.and_(held, clear), builder.and_(marks, builder.or_(held, clear))
            )
        builder.store(marks, _at(builder, digits, DIGITS), align=8)
        words = (builder.extract_element(marks, number(word)) for word in range(WORDS))
        return functools.reduce(builder.add, map(builder.ctpop, words))

    return types.int64(sums, types.intp, bars, types.intp), generate


@intrinsic
def copy_eight(_typing: Any, source: Any, _from: Any, _plus: Any, target: Any, _to: Any) -> Any:
    """Copy eight int32 from a place in one array to a place in another, adding to each."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        number = ir.IntType(32)
        eight = ir.VectorType(number, 8)
        origin, goal = (
            builder.bitcast(
                builder.gep(_start(context, builder, kind, array, number), [place]),
                eight.as_pointer(),
            )
            for kind, array, place in ((source, *values[:2]), (target, *values[3:]))
        )
        added = builder.add(builder.load(origin, align=4), _splat(builder, values[2], eight))
        builder.store(added, goal, align=4)

    return types.void(source, types.intp, types.int32, target, types.intp), generate


@intrinsic
def prefetch(_typing: Any, words: Any, _place: Any) -> Any:
    """Send for the line of the cache that holds a word."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        word = builder.gep(_start(context, builder, words, values[0], ir.IntType(64)), [values[1]])
        address, number = builder.bitcast(word, cgutils.voidptr_t), ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, [address, number(0), number(3), number(1)])  # Read, keep, as data.

    return types.void(words, types.intp), generate


def _swap_corners(builder: Any, upper: Any, lower: Any, size: int) -> tuple[Any, Any]:
    """Exchange two rows' shares of the corners of squares that are twice `size` bits wide."""
    mask = _ROW([sum(1 << bit for bit in range(64) if not bit & size)] * WORDS)
    shift = _ROW([size] * WORDS)
    swapped = builder.and_(builder.xor(builder.lshr(upper, shift), lower), mask)
    return builder.xor(upper, builder.shl(swapped, shift)), builder.xor(lower, swapped)


@intrinsic
def turn_squares(_typing: Any, squares: Any, _which: Any) -> Any:
    """Transpose, in place, the WORDS squares of 64 by 64 bits that 64 rows make side by side."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        number = ir.IntType(64)
        start = _start(context, builder, squares, values[0], _ROW)
        rows = builder.gep(start, [builder.mul(values[1], number(64))])
        for size in (32, 16, 8, 4, 2, 1):
            with cgutils.for_range(builder, number(32)) as loop:
                row = builder.add(loop.index, builder.and_(loop.index, number(-size)))
                pair = [upper := builder.gep(rows, [row]), _at(builder, upper, size)]
                one, other = (builder.load(place, align=8) for place in pair)
                for value, place in zip(
                    _swap_corners(builder, one, other, size), pair, strict=True
                ):
                    builder.store(value, place, align=8)

    return types.void(squares, types.intp), generate


@intrinsic
def low_bytes(_typing: Any, sums: Any, _which: Any, out: Any) -> Any:
    """Write each lane's sum, modulo 256, to `out[lane % 8, lane // 8]`."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        digits = _sum(context, builder, sums, values[0], values[1])
        rows = [builder.load(_at(builder, digits, row), align=8) for row in range(8)]
        for size, row in itertools.product((4, 2, 1), range(8)):
            if not row & size:
                rows[row], rows[row + size] = _swap_corners(
                    builder, rows[row], rows[row + size], size
                )
        result = _start(context, builder, out, values[2], _ROW)
        for row, value in enumerate(rows):
            builder.store(value, _at(builder, result, row), align=1)

    return types.void(sums, types.intp, out), generate


@intrinsic
def count_bits(_typing: Any, _mask: Any) -> Any:
    """Return the number of set bits."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.ctpop(values[0])

    return types.int64(types.int64), generate


@intrinsic
def lowest_bit(_typing: Any, _mask: Any) -> Any:
    """Return the position of the lowest set bit, or 64."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.false_bit)

    return types.int64(types.int64), generate
