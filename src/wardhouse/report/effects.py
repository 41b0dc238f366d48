"""How risk follows each predictor: in words, and as a picture."""

from collections import defaultdict
from itertools import islice

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from wardhouse.report import drawing
from wardhouse.report.blocks import Table
from wardhouse.report.drawing import COLOURS, picture
from wardhouse.report.results import Results, Row
from wardhouse.report.text import capital, listing, of_many
from wardhouse.spec import words
from wardhouse.sql import literal

MAX_PANELS, MAX_LEVELS, MAX_IN_WORDS = 8, 5, 8
BENT = 0.25  # a curve that turns back by this share of its rise has no one direction


def _curves(
    results: Results, model: Row, most: int, most_levels: float = np.inf
) -> tuple[list[pd.DataFrame], int]:
    """The strongest few at the horizon of its worklist, and how many there are in all."""
    points = results.frame(
        f"""select *, max(risk) over curve - min(risk) over curve as span from {results.of("effect_curves", model)}
        where horizon_days is not distinct from {literal(results.horizon_of(model))}
        window curve as (partition by variable) qualify span > 1e-6 order by span desc, variable, point"""
    )
    curves = (
        curve
        for _, curve in points.groupby("variable", sort=False)
        if curve["level"].count() <= most_levels
    )
    return list(islice(curves, most)), points["variable"].nunique()


def _typical(results: Results, model: Row) -> str:
    horizon = results.horizon_of(model)
    return (
        f"the {model['name']} model's risk{f' by day {horizon:,}' if horizon else ''} as one predictor changes, for a "
        "patient who is otherwise at every average and reference level"
    )


def hidden(results: Results, model: Row) -> str | None:
    """Which predictors are left out of its tables and figures."""
    telling = model["telling"].items()
    names = listing(
        [
            "some levels of " * (None not in levels) + results.variable_name(name)
            for name, levels in telling
        ]
    )
    few = f"under {results.settings.min_cell_count} patients or events"
    return (
        names
        and f"The {model['name']} model's effects of {names} are hidden, as they rest on {few}."
    )


def in_words(results: Results, model: Row) -> Table:
    (curves, n_curves), partners = _curves(results, model, MAX_IN_WORDS), defaultdict(list)
    for row in results.rows(
        f"select distinct variable, given_variable from {results.of('conditional_ratios', model)} "
        "where given_variable is not null order by all"
    ):
        partners[row["variable"]].append(results.variable_name(row["given_variable"]))
    rows = []
    for curve in curves:
        name, ends = curve["variable"].iloc[0], (curve["risk"].min(), curve["risk"].max())
        rows.append(
            [
                capital(results.variable_name(name)),
                _riskier(results, curve)
                + f", but it depends on {listing(partners[name])}" * bool(partners[name]),
                " to ".join(f"{risk:.1%}" for risk in ends),
            ]
        )
    caption = f"{capital(_typical(results, model))}. These are associations, not causes."
    return Table(
        caption + of_many(len(rows), n_curves, "strongest"),
        ["Predictor", "Risk is highest with", "Risk runs from"],
        rows,
        2,
    )


def _riskier(results: Results, curve: pd.DataFrame) -> str:
    risk = curve["risk"].to_numpy()
    if curve["level"].count():
        return words.level(curve["level"].iloc[risk.argmax()])
    rise, fall = np.diff(risk).clip(min=0).sum(), -np.diff(risk).clip(max=0).sum()
    if min(rise, fall) > BENT * max(rise, fall):
        return "low or high values" if risk.argmax() in (0, len(risk) - 1) else "middling values"
    if words.is_a_code(results.settings, curve["variable"].iloc[0]):
        return "more records of it" if rise > fall else "no record of it"
    return "high values" if rise > fall else "low values"


@picture
def effects(results: Results, model: Row) -> tuple[Figure, str] | None:
    shown, n_curves = _curves(results, model, MAX_PANELS, MAX_LEVELS)
    if not shown:
        return None
    n_rows = -(-len(shown) // 2)
    figure, panels = drawing.grid(n_rows, min(2, len(shown)), 1.85 * n_rows + 0.2, sharey=True)
    for axes, curve in zip(panels, shown, strict=False):
        _draw(axes, curve, results)
    for axes in panels[len(shown) :]:
        axes.remove()
    panels[0].set_ylim(0, min(1, 1.08 * panels[0].get_ylim()[1]))
    drawing.in_percent(panels[0].yaxis, 4)
    intervals = ", with 95% intervals" * bool(shown[0]["ci_lower"].count())
    caption = f"{capital(_typical(results, model))}{intervals}."
    return figure, caption + of_many(len(shown), n_curves, "strongest")


def _draw(axes: Axes, curve: pd.DataFrame, results: Results) -> None:
    name, ends = curve["variable"].iloc[0], (curve["ci_lower"], curve["ci_upper"])
    unit = results.unit_of(name)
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
    is_tight = max(map(len, labels)) * len(labels) > 20
    axes.set_xticks(
        places, [drawing.wrapped(label, 18) for label in labels], size=8.5, rotation=90 * is_tight
    )
    axes.set_xlim(-0.5, len(curve) - 0.5)
