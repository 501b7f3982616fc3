"""What all pictures share: a caption, plots that are linked to the selection, and a line for what is hovered."""

from collections.abc import Sequence
from html import escape

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, Qt, QTimer
from PySide6.QtGui import QColor, QPalette, QShowEvent
from PySide6.QtWidgets import QFrame, QLabel, QSizePolicy, QVBoxLayout, QWidget

from warplens.gui import theme
from warplens.gui.pictures.plot import Plot
from warplens.gui.state import State
from warplens.model.findings import Finding
from warplens.model.kinds import CALL_ERRORS, Kind
from warplens.model.records import Origin
from warplens.model.rows import BLOCK, OTHER_BLOCK, OTHER_THREAD, THREAD, Array
from warplens.model.study import Study

_HELP = "Hover to name a report, click to select, drag to filter. Wheel zooms, right-drag pans, double-click resets."


class NothingToDraw(Exception):
    """Its message says why, and what would give more."""


def why_no_numbers(finding: Finding, what: str) -> NothingToDraw:
    if finding.kind is Kind.RACE:
        return NothingToDraw(f"This race report has no {what}. Run again with --racecheck-report all.")
    if finding.record.origin is not Origin.CHECKER:
        return NothingToDraw(f"Without a checker, the log has no {what}. Run the program under compute-sanitizer.")
    if finding.kind in CALL_ERRORS:
        return NothingToDraw(
            f"A call on the host failed, so there are no {what}. --dump-kernel-launches lists the launches."
        )
    return NothingToDraw(f"The checker gives no {what} for this sort of report ({finding.kind}), with any flag.")


def in_words(finding: Finding) -> str:
    """The cause's name and its evidence, or what there is instead."""
    if cause := finding.cause:
        return f"{cause.name.replace('-', ' ').capitalize()} ({cause.confidence}). {cause.evidence}".replace("`", "")
    return f"{finding.title}. {' '.join(finding.remarks[:1])}"


def name_report(study: Study, row: int) -> str:
    rows, record = study.rows.take(slice(row, row + 1)), study.record(row)
    order = [("thread", THREAD), ("and thread", OTHER_THREAD), ("of block", BLOCK)]
    if rows.has(*OTHER_BLOCK)[0]:
        order = [order[0], order[2], order[1], ("of block", OTHER_BLOCK)]
    parts = [
        f"{label} ({', '.join(str(rows[name][0]) for name in names)})" for label, names in order if rows.has(*names)[0]
    ]
    if rows.has("address")[0]:
        address, size = int(rows["address"][0]), int(rows["size"][0])
        parts.append(f"{f'{record.access}s' if record.access and record.kind is not Kind.RACE else 'at'} {address:#x}")
        pattern = study.findings[study.finding_of[row]].pattern
        own = pattern.buffer.address if pattern and pattern.buffer and row in pattern.rows else None
        if rows.has("allocation")[0]:
            offset = address - (own or int(rows["allocation"][0]))
            step = pattern.element if pattern and own else size
            parts.append(f"· byte {offset:,}" + (f", element {offset // step:,}" if step else "") + " of the buffer")
    return " ".join(parts) or record.message


class Picture(QWidget):
    """A subclass fills the plots in `draw`. That is put off while the picture is hidden."""

    title = ""
    plot_count = 1

    def __init__(self, state: State) -> None:
        super().__init__()
        self.state, self.colours, self.stale = state, theme.current(), True
        self.caption = QLabel(wordWrap=True, textFormat=Qt.TextFormat.RichText)
        self.hovered = theme.plain_label(wrap=False)
        self.hovered.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.excuse = theme.plain_label()
        self.excuse.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.canvas = pg.GraphicsLayoutWidget()
        self.canvas.setFrameShape(QFrame.Shape.NoFrame)
        self.canvas.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.canvas.setAcceptDrops(False)
        self.canvas.ci.setContentsMargins(4, 6, 14, 2)
        self._soon = QTimer(self, singleShot=True, interval=10)
        self._soon.timeout.connect(self._redraw)
        self.plots = [Plot() for _ in range(self.plot_count)]
        for plot in self.plots:
            self.canvas.addItem(plot)
            plot.setPreferredWidth(10_000)  # so that plots share the width equally
            plot.picked.connect(state.select_report, Qt.ConnectionType.QueuedConnection)
            plot.boxed.connect(self._filter, Qt.ConnectionType.QueuedConnection)
        self._hovering = pg.SignalProxy(self.canvas.scene().sigMouseMoved, rateLimit=30, slot=self._hover)
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(6, 4, 6, 2)
        self.column.setSpacing(3)
        self.column.addWidget(self.caption)
        self.column.addWidget(self.canvas, 1)
        self.column.addWidget(self.excuse, 1)
        self.column.addWidget(self.hovered)
        state.report_changed.connect(self.follow_report)

    def draw(self, finding: Finding) -> None:
        raise NotImplementedError

    def describe(self, headline: str, key: Sequence[tuple[str, QColor, str]] = (), note: str = "") -> None:
        """Sets the caption. `key` has a symbol, its colour and its meaning for each sort of mark."""
        marks = [f'<span style="color: {c.name()}">{symbol}</span>&nbsp;{escape(text)}' for symbol, c, text in key]
        lead, stop, rest = map(escape, headline.partition(". "))
        self.caption.setText(f"<b>{lead}{stop}</b>{rest}<br>{' &nbsp; '.join([*marks, escape(note)])}")

    def invalidate(self) -> None:
        self.stale = True
        if self.isVisible():
            self._redraw()

    def follow_report(self) -> None:
        for plot in self.plots if not self.stale else ():
            plot.ring(self.state.row)

    def _redraw(self) -> None:
        self._soon.stop()
        self.stale, self.colours = False, theme.current()
        self.canvas.setBackground(self.colours.paper)
        for plot in self.plots:
            plot.wipe()
        try:
            if not (finding := self.state.finding):
                raise NothingToDraw("")
            self.draw(finding)
            excuse = None
        except NothingToDraw as reason:
            excuse = str(reason)
        self.excuse.setText(excuse or "")
        self.excuse.setVisible(excuse is not None)
        self.caption.setVisible(excuse is None)
        self.canvas.setVisible(excuse is None)
        self._say(None)
        for plot in self.plots:
            plot.ring(self.state.row)

    def _say(self, text: str | None) -> None:
        self.hovered.setText(text or (_HELP if any(len(plot.rows) for plot in self.plots) else ""))
        palette = self.hovered.palette()
        palette.setColor(QPalette.ColorRole.WindowText, self.colours.ink if text else self.colours.dim)
        self.hovered.setPalette(palette)

    def _hover(self, event: tuple[QPointF]) -> None:
        text = None
        for plot in self.plots:
            if not self.stale and plot.view.sceneBoundingRect().contains(event[0]):
                point = plot.view.mapSceneToView(event[0])
                cell = plot.describe_cell(int(point.x() // 1), int(point.y() // 1)) if plot.describe_cell else ""
                row = plot.row_at(point)
                text = " · ".join(filter(None, (cell, None if row is None else name_report(self.state.study, row))))
        self._say(text)

    def _filter(self, rows: Array) -> None:
        self.state.set_filter(self.state.filter, rows)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if self.stale:  # in a turn of its own, so that the rest of the window is not kept waiting
            self._soon.start()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange:
            self.invalidate()
