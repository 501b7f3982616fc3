"""This module reads a fit as an index into the buffer: the element size, the row pitch and the block's shape."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import cast

from warplens.analysis.causes.phrases import is_usual_block
from warplens.model.access_patterns import Layout, Pattern
from warplens.model.records import Dim3

_MOST_THREADS = 1024
_TILE_SIDES = (1, 2, 4, 8, 10, 12, 16, 20, 24, 32, 64, 128, 256)
_COMMON_SIZES = (1, 2, 4, 8, 16, 32, 64, 96, 128, 192, 256, 384, 512, 768, 1024)
_MOST_SHIFT = 64  # elements, as in `in[i + 3]`


@dataclass(frozen=True)
class _Axis:
    stride: int
    sizes: Sequence[int]  # what the block's size may be
    block: int = 0  # blockIdx, where it is the same in all reports
    thread: int = 0  # threadIdx, likewise
    per_block: bool = True


def layouts(pattern: Pattern) -> list[Layout]:
    """Return each way to read the fit as an ordinary index that starts at the buffer's start."""
    if not pattern.fit or not pattern.buffer:
        return []
    found = [
        layout
        for axes in product(*(_readings(pattern, axis) for axis in range(3)))
        if 0 < max(axis.stride for axis in axes) <= pattern.buffer.size
        for layout in _solve(pattern, axes)
    ]
    usual = [layout for layout in found if all(size == 1 or is_usual_block(size) for size in layout.block)]
    # Where one equation leaves several shapes open, most are artefacts such as 52 × 3.
    return (usual if len(found) > 4 and usual else found)[:64]


def possible_starts(pattern: Pattern) -> list[int]:
    """Return each offset that thread 0 of block 0 may have.

    Where all reports are from one block along an axis, that depends on the block's size, which is taken to be a usual
    one. With any size allowed, one would often fit by chance.
    """
    if pattern.start is not None:
        return [pattern.start]
    if not pattern.fit:
        return []
    starts: set[int] = set()
    for axes in product(*(_readings(pattern, axis) for axis in range(3))):
        rest = pattern.fit.constant - sum(axis.stride * axis.thread for axis in axes)
        for sizes in _shapes([_plausible_sizes(axis) for axis in axes]):
            starts.add(rest - sum(axis.stride * axis.block * size for axis, size in zip(axes, sizes, strict=True)))
    return sorted(starts)


def _plausible_sizes(axis: _Axis) -> Sequence[int]:
    """Return the block's usual sizes along an axis. A tile's side counts only if the reports end with it."""
    if len(axis.sizes) == 1 or not axis.block:  # The size is known, or in block 0 it makes no difference.
        return axis.sizes[:1]
    return [size for size in axis.sizes if is_usual_block(size) or (size == axis.sizes[0] and size in _TILE_SIDES)]


def _readings(pattern: Pattern, axis: int) -> list[_Axis]:
    assert pattern.fit
    step, block_step = pattern.fit.slopes[axis], pattern.fit.slopes[axis + 3]
    thread, block = pattern.highest[axis], pattern.highest[axis + 3]
    stated = pattern.launch.block[axis] if pattern.launch else None
    if step is None and block_step is None:
        if not thread and not block:
            return [_Axis(0, [1])]
        return [_Axis(pitch, _sizes(pattern, axis), block, thread) for pitch in _pitches(pattern, axis)]
    if step is None:  # one thread of each block
        return [_Axis(block_step, [1])] if not thread and block_step and block_step > 0 else []
    if step <= 0:
        return [_Axis(0, [1])] if step == 0 and not block_step else []
    if block_step:
        size, rest = divmod(block_step, step)
        return [_Axis(step, [size])] if not rest and thread < size <= _MOST_THREADS and stated in (None, size) else []
    if block_step == 0 or not block:
        return [_Axis(step, _sizes(pattern, axis, free=True), per_block=block_step is None and bool(stated))]
    return [_Axis(step, _sizes(pattern, axis), block)]


def _sizes(pattern: Pattern, axis: int, free: bool = False) -> Sequence[int]:
    """Return the sizes that the block may have. With `free`, all reports are from block 0, and say nothing of it."""
    least = pattern.highest[axis] + 1
    if pattern.launch:
        return [pattern.launch.block[axis]]
    if not free and pattern.highest[axis + 3]:
        return range(least, _MOST_THREADS + 1)
    common = [size for size in _COMMON_SIZES if size >= least]
    return list(dict.fromkeys([least, *common[:1]])) if pattern.complete else common


def _pitches(pattern: Pattern, axis: int) -> list[int]:
    """Return the stride of an axis along which all reports are at one position, if they show it.

    They are a whole slice or a whole row too many, or the end of the last row.
    """
    assert pattern.fit
    step = pattern.fit.slopes[0]
    if axis == 0 or not step or step < 0 or not pattern.complete:
        return []
    if axis == 2:
        span = pattern.last - pattern.first + step
        return [span] if pattern.fit.slopes[1] and span == step * len(pattern.distinct) else []
    start = pattern.lowest[0] + (pattern.highest[0] + 1) * pattern.lowest[3]
    return list(dict.fromkeys([step * (start or len(pattern.distinct)), *_pitches_of_last_row(pattern, step)]))


def _pitches_of_last_row(pattern: Pattern, step: int) -> Iterator[int]:
    """Yield the pitches with which the reports end the last row of an image that is as large as the buffer.

    Either the rows fill the buffer at that pitch, or they would if the pitch were their length.
    """
    assert pattern.fit
    if not pattern.buffer or pattern.highest[2] or pattern.highest[5]:
        return
    block_step = pattern.fit.slopes[3]
    widths = [block_step // step] if block_step else _tile_sides(pattern, 0)
    for width in widths:
        length = int((pattern.indices[0] + width * pattern.indices[3]).max()) + 1
        row_start = pattern.last - step * (length - 1)
        for height in _tile_sides(pattern, 1):
            row = pattern.highest[4] * height + pattern.highest[1]
            pitch, rest = divmod(row_start, row)
            if not rest and pitch % step == 0 and pattern.buffer.size in ((row + 1) * pitch, (row + 1) * length * step):
                yield pitch


def _tile_sides(pattern: Pattern, axis: int) -> Sequence[int]:
    """Return the sizes that one side of a block with rows may have. Odd ones would fit too often by chance."""
    sizes = _sizes(pattern, axis)
    return sizes if pattern.launch else [size for size in sizes if size in _TILE_SIDES]


def _solve(pattern: Pattern, axes: Sequence[_Axis]) -> Iterator[Layout]:
    assert pattern.fit
    strides = cast(Dim3, tuple(axis.stride for axis in axes))
    per_block = axes[0].per_block, axes[1].per_block, axes[2].per_block
    element = min(filter(None, strides))
    rest = pattern.fit.constant - sum(axis.stride * axis.thread for axis in axes)
    exact = False
    for sizes in _likely_shapes(axes, rest):
        base = rest - sum(axis.stride * axis.block * size for axis, size in zip(axes, sizes, strict=True))
        if 0 <= base < element:  # more than 0 for a field of a struct
            exact = True
            yield Layout(strides, cast(Dim3, sizes), base, per_block)
    if not exact and pattern.is_flat:
        x = axes[0]
        for size in x.sizes if len(x.sizes) == 1 else filter(is_usual_block, x.sizes):
            if abs(base := rest - x.stride * x.block * size) <= min(_MOST_SHIFT, size // 4) * element:
                yield Layout(strides, (size, 1, 1), base, per_block)


def _likely_shapes(axes: Sequence[_Axis], rest: int) -> list[tuple[int, ...]]:
    """Return, in order, the block shapes that may account for `rest` bytes but for less than one element.

    An axis may have a thousand sizes, so that of the one with most is worked out, and only the others are tried.
    """
    weights = [axis.stride * axis.block for axis in axes]
    choices = [axis.sizes for axis in axes]
    weighty = [index for index in range(3) if weights[index] > 0]
    if not weighty:
        return list(_shapes(choices))
    solved = max(weighty, key=lambda index: len(choices[index]))
    choices[solved] = [1]
    shapes = []
    for others in _shapes(choices):
        left = rest - sum(weights[index] * others[index] for index in range(3) if index != solved)
        size = left // weights[solved]
        if size in axes[solved].sizes and size * prod(others) <= _MOST_THREADS:
            shapes.append((*others[:solved], size, *others[solved + 1 :]))
    return sorted(shapes)


def _shapes(sizes: Sequence[Sequence[int]], chosen: tuple[int, ...] = ()) -> Iterator[tuple[int, ...]]:
    if len(chosen) == len(sizes):
        yield chosen
        return
    for size in sizes[len(chosen)]:
        if prod(chosen) * size > _MOST_THREADS:
            break
        yield from _shapes(sizes, (*chosen, size))
