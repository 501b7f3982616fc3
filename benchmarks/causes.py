"""This script counts how often simulated faults get the right cause, none, or a wrong one.

usage: causes.py [SEEDS [FIRST_SEED]]      (default: 100 seeds, from 0)
"""

import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from warplens.inputs.log_sources import Pasted
from warplens.inputs.pipeline import build_study
from warplens.inputs.study_options import StudyOptions

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from analysis.causes import faults


def judge(bug: Callable[..., object], condition: str, seed: int) -> str:
    """Return whether one simulated fault gets the "right" cause, "none" or a "wrong" one, and print a wrong one."""
    fault, log = faults.generate(bug, condition, seed)
    cause = build_study([Pasted(log)], StudyOptions(find_sources=False)).findings[0].cause
    if not cause:
        return "none"
    if cause.name in fault.causes:
        return "right"
    print(f"WRONG {bug.__name__}, {condition}, seed {seed}: {cause}", file=sys.stderr)
    return "wrong"


def main(seeds: int = 100, first: int = 0) -> None:
    totals: Counter[str] = Counter()
    print(f"named, of {seeds}".ljust(30), *(f"{condition:>14}" for condition in faults.CONDITIONS))
    for bug in faults.BUGS:
        cells = []
        for condition in faults.CONDITIONS:
            outcomes = Counter(judge(bug, condition, seed) for seed in range(first, first + seeds))
            cells.append(f"{outcomes['right']:14}")
            totals += outcomes
        print(f"{bug.__name__:30}", *cells)
    print(", ".join(f"{totals[outcome]:,} {outcome}" for outcome in ("right", "none", "wrong")))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
