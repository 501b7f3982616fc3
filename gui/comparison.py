"""The baseline and the study side by side: their verdicts, their machines and their findings."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QDialog, QHeaderView, QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from warplens.analysis import machine
from warplens.exports import summary, wording
from warplens.gui import theme
from warplens.gui.state import State
from warplens.model.review import Baseline, Change

_ALWAYS = ("GPU", "Architecture", "Driver", "Toolkit")
_HOW_TO_STATE = (
    "A log seldom names its machine. Runs that warplens starts do; or add the output of nvidia-smi to each side."
)
_MOST_ROWS = 2000


class Comparison(QDialog):
    def __init__(self, state: State, parent: QWidget) -> None:
        super().__init__(parent)
        self._state = state
        self.name = ""  # of the study
        self.setWindowTitle("Side by side")
        self.summary, self.hint = theme.plain_label(), theme.plain_label(_HOW_TO_STATE)
        self.table = QTreeWidget(columnCount=3)
        self.table.setRootIsDecorated(False)
        self.table.setItemsExpandable(False)
        self.table.setAccessibleName("The baseline and this run")
        self.table.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.table.header().setSectionResizeMode(0, QHeaderView.ResizeMode.ResizeToContents)
        layout = QVBoxLayout(self)
        layout.addWidget(self.summary)
        layout.addWidget(self.table, 1)
        layout.addWidget(self.hint)
        self.resize(1100, 480)

        self.table.currentItemChanged.connect(self._chosen)
        state.study_changed.connect(self._refresh)
        state.review_changed.connect(self._refresh)

    def _refresh(self) -> None:
        study = self._state.study
        self.table.clear()
        if not (baseline := study.review.baseline):
            self.hide()
            return
        self.summary.setText("\n".join(wording.review_lines(study)))
        self.table.setHeaderLabels(["", f"Baseline: {baseline.name}", f"This: {self.name}"])
        self._add(self.table.invisibleRootItem(), ["Verdict", baseline.verdict, study.verdict])
        self._add_machines(baseline)
        self._add_findings()
        self.table.expandAll()

    def _add_machines(self, baseline: Baseline) -> None:
        group, here = self._group("Machine"), machine.describe(self._state.study)
        for label in dict.fromkeys([*_ALWAYS, *baseline.machine, *here]):
            before, now = baseline.machine.get(label), here.get(label)
            differs = bool(before and now and before != now)
            texts = [f"{label} ≠" if differs else label, before or "not stated", now or "not stated"]
            self._add(group, texts, theme.current().warning if differs else None)
        self.hint.setVisible("GPU" not in here or "GPU" not in baseline.machine)

    def _add_findings(self) -> None:
        study, colours, group = self._state.study, theme.current(), self._group("Findings")
        order = sorted(enumerate(study.findings), key=lambda pair: pair[1].standing.change is not Change.NEW)
        for index, finding in order[:_MOST_ROWS]:
            old = finding.standing.was
            texts = ["Unchanged" if old else "New", old.heading if old else "—", summary.heading(finding)]
            self._add(group, texts, None if old else colours.fault).setData(0, Qt.ItemDataRole.UserRole, index)
        for gone in study.outcome.gone[:_MOST_ROWS]:
            texts = [wording.gone_line(gone)[0], gone.known.heading, gone.doubt or "—"]
            self._add(group, texts, None if gone.doubt else colours.good)
        if more := len(order[_MOST_ROWS:]) + len(study.outcome.gone[_MOST_ROWS:]):
            self._add(group, ["", "", f"… and {more:,} more"])
        if not group.childCount():
            self._add(group, ["", "none", "none"])

    def _group(self, title: str) -> QTreeWidgetItem:
        item = QTreeWidgetItem(self.table, [title])
        font = item.font(0)
        font.setBold(True)
        item.setFont(0, font)
        return item

    def _add(self, parent: QTreeWidgetItem, texts: Sequence[str], accent: QColor | None = None) -> QTreeWidgetItem:
        item, colours = QTreeWidgetItem(parent, [str(text) for text in texts]), theme.current()
        for column, text in enumerate(texts):
            item.setToolTip(column, theme.plain_tip(text))
            if text == "not stated":
                item.setForeground(column, colours.dim)
            if accent:
                item.setBackground(column, colours.tint(accent, 0.2))
        return item

    def _chosen(self, item: QTreeWidgetItem | None) -> None:
        if item and (index := item.data(0, Qt.ItemDataRole.UserRole)) is not None:
            self._state.select_finding(index)
