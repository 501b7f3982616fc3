import pytest

from analysis.causes import faults
from support import study

SEEDS = 8
UNDECIDED = (faults.limit_too_large, faults.freed_neighbour, faults.grid_stride_loop, faults.count_for_vectors)


def named(bug, condition, seed):
    fault, log = faults.generate(bug, condition, seed)
    (finding,) = study(log).findings
    return fault, finding.cause


@pytest.mark.parametrize("condition", faults.CONDITIONS)
@pytest.mark.parametrize("bug", faults.BUGS)
def test_no_generated_fault_gets_a_wrong_cause(bug, condition):
    for seed in range(SEEDS):
        fault, cause = named(bug, condition, seed)
        assert cause is None or cause.name in fault.causes, (seed, cause)


@pytest.mark.parametrize("condition", ["whole", "first 100", "two buffers"])
@pytest.mark.parametrize(
    "bug",
    [bug for bug in faults.BUGS if bug not in UNDECIDED],
)
def test_most_get_the_right_one(bug, condition):
    assert sum(named(bug, condition, seed)[1] is not None for seed in range(SEEDS)) >= SEEDS // 2


@pytest.mark.parametrize(
    "case",
    [
        (faults.wrong_stride_2d, "two buffers", 192),
        (faults.limit_too_large, "launches", 62),
        (faults.limit_too_large, "launches", 269),
        (faults.limit_too_large, "first 100", 302),
        (faults.limit_too_large, "launches", 545),
        (faults.missing_guard_2d, "launches", 328),
        (faults.missing_guard_3d, "first 100", 27),
    ],
)
def test_no_odd_block_size_or_count_is_invented_to_fit_the_reports(case):
    fault, cause = named(*case)
    assert cause is None or cause.name in fault.causes
