"""The look that all figures share, and turning them into files."""

import contextlib
import io
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from ..base.storage import Folder
from ..base.text import printable
from .fonts import find_fonts

Size = tuple[float, float]  # in inches

USUAL_SIZE = (6.4, 3.8)
# Okabe and Ito's colours, which stay distinct with any kind of colour blindness. Lines differ in dashes too.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
DASHES = ("-", "--", "-.", ":") * 2
CHOSEN: Any = {"marker": "*", "s": 260, "facecolor": COLOURS[1], "edgecolor": "black", "label": "recommended"}
STYLE: Any = {
    "axes.prop_cycle": cycler(color=COLOURS, linestyle=DASHES),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.titlesize": 11,
    "axes.formatter.useoffset": False,
    "font.size": 9.5,
    "image.cmap": "viridis",
    "legend.frameon": False,
    "svg.hashsalt": "skerry",
}


@dataclass(frozen=True)
class Chart:
    name: str  # of its files
    caption: str
    draw: Callable[[Any], None]  # onto a figure or a subfigure
    size: Size = USUAL_SIZE

    def save(self, folder: Folder, prefix: str = "") -> bytes:
        """Write it as PNG and SVG, and return the SVG.

        If no installed font has all its letters, there is no PNG, and the SVG leaves its text to the browser.
        """
        with styled():
            figure = Figure(figsize=self.size, layout="constrained")
            self.draw(figure)
            if find_fonts(figure):
                figure.savefig(content := io.BytesIO(), format="png", dpi=130)
                folder.write(f"{prefix}{self.name}.png", content.getvalue())
            else:
                matplotlib.rcParams["svg.fonttype"] = "none"
            figure.savefig(content := io.BytesIO(), format="svg", dpi=130, metadata={"Date": None})
            folder.write(f"{prefix}{self.name}.svg", content.getvalue())
        return content.getvalue()


class Sheet(Figure):
    """Several charts as one figure, which a notebook shows without pyplot."""

    @classmethod
    def of(cls, charts: list[Chart]) -> "Sheet":
        with styled():
            rows = max(1, -(-len(charts) // 2))
            sheet = cls(figsize=(12.8, 3.8 * rows), layout="constrained")
            for chart, place in zip(charts, sheet.subfigures(rows, 2, squeeze=False).flat, strict=False):
                chart.draw(place)
            find_fonts(sheet)
        return sheet

    def _repr_png_(self) -> bytes:
        self.savefig(content := io.BytesIO(), format="png")
        return content.getvalue()


@contextlib.contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # `find_fonts` deals with these
        yield


def literal(text: object, width: int = 60) -> str:
    """A user's text as a label: short, and never read as a formula or as a hidden entry of a legend."""
    line = printable(" ".join(str(text).split()))
    label = (line if len(line) <= width else line[: width - 1] + "…").replace("$", r"\$")
    return f" {label}" if label.startswith("_") else label


def chart(name: str, title: str, caption: str, draw: Callable[[Any], None], size: Size = USUAL_SIZE) -> Chart:
    """A chart of one pair of axes, which `draw` gets."""

    def on_figure(figure: Any) -> None:
        axes = figure.subplots()
        axes.set_title(literal(title))
        draw(axes)

    return Chart(name, caption, on_figure, size)


def panels(figure: Any, count: int, columns: int, label: str) -> list[Any]:
    """So many axes, in rows, which share a vertical scale and its label."""
    grid = figure.subplots(-(-count // columns), columns, sharey=True, squeeze=False)
    for axes in grid.flat[count:]:
        axes.remove()
    for axes in grid[:, 0]:
        axes.set_ylabel(label)
    return list(grid.flat[:count])


def set_heading(figure: Any, title: str) -> None:
    """Over several panels, in the look of a single one's title."""
    figure.suptitle(title, x=0.01, ha="left", fontweight="bold", fontsize=STYLE["axes.titlesize"])
