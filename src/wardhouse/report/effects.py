"""How risk follows each predictor: in a sentence, and as a picture."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from wardhouse.report import drawing
from wardhouse.report.drawing import COLOURS, picture
from wardhouse.report.results import Results, Row
from wardhouse.report.text import listing, of_many
from wardhouse.spec import words

MAX_PANELS, MAX_LEVELS, MAX_IN_WORDS = 8, 5, 8
BENT = 0.25  # a curve that turns back by this share of its rise has no one direction


def _curves(results: Results, model: Row) -> list[pd.DataFrame]:
    """At the last horizon, the strongest first."""
    points = results.frame(
        f"""from {results.of("effect_curves", model)}
        qualify horizon_days is not distinct from max(horizon_days) over () order by variable, point"""
    )
    curves = [own for _, own in points.groupby("variable") if np.ptp(own["risk"]) > 1e-6]
    return [] if model["is_hidden"] else sorted(curves, key=lambda own: -np.ptp(own["risk"]))


def in_words(results: Results, model: Row) -> str | None:
    curves = _curves(results, model)
    phrases = [_riskier(results, curve) for curve in curves[:MAX_IN_WORDS]]
    if not phrases:
        return None
    rest = (
        f" Other predictors ({len(curves) - len(phrases):,} here) move it less."
        if curves[MAX_IN_WORDS:]
        else ""
    )
    return (
        f"In the {model['name']} model, a typical patient's risk is higher with {listing(phrases, last='or')}, "
        f"the strongest first.{rest} These are associations, not causes."
    )


def _riskier(results: Results, curve: pd.DataFrame) -> str:
    name, risk = results.variable_name(curve["variable"].iloc[0]), curve["risk"].to_numpy()
    if curve["level"].count():
        return f"{name}: {words.level(curve['level'].iloc[risk.argmax()])}"
    rise, fall = np.diff(risk).clip(min=0).sum(), -np.diff(risk).clip(max=0).sum()
    if min(rise, fall) > BENT * max(rise, fall):
        return (
            f"{'a low or a high' if risk.argmax() in (0, len(risk) - 1) else 'a middling'} {name}"
        )
    if words.is_a_code(results.settings, curve["variable"].iloc[0]):
        return name if rise > fall else f"less of {name}"
    return f"{'higher' if rise > fall else 'lower'} {name}"


@picture
def effects(results: Results, model: Row) -> tuple[Figure, str] | None:
    curves = _curves(results, model)
    shown = [own for own in curves if own["level"].count() <= MAX_LEVELS][:MAX_PANELS]
    if not shown:
        return None
    n_rows = -(-len(shown) // 2)
    figure, panels = drawing.grid(n_rows, min(2, len(shown)), 1.85 * n_rows + 0.2, sharey=True)
    for axes, curve in zip(panels, shown, strict=False):
        _draw(axes, curve, results)
    for axes in panels[len(shown) :]:
        axes.remove()
    panels[0].set_ylim(0, None)
    panels[0].yaxis.set_major_formatter(
        PercentFormatter(1, decimals=int(panels[0].get_ylim()[1] < 0.15))
    )
    horizon = shown[0]["horizon_days"].max()
    when = "" if pd.isna(horizon) else f" by day {horizon:,.0f}"
    intervals = ", with 95% intervals" * bool(shown[0]["ci_lower"].count())
    caption = (
        f"The {model['name']} model's risk{when} as one predictor changes{intervals}, for a patient who is "
        "otherwise at every average and reference level."
    )
    return figure, caption + of_many(len(shown), len(curves), "strongest")


def _draw(axes: Axes, curve: pd.DataFrame, results: Results) -> None:
    name, ends = curve["variable"].iloc[0], (curve["ci_lower"], curve["ci_upper"])
    unit = name in results.settings.predictors and results.settings.predictors[name].unit
    axes.set_xlabel(
        drawing.wrapped(results.variable_name(name) + (f" ({unit})" if unit else ""), 21), size=8.5
    )
    if curve["number"].count():
        axes.fill_between(curve["number"], *ends, color=COLOURS[0], alpha=0.15, linewidth=0)
        axes.plot(curve["number"], curve["risk"], color=COLOURS[0])
        axes.xaxis.set_major_locator(MaxNLocator(3, integer=bool((curve["number"] % 1 == 0).all())))
        return
    places, labels = range(len(curve)), [words.level(level) for level in curve["level"]]
    axes.vlines(places, *ends, color=COLOURS[0])
    axes.plot(places, curve["risk"], "o", color=COLOURS[0], markersize=4)
    is_tight = max(map(len, labels)) * len(labels) > 18
    axes.set_xticks(
        places, [drawing.wrapped(own, 18) for own in labels], size=8.5, rotation=90 * is_tight
    )
    axes.set_xlim(-0.5, len(curve) - 0.5)
