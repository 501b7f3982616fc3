"""`warplens fix`, with a stand-in for the checker and a build that decides which log the program will give."""

import json
import os
import subprocess

import pytest

from analysis.repairs.projects import project
from support import BANNER, CLEAN, call, marked, needs_posix, text

pytestmark = needs_posix  # The program and its build are shell scripts.

GUARD = "if (tid >= count) return;"
BUILD = f"grep -q '{GUARD}' saxpy.cu && cp after.log result.log"


@pytest.fixture
def folder(tmp_path, monkeypatch, checker):
    """A project whose program writes result.log as the checker's log. At first that shows the fault."""
    folder = tmp_path / "my project"
    log = project(folder, "saxpy")
    (folder / "result.log").write_bytes(subprocess.check_output(["gzip", "-dc", log]))
    (folder / "after.log").write_text(clean_run_of("saxpy"))
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/compute-sanitizer").symlink_to(checker)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.chdir(folder)
    (folder / "app").write_text('#!/bin/sh\ncat result.log > "$LOG"\n')
    (folder / "app").chmod(0o755)
    return folder


def clean_run_of(kernel):
    lines = text("missing_guard.launches").splitlines(keepends=True)
    launch = "".join(lines[: next(index for index, line in enumerate(lines) if "Invalid" in line)])
    return launch.replace("4fill", f"{len(kernel)}{kernel}") + marked("ERROR SUMMARY: 1 error")


def fix(capsys, *options, build=BUILD):
    return call(capsys, "fix", "--use-sanitizer", "--build", build, *options, "--", "./app")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_output_for_logs_is_one_diff_that_git_and_patch_take(tmp_path, monkeypatch, capsys):
    logs = [project(tmp_path, name) for name in ("saxpy", "transpose", "lookup")]
    monkeypatch.chdir(tmp_path)
    before = contents(tmp_path)
    status, out, _ = call(capsys, "fix", *logs)
    assert (status, contents(tmp_path)) == (1, before)
    assert "# Alternative: Make the 2 arrays larger." in out and "# Fix: Check the values that `ids[i]` reads" in out
    subprocess.run(["git", "apply", "--check", "-"], input=out.encode(), check=True)
    subprocess.run(["patch", "-p1", "--quiet"], input=out.encode(), check=True)
    assert GUARD in (tmp_path / "saxpy.cu").read_text() and "(n + 255)" not in (tmp_path / "saxpy.cu").read_text()
    assert "c * rows + r" in (tmp_path / "transpose.cu").read_text()


def test_a_patch_from_a_log_is_applied_as_unverified(folder, capsys):
    status, _, err = call(capsys, "fix", "--apply", "saxpy.log.gz")
    assert status == 1 and "applied 1 unverified patch to saxpy.cu" in err
    assert GUARD in (folder / "saxpy.cu").read_text()


def test_a_patch_is_verified_in_a_copy(folder, capsys, tmp_path):
    before = contents(folder)
    status, out, _ = fix(capsys, "-o", tmp_path / "out.json")
    assert (status, contents(folder)) == (1, before)
    assert "# Verified: The patched program ran to its end" in out and f"+    {GUARD}" in out
    patches = json.loads((tmp_path / "out.json").read_text())["patches"]
    assert [patch["outcome"] for patch in patches] == ["verified", None]


def test_a_verified_patch_is_applied_if_asked(folder, capsys):
    assert fix(capsys, "--apply")[0] == 0
    assert GUARD in (folder / "saxpy.cu").read_text()


@pytest.mark.parametrize("is_gone", [True, False])
def test_a_failed_copy_counts_as_mended_only_if_the_patch_ends_it_too(folder, capsys, is_gone):
    copy = marked(
        'Program hit cudaErrorInvalidValue (error 1) due to "invalid argument" on CUDA API call to cudaMemcpy.'
    )
    for name in ["result.log"] if is_gone else ["result.log", "after.log"]:
        before, summary, count = (folder / name).read_text().replace(BANNER, BANNER + copy).rpartition("SUMMARY: ")
        (folder / name).write_text(f"{before}{summary}{int(count.split()[0]) + 1} errors\n")
    status, out, _ = fix(capsys, "--apply")
    assert (status, "Also gone" in " ".join(out.replace("#", "").split())) == (0 if is_gone else 1, is_gone)
    assert GUARD in (folder / "saxpy.cu").read_text()


@pytest.mark.parametrize(
    ("after", "words"),
    [
        (None, "still has"),
        (clean_run_of("other"), "did not launch saxpy"),
        (BANNER, "not complete"),
        (text("null_pointer"), "has another"),
    ],
    ids=["still there", "kernel not run", "cut off", "new finding"],
)
def test_no_other_outcome_is_verified_or_applied(folder, capsys, after, words):
    (folder / "after.log").write_text(after or (folder / "result.log").read_text())
    before = contents(folder)
    status, out, err = fix(capsys, "--apply")
    assert (status, contents(folder)) == (1, before)
    assert words in " ".join(out.replace("#", "").split()) and "# Verified" not in out and "nothing was changed" in err
    assert all(line.startswith("#") for line in out.splitlines())


def test_a_failed_build_shows_its_output(folder, capsys):
    out = fix(capsys, build="echo 'saxpy.cu(7): error: no such thing'; exit 4")[1]
    assert "The build ended with status 4." in out and "#   | saxpy.cu(7): error: no such thing" in out


def test_a_file_that_changed_meanwhile_is_left_alone(folder, capsys):
    status, _, err = fix(capsys, "--apply", build=f"{BUILD}; cd /; echo // >> '{folder.parent}'/'my project'/saxpy.cu")
    assert status == 2 and "saxpy.cu has changed since it was read" in err
    assert GUARD not in (folder / "saxpy.cu").read_text()


def test_a_clean_program_needs_no_patch(folder, capsys):
    (folder / "result.log").write_text(CLEAN)
    status, out, _ = fix(capsys)
    assert status == 0 and out.startswith("# Clean")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--", "./app"], "needs the command that builds ./app"),
        (["--tool", "racecheck", "saxpy.log.gz"], "put `--` before its name"),
        (["--use-sanitizer", "--", "saxpy.cu"], "only the harness can launch a kernel file"),
    ],
)
def test_a_wrong_call_is_refused_before_anything_runs(folder, capsys, words, message):
    status, out, err = call(capsys, "fix", *words)
    assert (status, out) == (2, "") and message in err
