"""The TOML files that users write: rules, and a kernel's launch."""

import tomllib
from pathlib import Path
from typing import Any

import webencodings

from warplens.model.errors import InputError

_LARGEST = 1 << 20


def read_text(path: Path) -> str:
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


def parse(path: Path, text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: it is not valid TOML: {error}") from error
