"""This module sets up the shadow memory of one launch under racecheck or initcheck."""

import ctypes
import struct
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any

from warplens.model.records import Launch
from warplens.runners.harness import abi
from warplens.runners.harness.abi import StreamStep
from warplens.runners.harness.reports.decoding import variable_name
from warplens.runners.harness.reports.log_writer import HarnessLogWriter
from warplens.runners.harness.runtime import shadows
from warplens.runners.harness.runtime.buffer_uses import BufferUse, buffer_uses
from warplens.runners.harness.runtime.contexts import Context
from warplens.runners.harness.runtime.driver import OutOfMemory
from warplens.runners.harness.runtime.kernels import Kernel
from warplens.runners.harness.runtime.stream_history import StreamHistory
from warplens.runners.harness.runtime.tracking_options import SHARED, TrackingOptions
from warplens.runners.harness.runtime.written_bytes import WrittenBytes

_LARGEST_SLOT_IN_SHARED = 40 << 10  # A larger one would cost more in occupancy than it gains.
_SHARED_PADDING = 1024  # Dynamic shared memory may start this far after the static arrays.
_MOST_BLOCKS_IN_PROCESSOR = 32
_SAMPLED_BLOCKS = 32
_MOST_ANSWERS = 64
_SIGNAL_BYTES, _LIST_BYTES = abi.SIGNALS * abi.size_of("Signal"), 4 * abi.RELEASE_LISTS
_GRAPH_TABLE_BYTES = _SIGNAL_BYTES + _LIST_BYTES + 256  # The count of nodes has a cache line to itself.
_LEAST_NODE_BYTES, _NODE_BYTES_FOR_THREAD, _MOST_NODE_BYTES = 64 << 20, 2048, 1 << 30
WAY_ON = "Name the buffers to follow with --only, or use a smaller input."

RowUses = dict[int, list[BufferUse]]


@dataclass
class ShadowState:
    """This is the shadow memory of a process that lasts from one launch to the next."""

    finds_races: bool
    written: WrittenBytes = field(default_factory=WrittenBytes)
    history: StreamHistory = field(default_factory=StreamHistory)
    _answers: dict[object, bytes] = field(default_factory=dict)

    def answer(
        self, context: Context, words: Sequence[int], payload: bytes, plan: Callable[[], "TrackedLaunch"]
    ) -> bytes:
        """Answer a PREPARE_TRACKING.

        The front repeats an answer by itself until the program copies or allocates something. Most such calls
        change no plan, so the answers are kept here too.
        """
        group, dynamic_shared, stream, is_blocking, *_ = words
        can_repeat = not (self.finds_races and self.history.order.may_overlap(stream))
        launch = group, dynamic_shared, payload
        if can_repeat and (known := self._answers.get((launch, self._version(context)))):
            self.history.order.step(StreamStep.WORK, stream, bool(is_blocking), 0)
            return known
        preparation, rest = plan().prepare(dynamic_shared, (stream, bool(is_blocking)), group, self)
        preparation.can_repeat, preparation.version = can_repeat, self._version(context)
        answer = bytes(preparation) + rest
        if len(self._answers) == _MOST_ANSWERS:
            self._answers.clear()
        if can_repeat:
            self._answers[launch, preparation.version] = answer
        return answer

    def _version(self, context: Context) -> int:
        """Return a number that grows whenever a shadow or a table is made, moved, dropped or must be changed."""
        return self.written.version + context.shadow.version + context.table.version


class TrackedLaunch:
    """This class prepares a launch that is tracked. It takes the payload of PREPARE_TRACKING, and gives the answer."""

    def __init__(
        self, kernel: Kernel, launch: Launch, payload: bytes, options: TrackingOptions, log: HarnessLogWriter
    ) -> None:
        self._kernel, self._launch, self._options, self._log = kernel, launch, options, log
        self._context = kernel.context
        self._arguments = payload[: kernel.argument_bytes]
        self._parameter = abi.STRUCTS["Launch"].from_buffer_copy(payload, kernel.argument_bytes)
        bounds_at = kernel.argument_bytes + abi.size_of("Launch")
        self._bounds = (abi.STRUCTS["Bounds"] * len(kernel.info.pointers)).from_buffer_copy(payload, bounds_at)
        maps = [pointer for pointer in kernel.info.pointers if pointer.is_tensor_map]
        rows_at = bounds_at + ctypes.sizeof(self._bounds) + len(maps) * abi.size_of("TensorShape")
        row_count = (len(payload) - rows_at) // abi.size_of("Buffer")
        self._rows = (abi.STRUCTS["Buffer"] * row_count).from_buffer_copy(payload, rows_at)
        self._bases = [row.base for row in self._rows]
        self._live = [index for index, row in enumerate(self._rows) if not row.freed_at]
        self._tracking = abi.STRUCTS["Tracking"]()

    def prepare(
        self, dynamic_shared: int, stream: tuple[int, bool], group: int, memory: ShadowState
    ) -> tuple[Any, bytes]:
        """Lay out the launch's shadows and tables. Return the Preparation, and the bytes that follow it in the answer.

        `stream` is the launch's stream, and whether that waits for the legacy stream.
        """
        uses = self._uses_of_rows()
        if self._options.only:
            chosen = self._chosen_rows()
            for index in uses.keys() - chosen:
                memory.written.give_up(self._rows[index].serial)
                del uses[index]
        if self._options.unwritten:
            self._add_written_bytes(list(uses), memory.written)
        if self._options.races:
            self._add_history(uses, stream, group, memory.history)
        shadow, cleared_bytes = self._add_race_shadows(uses, self._place_slots(dynamic_shared))
        table = self._table(uses)
        preparation = abi.STRUCTS["Preparation"](
            self._tracking, self._kernel.tracking_variable, len(table), shadow, cleared_bytes
        )
        return preparation, table + bytes(self._parameter) + bytes(self._bounds)

    def _row_holding(self, address: int) -> int | None:
        index = bisect_right(self._bases, address) - 1
        is_inside = index >= 0 and address <= self._rows[index].base + self._rows[index].size
        return index if is_inside and not self._rows[index].freed_at else None

    def _uses_of_rows(self) -> RowUses:
        """Return what the launch may do to each row. An untraced access may go to any."""
        uses: RowUses = {}
        for use in buffer_uses(self._kernel, self._launch, self._arguments, self._bounds):
            known = None if use.low is None else self._row_holding(use.low)
            if use.low is not None and known is None:
                continue  # It has been freed.
            for index in self._live if known is None else [known]:
                uses.setdefault(index, []).append(use)
        return uses

    def _add_history(self, uses: RowUses, stream: tuple[int, bool], group: int, history: StreamHistory) -> None:
        history.keep_only({self._rows[index].serial for index in self._live}, self._context)
        sizes = {self._rows[index].serial: self._rows[index].size for index in uses}
        written = [
            self._rows[index].serial
            for index, own in uses.items()
            if not shadows.only_read(mode for use in own for mode, _ in use.accesses)
        ]
        if not (added := history.add_launch(stream, group, len(self._kernel.module_info.sites), sizes, written)):
            return
        self._tracking.first_number, rivals = added
        self._tracking.unordered_count = len(rivals)
        for numbers, work in zip(self._tracking.unordered, rivals, strict=False):
            numbers.first, numbers.count = work.first, work.numbers
        for index in uses:
            self._rows[index].history = history.shadow_address(self._rows[index].serial, self._context)

    def _chosen_rows(self) -> set[int]:
        """Return the rows of the arguments and variables that --only names."""
        kernel = self._kernel
        assert kernel.module
        named = [(variable_name(name), address) for name, (address, _) in kernel.module.variables.items()]
        chosen = set()
        for name, address in [*named, *kernel.named_words(self._arguments)]:
            if name in self._options.only and (index := self._row_holding(address)) is not None:
                self._options.seen_names.add(name)
                chosen.add(index)
        return chosen

    def _add_written_bytes(self, used_rows: list[int], written: WrittenBytes) -> None:
        had_room = written.catch_up(self._context, {self._rows[index].serial for index in self._live})
        for row in (self._rows[index] for index in used_rows):
            try:
                row.written = written.shadow_address(row.serial, self._context)
            except OutOfMemory:
                written.give_up(row.serial)
                had_room = False
        if not had_room:
            self._log.doubt(f"The GPU has no room to note which bytes of a buffer are written. {WAY_ON}")

    def _place_slots(self, dynamic: int) -> int:
        """Lay out the shadow of each block's shared memory. Return the bytes of global memory that they all need."""
        kernel, options, tracking, gpu = self._kernel, self._options, self._tracking, self._context.gpu
        static = kernel.static_shared
        span = 0
        if not options.only or SHARED in options.only:
            span = static + dynamic + _SHARED_PADDING if dynamic else static
        slot = shadows.slot(kernel.info, self._launch, span, options.races, options.unwritten)
        shared = tracking.shared
        shared.size, shared.cells, shared.shift, shared.modes = (
            slot.span,
            slot.cells.count,
            slot.cells.shift,
            slot.cells.modes,
        )
        shared.written = 0 if slot.written_at is None else slot.written_at + 1
        tracking.lanes_at = 0 if slot.lanes_at is None else slot.lanes_at + 1
        tracking.slot_bytes = slot.bytes
        if kernel.info.blocks_behave_alike:
            tracking.sampled_blocks = _SAMPLED_BLOCKS
        if self._fits_in_shared(slot.bytes, static + dynamic + self._parameter.reserved):
            self._parameter.reserved += slot.bytes
            return 0
        by_threads = gpu.threads_in_processor // prod(self._launch.block)
        by_shared = gpu.shared_in_processor // max(static + dynamic, 1)
        at_once = gpu.processors * min(_MOST_BLOCKS_IN_PROCESSOR, by_threads, by_shared)
        tracking.slot_count = min(prod(self._launch.grid), at_once) if slot.bytes else 0
        return int(self._flag_bytes() + tracking.slot_count * slot.bytes)

    def _flag_bytes(self) -> int:
        """Return the size of the flags that say which slots are taken."""
        return int(-(-4 * self._tracking.slot_count // 256) * 256)

    def _fits_in_shared(self, slot_bytes: int, used: int) -> bool:
        """Say whether a block's slot can be in its own shared memory, which is much the faster place."""
        info, gpu = self._kernel.info, self._context.gpu
        # Blocks that wait for each other must all run at once, and more shared memory could prevent that.
        if used + slot_bytes > gpu.shared_in_block or info.is_cooperative or info.has_clusters:
            return False
        if info.follows_order and info.waits_for_blocks:
            return False
        blocks_at_once = gpu.threads_in_processor // prod(self._launch.block)
        costs_no_blocks = blocks_at_once * (used + slot_bytes + _SHARED_PADDING) <= gpu.shared_in_processor
        return costs_no_blocks or slot_bytes <= _LARGEST_SLOT_IN_SHARED

    def _cells_of(self, row: Any, uses: list[BufferUse]) -> shadows.ShadowCells:
        if not self._options.races or not any(use.can_race for use in uses):
            return shadows.ShadowCells()
        followed = [use for use in uses if use.can_race or row.written or row.history]
        return shadows.cells([access for use in followed for access in use.accesses], row.size)

    def _add_race_shadows(self, uses: RowUses, slot_bytes: int) -> tuple[int, int]:
        """Place the words of each row, then the graph's tables, the slots and the graph's nodes.

        Return where they start, and how many bytes from there must be cleared.
        """
        context, tracking, info = self._context, self._tracking, self._kernel.info
        cells = {index: self._cells_of(self._rows[index], own) for index, own in uses.items()}
        needed = sum(each.bytes for each in cells.values())
        table_bytes = _GRAPH_TABLE_BYTES if info.follows_order else 0
        others = table_bytes + slot_bytes + self._node_bytes()
        try:
            start = context.shadow.at_least(needed + others)
        except OutOfMemory:
            self._log.doubt(
                f"Races in global memory were not looked for in {self._launch.kernel}: the GPU has no room for"
                f" {needed / 2**30:,.1f} GiB of shadow memory. {WAY_ON}"
            )
            start, cells, needed = context.shadow.at_least(others), {}, 0
        if info.follows_order:
            self._place_graph(start + needed, start + needed + table_bytes + slot_bytes)
        if slot_bytes:
            tracking.busy = start + needed + table_bytes
            tracking.slots = tracking.busy + self._flag_bytes()
        to_clear = start, needed + table_bytes + self._flag_bytes()
        site_bits, blocks = len(self._kernel.module_info.sites).bit_length(), prod(self._launch.grid)
        tracking.in_shared = shadows.word_layout(info, blocks if info.has_clusters else 1, site_bits)
        tracking.in_global = shadows.word_layout(info, blocks, site_bits)
        for index, each in cells.items():
            row = self._rows[index]
            row.planes, row.cells, row.shift, row.modes = start, each.count, each.shift, each.modes
            start += each.bytes
        return to_clear

    def _node_bytes(self) -> int:
        if not self._kernel.info.follows_order:
            return 0
        threads = prod(self._launch.grid) * prod(self._launch.block)
        return min(_LEAST_NODE_BYTES + _NODE_BYTES_FOR_THREAD * threads, _MOST_NODE_BYTES)

    def _place_graph(self, tables: int, nodes: int) -> None:
        graph = self._tracking.graph
        graph.signals, graph.lists, graph.used = tables, tables + _SIGNAL_BYTES, tables + _SIGNAL_BYTES + _LIST_BYTES
        graph.nodes, graph.capacity = nodes, self._node_bytes() // abi.NODE_BYTES

    def _table(self, uses: RowUses) -> bytes:
        """Return the table of rows, and send each access that must be followed down the slow path."""
        context = self._context
        table = self._parameter.table = context.table.at_least(abi.size_of("Table") + ctypes.sizeof(self._rows))
        first_row = table + abi.size_of("Table")
        followed = {
            provenance: index
            for index, own in uses.items()
            for use in own
            if (use.can_race and self._rows[index].modes) or self._rows[index].written or self._rows[index].history
            for provenance in use.provenances
        }
        for pointer, bounds in zip(self._kernel.info.pointers, self._bounds, strict=True):
            if pointer.provenance in followed:
                bounds.row, bounds.fast_high = first_row + followed[pointer.provenance] * abi.size_of("Buffer"), 0
        return struct.pack("QQ", first_row, len(self._rows)) + bytes(self._rows)
