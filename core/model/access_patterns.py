"""These classes describe how the addresses of a finding's reports depend on their threads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from warplens.model.records import Dim3, Launch
from warplens.model.rows import Array

ALIGNMENT = 256  # of every device allocation
SPACING = 512  # cudaMalloc starts allocations at multiples of this
AXES = "xyz"
INDEX_NAMES = tuple(f"{index}.{axis}" for index in ("threadIdx", "blockIdx") for axis in AXES)


@dataclass(frozen=True)
class Buffer:
    address: int
    size: int


@dataclass(frozen=True)
class Fit:
    """A fit says that offset = constant + Σ slope · index, over threadIdx.x, y, z and blockIdx.x, y, z.

    The slope of an index that is the same in all reports is None: its share is in the constant.
    """

    slopes: tuple[int | None, ...]
    constant: int


@dataclass(frozen=True)
class Layout:
    """A layout says that offset = base + Σ stride · (block · blockIdx + threadIdx), over x, y and z.

    An unused axis has stride 0.
    """

    strides: Dim3
    block: Dim3
    base: int
    per_block: tuple[bool, bool, bool] = (True, True, True)  # False where blockIdx is not seen to count

    @cached_property
    def axes(self) -> list[int]:
        """Return the used axes, the one that steps least first."""
        return sorted((axis for axis in range(3) if self.strides[axis]), key=lambda axis: self.strides[axis])

    def position(self, indices: Array, axis: int) -> Array:
        """Return each thread's index in the whole grid, along one axis."""
        return np.asarray(indices[axis] + indices[axis + 3] * (self.block[axis] * self.per_block[axis]))

    def formula(self, axis: int) -> str:
        name, size = AXES[axis], self.block[axis]
        if not self.per_block[axis]:
            return f"threadIdx.{name}"
        return f"blockIdx.{name}" if size == 1 else f"{size}·blockIdx.{name} + threadIdx.{name}"


@dataclass
class Pattern:
    """A pattern holds the reports of one instruction, in one run, on one buffer."""

    rows: Array
    indices: Array  # [6, report]: threadIdx then blockIdx, counted from 0
    offsets: Array  # from the buffer's start; the addresses themselves, as signed numbers, if there is no buffer
    size: int  # of each access
    buffer: Buffer | None
    fit: Fit | None
    complete: bool  # every faulting thread of at least one launch is here
    total: int | None  # how many there were, counting those not printed and a few reports that follow from them
    launch: Launch | None
    is_exact: bool = False  # from the harness: the buffer is the one meant, and a thread goes on after a fault
    # Left by the rule that read the pattern, for the pictures:
    layout: Layout | None = None
    meant: Array | None = None  # the offsets that the fix would give

    @cached_property
    def distinct(self) -> Array:
        """Return the offsets, sorted, each once."""
        ordered = np.sort(self.offsets)
        return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])

    @cached_property
    def lowest(self) -> list[int]:
        return list(self.indices.min(axis=1).tolist())

    @cached_property
    def highest(self) -> list[int]:
        return list(self.indices.max(axis=1).tolist())

    def reach(self, layout: Layout, axis: int) -> int:
        """Return the highest position along an axis of the whole grid that a report has."""
        if self.lowest[axis + 3] == self.highest[axis + 3]:  # within one block, the highest thread is furthest
            blocks_before = self.highest[axis + 3] if layout.per_block[axis] else 0
            return blocks_before * layout.block[axis] + self.highest[axis]
        return int(layout.position(self.indices, axis).max())

    @property
    def first(self) -> int:
        return int(self.distinct[0])

    @property
    def last(self) -> int:
        return int(self.distinct[-1])

    @property
    def element(self) -> int:
        """Return the size of an element in bytes, as far as it is known."""
        return self.layout.strides[self.layout.axes[0]] if self.layout else self.size

    @property
    def origin(self) -> int:
        """Return what to add to an offset to get its address."""
        return self.buffer.address if self.buffer else 0

    @property
    def is_flat(self) -> bool:
        """Return whether no report has a y or a z."""
        return not any(self.highest[index] for index in (1, 2, 4, 5))

    @property
    def is_stepping(self) -> bool:
        """Return whether the fit has the offset change with a thread's or a block's index."""
        return bool(self.fit and any(self.fit.slopes))

    @cached_property
    def start(self) -> int | None:
        """Return the offset that thread 0 of block 0 has or would have, where the fit fixes it."""
        if not self.fit or any(s is None and self.highest[i] for i, s in enumerate(self.fit.slopes)):
            return None
        return self.fit.constant

    @property
    def starts_elsewhere(self) -> bool:
        """Return whether every thread from the first faults, from an address where another allocation could start."""
        start = self.start
        if not self.buffer or start is None or self.first != start or (self.origin + start) % ALIGNMENT:
            return False
        return len(self.distinct) > 1 and not self.indices[:, self.offsets.argmin()].any()
