"""The report's picture of how risk follows each predictor."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from wardhouse.report import drawing
from wardhouse.report.drawing import COLOURS, picture
from wardhouse.report.results import Results, Row

MAX_PANELS, PER_ROW, MAX_LEVELS = 9, 3, 6


@picture
def effects(results: Results, model: Row, masked: set[str]) -> tuple[Figure, str] | None:
    """`masked` has the variables with hidden counts, which a level's risk could give away."""
    points = results.frame(
        f"""from {results.of("effect_curves", model)}
        qualify horizon_days is not distinct from max(horizon_days) over () order by variable, point"""
    )
    curves = [
        own for name, own in points.groupby("variable") if name not in masked and len(own) > 1
    ]
    curves = [own for own in curves if own["level"].count() <= MAX_LEVELS]
    shown = sorted(curves, key=lambda own: -np.ptp(own["risk"]))[:MAX_PANELS]
    if not shown:
        return None
    n_rows = -(-len(shown) // PER_ROW)
    figure = Figure(figsize=(7.6, 2.1 * n_rows), layout="constrained")
    panels = figure.subplots(n_rows, PER_ROW, sharey=True, squeeze=False)
    for axes, curve in zip(panels.flat, shown, strict=False):
        _draw(axes, curve, results)
    for axes in panels.flat[len(shown) :]:
        axes.remove()
    panels[0, 0].set_ylim(0, None)
    panels[0, 0].yaxis.set_major_formatter(PercentFormatter(1))
    horizon = points["horizon_days"].max()
    figure.supylabel("Risk" if pd.isna(horizon) else f"Risk by day {horizon:,.0f}", fontsize=9)
    intervals = ", with 95% intervals" * bool(points["ci_lower"].count())
    caption = (
        f"The {model['name']} model's risk as one predictor changes{intervals}, for a patient who is "
        "otherwise at every average and reference level. These are associations, not causes."
    )
    return figure, caption + drawing.of_many(len(shown), points["variable"].nunique(), "strongest")


def _draw(axes: Axes, curve: pd.DataFrame, results: Results) -> None:
    name, ends = curve["variable"].iloc[0], (curve["ci_lower"], curve["ci_upper"])
    unit = name in results.settings.predictors and results.settings.predictors[name].unit
    axes.set_xlabel(
        drawing.shorten(results.variable_name(name), 30) + (f" ({unit})" if unit else "")
    )
    if curve["number"].count():
        axes.fill_between(curve["number"], *ends, color=COLOURS[0], alpha=0.15, linewidth=0)
        axes.plot(curve["number"], curve["risk"], color=COLOURS[0])
        axes.xaxis.set_major_locator(MaxNLocator(5))
        return
    places = range(len(curve))
    axes.vlines(places, *ends, color=COLOURS[0])
    axes.plot(places, curve["risk"], "o", color=COLOURS[0], markersize=4)
    slant: dict[str, Any] = (
        {"rotation": 30, "ha": "right"} if curve["level"].str.len().max() * len(curve) > 26 else {}
    )
    axes.set_xticks(places, [drawing.shorten(level, 18) for level in curve["level"]], **slant)
    axes.set_xlim(-0.5, len(curve) - 0.5)
