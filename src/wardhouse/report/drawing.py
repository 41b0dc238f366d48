"""The look of figures, and their way into the page."""

import base64
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart under the common colour blindnesses. Dashes and marks
# differ too, for grey print.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"]
DASHES = ["-", "--", "-.", ":"]
MARKS = ["o", "s", "^", "D"]
GREY = "#767676"
MAX_LINES = 25  # terms on one axis
STYLE: Any = {
    "font.size": 9,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "axes.titley": 1,  # otherwise every label is measured again to place a title
    "legend.frameon": False,
    "legend.fontsize": 8,
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "wardhouse",
    "text.parse_math": False,  # a level such as $25-$50k is not a formula
}
Arguments = ParamSpec("Arguments")


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    source: str
    is_wide: bool


def picture(
    draw: Callable[Arguments, tuple[Figure, str] | None],
) -> Callable[Arguments, Picture | None]:
    """From a function that returns a figure and its caption, or None if there is nothing to show."""

    @wraps(draw)
    def drawn(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Picture | None:
        # Layout warns of glyphs that matplotlib's font lacks, quoting them; the browser has them.
        with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore"):
            if (found := draw(*args, **kwargs)) is None:
                return None
            figure, caption = found
            svg = io.BytesIO()
            # Laid out here, since `savefig` would draw the whole figure an extra time to do it.
            if layout := figure.get_layout_engine():
                layout.execute(figure)
                figure.set_layout_engine(None)
            figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
        return Picture(draw.__name__, caption, source, figure.get_figwidth() > 5)

    return drawn


def panels(
    n: int = 1, *, is_wide: bool = False, height: float = 3.3, **shared: Any
) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(7.6 if is_wide or n > 1 else 3.75, height), layout="constrained")
    return figure, list(figure.subplots(1, n, squeeze=False, **shared)[0])


def curve_panel(height: float = 3.6) -> tuple[Figure, Axes]:
    """Axes of shares, whose labels always fit these margins. Measuring them takes half the time."""
    figure = Figure(figsize=(3.75, height))
    return figure, figure.add_axes((0.19, 0.46 / height, 0.755, 1 - 0.54 / height))


def by_term(labels: list[str]) -> tuple[Figure, Axes]:
    """Axes with a line for each label, from the top."""
    figure, [axes] = panels(is_wide=True, height=0.9 + 0.24 * len(labels))
    axes.set_yticks(range(len(labels)), [shorten(label, 58) for label in labels])
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="y", color="#eeeeee")
    axes.set_axisbelow(True)
    return figure, axes


def line(number: int) -> dict[str, Any]:
    return {"color": COLOURS[number % len(COLOURS)], "linestyle": DASHES[number % len(DASHES)]}


def shorten(text: str, most: int) -> str:
    """Also without control characters, which XML forbids."""
    text = "".join(c if c.isprintable() else " " for c in text)
    return text if len(text) <= most else text[: most - 1] + "…"


def of_many(n_shown: int, n_all: int, which: str) -> str:
    return f" The {n_shown} {which} of {n_all:,} are shown." if n_all > n_shown else ""
