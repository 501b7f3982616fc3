"""A run as a terminal sees it: its command, its output, and each finding as it comes."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rich.console import Console

from warplens.checking import Listener, new_log_folder
from warplens.exports import summary
from warplens.exports.terminal import plain
from warplens.model.study import Study


def watch(run: Callable[[Path, Listener], Study], logs: Path | None) -> Study:
    folder, console, told = new_log_folder(logs), Console(stderr=True), set()

    def say(text: str, style: str = "dim") -> None:
        with suppress(OSError):  # the terminal may be gone, and the run must still be wound up
            console.print(plain(f"warplens: {text}", style), soft_wrap=True)

    def echo(data: bytes) -> None:
        with suppress(OSError):
            sys.stderr.buffer.write(data)
            sys.stderr.buffer.flush()

    def found(study: Study) -> None:
        for finding in study.findings:
            if finding.id not in told and not finding.record.damaged:
                told.add(finding.id)
                say(f"found so far: {summary.heading(finding)}", "bold")

    with _stop_on_signals() as stop:
        study = run(folder, Listener(stop.is_set, lambda check: say(check.command), echo, found))
    say(f"the logs are in {folder}")
    return study


@contextmanager
def _stop_on_signals() -> Iterator[threading.Event]:
    """Ctrl-C, a kill or a closed terminal ends the run in good order, and keeps what was found."""
    stop = threading.Event()
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)]
    before = {number: signal.getsignal(number) for number in numbers}
    for number, handler in before.items():
        if handler != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda *_: stop.set())
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
