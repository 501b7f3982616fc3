"""This module lists the bugs that could make threads march past a buffer's end, and holds each against the reports.

Each bug lets the indices run to different limits, and so has other threads fault.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import product
from math import prod

import numpy as np

from warplens.analysis.causes.phrases import is_usual_block
from warplens.model.access_patterns import Layout, Pattern

_FOLLOWERS = 6  # the summary also counts the calls that failed after the kernel
_MOST_ROWS = 1 << 22
_POINTER_SIZE = 8
_VECTOR_SIZE = 16
_ENOUGH_THREADS = 100  # the fewer fault in one launch, the more often a count is a multiple of that by chance


class Bug(StrEnum):
    MISSING_GUARD = "missing-guard"
    OFF_BY_ONE = "off-by-one"
    BYTES_FOR_ELEMENTS = "bytes-for-elements"
    WRONG_STRIDE = "wrong-stride"
    WRONG_SIZEOF = "allocation-too-small"
    # These are no causes of their own:
    AHEAD_OF_GUARD = "ahead-of-guard"
    VECTOR_COUNT = "vector-count"


@dataclass(frozen=True)
class Guess:
    bug: Bug
    layout: Layout
    limits: tuple[int, ...]  # how far each of the layout's axes runs

    @property
    def last_offset(self) -> int:
        layout = self.layout
        steps = zip(layout.axes, self.limits, strict=True)
        return layout.base + sum(layout.strides[axis] * (limit - 1) for axis, limit in steps)


def extents_of(pattern: Pattern, layout: Layout) -> tuple[int, ...] | None:
    """Return how many elements the buffer holds along each axis, if the strides are right."""
    assert pattern.buffer
    strides = [layout.strides[axis] for axis in layout.axes]
    if len(strides) == 1:
        return ((pattern.buffer.size - layout.base % strides[0] - pattern.size) // strides[0] + 1,)
    pairs = list(zip(strides, [*strides[1:], pattern.buffer.size], strict=True))
    return None if any(outer % inner for inner, outer in pairs) else tuple(outer // inner for inner, outer in pairs)


def fitting_guesses(pattern: Pattern, layouts: Iterable[Layout]) -> list[Guess]:
    """Return the guesses, for each of the layouts, whose limits let all the reported threads through."""
    fitting = []
    for layout in layouts:
        reaches = [pattern.reach(layout, axis) for axis in layout.axes]
        for guess in _guesses(pattern, layout):
            if all(reach < limit for reach, limit in zip(reaches, guess.limits, strict=True)):
                fitting.append(guess)
    return fitting


def _guesses(pattern: Pattern, layout: Layout) -> Iterator[Guess]:
    extents = extents_of(pattern, layout)
    shift = layout.base // layout.strides[layout.axes[0]]
    if extents:
        yield from _missing_guards(pattern, layout, extents)
    if extents and shift:
        yield Guess(Bug.OFF_BY_ONE if shift == 1 else Bug.AHEAD_OF_GUARD, layout, extents)
        return
    if extents:
        inclusive = product(*((extent, extent + 1) for extent in extents))
        yield from (Guess(Bug.OFF_BY_ONE, layout, limits) for limits in inclusive if limits != extents)
    if len(layout.axes) == 1:
        yield from _wrong_units(pattern, layout)
    else:
        yield from _wrong_pitches(pattern, layout, extents)


def _missing_guards(pattern: Pattern, layout: Layout, extents: tuple[int, ...]) -> Iterator[Guess]:
    axes = layout.axes
    blocks = [layout.block[axis] for axis in axes]
    # With all reports from block 0, any thread could be the block's last. Believe it only of a usual size.
    if not (pattern.launch or pattern.highest[axes[-1] + 3] or is_usual_block(blocks[-1])):
        return
    rounded = [{extent, -(-extent // block) * block} for extent, block in zip(extents, blocks, strict=True)]
    is_width_known = pattern.launch or (pattern.fit and pattern.fit.slopes[axes[0] + 3])
    if len(axes) == 1:
        rounded[0].add((extents[0] // blocks[0] + 1) * blocks[0])  # launched as n / block + 1
    elif not is_width_known and not is_usual_block(blocks[0]):
        rounded[0] = {extents[0]}
    yield from (Guess(Bug.MISSING_GUARD, layout, limits) for limits in product(*rounded) if limits != extents)


def _wrong_units(pattern: Pattern, layout: Layout) -> Iterator[Guess]:
    """Yield the guesses in which a line of threads counts in smaller units than it steps by."""
    assert pattern.buffer
    size, axis = pattern.buffer.size, layout.axes[0]
    element, block = layout.strides[axis], layout.block[axis]
    if element > 1:
        yield Guess(Bug.BYTES_FOR_ELEMENTS, layout, (size,))
        yield Guess(Bug.BYTES_FOR_ELEMENTS, layout, (-(-size // block) * block,))
    skips_elements = element > pattern.size and not layout.base and size % pattern.size == 0
    if skips_elements:
        yield Guess(Bug.WRONG_STRIDE, layout, (size // pattern.size,))
    if skips_elements and element == pattern.size**2:  # as in `pointer + i * sizeof(T)`
        yield Guess(Bug.BYTES_FOR_ELEMENTS, layout, (size // pattern.size,))
    for unit in (2, 4, _POINTER_SIZE):
        is_stride = skips_elements and unit == pattern.size != _POINTER_SIZE
        is_under_a_field = skips_elements and unit < min(pattern.size, _POINTER_SIZE)
        if unit < element and size % unit == 0 and not is_stride and not is_under_a_field:
            yield Guess(Bug.WRONG_SIZEOF, layout, (size // unit,))
        if element == pattern.size == _VECTOR_SIZE and size % unit == 0:
            yield Guess(Bug.VECTOR_COUNT, layout, (size // unit,))


def _wrong_pitches(pattern: Pattern, layout: Layout, extents: tuple[int, ...] | None) -> Iterator[Guess]:
    assert pattern.buffer
    element = layout.strides[layout.axes[0]]
    if extents and len(extents) == 2:  # the height as the pitch
        yield Guess(Bug.WRONG_STRIDE, layout, extents[::-1])
    seen = tuple(pattern.reach(layout, axis) + 1 for axis in layout.axes)
    if prod(seen) * element == pattern.buffer.size:
        yield Guess(Bug.WRONG_STRIDE, layout, seen)
    elif prod(seen) == pattern.buffer.size and element > 1 and extents:
        yield Guess(Bug.BYTES_FOR_ELEMENTS, layout, seen)
    elif len(seen) == 2 and not pattern.complete:  # The last row or column may be among those not printed.
        count, pitch = pattern.buffer.size // element, layout.strides[layout.axes[1]] // element
        widths = (width for width in range(seen[0], min(pitch, count // seen[1] + 1)) if count % width == 0)
        yield from (Guess(Bug.WRONG_STRIDE, layout, (width, count // width)) for width in widths)


def agreeing_guesses(pattern: Pattern, fitting: list[Guess]) -> list[Guess]:
    """Return the guesses that would give as many reports as there were, or end where the reports do."""
    launches = {guess: launch_count(guess, pattern) for guess in fitting}
    counted = [guess for guess in fitting if launches[guess]]
    # The count may be of several launches. That can happen by chance, so it takes a second sign.
    signed = [guess for guess in counted if launches[guess] == 1 or guess.last_offset == pattern.last]
    if signed:
        return signed + counted
    if pattern.complete and not pattern.is_exact:  # some of the overrun may land in other buffers, unreported
        return [guess for guess in fitting if guess.last_offset == pattern.last]
    return counted if any(_is_beyond_chance(guess, pattern) for guess in counted) else []


def _is_beyond_chance(guess: Guess, pattern: Pattern) -> bool:
    """Return whether each launch has many faults, and the printed ones come from well into the guess's range.

    A limit that is any smaller number would rarely divide the count, and would keep the reports near the buffer.
    """
    assert pattern.buffer
    size = pattern.buffer.size
    is_block_guessed = not pattern.launch and not any(pattern.highest[3:])
    if guess.bug is Bug.MISSING_GUARD and is_block_guessed:  # of so many sizes, one often fits
        return False
    is_far_enough = (pattern.last - size) * 2 >= guess.last_offset - size
    return is_far_enough and _threads_past(guess, size - pattern.size) >= _ENOUGH_THREADS


def launch_count(guess: Guess, pattern: Pattern) -> int:
    """Return how many launches with this bug would give as many reports as there were, or 0 if none would."""
    assert pattern.buffer
    layout = guess.layout
    if (pattern.total is None and not pattern.complete) or prod(guess.limits[1:]) > _MOST_ROWS:
        return 0
    expected = _threads_past(guess, pattern.buffer.size - pattern.size)
    if not pattern.complete:
        launches, rest = divmod(pattern.total or 0, max(expected, 1))
        # Each smaller type is another chance for a count to agree by accident, so those get less slack.
        followers = 2 if guess.bug is Bug.WRONG_SIZEOF else _FOLLOWERS
        return launches if rest <= (followers if launches == 1 else 1) else 0
    if len(layout.axes) == 1:
        return int(expected == len(pattern.distinct))
    positions = [layout.position(pattern.indices, axis) for axis in layout.axes]  # rows may overlap in memory
    return int(expected == len(np.unique(np.ravel_multi_index(positions, guess.limits))))


def _threads_past(guess: Guess, last_offset: int) -> int:
    """Return how many threads would go beyond an offset, if the guess is right."""
    layout, (inner, *outer) = guess.layout, guess.layout.axes
    width, room = guess.limits[0], last_offset - layout.base
    if not outer:
        return max(width - max(room // layout.strides[inner] + 1, 0), 0)
    row_starts = np.array(0)
    for axis, limit in zip(outer, guess.limits[1:], strict=True):
        row_starts = np.add.outer(row_starts, np.arange(limit) * layout.strides[axis])
    inside = (room - row_starts) // layout.strides[inner] + 1
    return int(np.maximum(width - np.maximum(inside, 0), 0).sum())
