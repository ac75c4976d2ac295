"""An image file's bytes, decoded at the size that is shown."""

from qtpy.QtCore import QBuffer, QSize, Qt
from qtpy.QtGui import QImage, QImageReader

# Not SVG, which can name files.
_FORMATS = (b"png", b"jpeg", b"gif", b"webp", b"bmp")


def decoded(content: bytes, limit: QSize, density: float) -> tuple[QImage, QSize] | None:
    """The picture and the size to show it at, or `None` if `content` is no picture."""
    file = QBuffer()
    file.setData(content)
    reader = QImageReader(file)
    if reader.format().data() not in _FORMATS:
        return None
    whole = reader.size()
    shown = whole.scaled(whole.boundedTo(limit), Qt.AspectRatioMode.KeepAspectRatio)
    shown = shown.expandedTo(QSize(1, 1))
    # Qt's own scaling, as it paints, is coarse.
    reader.setScaledSize(whole.boundedTo(shown * density))
    image = reader.read()
    return None if image.isNull() else (image, shown)
