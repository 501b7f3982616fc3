"""Time and memory from file to findings, against what users do today.

usage: parse.py [REPORTS ...]      (default: 100000 1000000)
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from make_log import BUGS, write_log

ROUNDS = 5
GREP = ["sh", "-c", "grep '=     at ' \"$0\" | sort | uniq -c"]
LOAD = """
import resource, sys, time, pandas
from warplens import load
start = time.perf_counter()
results = load(sys.argv[1])
findings, reports = len(results.findings), len(results.reports)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024, findings, reports)
"""


def timed(command: list[str], status: int = 0) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (status, "")
    return time.perf_counter() - start, done.stdout


def measure(reports: int) -> None:
    grep, load, whole, peak = [], [], [], 0
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "big.log")
        write_log(log, reports)
        for _ in range(ROUNDS):
            grep.append(timed([*GREP, str(log)])[0])
            whole.append(timed([sys.executable, "-m", "warplens", "report", str(log)], status=1)[0])
            output = timed([sys.executable, "-c", LOAD, str(log)])[1]
            inner, memory, findings, rows = output.split()
            assert (int(findings), int(rows)) == (len(BUGS), reports)
            load.append(float(inner))
            peak = max(peak, int(memory))
        size = log.stat().st_size
    base, inside, process = map(statistics.median, (grep, load, whole))
    print(
        f"{reports:>10,} reports, {size / 1e6:,.0f} MB: grep {base:.2f} s; load {inside:.2f} s ({inside / base:.1f}x);"
        f" warplens report {process:.2f} s ({process / base:.1f}x); peak {peak / 1e6:,.0f} MB"
    )


if __name__ == "__main__":
    for count in sys.argv[1:] or (100_000, 1_000_000):
        measure(int(count))
