"""The record of a `warplens run` or `warplens check`, kept beside its logs. docs/running.md describes the folder."""

import json
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Self

from warplens.model.errors import InputError

NAME = "warplens-run.json"
FORMAT = 2  # which adds the harness; a folder without it is still written as 1
TOOLS = ("memcheck", "racecheck", "initcheck", "synccheck")
HARNESS = "harness"  # in the place of a tool


class Ending(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    EXITED = "exited"
    TIMED_OUT = "timed-out"
    STOPPED = "stopped"
    FLOODED = "flooded"
    FAILED = "failed"  # to start, or to stay connected


@dataclass
class Check:
    """One tool's run of the program, and how it ended."""

    tool: str
    command: str = ""
    ending: Ending = Ending.WAITING
    status: int | None = None
    message: str = ""

    @property
    def doubt(self) -> str | None:
        """Why this check cannot vouch for the program."""
        if self.ending is Ending.EXITED and self.status:
            how = f"was killed by signal {-self.status}" if self.status < 0 else f"exited with status {self.status}"
            return f"The program {how}." if self.tool == HARNESS else f"The {self.tool} run {how}."
        name = "The harness" if self.tool == HARNESS else self.tool
        return {
            Ending.WAITING: f"{name} has not run.",
            Ending.RUNNING: f"{name} has not finished.",
            Ending.TIMED_OUT: f"{name} timed out after {self.message}.",
            Ending.STOPPED: f"{name} was stopped.",
            Ending.FLOODED: f"{name} was stopped after {self.message}; --limit sets how many.",
            Ending.FAILED: self.message,
        }.get(self.ending)


@dataclass
class Manifest:
    program: list[str]
    checks: list[Check]
    host: str | None = None
    facts: dict[str, str] = field(default_factory=dict)

    def dumps(self) -> str:
        return json.dumps({"format": FORMAT if self.checks[0].tool == HARNESS else 1, **asdict(self)}, indent=1) + "\n"

    @classmethod
    def loads(cls, data: bytes) -> Self:
        try:
            fields = json.loads(data)
            if fields["format"] > FORMAT:
                raise InputError(f"its {NAME} is from a newer warplens (format {fields['format']}); upgrade to open it")
            checks = [
                Check(
                    HARNESS if c["tool"] == HARNESS else TOOLS[TOOLS.index(c["tool"])],
                    str(c["command"]),
                    Ending(c["ending"]),
                    c["status"] and int(c["status"]),
                    str(c["message"]),
                )
                for c in fields["checks"]
            ]
            facts = {str(name): str(text) for name, text in fields["facts"].items()}
            return cls([str(word) for word in fields["program"]], checks, fields["host"], facts)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(
                f"its {NAME} is damaged ({error!r}); the .log files can be opened by themselves"
            ) from error
