"""This script runs `warplens fix --apply` on the forty programs of tests/data/fixes/projects. It needs a GPU.

A program that is mended must print what its correct version prints. Arguments choose programs by their names.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import NamedTuple

DATA = Path(__file__).parents[1] / "tests/data/fixes"
ANSWERS = tomllib.loads((DATA / "projects.toml").read_text("utf-8"))
BUILD = "nvcc -lineinfo -arch=sm_90 *.cu -o app"
AT_ONCE = 8


class Result(NamedTuple):
    causes: set[str]
    outcomes: list[str]
    is_mended: bool
    has_right_output: bool
    seconds: float


def output_of(folder: Path) -> str | None:
    """Return what a program prints, or None if it fails."""
    command = [sys.executable, "main.py"] if (folder / "main.py").exists() else ["sh", "-c", f"{BUILD} && ./app"]
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True)
    return None if done.returncode else done.stdout


def try_project(name: str, scratch: Path) -> Result:
    folder = shutil.copytree(DATA / "projects" / name, scratch / name, ignore=shutil.ignore_patterns("*.log.gz"))
    correct = shutil.copytree(folder, scratch / f"{name}-correct")
    subprocess.run(["git", "apply", DATA / f"corrections/{name}.diff"], cwd=correct, check=True)
    program = ["--", "main.py"]
    if not (folder / "main.py").exists():
        subprocess.run(BUILD, shell=True, cwd=folder, check=True)
        program = ["--build", BUILD, "--", "./app"]
    export, start = scratch / f"{name}.json", time.perf_counter()
    command = [sys.executable, "-m", "warplens", "fix", "--apply", "--tool", ANSWERS[name]["tool"], "-o", str(export)]
    done = subprocess.run([*command, *program], cwd=folder, capture_output=True)
    seconds, found = time.perf_counter() - start, json.loads(export.read_text("utf-8"))
    causes = {finding["cause"]["name"] for finding in found["findings"] if finding["cause"]}
    outcomes = [patch["outcome"] for patch in found["patches"] if patch["outcome"]]
    expected = output_of(correct) if "verified" in outcomes else None
    has_right_output = expected is not None and output_of(folder) == expected
    return Result(causes, outcomes, bool(outcomes) and not done.returncode, has_right_output, seconds)


def main() -> None:
    names, results = sys.argv[1:] or list(ANSWERS), {}
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(AT_ONCE) as pool:
        for name, result in zip(names, pool.map(lambda name: try_project(name, Path(scratch)), names), strict=True):
            print(name, result, flush=True)
            results[name] = result
    wrong = [name for name, result in results.items() if not result.causes <= set(ANSWERS[name]["causes"])]
    mended = [result for result in results.values() if result.is_mended]
    changed = [
        name for name, result in results.items() if "verified" in result.outcomes and not result.has_right_output
    ]
    print("The right cause:", sum(bool(result.causes) for name, result in results.items() if name not in wrong))
    print("A wrong cause:", len(wrong), *wrong)
    print("Mended by verified patches:", len(mended))
    print("A verified patch with another output than the correct version's:", len(changed), *changed)
    if mended:
        print(f"The whole command, median of the mended: {median(result.seconds for result in mended):.1f} s")


if __name__ == "__main__":
    main()
