"""Recordings, and ways to load text."""

import gzip
import os
import sys
from pathlib import Path

import psutil

from warplens import Results
from warplens.loading import Pasted, read_study
from warplens.resources import SAMPLES

RECORDED = Path(__file__).parent / "data/recorded"
BANNER = "========= COMPUTE-SANITIZER\n"
CLEAN = BANNER + "========= ERROR SUMMARY: 0 errors\n"


def path(name):
    """A sample by its program's name, or a recorded log."""
    samples = {sample.name.partition(".")[0]: sample for sample in SAMPLES.values()}
    return samples.get(name) or RECORDED / f"{name}.log.gz"


def text(name):
    data = path(name).read_bytes()
    return (gzip.decompress(data) if path(name).suffix == ".gz" else data).decode()


def study(*texts):
    return read_study([Pasted(part, f"text {index + 1}") for index, part in enumerate(texts)], keep_text=True)


def read(*texts):
    return Results(study(*texts)).to_dict()


def marked(lines):
    return "".join(f"========= {line}\n" for line in lines.strip("\n").split("\n"))


def gist(result):
    """All but where in which file it stood."""
    moved = ("log_line", "log_end", "rank", "record")
    reports = [{key: value for key, value in report.items() if key not in moved} for report in result["reports"]]
    findings = [finding | {"fingerprint": None} for finding in result["findings"]]  # it depends on the source beside it
    return result["verdict"], findings, reports


def has(row, **wanted):
    found = {key: row[key] for key in wanted}
    assert found == wanted, found


def replay(how, name, *arguments):
    """The command of a program for the `checker` fixture."""
    return [
        sys.executable,
        str(Path(__file__).parent / "runners/replay.py"),
        how,
        str(path(name)),
        *map(str, arguments),
    ]


def processes_with(word):
    return [
        p for p in psutil.process_iter(["cmdline"]) if str(word) in (p.info["cmdline"] or ()) and p.pid != os.getpid()
    ]
