"""What is kept of a finding so that it can be known again after its line has moved. Its text is a stored format."""

import re
from dataclasses import dataclass
from typing import Self

POSSIBLE, UNEXPLAINED = ".possible", "other"  # the latter: all of a launch's reports are there, and show no cause
_WORDS = r"([\w,.-]*)"
_TEXT = re.compile(rf"v1/(\w+)/(\d{{0,10}})/{'/'.join([_WORDS] * 7)}")


@dataclass(frozen=True)
class Fingerprint:
    """An empty field is unknown."""

    family: str  # a digest of the kind, kernel, file and error: all of the id but the line
    line: int | None = None
    code: str = ""  # a digest of the source line, then a dot and how many lines below it are the same
    sites: frozenset[str] = frozenset()  # the instructions' offsets
    traits: frozenset[str] = frozenset()  # such as `write4`: a finding that has gained one has gained a bug
    sizes: frozenset[str] = frozenset()  # of the buffers
    causes: frozenset[str] = frozenset()  # names; `NAME.possible`; UNEXPLAINED
    folder: str = ""  # digests, which tell apart the namesakes of two projects
    parameters: str = ""

    def __str__(self) -> str:
        sets = (",".join(sorted(words)) for words in (self.sites, self.traits, self.sizes, self.causes))
        line = "" if self.line is None else str(self.line)
        return "/".join(["v1", self.family, line, self.code, *sets, self.folder, self.parameters])

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := _TEXT.fullmatch(text)):
            raise ValueError(f"{text[:80]!r} is no fingerprint that this warplens knows")
        family, line, code, *sets, folder, parameters = match.groups()
        sites, traits, sizes, causes = (frozenset(filter(None, words.split(","))) for words in sets)
        return cls(family, int(line) if line else None, code, sites, traits, sizes, causes, folder, parameters)
