"""These modules say why a finding happened, from its reports alone.

A rule is a pure function. It gives a `Reading`, which is a cause or a remark with its figures, or None if it has
nothing to say. Its sentences are in resources/causes.toml. Names of files, kernels and variables are never evidence.
"""

from collections.abc import Callable, Sequence

from warplens.analysis.causes import (
    failed_calls,
    observed,
    overruns,
    pointers,
    scatter,
    shared_memory,
    single_address,
    stack,
    synchronization,
    uninitialized,
    unnamed_buffer,
    wording,
)
from warplens.analysis.causes.pattern_splitting import find_patterns
from warplens.analysis.causes.readings import Reading, remark, say
from warplens.analysis.platform.ownership import respect_ownership
from warplens.model.access_patterns import Pattern
from warplens.model.findings import Confidence, Finding
from warplens.model.fingerprints import POSSIBLE, UNEXPLAINED
from warplens.model.kinds import CALL_ERRORS, Kind
from warplens.model.rows import Rows
from warplens.model.study import Study

CauseRule = Callable[[Pattern], Reading | None]

# The first rule that has something to say decides.
_GLOBAL: list[CauseRule] = [
    pointers.null_pointer,
    pointers.wrapped_index,
    pointers.host_pointer,
    pointers.freed_neighbour,
    pointers.negative_index,
    pointers.stale_pointer,
    single_address.vector_across_the_end,
    single_address.one_past_the_end,
    overruns.overrun,
    unnamed_buffer.negative_index,
    unnamed_buffer.wrapped_index,
    unnamed_buffer.lone_thread,
    unnamed_buffer.overrun,
    unnamed_buffer.tail_of_a_block,
    scatter.grid_stride_loop,
    scatter.data_dependent,
    scatter.describe,
]
_RULES: dict[tuple[Kind, str | None], list[CauseRule]] = {
    (Kind.OUT_OF_BOUNDS, "global"): _GLOBAL,
    (Kind.OUT_OF_BOUNDS, "shared"): [shared_memory.overrun, scatter.describe],
    (Kind.OUT_OF_BOUNDS, "local"): [scatter.describe],
    **{(Kind.MISALIGNED, space): [pointers.misaligned_cast] for space in ("global", "shared", "local")},
    **{(Kind.UNINITIALIZED, space): [uninitialized.in_kernel, scatter.describe] for space in ("global", "shared")},
}
# The harness knows the buffer, so it needs no rule that guesses where a pointer came from.
_GUESSES_AT_POINTERS = (pointers.null_pointer, pointers.host_pointer, pointers.freed_neighbour, pointers.stale_pointer)
_IN_KNOWN_BUFFER = [rule for rule in _GLOBAL if rule not in _GUESSES_AT_POINTERS]
_IN_SMALL_ARRAY: list[CauseRule] = [
    pointers.wrapped_index,
    pointers.negative_index,
    single_address.one_past_the_end,
    observed.past_the_end,
    scatter.describe,
]
_UNWRITTEN: list[CauseRule] = [uninitialized.in_known_buffer, scatter.describe]
_EXACT_RULES: dict[tuple[Kind, str | None], list[CauseRule]] = {
    (Kind.OUT_OF_BOUNDS, "global"): _IN_KNOWN_BUFFER,
    (Kind.OUT_OF_BOUNDS, "shared"): [shared_memory.overrun_of_known_array, *_IN_SMALL_ARRAY],
    **{(Kind.OUT_OF_BOUNDS, space): _IN_SMALL_ARRAY for space in ("local", "constant")},
    (Kind.MISALIGNED, "constant"): [pointers.misaligned_cast],
    (Kind.USE_AFTER_FREE, "global"): [scatter.describe],
    **{(Kind.UNINITIALIZED, space): _UNWRITTEN for space in ("global", "shared")},
}


def diagnose(study: Study, finding: Finding, rows: Rows) -> None:
    """Set the finding's cause, remarks and pattern, given its own rows."""
    record, sort = finding.record, (finding.kind, finding.record.space)
    is_exact = study.runs[finding.runs[0]].is_from_harness and rows.has("allocation").all()
    patterns: list[Pattern] = []
    if rules := (is_exact and _EXACT_RULES.get(sort)) or _RULES.get(sort):
        patterns = find_patterns(study, finding, rows)
        readings = [next(filter(None, (rule(pattern) for rule in rules)), None) for pattern in patterns]
        finding.pattern = _pattern_to_draw(patterns, readings)
    else:
        readings = [_from_records(study, finding, rows)]
    stated = observed.stated(record) or uninitialized.partly_unwritten(finding.own_records or [record], readings)
    if stated:
        readings, patterns = [stated], []
    _conclude(finding, readings, patterns)
    respect_ownership(finding)


def _pattern_to_draw(patterns: Sequence[Pattern], readings: Sequence[Reading | None]) -> Pattern | None:
    """Return the first pattern that has a cause, or else the largest, with what its reading gives the pictures."""
    if not patterns:
        return None
    index = next((index for index, reading in enumerate(readings) if reading and reading.cause), 0)
    pattern, reading = patterns[index], readings[index]
    if reading:
        pattern.layout, pattern.meant = reading.layout, reading.meant
    return pattern


def _conclude(finding: Finding, readings: Sequence[Reading | None], patterns: Sequence[Pattern]) -> None:
    """Put the readings into words. The patterns are what they are of, if they are of any."""
    found = [reading for reading in readings if reading]
    causes = {reading.cause: reading for reading in reversed(found) if reading.cause}
    rest = [pair for pair in zip(patterns, readings, strict=False) if not (pair[1] and pair[1].cause)]
    unexplained = sum(len(pattern.rows) for pattern, _ in rest if pattern.complete)
    stale = [said for pattern, said in rest if said and pattern.starts_elsewhere and not pattern.is_exact][:1]
    words = {_fingerprint_word(reading) for reading in found if reading.cause}
    finding.readings = frozenset(words | {UNEXPLAINED} if unexplained or stale else words)
    finding.is_mixed = len(causes) + len(stale) > 1
    framework = wording.framework_of(finding.record)
    remarks = found[:1]
    if finding.is_mixed:
        remarks = [remark(say("mixed.some", cause=name), *reading.evidence) for name, reading in causes.items()]
        remarks += [remark(say("mixed.others"), *reading.evidence) for reading in stale]
    elif causes:
        (reading,) = causes.values()
        if unexplained:
            reading = reading.adding(say("mixed.unexplained", count=unexplained))
        finding.cause, remarks = wording.cause_of(reading, framework), []
    finding.remarks += [wording.evidence_of(reading, framework) for reading in remarks]


def _fingerprint_word(reading: Reading) -> str:
    return f"{reading.cause}{POSSIBLE}" if reading.confidence is Confidence.POSSIBLE else str(reading.cause)


def _from_records(study: Study, finding: Finding, rows: Rows) -> Reading | None:
    record = finding.record
    if record.reason and finding.kind is Kind.RACE:
        patterns = find_patterns(study, finding, rows) if record.space != "shared" else []
        is_computed = all(pattern.fit for pattern in patterns)
        return observed.races([own for own in finding.own_records if own.reason], is_computed)
    if record.reason:
        return None
    match finding.kind:
        case Kind.RACE:
            return synchronization.race(rows, study.records, [study.runs[run] for run in finding.runs])
        case Kind.BARRIER:
            return synchronization.barrier(record, rows)
        case Kind.UNINITIALIZED:
            return uninitialized.in_copy(rows)
        case Kind.USE_AFTER_FREE:
            return pointers.freed(record, rows)
        case Kind.HARDWARE_EXCEPTION if "stack overflow" in record.message.lower():
            return stack.overflow(record)
        case kind if kind in CALL_ERRORS:
            return failed_calls.failed_call(study, finding)
    return None
