"""These rules explain accesses that are nowhere near a buffer's end: the pointer or the index is wrong at once."""

from dataclasses import replace

import numpy as np

from warplens.analysis.causes.phrases import only_if
from warplens.analysis.causes.readings import Phrase, Reading, certain, likely, likely_if, possible, remark, say
from warplens.model.access_patterns import ALIGNMENT, SPACING, Pattern
from warplens.model.frames import own_line
from warplens.model.records import WARP, Record
from warplens.model.rows import Rows

_NEVER_MAPPED = 1 << 20
_HOST_HEAP = range(0x5500_0000_0000, 0x5700_0000_0000)  # of a position-independent program on x86-64 Linux
_HOST_STACK = range(0x7FFC_0000_0000, 0x8000_0000_0000)


def _gap(pattern: Pattern) -> int:
    """Return the bytes between the buffer and the access that is closest to it."""
    assert pattern.buffer
    if pattern.first >= pattern.buffer.size:
        return pattern.first - pattern.buffer.size
    return int(np.maximum(pattern.distinct - pattern.buffer.size, -pattern.distinct).min())


def _first_threads_address(pattern: Pattern) -> int | None:
    return None if pattern.start is None else pattern.origin + pattern.start


def null_pointer(pattern: Pattern) -> Reading | None:
    low, high = pattern.origin + pattern.first, pattern.origin + pattern.last
    start = _first_threads_address(pattern)
    if pattern.buffer and pattern.buffer.address < 1 << 32 and _gap(pattern) < low:
        return None  # old GPUs have allocations at low addresses
    if not (-_NEVER_MAPPED < low < _NEVER_MAPPED and high < 1 << 32) and start != 0:
        return None
    first = say("pointer.first_is_zero") if start == 0 else say("pointer.start_at", address=low % 2**64)
    if pattern.is_stepping:
        return likely("null-pointer", say("pointer.null_steps", first=first), fix=say("pointer.null_fix"))
    return likely("null-pointer", say("pointer.null", first=first), fix=say("pointer.loaded_null_fix"))


def wrapped_index(pattern: Pattern) -> Reading | None:
    """Find a 32-bit index that has wrapped: a large one to a negative number, or an unsigned −1 to a large one."""
    if not pattern.buffer:
        return None
    first, last, size = pattern.first, pattern.last, pattern.buffer.size
    for element in dict.fromkeys((pattern.size, 1, 2, 4, 8, 12, 16)):
        turn = element << 32
        if -turn // 2 <= first and last < -_NEVER_MAPPED and last + turn < size:
            evidence = say("pointer.overflow", distance=-last, element=element, start=(first + turn) // element)
            reading = likely("index-overflow", evidence, fix=say("pointer.overflow_fix"))
            return replace(reading, meant=pattern.offsets + turn)
        if size < turn // 2 and turn - min(size, _NEVER_MAPPED) <= first and last < turn and pattern.fit:
            evidence = say("pointer.unsigned", index=last // element, meant=(last - turn) // element)
            return likely("negative-index", evidence, fix=say("pointer.unsigned_fix"))
    return None


def host_pointer(pattern: Pattern) -> Reading | None:
    low, high = pattern.origin + pattern.first, pattern.origin + pattern.last
    if high - low > 1 << 30 or (pattern.buffer and _gap(pattern) < max(1 << 24, 64 * pattern.buffer.size)):
        return None
    if pattern.buffer and pattern.start is not None and abs(pattern.start) < _NEVER_MAPPED:
        return None  # it starts at the buffer, with a huge stride
    where = _host_range(pattern, low)
    if not where:
        return None
    away = only_if(pattern.buffer, "pointer.away", gap=pattern.buffer and _gap(pattern))
    evidence = say("pointer.host", address=low, where=where, away=away)
    return likely_if(pattern.buffer, "host-pointer", evidence, fix=say("pointer.host_fix"))


def _host_range(pattern: Pattern, low: int) -> Phrase | None:
    start = (_first_threads_address(pattern) if pattern.is_stepping else None) or 0
    if low in _HOST_HEAP:
        return say("pointer.heap")
    if low in _HOST_STACK and (pattern.buffer or start % ALIGNMENT):
        return say("pointer.stack")
    if pattern.buffer and start % 4096 == 16 and low > 1 << 40:
        return say("pointer.large_block")
    return None


def negative_index(pattern: Pattern) -> Reading | None:
    if not pattern.buffer or not pattern.fit or pattern.last >= 0 or -pattern.first > max(pattern.buffer.size, 4096):
        return None
    element = min((abs(slope) for slope in pattern.fit.slopes if slope), default=pattern.size)
    back = -(pattern.first // element)
    seen = say("pointer.before", index=-back)
    if any((slope or 0) < 0 for slope in pattern.fit.slopes):
        return remark(seen, say("pointer.falling"))
    is_first_thread = not pattern.indices[:, pattern.offsets.argmin()].any()
    if not is_first_thread or (pattern.complete and -pattern.last > element):
        return None
    if pattern.first % ALIGNMENT == 0 and not pattern.is_exact:
        return remark(seen, say("pointer.negative_or_freed", back=back))
    evidence = say("pointer.negative", back=back)
    return likely("negative-index", seen, evidence, fix=say("pointer.negative_fix", back=back))


def freed_neighbour(pattern: Pattern) -> Reading | None:
    """Find threads that fill the hole which a freed allocation would leave just before the nearest one.

    With a negative index, they would run right up to that allocation. These stop short, by no more than its padding.
    """
    start, step = pattern.start, pattern.fit.slopes[0] if pattern.fit else None
    if not pattern.buffer or start is None or not step or step < 0 or not pattern.is_flat or pattern.last >= 0:
        return None
    if start % SPACING or pattern.origin % SPACING or (pattern.complete and pattern.first != start):
        return None
    threads = len(pattern.distinct) if pattern.complete else pattern.total or 0
    end = start + threads * step
    if not -SPACING < end < 0 or threads < WARP or (pattern.complete and pattern.last >= end):
        return None
    evidence = say("pointer.hole", address=pattern.origin + start, size=-start)
    return possible("use-after-free", evidence, fix=say("pointer.hole_fix"))


def stale_pointer(pattern: Pattern) -> Reading | None:
    """Describe what may be a use after free, which the sanitizer reports as an overrun of some other allocation."""
    if not pattern.starts_elsewhere:
        return None
    return remark(say("pointer.stale", address=_first_threads_address(pattern)))


def misaligned_cast(pattern: Pattern) -> Reading | None:
    remainders = (pattern.distinct + pattern.origin % pattern.size) % pattern.size
    if pattern.buffer and _gap(pattern) > _NEVER_MAPPED:
        return remark(say("pointer.garbage"))
    if not remainders.all() or not (pattern.buffer or pattern.fit):
        return None
    address = (pattern.origin + pattern.first) % 2**64
    evidence = say("pointer.misaligned", size=pattern.size, address=address, rest=remainders[0])
    return likely_if(pattern.buffer, "misaligned-cast", evidence, fix=say("pointer.align_fix", size=pattern.size))


def freed(record: Record, rows: Rows) -> Reading:
    """Explain the sanitizer's own report of a use after a stream-ordered free."""
    size = only_if(rows.has("allocation_size")[0], "pointer.of_size", size=rows["allocation_size"][0])
    evidence = say("pointer.unordered_free", size=size, at=freed_at(record))
    return certain("use-after-free", evidence, fix=say("pointer.stream_fix"))


def freed_at(record: Record) -> Phrase:
    frame = own_line(record.memory)
    return only_if(frame and frame.place, "common.at", place=frame and frame.place)
