"""Starts Qt."""

import gc
import signal
import sys
from collections.abc import Callable, Sequence

from PySide6.QtCore import QMessageLogContext, QTimer, QtMsgType, qInstallMessageHandler
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from warplens.gui.settings import Settings
from warplens.gui.window import Window
from warplens.resources import FOLDER, SAMPLES


def run(files: Sequence[str], demo: bool, baseline: Sequence[str], on_no_display: Callable[[], None]) -> int:
    """`on_no_display` ends the process where Qt would abort it."""

    def while_starting(kind: QtMsgType, _context: QMessageLogContext, text: str) -> None:
        if kind == QtMsgType.QtFatalMsg:
            on_no_display()
        print(text, file=sys.stderr)

    qInstallMessageHandler(while_starting)
    app = QApplication(["warplens"])
    qInstallMessageHandler(None)
    app.setStyle("Fusion")  # the one style that follows the light or dark setting on every system
    app.setWindowIcon(QIcon(str(FOLDER / "icon.svg")))
    window = Window(Settings())
    window.show()

    def close(number: int, _frame: object) -> None:
        """Closing the window is what ends a running program's processes. Only Ctrl-C has someone there to ask."""
        window.asks_before_closing = number == signal.SIGINT
        app.closeAllWindows()

    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), close)
    pulse = QTimer(app, interval=250)  # Python handles signals only while it runs
    pulse.timeout.connect(lambda: None)
    pulse.start()
    gc.freeze()  # or each full collection, which stops every thread, walks all of Qt's and NumPy's objects
    if demo:
        window.open(list(SAMPLES.values()), remember=False)
    elif files:
        window.open(files, baseline=baseline)
    return app.exec()
