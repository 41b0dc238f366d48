"""The look of figures. Each is as wide as a phone, so that its text is never shrunk."""

import base64
import io
import textwrap
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from typing import Any, ParamSpec
from unicodedata import east_asian_width

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

# Okabe and Ito's colours, which stay apart under the common colour blindnesses. Dashes and marks
# differ too, for grey print.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"]
DASHES = ["-", "--", "-.", ":"]
MARKS = ["o", "s", "^", "D"]
GREY = "#767676"
WIDTH = 3.7  # inches
MAX_LINES = 20  # terms on one axis
STYLE: Any = {
    "font.size": 9,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "axes.titley": 1,  # otherwise every label is measured again to place a title
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "wardhouse",
    "text.parse_math": False,  # a level such as $25-$50k is not a formula
}
METADATA: dict[str, Any] = {"svg": {"Date": None, "Creator": None}, "png": {"Software": None}}
Arguments = ParamSpec("Arguments")


@contextmanager
def _styled() -> Iterator[None]:
    # Layout warns of glyphs that matplotlib's font lacks, quoting them; the browser has them.
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore"):
        yield


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    figure: Figure
    kind = "picture"

    def saved(self, form: str) -> bytes:
        """As `svg` or `png`."""
        with _styled(), io.BytesIO() as file:
            self.figure.savefig(file, format=form, dpi=300, metadata=METADATA[form])
            return file.getvalue()

    @property
    def source(self) -> str:
        return f"data:image/svg+xml;base64,{base64.b64encode(self.saved('svg')).decode()}"


def picture(
    draw: Callable[Arguments, tuple[Figure, str] | None],
) -> Callable[Arguments, Picture | None]:
    """From a function that returns a figure and its caption, or None if there is nothing to show."""

    @wraps(draw)
    def drawn(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Picture | None:
        with _styled():
            if (captioned := draw(*args, **kwargs)) is None:
                return None
            figure, caption = captioned
            # Laid out here, since `savefig` would draw the whole figure an extra time to do it.
            if layout := figure.get_layout_engine():
                layout.execute(figure)
                figure.set_layout_engine(None)
        return Picture(draw.__name__, caption, figure)

    return drawn


def grid(n_rows: int, n_columns: int, height: float, **shared: Any) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    return figure, list(figure.subplots(n_rows, n_columns, squeeze=False, **shared).flat)


def panel(height: float = 3.6, left: float = 0.19, top: float = 0.1) -> tuple[Figure, Axes]:
    """Axes whose labels always fit these margins, since measuring them takes half the time. `top` is in inches."""
    figure = Figure(figsize=(WIDTH, height))
    axes = figure.add_axes((left, 0.48 / height, 0.935 - left, 1 - (0.48 + top) / height))
    axes.xaxis.set_label_coords(0.5 * (left + 0.935), 0.22 / height, figure.transFigure)
    axes.yaxis.set_label_coords(0.05, 0.5 + (0.48 - top) / 2 / height, figure.transFigure)
    return figure, axes


def by_term(labels: list[str]) -> tuple[Figure, Axes, np.ndarray]:
    """Axes with a line for each label, from the top, and the height of each. A label stands above its line."""
    labels = [wrapped(label, 46) for label in labels]
    heights = np.cumsum([label.count("\n") + 2.1 for label in labels])
    figure, axes = panel(1 + 0.15 * heights[-1], left=0.06, top=0.3)
    place, backing = axes.get_yaxis_transform(), {"color": "white", "pad": 0}
    for label, height in zip(labels, heights, strict=True):
        axes.text(
            0,
            height - 0.5,
            label,
            transform=place,
            va="bottom",
            size=8.5,
            bbox=backing,
        )
        axes.axhline(height, color="#e8e8e8", linewidth=0.8, zorder=0)
    axes.set(yticks=[], ylim=(heights[-1] + 0.8, 0.3))
    axes.spines["left"].set_visible(False)
    return figure, axes, heights


def in_percent(axis: Axis, n_steps: int = 6) -> None:
    """With ticks that their labels give exactly."""
    axis.set_major_locator(MaxNLocator(n_steps, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda share, _: f"{100 * share:zg}%")


def line(number: int) -> dict[str, Any]:
    return {"color": COLOURS[number % len(COLOURS)], "linestyle": DASHES[number % len(DASHES)]}


def wrapped(text: str, width: int) -> str:
    """To the width of so many lower-case letters. Also without control characters, which XML forbids."""
    text = "".join(character if character.isprintable() else " " for character in text)
    breadths = [
        1.8
        if character in "WM" or east_asian_width(character) in "WF"
        else 1.25
        if character.isupper()
        else 1
        for character in text
    ]
    return "\n".join(textwrap.wrap(text, round(width / np.mean(breadths or 1))))
