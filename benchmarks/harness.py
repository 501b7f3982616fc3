"""The harness's slowdown beside compute-sanitizer's. Needs a GPU and PyCUDA. Arguments choose rows by their names."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

PROGRAM = str(Path(__file__).parent / "kernels/launch.py")
TOOLS = ("memcheck", "racecheck", "initcheck", "all")
Times = dict[str, list[float]]


def run(command: list[str], environment: dict[str, str]) -> tuple[Times, float]:
    """Fails unless the checker finds nothing."""
    began = time.perf_counter()
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    seconds, said = time.perf_counter() - began, done.stdout + done.stderr
    if done.returncode:
        sys.exit(said)
    return json.loads(said.partition("times ")[2].partition("\n")[0]), seconds


def measure(name: str, folder: Path) -> tuple[Times, list[float]]:
    """Kernel and call times; and the whole command's with one launch of each kernel, with a cold cache and a warm."""
    checker, _, tool = name.partition(" ")
    environment, seconds = {"XDG_CACHE_HOME": str(folder / "cache")}, []
    is_slow = name == "sanitizer racecheck"
    for index, count in enumerate((1,) if is_slow else (1, 1, 3 if checker == "sanitizer" else 30)):
        logs = folder / str(index)
        start = {
            "unchecked": [sys.executable],
            "sanitizer": ["compute-sanitizer", "--error-exitcode", "1", "--tool", tool, sys.executable],
            "harness": [sys.executable, "-m", "warplens", "check", "--tool", tool, "--logs", str(logs)],
        }[checker]
        times, taken = run([*start, PROGRAM, str(count)], environment)
        seconds.append(taken)
    if checker == "harness":  # the program's own events would count the harness's work on the host too
        for line in map(json.loads, (logs / "harness.log").read_text().splitlines()):
            if "fastest_ms" in line:
                own = times[line["launch"]["kernel"]]
                own[0] = min(own[0], line["fastest_ms"])
    return times, seconds[:2]


def main() -> None:
    names = sys.argv[1:] or [*(f"harness {tool}" for tool in TOOLS), "sanitizer memcheck", "sanitizer racecheck"]
    plain: Times = {}
    for name in ["unchecked", *names]:
        with tempfile.TemporaryDirectory() as folder:
            times, seconds = measure(name, Path(folder))
        if not plain:
            plain = times
            print("| |", " | ".join(plain), "| Geometric mean | Worst | By whole calls | Command, s |")
        ratios, calls = ([times[kernel][k] / plain[kernel][k] for kernel in plain] for k in (0, 1))
        cells = [f"{times[kernel][0]:.3g}" for kernel in plain]
        cells += [f"{ratio:,.2f}×" for ratio in (geometric_mean(ratios), max(ratios), geometric_mean(calls))]
        print(f"| {name} |", " | ".join(cells), "|", ", ".join(f"{taken:.1f}" for taken in seconds), "|", flush=True)


if __name__ == "__main__":
    main()
