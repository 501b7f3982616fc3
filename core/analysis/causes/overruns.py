"""These rules explain threads that march past a buffer's end. They name a bug only if no other agrees as well."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from warplens.analysis.causes.layouts import layouts
from warplens.analysis.causes.overrun_guesses import (
    Bug,
    Guess,
    agreeing_guesses,
    extents_of,
    fitting_guesses,
    launch_count,
)
from warplens.analysis.causes.phrases import only_if
from warplens.analysis.causes.readings import Phrase, Reading, likely, likely_if, possible, remark, say
from warplens.model.access_patterns import AXES, SPACING, Layout, Pattern
from warplens.model.findings import Confidence

_EXTENT_NAMES = {"x": "width", "y": "height", "z": "depth"}


def overrun(pattern: Pattern) -> Reading | None:
    if not pattern.buffer or pattern.first + pattern.size <= pattern.buffer.size:
        return None
    shapes = layouts(pattern)
    if not shapes:
        return None
    fitting = fitting_guesses(pattern, shapes)
    agreeing = agreeing_guesses(pattern, fitting)
    layout = next((guess.layout for guess in (*agreeing, *fitting)), shapes[0])
    if reading := reading_of(agreeing, pattern):
        return reading
    if agreeing:
        reading = remark(_seen(pattern, layout), say("overrun.fits", suspects=_suspects(agreeing)))
        return replace(reading, layout=layout)
    return _without_agreement(pattern, layout, fitting)


def reading_of(agreeing: list[Guess], pattern: Pattern) -> Reading | None:
    """Return the cause that the agreeing guesses stand for, if they leave one. The pattern is that of the first."""
    bugs = list(dict.fromkeys(guess.bug for guess in agreeing))
    if len(bugs) == 1 and bugs[0] in _CAUSES:
        return _cause(agreeing[0], pattern)
    if bugs == [Bug.MISSING_GUARD, Bug.OFF_BY_ONE] and len(agreeing[0].layout.axes) == 3:
        # The one spare slice is the block's last. Volumes often lack the guard of z, and that guard mends both.
        reading = _cause(agreeing[0], pattern).adding(say("overrun.or_inclusive"))
        return replace(reading, confidence=Confidence.POSSIBLE)
    return None


def _suspects(guesses: list[Guess]) -> list[Phrase]:
    return [say(f"suspect.{bug}") for bug in dict.fromkeys(guess.bug for guess in guesses)]


def _without_agreement(pattern: Pattern, layout: Layout, fitting: list[Guess]) -> Reading:
    assert pattern.buffer
    if pattern.complete and not _may_go_on(pattern):
        rest = [say("overrun.stopped")]
    else:
        suspects = [*_suspects(fitting), say("suspect.larger-limit")]
        rest = [say("overrun.fits", suspects=suspects), say("overrun.pad" if pattern.complete else "overrun.need_all")]
    if not pattern.launch and any(0 < pattern.lowest[axis] == pattern.highest[axis] for axis in (3, 4, 5)):
        # The reports are from one block, so its size was a guess that nothing bore out.
        element = layout.strides[layout.axes[0]]
        seen = say("overrun.reaches", index=pattern.last // element, **_sizes(pattern, element))
        return remark(seen, *rest)
    reading = remark(_seen(pattern, layout), *rest)
    if pattern.complete and _are_whole_blocks(pattern, layout):
        evidence = _seen(pattern, layout), say("overrun.whole_blocks")
        reading = possible("missing-guard", *evidence, fix=say("overrun.whole_blocks_fix"))
    return replace(reading, layout=layout)


def _may_go_on(pattern: Pattern) -> bool:
    """Return whether the reports end just where another allocation could start."""
    if pattern.is_exact:
        return False
    element = min(abs(slope) for slope in (pattern.fit.slopes if pattern.fit else ()) if slope)
    return -(pattern.origin + pattern.last + 1) % SPACING < element


def _are_whole_blocks(pattern: Pattern, layout: Layout) -> bool:
    """Return whether whole blocks are too many, with no sign that the buffer is too small or a neighbour hides more."""
    assert pattern.buffer
    if len(layout.axes) != 1 or pattern.lowest[3] == pattern.highest[3] or layout.block[0] == 1 or layout.base < 0:
        return False
    threads = pattern.reach(layout, layout.axes[0]) + 1
    ratio = threads * layout.strides[layout.axes[0]] / pattern.buffer.size
    return threads % layout.block[layout.axes[0]] == 0 and ratio < 1.9 and not _may_go_on(pattern)


def _sizes(pattern: Pattern, element: int) -> dict[str, int]:
    assert pattern.buffer
    size = pattern.buffer.size
    return {"count": size // element, "element": element, "size": size, "end": pattern.last + pattern.size}


def _seen(pattern: Pattern, layout: Layout) -> Phrase:
    """Return the sentence that holds the slowest index against the buffer's size."""
    assert pattern.buffer
    outer, element = layout.axes[-1], layout.strides[layout.axes[0]]
    reach, index = pattern.reach(layout, outer), layout.formula(outer)
    so_far = only_if(not pattern.complete, "overrun.so_far")
    if len(layout.axes) == 1:
        shift = layout.base // element
        if shift:
            index += f" + {shift}" if shift > 0 else f" − {-shift}"
        return say("overrun.line", index=index, reach=reach + shift, so_far=so_far, **_sizes(pattern, element))
    count, rest = divmod(pattern.buffer.size, layout.strides[outer])
    return say(
        "overrun.rows" if len(layout.axes) == 2 else "overrun.slices",
        axis=AXES[outer],
        index=index,
        reach=reach,
        so_far=so_far,
        pitch=layout.strides[outer] // element,
        count=count,
        part=only_if(rest, "overrun.and_a_part"),
    )


def _cause(guess: Guess, pattern: Pattern) -> Reading:
    reading = replace(_CAUSES[guess.bug](guess, pattern), layout=guess.layout)
    if pattern.complete:
        return reading
    launches = launch_count(guess, pattern)
    if launches == 1:
        return reading.adding(say("overrun.count_agrees", total=pattern.total))
    if guess.last_offset != pattern.last:
        reading = replace(reading, confidence=Confidence.POSSIBLE)
    return reading.adding(say("overrun.launches_agree", total=pattern.total, launches=launches))


def _excesses(guess: Guess, pattern: Pattern) -> list[tuple[str, int, int]]:
    """Return each axis that runs too far, with its limit and the buffer's extent."""
    extents = extents_of(pattern, guess.layout) or guess.limits
    axes = zip(guess.layout.axes, guess.limits, extents, strict=True)
    return [(AXES[axis], limit, extent) for axis, limit, extent in axes if limit != extent]


def _guard_for(guess: Guess, pattern: Pattern) -> str:
    if len(guess.layout.axes) == 1:
        return "i < n"
    return " && ".join(f"{axis} < {_EXTENT_NAMES[axis]}" for axis, _, _ in _excesses(guess, pattern))


def _missing_guard(guess: Guess, pattern: Pattern) -> Reading:
    assert pattern.buffer
    layout, excesses = guess.layout, _excesses(guess, pattern)
    is_line = len(layout.axes) == 1
    seen = _seen(pattern, layout)
    if not is_line and len(excesses) == 1 and excesses[0][0] != AXES[layout.axes[-1]]:
        axis, limit, extent = excesses[0]
        seen = say("overrun.last_row", axis=axis, reach=limit - 1, extent=extent)
    key = "overrun.too_many" if is_line else "overrun.too_many_in"
    spare = say("overrun.spare", extra=[say(key, count=limit - extent, axis=axis) for axis, limit, extent in excesses])
    fix = say("overrun.guard_fix", guard=_guard_for(guess, pattern))
    times, rest = divmod(guess.limits[0] * layout.strides[layout.axes[0]], pattern.buffer.size)
    if is_line and times > 1 and not rest:
        return possible("missing-guard", seen, spare, say("overrun.multiple", times=times), fix=fix)
    return likely("missing-guard", seen, spare, fix=fix)


def _off_by_one(guess: Guess, pattern: Pattern) -> Reading:
    fix = say("overrun.neighbour_fix")
    if _excesses(guess, pattern):
        fix = say("overrun.inclusive_fix", guard=_guard_for(guess, pattern))
    return likely("off-by-one", _seen(pattern, guess.layout), say("overrun.one_too_far"), fix=fix)


def _bytes_for_elements(guess: Guess, pattern: Pattern) -> Reading:
    sizes = _sizes(pattern, guess.layout.strides[guess.layout.axes[0]])
    evidence = _seen(pattern, guess.layout), say("overrun.bytes", **sizes)
    return likely("bytes-for-elements", *evidence, fix=say("overrun.bytes_fix", **sizes))


def _wrong_sizeof(guess: Guess, pattern: Pattern) -> Reading:
    assert pattern.buffer
    count, element = guess.limits[0], guess.layout.strides[guess.layout.axes[0]]
    evidence = say("overrun.sizeof", count=count, unit=pattern.buffer.size // count)
    fix = say("overrun.sizeof_fix", count=count, element=element)
    return possible("allocation-too-small", _seen(pattern, guess.layout), evidence, fix=fix)


def _wrong_stride(guess: Guess, pattern: Pattern) -> Reading:
    layout, limits = guess.layout, guess.limits
    element = layout.strides[layout.axes[0]]
    if len(limits) == 1:
        evidence = say("overrun.fills_line", count=limits[0], size=pattern.size)
        fix = say("overrun.step_fix", step=element // pattern.size)
        element = pattern.size
    else:
        evidence = say("overrun.fills_plane", limits=list(limits))
        fix = say("overrun.pitch_fix", width=limits[0], pitch=layout.strides[layout.axes[1]] // element)
    strides = element * np.cumprod([1, *limits[:-1]])
    meant = strides @ np.array([layout.position(pattern.indices, axis) for axis in layout.axes])
    # Along one line, a kernel that is meant to use several elements for each thread would look the same.
    reading = likely_if(len(limits) > 1, "wrong-stride", _seen(pattern, layout), evidence, fix=fix)
    return replace(reading, meant=meant)


_CAUSES: dict[Bug, Callable[[Guess, Pattern], Reading]] = {
    Bug.MISSING_GUARD: _missing_guard,
    Bug.OFF_BY_ONE: _off_by_one,
    Bug.BYTES_FOR_ELEMENTS: _bytes_for_elements,
    Bug.WRONG_SIZEOF: _wrong_sizeof,
    Bug.WRONG_STRIDE: _wrong_stride,
}
