"""This module loads the checked version of a kernel beside the original, and tells the front how to launch it."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

from warplens.model.frames import Frame, Stack
from warplens.model.names import short_name
from warplens.model.records import Launch
from warplens.runners.harness import abi
from warplens.runners.harness.abi import Space
from warplens.runners.harness.build.checked_modules import CheckedModule, ImageBuilder, NoPtx
from warplens.runners.harness.ptx.ir import PtxError
from warplens.runners.harness.ptx.module_info import ADDRESS_TABLE, KernelInfo, ModuleInfo
from warplens.runners.harness.reports.source_map import KernelSource
from warplens.runners.harness.runtime.contexts import Context
from warplens.runners.harness.runtime.driver import Driver, DriverError, FunctionAttribute
from warplens.runners.harness.runtime.launch_limits import Limits, Problem, offsets, shape_problem

_SPARE_SHARED_BYTES = 32  # These let the block's state be aligned, after dynamic shared memory of any size.
_SPACES_IN_TABLE = (Space.GLOBAL, Space.GENERIC, Space.CONST)


@dataclass
class Image:
    """An image is a fat binary, a cubin or PTX that the program has loaded."""

    owner: str  # This is the path of the program or the library that holds it, or is empty if it was only loaded.
    data: bytes
    description: dict[str, Any]  # adapters/front.py lists the keys.
    source: KernelSource
    builders: dict[int, ImageBuilder] = field(default_factory=dict)  # by architecture
    # For each context, this has the module with all the image's kernels, if function pointers call for one.
    whole_modules: dict[tuple[Context, bool], "LoadedModule"] = field(default_factory=dict)


@dataclass
class LoadedModule:
    handle: int
    info: ModuleInfo
    variables: dict[str, tuple[int, int]]  # This has the address and the size of each that its kernels use.


@dataclass
class Kernel:
    """This is a kernel of the user's in one context. It has either a module or a reason why it runs unchecked."""

    name: str
    image: Image
    context: Context
    original: int
    is_tracked: bool  # Races and unwritten memory are followed in it.
    module: LoadedModule | None = None
    why_unchecked: str = ""
    has_ptx: bool = True

    @property
    def short_name(self) -> str:
        return short_name(self.name) if self.name else "A kernel"

    @property
    def module_info(self) -> ModuleInfo:
        assert self.module
        return self.module.info

    @property
    def info(self) -> KernelInfo:
        return self.module_info.kernels[self.name]

    @cached_property
    def argument_names(self) -> list[str]:
        count = len(self.info.arguments)
        described: list[str] = self.image.description.get("arguments", [])
        if described:  # A compiler may add arguments of its own after the user's.
            return [*described, *(f"argument {number}" for number in range(len(described) + 1, count + 1))][:count]
        return self.image.source.argument_names(self.info.start, count)

    @cached_property
    def argument_offsets(self) -> list[int]:
        """Return where each argument starts, and then where the last ends."""
        return offsets(self.info.arguments)

    @property
    def argument_bytes(self) -> int:
        return -(-self.argument_offsets[-1] // 8) * 8

    @cached_property
    def static_shared(self) -> int:
        return self.attribute(FunctionAttribute.SHARED_SIZE_BYTES)

    @cached_property
    def tracking_variable(self) -> int:
        """Return the address at which the checked module keeps the Tracking of its current launch."""
        assert self.module
        return self.context.driver.variable(self.module.handle, "wl_tracking")[0]

    def named_words(self, arguments: bytes) -> Iterator[tuple[str, int]]:
        """Yield each eight bytes of a launch's arguments that may be a pointer, with the name of their argument."""
        for name, (start, end) in zip(self.argument_names, pairwise(self.argument_offsets), strict=True):
            for offset in range(start, min(end, len(arguments)) - 7, 8):
                yield name, int.from_bytes(arguments[offset : offset + 8], "little")

    def attribute(self, attribute: FunctionAttribute) -> int:
        """Return an attribute of the original."""
        return self.context.driver.function_attribute(self.original, attribute)

    def shape_problem(self, launch: Launch, shared: int) -> Problem | None:
        """Return the limit that a launch of the original is past, if it is past one."""
        if not self.original:
            return None
        gpu = self.context.gpu
        limits = Limits(
            gpu.largest_block,
            gpu.largest_grid,
            gpu.threads_in_block,
            self.attribute(FunctionAttribute.MAX_THREADS_PER_BLOCK),
            self.attribute(FunctionAttribute.NUM_REGS),
            self.static_shared,
            self.attribute(FunctionAttribute.MAX_DYNAMIC_SHARED_SIZE_BYTES),
            gpu.shared_in_block,
        )
        return shape_problem(launch, shared, limits)

    def stack(self, site: int) -> Stack:
        """Return a site's source lines, with the kernel as the outermost frame."""
        stack = self.image.source.placed(self.module_info.sites[site].stack)
        return stack if stack and stack[-1].function == self.name else (*stack, Frame(self.name))

    def start(self) -> Stack:
        return self.image.source.placed((self.info.start,)) if self.module else (Frame(self.name or None),)


class OriginalModule:
    """This class answers the rewriter's questions about the module that the program has loaded."""

    def __init__(self, driver: Driver, handle: int) -> None:
        self._driver = driver
        self.handle = handle

    def registers(self, kernel: str) -> int:
        return self._driver.function_attribute(self._driver.function(self.handle, kernel), FunctionAttribute.NUM_REGS)

    def has_variable(self, name: str) -> bool:
        try:
            self._driver.variable(self.handle, name)
        except DriverError:
            return False
        return True


def load_kernel(kernel: Kernel, builder: ImageBuilder, original: OriginalModule) -> bytes:
    """Give the kernel its module or its reason, and return the answer to KERNEL_USED."""
    try:
        checked = builder.build(kernel.name, kernel.is_tracked, original)
        kernel.module = load_module(kernel.image, kernel.context, checked, original, kernel.is_tracked)
        return _plan(kernel, kernel.module)
    except NoPtx:
        kernel.has_ptx = False
    except (PtxError, DriverError) as error:
        kernel.module, kernel.why_unchecked = None, str(error)
    return b""


def load_module(
    image: Image, context: Context, checked: CheckedModule, original: OriginalModule, is_tracked: bool
) -> LoadedModule:
    """Load a checked module, and point it at the original's variables."""
    info, driver = checked.info, context.driver
    if info.is_whole and (context, is_tracked) in image.whole_modules:
        return image.whole_modules[context, is_tracked]
    handle = driver.load_module(checked.cubin)
    variables = {name: driver.variable(original.handle, name) for name in info.variables}
    if variables:
        addresses = struct.pack(f"{len(variables)}Q", *(address for address, _ in variables.values()))
        driver.upload(driver.variable(handle, ADDRESS_TABLE)[0], addresses, context.stream)
    for name in info.function_tables:
        address, size = variables[name]
        driver.copy(address, driver.variable(handle, name)[0], size, context.stream)
    for name in info.own_variables:
        with suppress(DriverError):  # The assembler may have folded it into the code.
            variables[name] = driver.variable(handle, name)
    driver.wait_for(context.stream)
    module = LoadedModule(handle, info, variables)
    if info.is_whole:
        image.whole_modules[context, is_tracked] = module
    return module


def _plan(kernel: Kernel, module: LoadedModule) -> bytes:
    driver, info, starts = kernel.context.driver, kernel.info, kernel.argument_offsets
    function = driver.function(module.handle, kernel.name)
    # The checks need some dynamic shared memory. The front holds each launch to the limit of the original.
    room = kernel.context.gpu.shared_in_block - driver.function_attribute(function, FunctionAttribute.SHARED_SIZE_BYTES)
    driver.set_function_attribute(function, FunctionAttribute.MAX_DYNAMIC_SHARED_SIZE_BYTES, room)
    reserved = 0
    if info.shared_arrays is not None:
        reserved = _SPARE_SHARED_BYTES + abi.size_of("Block") + abi.size_of("Range") * info.shared_arrays
    plan = abi.STRUCTS["KernelPlan"](
        checked=function,
        parameter_count=len(info.arguments),
        pointer_count=len(info.pointers),
        variable_count=len(module.variables),
        argument_bytes=kernel.argument_bytes,
        reserved=reserved,
        frame_bytes=driver.function_attribute(function, FunctionAttribute.LOCAL_SIZE_BYTES),
        most_threads=kernel.attribute(FunctionAttribute.MAX_THREADS_PER_BLOCK),
        needs_table=any(not use.provenance and use.space in _SPACES_IN_TABLE for use in info.uses),
        waits_for_blocks=info.waits_for_blocks,
        needs_cooperative_launch=info.is_cooperative and "launch_cooperatively" in kernel.image.description,
    )
    parameter, span = abi.STRUCTS["Parameter"], abi.STRUCTS["Span"]
    parts = [
        plan,
        *(parameter(start, argument.size) for start, argument in zip(starts, info.arguments, strict=False)),
        *(
            parameter(starts[pointer.argument] + pointer.offset, abi.TENSOR_MAP_BYTES if pointer.is_tensor_map else 8)
            for pointer in info.pointers
        ),
        *(span(*variable) for variable in module.variables.values()),
    ]
    return b"".join(map(bytes, parts))
