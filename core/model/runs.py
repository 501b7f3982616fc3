"""One checked process, or one log."""

from collections import Counter
from dataclasses import dataclass, field

from warplens.model.kinds import Verdict
from warplens.model.manifest import Ending
from warplens.model.records import Launch, Record
from warplens.model.transcript import Transcript


@dataclass
class Run:
    source: str
    checker: str | None = None
    tool: str | None = None
    rank: int | None = None
    checked: bool | None = None
    errors_stated: int | None = None
    not_printed: int = 0
    missing: int = 0  # printed, says the summary, but not in the log
    reports: int = 0
    race_errors: int = 0
    lossy: bool = False  # reports were lost, and not even counted
    unseen: int = 0  # errors that the summary counts, in a log that shows none
    tangled: bool = False  # processes wrote over each other, so a report may be made of two
    doubts: list[str] = field(default_factory=list)  # why it cannot be called clean
    notes: list[str] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)
    launches: Counter[Launch] = field(default_factory=Counter)
    saved: bool = False  # from XML or a --save file, which may repeat a text log
    merged_with: str | None = None
    # Of a run that warplens started:
    ending: Ending | None = None
    exit_status: int | None = None
    process: str | None = None  # the same for each tool's run of one program and rank
    transcript: Transcript | None = None
    # Of a run under the harness:
    unlisted: Counter[Record] = field(default_factory=Counter)  # counted exactly, but past the limit for their site
    sweep: dict[int, int | None] = field(default_factory=dict)  # the faults at each size; None where it could not run

    @property
    def is_whole(self) -> bool:
        """Whether a thread with no report is sure to have had no fault."""
        return self.errors_stated is not None and not (self.not_printed or self.missing or self.lossy or self.tangled)

    @property
    def verdict(self) -> Verdict:
        if self.reports or self.unseen:
            return Verdict.FAULTS
        return Verdict.CLEAN if self.checked and not self.doubts else Verdict.UNCHECKED
