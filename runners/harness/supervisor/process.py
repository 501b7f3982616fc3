"""This module serves the front of one process. abi.Message says what the words of each message mean."""

import json
import logging
import mmap
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from warplens.model.records import Launch, Reason
from warplens.runners.harness import abi
from warplens.runners.harness.abi import Message, StreamStep, UncheckedWork
from warplens.runners.harness.adapters.pycuda_arguments import Passed
from warplens.runners.harness.reports.host_stacks import HostStacks
from warplens.runners.harness.reports.kernel_coverage import Coverage
from warplens.runners.harness.reports.launch_groups import Group, LaunchGroups
from warplens.runners.harness.reports.log_writer import Reports
from warplens.runners.harness.reports.process_reports import ProcessReports
from warplens.runners.harness.runtime import launch_limits
from warplens.runners.harness.runtime.contexts import Context, Gpu
from warplens.runners.harness.runtime.driver import Driver, DriverError, error_text
from warplens.runners.harness.runtime.stream_history import Copy
from warplens.runners.harness.runtime.tracking import WAY_ON, ShadowState, TrackedLaunch
from warplens.runners.harness.runtime.written_bytes import Allocation
from warplens.runners.harness.supervisor.adapter_requests import AdapterRequests
from warplens.runners.harness.supervisor.channel import Channel, Closed, Received
from warplens.runners.harness.supervisor.ctest_names import ctest_child
from warplens.runners.harness.supervisor.images import Images
from warplens.runners.harness.supervisor.program import NO_GPU
from warplens.runners.harness.supervisor.shared_state import SharedState
from warplens.runners.harness.supervisor.stall_watch import Stall, StallWatch, running_group
from warplens.runners.harness.supervisor.trials import Trials

_POLL_SECONDS = 0.05
_COUNTING_SECONDS = 1
_WATCHDOG_SECONDS = 2  # This is the default of Windows.
_DOUBT_OF_WORK = {
    UncheckedWork.OLD_LAUNCH_CALL: "Kernels that were launched with cuLaunchGrid or its like were not checked.",
    UncheckedWork.CONDITIONAL_NODE: "The kernels inside a graph's conditional nodes were not checked.",
    UncheckedWork.GRAPH_REFUSED: "A graph ran unchecked, since the driver refused it with checks ({why}).",
    UncheckedWork.BYPASSED: "A process has loaded NVIDIA's driver without the harness in front of it, so its kernels"
    " were not checked. It must keep LD_LIBRARY_PATH, and load libcuda.so.1 by that name; or use `warplens run`.",
    UncheckedWork.NO_GPU: NO_GPU,
    UncheckedWork.NO_CONTEXT: "Some kernels ran unchecked, since the harness could not use their context ({why}).",
}
_FREQUENT = {Message.STACK, Message.GROUP, Message.WRITTEN, Message.COPIED, Message.STREAM_STEP, Message.STREAM_COPY}
_logger = logging.getLogger(__name__)


class CheckedProcess:
    """This class serves the front of one checked process.

    Each `_on_` method handles one message. It returns the answer if the front waits for one.
    """

    def __init__(self, shared: SharedState, channel: Channel, pid: int) -> None:
        """Raise Closed if the process ends before it has said hello."""
        self._shared, self._channel, self._pid = shared, channel, pid
        (file,) = channel.receive().files
        self._activity = abi.STRUCTS["Activity"].from_buffer(mmap.mmap(file, abi.size_of("Activity")))
        os.close(file)
        child = ctest_child(pid)
        self._log = shared.logs.for_process(pid, lambda: child.test_name() if child else None)
        self._driver = Driver(channel.call_driver)
        self._contexts: dict[int, Context] = {}
        self._has_dead_context = False
        self._images = Images(shared, _program_of(pid))
        self._stacks = HostStacks(self._images.program, self._images.users_files)
        self._coverage = Coverage(shared.is_tracking)
        self._groups = LaunchGroups(self._activity, self._coverage)
        self._shadows = ShadowState(shared.tracking.races)
        self._reports = ProcessReports(pid, self._log, self._stacks, self._groups, self._shadows.history)
        self._stall_watch = StallWatch(self._activity)
        self._trials = Trials(self._log)
        self._adapters = AdapterRequests(shared, pid, self._log, self._reports, self._trials)
        self._next_counting = 0.0

    def serve(self) -> None:
        """Answer the front until the process ends or the supervisor must stop, and then write what is left."""
        shared = self._shared
        settings = abi.STRUCTS["Settings"](
            self._limit, shared.is_tracking, shared.tracking.unwritten, shared.tracking.races
        )
        next_poll = 0.0
        with suppress(Closed):
            self._channel.answer(bytes(settings))
            while not shared.must_stop.is_set():
                if self._channel.has_message(_POLL_SECONDS):
                    self._handle(self._channel.receive())
                if time.monotonic() > next_poll:
                    self._poll()
                    next_poll = time.monotonic() + _POLL_SECONDS
        self._finish()

    @property
    def _limit(self) -> int:
        return self._shared.request.limit or 1 << 31

    def _handle(self, received: Received) -> None:
        handler: Callable[[Received], bytes | None] = getattr(self, f"_on_{received.message.name.lower()}")
        if received.message not in _FREQUENT:
            _logger.debug("Process %d: %s %s", self._pid, received.message.name, received.words[:4])
        answer = handler(received)
        if answer is not None:
            self._channel.answer(answer)

    def _poll(self) -> None:
        for context in self._contexts.values():
            self._reports.add_faults(context, context.take_faults(len(self._groups)))
        if time.monotonic() > self._next_counting:
            self._count_launches()
        self._judge(self._stall_watch.look(self._contexts.values()))

    def _count_launches(self) -> None:
        counts = self._groups.take_counts()
        self._log.launched(counts)
        self._trials.note_launches(counts)
        self._shared.has_checked |= self._groups.has_checked
        self._next_counting = time.monotonic() + _COUNTING_SECONDS

    def _judge(self, stall: Stall) -> None:
        timeout = self._shared.request.kernel_timeout
        if stall.seconds > timeout > 0 and not stall.is_over and self._pid not in self._shared.hung_pids:
            self._stop_for_hang(self._groups[stall.group], timeout)
        elif stall.seconds > _WATCHDOG_SECONDS and stall.is_over and not self._shared.is_tracking:
            group = self._groups[stall.group]
            if "warn_of_watchdog" in group.kernel.image.description and not self._log.has_reports:
                message = "The kernel runs long enough to trip a display watchdog"
                detail = f"It ran for {stall.seconds:.1f} s with the checks."
                record = self._reports.about_launch(group, message, Reason.WATCHDOG, detail)
                self._log.report(Reports(replace(record, severity="warning")))

    def _stop_for_hang(self, group: Group, timeout: float) -> None:
        """Report a kernel that does not finish, and kill its process, since nothing else stops a kernel."""
        detail = f"It was still running after {timeout:g} s; --kernel-timeout sets how long to wait."
        self._log.report(Reports(self._reports.about_launch(group, "The kernel did not finish", Reason.HANG, detail)))
        self._log.doubt(f"The program was stopped in {group.launch.kernel}, so nothing after that was checked.")
        self._shared.hung_pids.add(self._pid)
        with suppress(ProcessLookupError):
            os.kill(self._pid, signal.SIGKILL)

    def _take_last_faults(self, context: Context) -> None:
        self._reports.add_faults(context, context.take_last_faults(len(self._groups)))

    def _finish(self) -> None:
        activity, log = self._activity, self._log
        for context in self._contexts.values():
            self._take_last_faults(context)
        self._count_launches()
        self._trials.finish()
        self._coverage.write(log)
        if self._groups.has_checked and self._adapters.doubt_about_pool:
            log.doubt(self._adapters.doubt_about_pool)
        if any(context.outbox.has_uncounted or not context.has_exact_counts for context in self._contexts.values()):
            log.doubt("Not all of the faults could be counted.")
        if not self._shadows.history.is_complete:
            log.doubt(f"There was no room to look for all races between streams. {WAY_ON}")
        is_explained = self._has_dead_context or self._pid in self._shared.hung_pids
        if activity.has_lost_contact:
            log.doubt("The program closed the harness's connection, so nothing after that was checked.")
        elif activity.latest_checked_serial > activity.awaited_serial and not is_explained:
            log.doubt("The program's last kernels may not have finished, since it did not wait for them.")
        elif self._groups.has_checked and not activity.has_ended and self._pid != self._shared.main_pid:
            log.doubt(f"Process {self._pid} did not exit in good order, so the rest of its work was not checked.")

    # ---- Images, kernels and launches ----

    def _on_stack(self, received: Received) -> None:
        number, native_bytes, *_ = received.words
        self._stacks.add(number, received.payload[:native_bytes], received.payload[native_bytes:])

    def _on_owner_seen(self, received: Received) -> bytes:
        return bytes([self._images.is_library(os.fsdecode(received.payload), bool(received.words[0]))])

    def _on_image(self, received: Received) -> None:
        self._images.add(received.words, received.payload, self._stacks)

    def _on_image_failed(self, received: Received) -> None:
        self._reports.failed_call(received.payload.decode(), *received.words[:2])

    def _on_context_used(self, received: Received) -> bytes:
        number, _, device, tally, stream, *_ = received.words
        gpu, version = Gpu.ask(self._driver, device), self._driver.version()
        self._contexts[number] = Context(self._driver, gpu, received.files[0], tally, stream)
        os.close(received.files[0])
        cuda = f"{version // 1000}.{version % 1000 // 10}"
        self._log.facts = {"gpu": gpu.name, "gpu_architecture": str(gpu.architecture), "driver_cuda_version": cuda}
        return b""

    def _on_variable_wanted(self, received: Received) -> bytes:
        context, image, module, *_ = received.words
        self._images.redirect_function_tables(image, self._contexts[context], module)
        return b""

    def _on_kernel_used(self, received: Received) -> bytes:
        return self._images.load_kernel(received.words, received.payload.decode(errors="replace"), self._contexts)

    def _on_group(self, received: Received) -> None:
        number, kernel_number, stack, *shape = received.words
        kernel = self._images.kernels[kernel_number]
        launch = Launch(kernel.short_name, (shape[0], shape[1], shape[2]), (shape[3], shape[4], shape[5]))
        self._groups.add(number, Group(kernel, launch, stack))

    def _on_library_group(self, received: Received) -> None:
        self._groups.add(received.words[0], os.fsdecode(received.payload))

    def _on_check_arguments(self, received: Received) -> bytes:
        group = self._groups[received.words[0]]
        passed = [Passed(*fields) for fields in json.loads(received.payload)]
        problem = launch_limits.argument_problem(group.kernel.info, group.kernel.argument_names, passed)
        if problem:
            self._reports.launch_problem(group, problem)
        return bytes([not (problem and problem.stops)])

    def _on_launch_failed(self, received: Received) -> bytes:
        number, result, result_of_original, shared_bytes, *_ = received.words
        group = self._groups[number]
        if not result_of_original:
            self._log.doubt(
                f"{group.launch.kernel} ran unchecked, since the driver refused it with checks ({error_text(result)})."
                " They need a few registers and up to some hundred bytes of shared memory; `warplens run` needs none."
            )
        elif problem := group.kernel.shape_problem(group.launch, shared_bytes):
            self._reports.launch_problem(group, problem)
        else:
            self._reports.failed_call("cuLaunchKernel", result_of_original, group.stack)
        return b""

    def _on_unchecked_work(self, received: Received) -> None:
        work, result, *_ = received.words
        self._log.doubt(_DOUBT_OF_WORK[UncheckedWork(work)].format(why=error_text(result)))

    # ---- Memory ----

    def _on_written(self, received: Received) -> None:
        words = received.words
        self._shadows.written.mark(Allocation(*words[:3]), words[3], words[4], words[5], words[6], bool(words[7]))

    def _on_copied(self, received: Received) -> None:
        words = received.words
        self._shadows.written.copy(Allocation(*words[:3]), words[3], Allocation(*words[4:7]), words[7], words[8])

    def _on_stream_step(self, received: Received) -> None:
        step, stream, is_blocking, event, *_ = received.words
        self._shadows.history.order.step(StreamStep(step), stream, bool(is_blocking), event)

    def _on_stream_copy(self, received: Received) -> None:
        self._shadows.history.add_copy(Copy._make([*received.words, received.payload.decode()]))

    def _on_prepare_tracking(self, received: Received) -> bytes:
        group, payload = self._groups[received.words[0]], received.payload
        plan = partial(TrackedLaunch, group.kernel, group.launch, payload, self._shared.tracking, self._log)
        context = group.kernel.context
        try:
            self._reports.copy_races(self._shadows.history.catch_up(context))
            answer = self._shadows.answer(context, received.words, payload, plan)
            self._driver.wait_for(context.stream)
            return answer
        except DriverError as error:  # The front launches the original, and says how that went.
            _logger.debug("%s cannot be tracked: %s", group.launch.kernel, error)
            return b""

    def _on_out_of_memory(self, _: Received) -> bytes:
        for context in self._contexts.values():
            with suppress(DriverError):
                context.shadow.drop()
        return b""

    def _on_bad_call(self, received: Received) -> None:
        self._reports.bad_call(received.payload.decode(), received.words)

    def _on_stale_pointer(self, received: Received) -> None:
        self._reports.stale_pointer(received.words)

    # ---- Results ----

    def _on_collect(self, received: Received) -> bytes:
        number, is_idle, *_ = received.words
        context = self._contexts[number]
        self._reports.add_faults(context, context.take_faults(len(self._groups)))
        with suppress(DriverError):  # The front is about to learn that the context has died.
            self._reports.add_unlisted(context, context.take_unlisted(self._limit, bool(is_idle)))
            if is_idle and self._trials.is_open:
                context.forget_faults()
                self._reports.forget_counters()
        if is_idle:
            self._judge(self._stall_watch.look(self._contexts.values()))
            with suppress(DriverError):  # The context may be destroyed next, and its addresses given to another.
                self._reports.copy_races(self._shadows.history.catch_up(context))
                self._shadows.history.keep_only((), context)
                context.shadow.drop()
                context.table.drop()
        return b""

    def _on_context_died(self, received: Received) -> bytes:
        number, result, stack, *_ = received.words
        self._has_dead_context = self._adapters.has_dead_context = True
        context, group_number = self._contexts.get(number), 0
        if context:
            self._take_last_faults(context)
            is_all_checked = self._activity.latest_unchecked_serial <= self._activity.awaited_serial
            group_number = running_group(self._activity, [context.outbox]) if is_all_checked else 0
        if group_number:
            group = self._groups[group_number]
            self._reports.killed_context(group, result)
            self._log.doubt(f"The context died in {group.launch.kernel}, so nothing after that was checked.")
        else:
            self._reports.failed_call(received.payload.decode(), result, stack)
            self._log.doubt("The context died, perhaps in a kernel that has no checks. `warplens run` checks those.")
        return b""

    def _on_adapter(self, received: Received) -> bytes:
        self._count_launches()
        request: dict[str, Any] = json.loads(received.payload)
        return json.dumps(self._adapters.answer(request)).encode()


def _program_of(pid: int) -> str:
    with suppress(OSError):
        return str(Path(f"/proc/{pid}/exe").readlink())
    return ""
