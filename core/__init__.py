"""From a million CUDA checker log lines to the one line to fix, and why.

The names below are the public API. Every submodule is internal.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from warplens.model.errors import InputError

if TYPE_CHECKING:
    from warplens.results import Results, load
    from warplens.testing import check

__all__ = ["InputError", "Results", "__version__", "check", "load"]
__version__: str

_HOMES = {"Results": "warplens.results", "load": "warplens.results", "check": "warplens.testing"}


def __getattr__(name: str) -> object:
    """On first use, so that the harness's child does not load the parsers into the user's program."""
    if name == "__version__":
        return _import_module("importlib.metadata").version("warplens")
    if name not in _HOMES:
        raise AttributeError(f"module 'warplens' has no attribute {name!r}")
    return getattr(_import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
