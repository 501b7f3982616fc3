"""This module writes a finding as records of compute-sanitizer's --suppressions file.

The checker reads each text as a regular expression, and compares stacks frame by frame from the innermost.
"""

import re
from itertools import takewhile
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, SubElement, TreeBuilder, XMLParser, fromstring, indent, tostring

from warplens.analysis.findings import identity
from warplens.display import safe_text
from warplens.exports.export_options import ExportError
from warplens.model.atomic_files import locked, replacing
from warplens.model.findings import Finding
from warplens.model.frames import Frame
from warplens.model.kinds import Kind
from warplens.model.names import base_name
from warplens.model.records import Origin, Record

_ROOT = "ComputeSanitizerOutput"
_ANY_FOLDER = "^(.*[^A-Za-z0-9_.+-])?"
_INSTEAD = "Mute it with a rule in warplens.toml instead."
_WHOLE_STACK = "A log from `compute-sanitizer --xml --save FILE` has the whole stack, and gives a narrower one."


def add_suppression(path: Path, finding: Finding) -> list[str]:
    """Add a finding's records to a new or existing file, and return what the user must know about their reach."""
    records, notices = _records(finding)
    try:
        with locked(path):
            _add_records(path, records)
    except ParseError as error:
        raise ExportError(f"{path} is no suppressions file ({error}); choose another") from error
    except OSError as error:
        raise ExportError(f"cannot write {path}: {error.strerror}") from error
    return notices


def _add_records(path: Path, records: list[Element]) -> None:
    parser = XMLParser(target=TreeBuilder(insert_comments=True))
    root = fromstring(path.read_bytes(), parser) if path.is_file() and path.stat().st_size else Element(_ROOT)
    if root.tag != _ROOT:
        raise ParseError(f"it starts with <{root.tag}>")
    for record in records:
        if _bare(record) not in map(_bare, root):
            root.append(record)
    indent(root)
    with replacing(path) as draft:
        draft.write_bytes(tostring(root, "utf-8", xml_declaration=True) + b"\n")


def _bare(record: Element) -> list[tuple[object, str]]:
    return [(element.tag, (element.text or "").strip()) for element in record.iter()]


def _records(finding: Finding) -> tuple[list[Element], list[str]]:
    whole = [r for r in (*finding.own_records, *finding.related) if r.origin is Origin.CHECKER and not r.damaged]
    own = [record for record in whole if record.kind is finding.kind and not record.explains]
    if finding.kind not in (Kind.API_ERROR, Kind.UNINITIALIZED, Kind.RACE) or not own:
        raise ExportError(
            "compute-sanitizer suppresses only its own reports of failed calls, uninitialized reads and races;"
            f" this is {finding.kind}. {_INSTEAD}"
        )
    notices = []
    if finding.kind is Kind.RACE:
        if not (own := [record for record in own if record.is_race_analysis]):
            raise ExportError(
                f"single hazards cannot be suppressed; check with --racecheck-report analysis. {_INSTEAD}"
            )
        notices.append("Single hazards cannot be suppressed: use this with --racecheck-report analysis.")
        return [_race(record) for record in own], notices
    if finding.record.device:
        return [_unwritten(record) for record in own], ["It may cover other uninitialized reads in the same function."]
    if not all(map(_has_whole_stack, own)):
        if finding.kind is Kind.UNINITIALIZED:
            raise ExportError(f"from this log, it would hide every copy of uninitialized memory. {_WHOLE_STACK}")
        calls = " or ".join(dict.fromkeys(record.call or "" for record in own))
        notices.append(f"It hides this error from every call of {calls}. {_WHOLE_STACK}")
    if any(record.explains for record in whole):
        notices.append("The checker's `CUDA API Error` lines cannot be suppressed; mute those with a rule.")
    return [_call(record) for record in own], notices


def _element(tag: str, *children: Element, **texts: object) -> Element:
    element = Element(tag)
    for name, text in texts.items():
        if text:
            SubElement(element, name).text = safe_text.printable(str(text))
    element.extend(children)
    return element


def _literal(text: str) -> str:
    """Return a pattern that matches the text and has no backslash.

    The checker treats a path's pattern as a path, and a slash of either sort breaks it.
    """
    return re.sub(r"[$.|?*+(){}]", r"[\g<0>]", re.sub(r"[][\\/^]", "\0", text)).replace("\0", ".")


def _function(frame: Frame) -> str | None:
    """Return a pattern for the frame's function, or None if it has no plain name.

    The checker's versions differ in whether they give the namespace, the return type and the parameters.
    """
    name = identity.unqualified(frame.name) or ""
    return f"^(.*[: ])?{name}([(<\\[].*)?$" if name.isidentifier() else None


def _file(path: str | None) -> str | None:
    return path and f"{_ANY_FOLDER}{_literal(base_name(path))}$"


def _where(frame: Frame) -> Element:
    if not (_function(frame) or frame.file):
        raise ExportError(f"the log names no function or file, so a suppression would hide other bugs. {_INSTEAD}")
    return _element("where", func=_function(frame), path=_file(frame.file), line=frame.line)


def _race(record: Record) -> Element:
    sides = [("source", record.access or "", record.innermost)]
    sides += [("destination", conflict.access, conflict.frame) for conflict in record.conflicts]
    what = _element("what", text="Race condition")
    for tag, access, frame in sides:
        what.append(_element(tag, _where(frame), direction=access.capitalize()))
    return _element("record", what, kind="Analysis", level=record.severity.capitalize())


def _unwritten(record: Record) -> Element:
    what = _element("what", text=f"{_literal(record.message)} of size .*")
    callers = [_element("frame", func=_function(frame) or ".*") for frame in record.device[1:]]
    stack = [_element("deviceStack", *callers)] if callers else []
    return _element("record", what, _where(record.device[0]), *stack, kind="Initcheck")


def _has_whole_stack(record: Record) -> bool:
    """Return whether the host stack starts in the driver.

    Since 12.8 the text leaves out the frames of the driver and the runtime.
    """
    return bool(record.host) and base_name(record.host[0].module or "").startswith(("libcuda.", "nvcuda"))


def _call(record: Record) -> Element:
    stack = []
    if _has_whole_stack(record):
        inner = list(takewhile(lambda frame: frame.library and frame.module, record.host))
        frames = [_element("frame", module=_module(frame)) for frame in inner]
        for caller in [frame for frame in record.host[len(inner) :][:1] if frame.module]:
            frames.append(_element("frame", func=_function(caller), module=_module(caller)))
        stack.append(_element("hostStack", *frames))
    if record.kind is Kind.UNINITIALIZED:
        what = _element("what", text="Host API uninitialized memory access")
        return _element("record", what, *stack, kind="InitcheckApiError")
    number = re.search(r"error (\d+)", record.message)
    return _element("record", _element("what", api=record.call, result=number and number[1]), *stack, kind="Api")


def _module(frame: Frame) -> str:
    """Return a pattern that matches the frame's module, whatever its folder or version."""
    name, shared, _ = base_name(frame.module or "").partition(".so")
    return f"{_ANY_FOLDER}{_literal(name + shared)}{'.*' if shared else ''}$"
