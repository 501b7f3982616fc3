"""A patch is a change to the user's source that should mend a finding. A verification says whether it did."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path


@dataclass(frozen=True)
class SourceText:
    """This is a source file as it was when it was read."""

    path: Path  # absolute
    name: str  # what a diff calls it: its path in the project
    data: bytes = field(repr=False)  # as on disk, except that UTF-16 is turned into UTF-8
    wide_encoding: str | None = None  # "utf-16-le" or "utf-16-be", if that is the encoding on disk

    def on_disk(self, data: bytes) -> bytes:
        """Return a version of this file's data in the file's own encoding."""
        return data.decode().encode(self.wide_encoding) if self.wide_encoding else data

    def position(self, offset: int) -> tuple[int, int]:
        """Return the line (from 1) and the column (in characters, from 0) of a byte of the data."""
        start = self.data.rfind(b"\n", 0, offset) + 1
        return self.data.count(b"\n", 0, start) + 1, len(self.data[start:offset].decode("utf-8-sig", "replace"))


@dataclass(frozen=True)
class Edit:
    """An edit replaces the bytes from `start` up to `end` of a file's data. If the two are equal, it inserts."""

    file: SourceText
    start: int
    end: int
    text: bytes

    def overlaps(self, other: "Edit") -> bool:
        """Return whether the two cannot both be made. The same edit twice is made once."""
        if self == other or self.file.path != other.file.path:
            return False
        return self.start == other.start or (self.start < other.end and other.start < self.end)


class Outcome(StrEnum):
    """An outcome says how a patch fared when a patched copy of the project was built and checked."""

    VERIFIED = "verified"
    BUILD_FAILED = "build-failed"
    INCOMPLETE = "incomplete"  # the second check cannot vouch for the whole program
    STILL_THERE = "still-there"
    KERNEL_NOT_RUN = "kernel-not-run"
    NEW_FINDINGS = "new-findings"


@dataclass(frozen=True)
class Verification:
    outcome: Outcome
    text: str  # one or two sentences for the user
    output: str = ""  # what the build printed if it failed, and else what the patched program printed
    also_gone: frozenset[str] = frozenset()  # the ids of findings with no patch of their own that this one mends too


@dataclass
class Patch:
    title: str
    edits: tuple[Edit, ...]
    note: str = ""  # what to weigh before taking it, such as how it differs from the finding's other patch
    verification: Verification | None = None  # None until it has been tried

    @property
    def is_verified(self) -> bool:
        return self.verification is not None and self.verification.outcome is Outcome.VERIFIED

    @cached_property
    def diff(self) -> str:
        """Return the unified diff, for showing. Bytes that are not UTF-8 are replaced; `diff_bytes` keeps them."""
        return diff_bytes(self.edits).decode(errors="replace")


def compatible(patches: Iterable[Patch]) -> list[Patch]:
    """Return the patches that can be applied together: each that neither repeats nor overlaps an earlier one."""
    chosen: list[Patch] = []
    for patch in patches:
        made = [edit for earlier in chosen for edit in earlier.edits]
        is_repeat = all(edit in made for edit in patch.edits)
        if not is_repeat and not any(edit.overlaps(other) for edit in patch.edits for other in made):
            chosen.append(patch)
    return chosen


def edited_files(edits: Iterable[Edit]) -> dict[SourceText, bytes]:
    """Return the data that each file has after the edits, which must not overlap."""
    results: dict[SourceText, bytes] = {}
    for edit in sorted(set(edits), key=lambda edit: (edit.file.name, -edit.start)):
        data = results.get(edit.file, edit.file.data)
        results[edit.file] = data[: edit.start] + edit.text + data[edit.end :]
    return results


def diff_bytes(edits: Sequence[Edit], earlier: Sequence[Edit] = ()) -> bytes:
    """Return the edits as a unified diff that `git apply` and `patch -p1` take, after that of any earlier edits."""
    lines = []
    start = edited_files(earlier)
    for file, data in edited_files([*earlier, *edits]).items():
        name = file.name.encode(errors="surrogateescape")
        before = start.get(file, file.data).splitlines(keepends=True)
        after = data.splitlines(keepends=True)
        for line in difflib.diff_bytes(difflib.unified_diff, before, after, b"a/" + name, b"b/" + name):
            lines.append(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n")
    return b"".join(lines)
