"""This module compares the check of a patched program with the check before, and says what that proves."""

import difflib
from collections.abc import Sequence

from warplens.model.findings import Finding
from warplens.model.kinds import FATAL
from warplens.model.names import base_name, listed
from warplens.model.patches import Edit, Outcome, Verification, edited_files
from warplens.model.study import Study

_VERIFIED = (
    "The patched program ran to its end, and the finding is gone with nothing new in its place. That proves the fault"
    " gone on this input, not that the result is right."
)


def judge(before: Study, mended: Sequence[Finding], edits: Sequence[Edit], after: Study) -> Verification:
    """Return what `after` shows of the findings that the edits were to mend. Whether a kernel ran is asked apart."""
    moved = _moved_lines(edits)
    expected = {_place(finding, moved) for finding in before.findings if not any(finding is own for own in mended)}
    unexpected = [finding for finding in after.findings if _place(finding, {}) not in expected]
    sorts = {(finding.kind, finding.kernel) for finding in mended}
    for finding in unexpected:
        if (finding.kind, finding.kernel) in sorts:
            return Verification(Outcome.STILL_THERE, f"The patched program still has {_described(finding)}.")
    if unexpected:
        new = listed(map(_described, unexpected), 3, "; ")
        text = f"The finding is gone, but the patched program has another, which the first may have hidden: {new}."
        return Verification(Outcome.NEW_FINDINGS, text)
    if gap := _gap(after):
        return Verification(Outcome.INCOMPLETE, f"The check of the patched program is not complete. {gap}")
    gone = _host_faults_gone(before, after, moved)
    text = f"{_VERIFIED} Also gone: {listed(map(_described, gone), 3, '; ')}." if gone else _VERIFIED
    return Verification(Outcome.VERIFIED, text, also_gone=frozenset(finding.id for finding in gone))


def doubt_about_reproduction(mended: Sequence[Finding], unpatched: Study) -> Verification | None:
    """Return None if the check of the unpatched program has each finding, so that its absence will mean something."""
    shown = {(finding.kind, finding.kernel) for finding in unpatched.findings}
    if all((finding.kind, finding.kernel) in shown for finding in mended):
        return None
    reason = _gap(unpatched) or "Use the input, the checker and the tool that showed it."
    return Verification(Outcome.INCOMPLETE, f"This check does not show the finding even without the patch. {reason}")


def launched_kernels(study: Study) -> set[str]:
    """Return the kernels that the logs list as launched and checked. Older sanitizers list none."""
    return {launch.kernel for run in study.runs for launch in run.launches if launch.kernel and not launch.filtered}


def _host_faults_gone(before: Study, after: Study, moved: dict[tuple[str, int], int]) -> list[Finding]:
    """Return the host's findings that have no patch of their own, and that the patched program no longer has.

    A buffer that is too small, for one, shows both in the kernel and in the host's copy of the result.
    """
    left = {_place(finding, {}) for finding in after.findings}
    of_host = [finding for finding in before.findings if not finding.record.device and not finding.patches]
    return [finding for finding in of_host if _place(finding, moved) not in left]


def _described(finding: Finding) -> str:
    return f"{finding.title} ({finding.where})" if finding.where else finding.title


def _gap(study: Study) -> str | None:
    """Return why the check cannot vouch for the whole program, if it cannot."""
    for run in study.runs:
        if run.doubts:
            return run.doubts[0].text
        if not run.checked:
            return "No checker watched it."
        if run.exit_status:
            return f"The program ended with status {run.exit_status}."
    for finding in study.findings:
        if finding.kind in FATAL and not all(run.is_from_harness for run in study.runs_of(finding)):
            return f"Another fault stops it: {_described(finding)}."
    if not all(run.has_all_reports or run.is_from_harness for run in study.runs):
        return "The checker did not print all of its reports."
    return None


def _place(finding: Finding, moved: dict[tuple[str, int], int]) -> tuple[object, ...]:
    file = base_name(finding.location.file or "")
    line = finding.location.line or 0
    return finding.kind, finding.kernel, finding.record.cuda_error, file, moved.get((file, line), line)


def _moved_lines(edits: Sequence[Edit]) -> dict[tuple[str, int], int]:
    """Return the new number of each line of the edited files, by the file's name and the old number."""
    moved: dict[tuple[str, int], int] = {}
    for file, data in edited_files(edits).items():
        old, new = ([line.strip() for line in text.split(b"\n")] for text in (file.data, data))
        for _, start, end, new_start, _ in difflib.SequenceMatcher(None, old, new).get_opcodes():
            moved |= {(file.path.name, line + 1): line - start + new_start + 1 for line in range(start, end)}
    return moved
