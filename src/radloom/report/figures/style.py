"""The look that all figures share. The colours are ones that the colour-blind can tell apart."""

import io
import re
import unicodedata
import warnings
import zlib
from collections.abc import Iterable
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from radloom.report.figures.fonts import add_fonts

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")  # Okabe and Ito's
DPI = 300  # what journals ask for
_ABBREVIATIONS = {"__image__": "__", "original_": "", "GrayLevel": "GL", "Emphasis": "Emph", "Dependence": "Dep"}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

# Users' class names are text, also where they hold a dollar sign.
styled = matplotlib.rc_context(
    {
        "text.parse_math": False,
        "font.size": 9,
        "axes.titlesize": 10,
        "svg.fonttype": "none",  # text stays editable
        "svg.hashsalt": "radloom",  # a rerun gives the same file
    }
)


class Picture(NamedTuple):
    png: bytes
    svg: bytes
    preview: bytes  # a PNG at half the resolution, which keeps the page small


def single_axes() -> tuple[Figure, Axes]:
    figure = Figure((4.2, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def is_wide(character: str) -> bool:
    """Whether it takes the room of two Latin letters, as a Chinese or Japanese one does."""
    return unicodedata.east_asian_width(character) in "WF"


def short(text: str, most: int = 32) -> str:
    """Without its middle, if it needs more room than `most` Latin letters."""
    widths = np.array([1 + is_wide(character) for character in text])
    if widths.sum() <= most:
        return text
    head, tail = np.count_nonzero(widths.cumsum() <= most - 14), np.count_nonzero(widths[::-1].cumsum() <= 13)
    return f"{text[:head]}\u2026{text[-tail:]}"


def feature_labels(names: Iterable[str], most: int = 56) -> list[str]:
    """All are abbreviated alike until they fit, since the middle of a name is often what tells it from the next."""
    labels = list(names)
    for part, abbreviation in _ABBREVIATIONS.items():
        if any(len(label) > most for label in labels):
            labels = [label.replace(part, abbreviation) for label in labels]
    return [short(label, most) for label in labels]


def for_class(label: str, positive: str | None) -> str:
    """An axis or a title that names the positive class, where there is one."""
    return f"{label} for {short(positive, 24)}" if positive else label


def valid_in_xml(text: str) -> str:
    """An SVG or Word file with a control character does not open, so each one becomes the replacement character."""
    return _NOT_IN_XML.sub("\ufffd", text)


def picture(figure: Figure) -> Picture:
    figure.set_dpi(DPI)
    canvas, svg = FigureCanvasAgg(figure), io.StringIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")  # see add_fonts
        canvas.draw()
        if add_fonts(figure):  # only now do the ticks have their labels
            canvas.draw()
        image = Image.frombytes("RGB", canvas.get_width_height(), canvas.buffer_rgba(), "raw", "RGBX")
        figure.set_layout_engine(None)  # it is laid out now
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return Picture(_png(image, DPI), valid_in_xml(svg.getvalue()).encode(), _png(image.reduce(2), DPI // 2))


def _png(image: Image.Image, dpi: int) -> bytes:
    file = io.BytesIO()
    image.save(file, "png", dpi=(dpi, dpi), compress_type=zlib.Z_RLE)  # on plots as small as the default, and faster
    return file.getvalue()
