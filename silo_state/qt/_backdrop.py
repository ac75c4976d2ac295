"""What lies behind the text: rounded boxes, the tints of a diff, quote bars and rules."""

from qtpy.QtCore import QRectF
from qtpy.QtGui import QPainter, QPainterPath, QTextBlock

from silo_state.qt._formats import CODE, JOINS, KIND, LEFT, PADDING, QUOTE, QUOTE_STEP
from silo_state.qt._look import Look


def paint_backdrop(
    painter: QPainter, block: QTextBlock, bottom: int, overflow: int, look: Look
) -> None:
    """From `block` until the document's `bottom` is passed. Code is wider by `overflow`."""
    document = block.document()
    margins = document.rootFrame().frameFormat()
    edge, right = margins.leftMargin(), document.textWidth() - margins.rightMargin()
    boxes: list[list[tuple[str, QRectF]]] = []
    above, quoted = 0.0, 0
    while block.isValid() and above <= bottom:
        shape = block.blockFormat()
        kind, quote = shape.stringProperty(KIND), shape.intProperty(QUOTE)
        line = document.documentLayout().blockBoundingRect(block)
        line.setLeft(edge + shape.intProperty(LEFT))
        line.setRight(right + overflow if kind in CODE else right)
        for depth in range(quote):
            top = above if depth < quoted else line.top()
            bar = QRectF(edge + depth * QUOTE_STEP, top, 3, line.bottom() - top)
            painter.fillRect(bar, look["border"])
        if kind == "rule":
            painter.fillRect(_hairline(line, line.center().y()), look["border"])
        elif kind in PADDING:
            if not (boxes and shape.boolProperty(JOINS)):
                boxes.append([])
            boxes[-1].append((kind, line))
        # A table's cells lie side by side, so one may end above the one before it.
        above, quoted, block = line.bottom() if kind else line.top(), quote, block.next()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for lines in boxes:
        kind, padding = lines[0][0], PADDING[lines[0][0]]
        outline = QPainterPath()
        box = lines[0][1].united(lines[-1][1]).adjusted(0, -padding, 0, padding)
        outline.addRoundedRect(box, 7, 7)
        painter.fillPath(outline, look["surface" if kind in CODE else kind])
        for kind, line in lines:
            if kind in ("added", "removed"):
                painter.fillRect(line.adjusted(0, -1, 0, 1).toRect(), look[kind])
            elif kind == "code_header" and len(lines) > 1:
                painter.fillRect(_hairline(line, line.bottom() + 5), look["border"])


def _hairline(across: QRectF, y: float) -> QRectF:
    return QRectF(across.left(), round(y), across.width(), 1)
