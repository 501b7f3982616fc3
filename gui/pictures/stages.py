"""How far a launch got before it failed."""

import textwrap

from PySide6.QtCore import QRectF

from warplens.gui.pictures.picture import NothingToDraw, Picture, in_words, why_no_numbers
from warplens.model.cuda_errors import BY_NAME, STICKY
from warplens.model.findings import Finding
from warplens.model.records import Reason

_STAGES = ("CUDA starts", "Code for this GPU\nis found", "The launch\nis accepted", "The kernel runs\nto its end")
_BY_CAUSE = {"driver-too-old": 0, "wrong-arch": 1, "launch-config": 2, "too-many-registers": 2, "watchdog": 3}
_BY_CAUSE |= {"wrong-arguments": 2}
_BY_ERROR = {
    **dict.fromkeys(("cudaErrorNoDevice", "cudaErrorInitializationError", "cudaErrorSystemDriverMismatch"), 0),
    **dict.fromkeys(("cudaErrorInvalidPtx", "cudaErrorInvalidKernelImage", "cudaErrorUnsupportedPtxVersion"), 1),
    **dict.fromkeys(STICKY, 3),
}


class Stages(Picture):
    title = "Launch"

    def draw(self, finding: Finding) -> None:
        plot, colours, cause = self.plots[0], self.colours, finding.cause
        failed = _BY_ERROR.get(finding.record.cuda_error or "", _BY_CAUSE.get(cause.name) if cause else None)
        failed = 3 if finding.record.reason is Reason.HANG else failed
        if finding.record.reason and finding.record.severity == "warning":
            raise NothingToDraw(in_words(finding))  # it ran to its end
        if failed is None:
            raise why_no_numbers(finding, "threads or addresses")
        plot.begin(colours, "", "")
        plot.hideAxis("left")
        plot.hideAxis("bottom")
        plot.view.setMouseEnabled(x=False, y=False)
        for index, name in enumerate(_STAGES):
            colour, mark = (colours.memory, "✓ done") if index < failed else (colours.dim, "never reached")
            if index == failed:
                colour, mark = colours.fault, "✗ failed here"
            plot.box(
                QRectF(index + 0.1, 0.45, 0.8, 0.3), colours.tint(colour, 0.2 if index <= failed else 0.04), colour
            )
            plot.note(name, index + 0.5, 0.6, (0.5, 0.5), colours.ink if index <= failed else colours.dim)
            plot.note(mark, index + 0.5, 0.77, (0.5, 1), colour)
            if index:
                plot.note("→", index, 0.6, (0.5, 0.5), colours.dim)
        error = BY_NAME.get(finding.record.cuda_error or "")
        lines = [
            f'"{error.text}"' if error else finding.title,
            *(textwrap.wrap(f"Fix: {cause.fix}".replace("`", ""), 70) if cause else ()),
        ]
        plot.lines([failed + 0.5] * 2, [0.45, 0.38], colours.fault, 2)
        plot.note("\n".join(lines), 0.1 + 3.8 * failed / 3, 0.38, (failed / 3, 0))
        plot.frame(0, len(_STAGES), -0.05, 1)
        self.describe(in_words(finding), note="How far the launch got.")
