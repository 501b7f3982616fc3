"""Colours that follow the system's palette. The accents are Okabe and Ito's, made for colour-blind readers."""

from dataclasses import dataclass
from html import escape

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QPalette
from PySide6.QtWidgets import QApplication, QLabel


@dataclass(frozen=True)
class Theme:
    dark: bool
    paper: QColor
    ink: QColor
    fault: QColor
    memory: QColor
    warning: QColor
    good: QColor

    @property
    def dim(self) -> QColor:
        return self.tint(self.ink, 0.62)

    def tint(self, colour: QColor, share: float) -> QColor:
        """`share` of the colour on the paper."""
        pairs = (
            (self.paper.red(), colour.red()),
            (self.paper.green(), colour.green()),
            (self.paper.blue(), colour.blue()),
        )
        red, green, blue = (round(under + (over - under) * share) for under, over in pairs)
        return QColor(red, green, blue)


def current() -> Theme:
    palette = QApplication.palette()
    paper, ink = palette.color(QPalette.ColorRole.Base), palette.color(QPalette.ColorRole.Text)
    dark = paper.lightness() < ink.lightness()
    accents = ("#f0762b", "#56b4e9", "#f0e442", "#2bc49a") if dark else ("#d55e00", "#0072b2", "#e69f00", "#009e73")
    return Theme(dark, paper, ink, *map(QColor, accents))


def code_font() -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setStyleHint(QFont.StyleHint.Monospace)
    return font


def plain_tip(text: str) -> str:
    """A tooltip guesses whether its text is HTML, so it is given HTML."""
    return f"<p>{escape(text)}</p>"


def plain_label(text: str = "", wrap: bool = True) -> QLabel:
    """A label that never reads its text as HTML."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(wrap)
    return label
