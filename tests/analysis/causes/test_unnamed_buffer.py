"""Overruns in logs that name no allocation."""

import pytest

from analysis.causes import faults
from support import study, text


def cause_without_lines(name, *phrases):
    lines = text(name).splitlines(keepends=True)
    (finding,) = study("".join(line for line in lines if not any(phrase in line for phrase in phrases))).findings
    return finding.cause


def test_a_recorded_overrun_keeps_its_cause_but_only_as_possible():
    cause = cause_without_lines("bytes_not_elements.full", "nearest allocation")
    assert (cause.name, cause.confidence) == ("bytes-for-elements", "possible")
    assert "names no allocation" in cause.evidence and "holds 100 elements of 4 bytes" in cause.evidence


def test_no_buffer_is_inferred_from_a_part_of_the_reports():
    assert cause_without_lines("bytes_not_elements.full", "nearest allocation", "ERROR SUMMARY") is None


@pytest.mark.parametrize(
    "bug",
    [
        faults.negative_index,
        faults.off_by_one,
        faults.neighbour_in_grid_stride_loop,
        faults.index_overflow,
        faults.wrong_sizeof,
        faults.sizeof_pointer_for_struct,
        faults.wrong_stride_1d,
        faults.missing_guard_2d,
        faults.wrong_stride_2d,
        faults.missing_guard_3d,
    ],
)
def test_a_good_share_of_simulated_faults_get_their_cause(bug):
    right = 0
    for seed in range(20):
        fault, log = faults.generate(bug, "no allocation", seed)
        cause = study(log).findings[0].cause
        assert cause is None or (cause.name in fault.causes and cause.confidence == "possible")
        right += cause is not None
    assert right >= 5
