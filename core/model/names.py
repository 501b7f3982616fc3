"""Function and file names as people say them."""

import re
from collections.abc import Iterable
from functools import lru_cache

import pycxxfilt

_CLONE = re.compile(r"^\[clone .*?\)\] | \[clone [^\]]*\]")
_TOKEN = re.compile(
    r"\(anonymous namespace\)|<unnamed>|operator ?(?:\(\)|\[\]|[-+*/%^&|~!=<>]{1,3}?(?=[ (<]))|->|::|\w+|."
)
_VERSIONED_NAMESPACE = re.compile(r"::(?:THRUST|CUB)_\d\w*|^_INTERNAL_\w+::")


def demangle(name: str) -> str:
    try:
        return (pycxxfilt.demangle(name) or name) if name.startswith(("_Z", "?")) else name
    except ValueError:  # cut short, or no C++ name after all
        return name


@lru_cache(maxsize=16384)
def short_name(signature: str) -> str:
    """`void ns::f<int>(float *)` gives `ns::f`. The signature may be mangled, or cut off anywhere."""
    name, depth, closed = "", 0, False
    for token in _TOKEN.findall(_CLONE.sub("", re.sub(r"'lambda\d*'", "lambda", demangle(signature)))):
        if token in ("<", "(", "[", "{"):
            if depth == 0 and token in "[{" and name.endswith("::"):
                name += "lambda"
            closed = closed or (depth == 0 and token == "(")
            depth += 1
        elif token in (">", ")", "]", "}"):
            depth = max(depth - 1, 0)
        elif depth:
            continue
        elif closed and token != "::":  # `const`, `[with T = int]`; but `f(int)::local` goes on
            break
        elif token in (" ", "*", "&"):  # all so far was the return type
            name = ""
        else:
            name, closed = name + token.replace("operator ", "operator"), False
    return _VERSIONED_NAMESPACE.sub("", name) or signature


def base_name(path: str) -> str:
    """The last part of a path from any system."""
    return path.replace("\\", "/").rpartition("/")[2]


def counted(count: int, noun: str) -> str:
    """`1 write`, `1,024 writes`."""
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith(("s", "ch")) else "s")


def listed(items: Iterable[str], most: int = 6, between: str = ", ") -> str:
    """Each once: `a, b and 3 more`."""
    distinct = list(dict.fromkeys(items))
    return between.join(distinct[:most]) + (f" and {len(distinct) - most:,} more" if len(distinct) > most else "")
