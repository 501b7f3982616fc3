"""These rules explain an overrun in a log that names no allocation, as those of cuda-memcheck do not.

The buffer's place and size are then only inferred, so no cause here is more than possible.
"""

from collections.abc import Iterator
from dataclasses import replace

from warplens.analysis.causes.layouts import layouts, possible_starts
from warplens.analysis.causes.overrun_guesses import Guess, agreeing_guesses, fitting_guesses
from warplens.analysis.causes.overruns import reading_of
from warplens.analysis.causes.phrases import is_usual_block
from warplens.analysis.causes.readings import Reading, possible, say
from warplens.model.access_patterns import SPACING, Buffer, Pattern
from warplens.model.findings import Confidence
from warplens.model.records import WARP

_LARGEST_ELEMENT, _LARGEST_SCALAR = 64, 8
_LEAST_PITCH = 1024  # With a smaller step in bytes, the faults would be too many to print.
_MOST_REPORTS = 50_000  # The reports are read again for each size that the buffer may have.


def negative_index(pattern: Pattern) -> Reading | None:
    """Find a grid's first few threads, whose addresses stop just short of where an allocation could start."""
    if pattern.buffer or not pattern.fit or not pattern.complete or any(pattern.highest[1:]) or pattern.lowest[0]:
        return None
    element, back = pattern.fit.slopes[0] or 0, pattern.highest[0] + 1
    # A whole warp could be all of a launch with a bad pointer.
    if element <= 0 or back >= WARP or len(pattern.distinct) != back or (pattern.last + element) % SPACING:
        return None
    if pattern.first % SPACING == 0:
        return None
    evidence = say("unnamed.before", back=back, address=pattern.last + element)
    return possible("negative-index", evidence, fix=say("pointer.negative_fix", back=back))


def overrun(pattern: Pattern) -> Reading | None:
    """Take the buffer to run from thread 0's address to the first fault, and name a bug if only one agrees."""
    agreeing: list[tuple[Guess, Pattern]] = []
    for inferred in _with_each_buffer(pattern):
        fitting = fitting_guesses(inferred, layouts(inferred))
        agreeing += [(guess, inferred) for guess in agreeing_guesses(inferred, fitting)]
    if not agreeing:
        return None
    inferred = agreeing[0][1]
    reading = reading_of([guess for guess, _ in agreeing], inferred)
    if not reading:
        return None
    evidence = say("unnamed.inferred", address=inferred.origin), *reading.evidence
    return Reading(evidence, reading.cause, Confidence.POSSIBLE, reading.fix)


def _with_each_buffer(pattern: Pattern) -> Iterator[Pattern]:
    """Yield the pattern once for each buffer that could start at thread 0 and end just before the first access."""
    fit = pattern.fit
    if pattern.buffer or not fit or not pattern.complete or len(pattern.rows) > _MOST_REPORTS:
        return
    element = fit.slopes[0] or 0
    for start in possible_starts(pattern):
        # A field of a struct lies after the buffer's start. With a guessed block size too, that would fit by chance.
        field = start % SPACING if pattern.start is not None else 0
        origin = start - field
        if (
            origin % SPACING
            or not field + pattern.size <= element <= _LARGEST_ELEMENT
            or pattern.first - start < element
        ):
            continue
        moved = replace(pattern, offsets=pattern.offsets - origin, fit=replace(fit, constant=fit.constant - origin))
        end_of_first_fault = moved.first + pattern.size
        sizes = range(end_of_first_fault - element, end_of_first_fault)
        for size in sorted(sizes, key=lambda size: size % element != 0):
            yield replace(moved, buffer=Buffer(origin, size))


def wrapped_index(pattern: Pattern) -> Reading | None:
    """Find threads with a large stride, of which the first to fault is the first whose index passes 2³¹."""
    fit = pattern.fit
    if pattern.buffer or not fit or not pattern.is_flat or not pattern.complete:
        return None
    step = fit.slopes[0] or 0
    if step < _LEAST_PITCH or step % pattern.size:
        return None
    turn = pattern.size << 32
    for start in possible_starts(pattern):
        if (start + turn) % SPACING == 0 and 0 <= pattern.first - start - turn // 2 < step:
            evidence = say("unnamed.overflow", pitch=step // pattern.size, index=(pattern.first - start) // step)
            return possible("index-overflow", evidence, fix=say("pointer.overflow_fix"))
    return None


def lone_thread(pattern: Pattern) -> Reading | None:
    """Explain the only fault of a launch by where it would lie in a buffer that starts as allocations do.

    A warp's first and last threads often have work of their own, and a vector may be only partly outside, so those
    say nothing of an off-by-one.
    """
    if pattern.buffer or not pattern.complete or not pattern.is_flat or len(pattern.distinct) != 1:
        return None
    if pattern.lowest != pattern.highest:
        return None
    thread, block, element = pattern.highest[0], pattern.highest[3], pattern.size
    if not thread and not block and (pattern.first + element) % SPACING == 0:
        evidence = say("unnamed.first_before", address=pattern.first + element)
        return possible("negative-index", evidence, fix=say("pointer.negative_fix", back=1))
    if thread % WARP in (0, WARP - 1) or is_usual_block(thread + 1) or element > _LARGEST_SCALAR:
        return None
    ahead = (pattern.first // element - thread) % WARP
    if ahead > 1:
        return None
    evidence = say("unnamed.neighbour" if ahead else "unnamed.own", thread=str(thread), block=block)
    fix = say("overrun.neighbour_fix" if ahead else "single.fix")
    return possible("off-by-one", evidence, say("unnamed.or_data"), fix=fix)


def tail_of_a_block(pattern: Pattern) -> Reading | None:
    """Find the tail of a single block, which marks a missing guard though it does not show where the buffer starts."""
    fit = pattern.fit
    if pattern.buffer or not fit or not pattern.is_flat or not pattern.complete:
        return None
    step = fit.slopes[0] or 0
    if not 0 < step <= _LARGEST_ELEMENT:
        return None
    low, high, block = pattern.lowest[0], pattern.highest[0], pattern.highest[3]
    is_tail = low > 0 and len(pattern.distinct) == high - low + 1 and (high + 1) % WARP == 0
    field = fit.constant % 128  # Whole warps of any element leave a block's start at such a multiple.
    if not (is_tail and pattern.lowest[3] == block > 0 and field + pattern.size <= max(step, pattern.size)):
        return None
    evidence = say("unnamed.tail", low=str(low), high=str(high), block=block, step=step)
    return possible("missing-guard", evidence, fix=say("unnamed.tail_fix"))
