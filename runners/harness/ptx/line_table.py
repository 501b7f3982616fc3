"""Which source lines each instruction is from."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from warplens.model.frames import Frame, Stack

STRING = r'"(?:[^"\\\n]|\\.)*"'
SECTION = re.compile(r"\.section\s+(\S+)\s*\{([^}]*)\}")
FILE = re.compile(rf"\.file\s+(\d+)\s+({STRING})[^\n]*")
# DWARF as nvcc writes it: an inlined subroutine with its origin, low and high pc, and call file and line. Form 5 is
# two bytes. Any other layout matches nothing, and leaves inlined code with no caller.
_INLINED_FORM = re.compile(r"(\d+) 29 [01] 49 19 17 1 18 1 88 11 89 (11|5) 0 0")
_INLINED = re.compile(r"\.b8 (\d+) \.b32 \d+ \.b64 (\S+) \.b64 (\S+) \.b8 (\d+) \.b8 (\d+)(?= \.b8 (\d+)|)")


class LineTable:
    def __init__(self, text: str) -> None:
        self._files = {number: _path(quoted) for number, quoted in FILE.findall(text)}
        self._strings: dict[str, bytes] = {}
        self._latest: dict[tuple[str, ...], Stack] = {}
        sections = dict(SECTION.findall(text))
        for label, data in re.findall(r"([\w$]+):([^:]*?)(?=[\w$]+:|\Z)", sections.get(".debug_str", "")):
            self._strings[label] = bytes(int(byte) for byte in re.findall(r"(?<![\w.])\d+", data))
        self._calls: dict[str, list[tuple[str, Frame]]] = {}  # by the label at its start: that at its end, and its line
        self._open: list[tuple[str, Frame]] = []  # the outermost first
        self._passed: set[str] = set()
        for start, end, place in _inlined_calls(sections.get(".debug_abbrev", ""), sections.get(".debug_info", "")):
            self._calls.setdefault(start, []).append((end, self._frame("", place)))

    def reach(self, label: str) -> None:
        self._passed.add(label)
        self._open = [call for call in self._open + self._calls.get(label, []) if call[0] not in self._passed]

    def with_callers(self, stack: Stack) -> Stack:
        """With -G, `.loc` does not say where its code was inlined."""
        if not self._open or len(stack) > 1:
            return stack
        *inner, outermost = replace(stack[0], function=None), *(frame for _, frame in reversed(self._open))
        return *inner, replace(outermost, function=stack[0].function)

    def stack(self, directive: str, function: str) -> Stack:
        """`2 73 9, function_name $L__info_string0, inlined_at 1 12 3`. Line 0 is code of no one line."""
        place, *rest = (tuple(part.replace("+", " ").split()) for part in directive.split(","))
        more = {part[0]: part[1:] for part in rest if part}
        outer: Stack = ()
        if caller := more.get("inlined_at"):
            outer = self._latest.get(caller) or (self._frame(function, caller),)
            label, skipped, *_ = (*more.get("function_name", ("",)), "0")
            function = self._strings.get(label, b"")[int(skipped) :].partition(b"\0")[0].decode(errors="replace")
        self._latest[place] = (self._frame(function, place), *outer)
        return self._latest[place] if place[1] != "0" else outer

    def _frame(self, function: str, place: tuple[str, ...]) -> Frame:
        line = int(place[1])
        return Frame(function or None, self._files.get(place[0]) if line else None, line or None)


def _inlined_calls(abbreviations: str, entries: str) -> Iterator[tuple[str, str, tuple[str, str]]]:
    """Each one's first and last label, and the file and line of its call; the outer before the inner."""
    is_wide = {
        code: form == "5" for code, form in _INLINED_FORM.findall(" ".join(abbreviations.replace(".b8", "").split()))
    }
    for code, start, end, file, low, high in _INLINED.findall(" ".join(entries.split())):
        if code in is_wide:
            yield start, end, (file, str(int(low) + 256 * int(high or 0) * is_wide[code]))


def _path(quoted: str) -> str:
    """nvcc writes bytes past ASCII as octal escapes."""
    raw = quoted[1:-1].encode().decode("unicode_escape").encode("latin-1").decode(errors="replace")
    return posixpath.normpath(raw)
