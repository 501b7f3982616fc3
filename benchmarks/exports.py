"""Time and size of each export, as the whole command.

usage: exports.py [REPORTS]      (default: 1000000)
"""

import sys
import tempfile
from pathlib import Path

from make_log import write_log
from parse import timed

SUMMARIES = ["txt", "html", "md", "sarif", "xml", "json", "warplens"]
TABLES = ["parquet", "csv", "xlsx"]


def report(*words: object, status: int = 1) -> float:
    return timed([sys.executable, "-m", "warplens", "report", *map(str, words)], status)[0]


def main(reports: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "big.log")
        write_log(log, reports)
        Path(folder, "solver.cu").write_text("".join(f"line({number});\n" for number in range(50)))
        Path(folder, ".git").mkdir()
        for suffix in SUMMARIES + TABLES:
            out = log.with_suffix(f".{suffix}")
            seconds = report(log, "-o", out, *(["--table", "reports"] if suffix in TABLES else []))
            print(f"{suffix:>8}: {seconds:6.1f} s, {out.stat().st_size / 1e6:9.3f} MB", flush=True)
        print(f"opening the saved file: {report(log.with_suffix('.warplens')):.1f} s")
        print(f"with the JSON as baseline: {report(log, '--baseline', log.with_suffix('.json'), status=0):.1f} s")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
