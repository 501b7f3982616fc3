"""Reads warplens.toml, and adds to it."""

import tomllib
from pathlib import Path

import webencodings

from warplens.exports.files import replacing
from warplens.model.errors import InputError
from warplens.model.findings import Finding
from warplens.model.review import Rule
from warplens.sources import repository_of

NAME = "warplens.toml"
_LARGEST = 1 << 20


def find_rules(start: Path) -> Path | None:
    """In this folder or, within a repository, one above it."""
    start = start.absolute()
    root = repository_of(start) or start
    folders = (folder for folder in (start, *start.parents) if folder.is_relative_to(root))
    return next((folder / NAME for folder in folders if (folder / NAME).is_file()), None)


def place_for_rules(start: Path) -> Path:
    return find_rules(start) or (repository_of(start.absolute()) or start) / NAME


def read_rules(path: Path) -> tuple[Rule, ...]:
    return _parsed(path, _text(path))


def add_rule(path: Path, finding: Finding, reason: str) -> None:
    """Appends a rule for this one finding. Comments and the other rules stay as they are."""
    import tomli_w

    if not reason.strip():
        raise InputError("a rule needs a reason")
    text = _text(path) if path.exists() else ""
    ending = "\r\n" if "\r\n" in text else "\n"
    rule = Rule(reason.strip(), finding.id, str(finding.fingerprint))
    about = "".join(filter(str.isprintable, f"{finding.kind}: {finding.where}"))[:200]
    entry = f"[[mute]]  # {about}\n{tomli_w.dumps(rule.given)}".replace("\n", ending)
    text = (text.rstrip() + 2 * ending if text.strip() else "") + entry
    _parsed(path, text)  # it may be damaged, and an inline `mute = [...]` cannot be added to
    try:
        with replacing(path) as draft:
            draft.write_bytes(text.encode(errors="replace"))
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def _text(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            data = stream.read(_LARGEST + 1)
        if len(data) > _LARGEST:
            raise InputError(f"{path}: it is larger than the limit of {_LARGEST >> 20} MiB")
        return str(webencodings.decode(data, "utf-8", "strict")[0])
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeError as error:
        raise InputError(f"{path}: it is not UTF-8; save it as that") from error


def _parsed(path: Path, text: str) -> tuple[Rule, ...]:
    try:
        document = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: it is not valid TOML: {error}") from error
    tables = document.pop("mute", [])
    if document or not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        found = f", not `{next(iter(document))}`" if document else ""
        raise InputError(f"{path}: each rule starts with a line `[[mute]]`{found}")
    rules = []
    for number, table in enumerate(tables, 1):
        try:
            rules.append(Rule.of(table))
        except ValueError as error:
            raise InputError(f"{path}: rule {number}: {error}") from error
    return tuple(rules)
