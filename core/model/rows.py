"""Entries in bulk: one array for each number that a report can have."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

THREAD = ("thread_x", "thread_y", "thread_z")
BLOCK = ("block_x", "block_y", "block_z")
OTHER_THREAD = ("other_thread_x", "other_thread_y", "other_thread_z")
OTHER_BLOCK = ("other_block_x", "other_block_y", "other_block_z")
NUMBERS: dict[str, type[np.integer[Any]]] = {
    "size": np.int64,
    **dict.fromkeys(THREAD + BLOCK + OTHER_THREAD, np.int32),
    "address": np.uint64,
    "allocation": np.uint64,
    "allocation_size": np.int64,
    **dict.fromkeys(OTHER_BLOCK, np.int32),
}
BIT = {name: 1 << index for index, name in enumerate(NUMBERS)}
TYPES: dict[str, type[np.integer[Any]]] = {
    "entry": np.int32,  # index into a list of entries that is kept beside the rows
    "run": np.int64,  # while a log is parsed: the stream that the line was tagged with
    "first": np.int64,  # lines of the log, from 1
    "last": np.int64,
    "known": np.uint16,  # the BIT of each number that the entry states
    **NUMBERS,
}


@dataclass
class Rows:
    """Columns of equal length. One that is all zeros may be left out."""

    columns: dict[str, Array]

    def __len__(self) -> int:
        return len(self.columns.get("entry", ()))

    def __getitem__(self, name: str) -> Array:
        return self.columns[name] if name in self.columns else np.zeros(len(self), TYPES[name])

    def has(self, *names: str) -> Array:
        bits = sum(BIT[name] for name in names)
        return np.asarray(self["known"] & bits == bits)

    def entries(self) -> list[int]:
        """The distinct ones."""
        return list(np.flatnonzero(np.bincount(self["entry"])).tolist())

    def take(self, which: Array | slice, numbers: Sequence[str] | None = None) -> Self:
        """Some rows; with `numbers`, only those columns and the ones that say what each row is."""
        names = (
            self.columns if numbers is None else [name for name in ("entry", "known", *numbers) if name in self.columns]
        )
        return type(self)({name: self.columns[name][which] for name in names})

    @classmethod
    def of(cls, rows: Sequence[Mapping[str, int]]) -> Self:
        known = [{**row, "known": sum(BIT.get(name, 0) for name in row)} for row in rows]
        names = {name for row in known for name in row}
        return cls(
            {name: np.array([row.get(name, 0) for row in known], np.uint64).astype(TYPES[name]) for name in names}
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The parts, one after another. They are emptied on the way, so that no row is held twice."""
        parts = [part for part in parts if len(part)]
        if len(parts) == 1:
            return parts[0]
        columns = {}
        for name in reversed(TYPES):  # "entry" gives the length, so it goes last
            if any(name in part.columns for part in parts):
                columns[name] = np.concatenate([part[name] for part in parts])
                for part in parts:
                    part.columns.pop(name, None)
        return cls(columns)
