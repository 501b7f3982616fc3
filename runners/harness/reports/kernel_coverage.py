"""This module says what was not checked in the kernels that ran."""

from collections import Counter
from pathlib import PurePath

from warplens.model.frames import own_line
from warplens.model.names import counted, listed
from warplens.runners.harness.reports.log_writer import HarnessLogWriter
from warplens.runners.harness.runtime.kernels import Kernel

_SANITIZER = "`warplens run` checks it with NVIDIA's sanitizer."
_NO_PTX = (
    "{kernels} ran unchecked: {owner} has no PTX for this GPU, and the harness writes its checks into PTX. Build with"
    " -lineinfo, which also gives source lines: `nvcc -lineinfo`, `-DCMAKE_CUDA_FLAGS=-lineinfo` for CMake, or"
    ' `extra_cuda_cflags=["-lineinfo"]` for a PyTorch extension. Code that is linked with -rdc=true (CMake\'s'
    " CUDA_SEPARABLE_COMPILATION) may have none even so; `warplens run` checks it as it is."
)


class Coverage:
    def __init__(self, is_tracking: bool) -> None:
        self._is_tracking = is_tracking
        self._kernels: dict[tuple[str, int, bool], Kernel] = {}
        self._library_launches: Counter[str] = Counter()

    def add(self, kernel: Kernel) -> None:
        """Note that a kernel of the user's has been launched."""
        self._kernels[kernel.name, id(kernel.image), kernel.is_tracked] = kernel

    def add_library(self, path: str, launches: int) -> None:
        self._library_launches[library_name(path)] += launches

    def write(self, log: HarnessLogWriter) -> None:
        kernels = list(self._kernels.values())
        checked = [kernel for kernel in kernels if kernel.module]
        without_ptx = [kernel for kernel in kernels if not kernel.has_ptx]
        for owner in dict.fromkeys(kernel.image.owner for kernel in without_ptx):
            names = listed((kernel.short_name for kernel in without_ptx if kernel.image.owner == owner), 4)
            log.doubt(_NO_PTX.format(kernels=names, owner=PurePath(owner).name or "the binary that was loaded"))
        for kernel in kernels:
            if kernel.why_unchecked:
                log.doubt(f"{kernel.short_name} could not be given checks: {kernel.why_unchecked}. {_SANITIZER}")
        if in_graphs := [kernel.short_name for kernel in checked if self._is_tracking and not kernel.is_tracked]:
            log.doubt(
                f"Races and unwritten memory were not looked for in a graph that ran {listed(in_graphs, 4)}; bounds"
                " and barriers were. The harness could not run it node by node, as when it allocates, calls the host"
                " or has a disabled node. Launch the kernels without a graph to check those too."
            )
        for kernel in checked:
            _write_unchecked_sites(kernel, log)
        self._write_notes(checked, log)

    def _write_notes(self, checked: list[Kernel], log: HarnessLogWriter) -> None:
        if launches := self._library_launches:
            shares = listed(f"{name} ({count:,})" for name, count in launches.most_common())
            log.note(f"Not checked: {counted(launches.total(), 'launch')} of libraries' own kernels, in {shares}.")
        if untraced := sum(kernel.info.untraced for kernel in checked):
            total = counted(untraced + sum(kernel.info.traced for kernel in checked), "memory instruction")
            log.note(
                f"{untraced:,} of {total} could not be traced to one buffer. Unless their pointer was loaded from"
                " memory, they are checked against all live allocations, so an overrun that jumps into another passes."
            )


def library_name(path: str) -> str:
    """Return `libcublas` for `/usr/lib/libcublas.so.13`."""
    return PurePath(path).name.partition(".")[0] or "an unnamed library"


def _write_unchecked_sites(kernel: Kernel, log: HarnessLogWriter) -> None:
    sites: dict[tuple[str, bool], list[int]] = {}
    for name, site, has_bounds in kernel.info.unchecked:
        sites.setdefault((name, has_bounds), []).append(site)
    for (name, has_bounds), own in sites.items():
        frames = (own_line(kernel.stack(site)) for site in own)
        places = listed((frame.place or "" for frame in frames if frame), 4)
        text = f"Not checked in {kernel.short_name}: {len(own):,} × {name}" + (f" ({places})." if places else ".")
        if kernel.is_tracked or not has_bounds:
            log.doubt(f"{text} {_SANITIZER}")
