"""This module holds one CUDA context of the checked process: its GPU, and the faults that its kernels have written."""

import ctypes
import mmap
from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

from warplens.model.records import Dim3
from warplens.runners.harness import abi
from warplens.runners.harness.runtime.driver import DeviceAttribute, Driver

_LEAST_SCRATCH_BYTES = 4096
_LONGEST_GAP = 4096  # After this many unfinished faults in a row, no more are looked for.


@dataclass(frozen=True)
class Gpu:
    name: str
    architecture: int  # 90 for sm_90
    largest_block: Dim3
    largest_grid: Dim3
    threads_in_block: int
    shared_in_block: int  # This is the most that a kernel can ask for.
    processors: int
    threads_in_processor: int
    shared_in_processor: int

    @classmethod
    def ask(cls, driver: Driver, device: int) -> Self:
        def value(attribute: int) -> int:
            return driver.device_attribute(device, attribute)

        def triple(first: int) -> Dim3:
            return value(first), value(first + 1), value(first + 2)

        return cls(
            driver.device_name(device),
            10 * value(DeviceAttribute.COMPUTE_CAPABILITY_MAJOR) + value(DeviceAttribute.COMPUTE_CAPABILITY_MINOR),
            triple(DeviceAttribute.MAX_BLOCK_DIM_X),
            triple(DeviceAttribute.MAX_GRID_DIM_X),
            value(DeviceAttribute.MAX_THREADS_PER_BLOCK),
            value(DeviceAttribute.MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
            value(DeviceAttribute.MULTIPROCESSOR_COUNT),
            value(DeviceAttribute.MAX_THREADS_PER_MULTIPROCESSOR),
            value(DeviceAttribute.MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
        )


class Scratch:
    """This is device memory that is reused from launch to launch."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._address = self._size = 0
        self.version = 0  # This changes whenever its address may have.

    def at_least(self, size: int) -> int:
        """Return its address. Raise OutOfMemory if it cannot grow to this size."""
        if size > self._size or not self._address:
            self.drop()
            size = max(size, _LEAST_SCRATCH_BYTES)
            self._address, self._size = self._driver.allocate(size), size
        return self._address

    def drop(self) -> None:
        self.version += 1
        address, self._address, self._size = self._address, 0, 0
        if address:
            self._driver.free(address)


class Context:
    """This class holds what the harness keeps for one CUDA context, such as the outbox of its faults.

    The outbox is mapped in this process too, so it can be read at any time, even after the program has died.
    """

    def __init__(self, driver: Driver, gpu: Gpu, outbox_file: int, tally: int, stream: int) -> None:
        self.driver = driver
        self.gpu = gpu
        self.stream = stream  # This is the front's own, which waits for no other.
        self.outbox = abi.STRUCTS["Outbox"].from_buffer(mmap.mmap(outbox_file, abi.size_of("Outbox")))
        self.table, self.shadow = Scratch(driver), Scratch(driver)
        self.has_exact_counts = True
        self._tally = tally
        self._taken = 0
        self._accounted: Counter[int] = Counter()  # For each counter, this many faults were taken or counted.

    def take_faults(self, known_groups: int) -> list[Any]:
        """Return the faults that are new, up to the first that is not whole yet or whose group is not known yet."""
        faults = []
        while self._taken < len(self.outbox.faults):
            fault = self.outbox.faults[self._taken]
            if not fault.key or fault.group > known_groups:
                break
            faults.append(fault)
            self._accounted[fault.counter] += 1
            self._taken += 1
        self.has_exact_counts &= not (faults and self.outbox.has_unlisted)
        return faults

    def take_last_faults(self, known_groups: int) -> list[Any]:
        """Return all faults that are left, once no kernel runs. One that has died may have left gaps between them."""
        faults = self.take_faults(known_groups)
        later = self.outbox.faults[self._taken : self._taken + _LONGEST_GAP]
        while whole := [offset for offset, fault in enumerate(later) if fault.key and fault.group <= known_groups]:
            self._taken += whole[0]
            faults += self.take_faults(known_groups)
            later = self.outbox.faults[self._taken : self._taken + _LONGEST_GAP]
        return faults

    def take_unlisted(self, limit: int, is_idle: bool) -> dict[int, int]:
        """Return how many more faults each counter has counted without listing them.

        While kernels run, a count may include faults that are about to be listed. Only those past the limit are
        then sure to be unlisted.
        """
        if not self.outbox.has_unlisted:
            return {}
        data = self.driver.download(self._tally, abi.size_of("Tally"), self.stream)
        counters = abi.STRUCTS["Tally"].from_buffer_copy(data).counters
        unlisted = {}
        for index, accounted in self._accounted.items():
            more = counters[index].count - (accounted if is_idle else max(accounted, limit))
            if more > 0:
                unlisted[index] = more
        self._accounted.update(unlisted)
        self.has_exact_counts = is_idle
        return unlisted

    def argument_bytes(self, fault: Any, size: int) -> bytes:
        """Return the arguments of a fault's launch, if they were saved with it."""
        if not fault.arguments_at:
            return b""
        start = ctypes.addressof(self.outbox.argument_words) + 8 * (fault.arguments_at - 1)
        return ctypes.string_at(start, min(size, abi.MOST_ARGUMENT_BYTES))

    def forget_faults(self) -> None:
        """Empty the outbox and the counters, while no kernel runs. The range of the device heap stays."""
        if not self._taken:
            return
        ctypes.memset(self.outbox.faults, 0, self._taken * abi.size_of("Fault"))
        self.outbox.has_unlisted = self.outbox.has_uncounted = self._taken = 0
        self._accounted.clear()
        start = abi.offset_of("Tally", "faults_used")
        self.driver.fill(self._tally + start, 0, abi.size_of("Tally") - start, self.stream)
        self.driver.wait_for(self.stream)
