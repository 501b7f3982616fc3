"""From a million CUDA checker log lines to the one line to fix, and why.

The names below are the public API. Every submodule is internal.
"""

from importlib.metadata import version as _version

from warplens.model.errors import InputError
from warplens.results import Results, load
from warplens.testing import check

__all__ = ["InputError", "Results", "__version__", "check", "load"]
__version__ = _version("warplens")
