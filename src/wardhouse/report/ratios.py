"""A regression's odds, rate or hazard ratios: as a table, and as a forest plot."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullLocator

from wardhouse.report import drawing
from wardhouse.report.blocks import Table
from wardhouse.report.drawing import COLOURS, GREY, MAX_LINES, picture
from wardhouse.report.results import Results, Row
from wardhouse.report.text import RATIO, capital, of_many, p_phrase, p_value, ratio
from wardhouse.spec import words

MAX_ROWS = 80
# The labelled steps of a log axis, by the ratio of its ends.
TICKS = {3: (1, 1.5, 2, 3, 5, 7), 30: (1, 2, 5), 1000: (1, 3), np.inf: (1,)}


@dataclass(frozen=True)
class Wording:
    ratio: str = "Odds ratio"
    note: str = ""


def blocks(results: Results, model: Row, wording: Wording, *, has_plot: bool = True) -> list[Any]:
    coefficients = results.rows(
        f"from {results.of('coefficients', model)} where variable is not null order by position"
    )
    effects = _effects(results, model, coefficients)
    if not any(row["ratio"] is not None for row in effects):
        return []
    if len(effects) > MAX_ROWS:
        return [
            f"The {model['name']} model's {len(coefficients):,} coefficients are in the `coefficients` mart."
        ]
    return [
        _table(results, model, wording, effects, coefficients),
        has_plot and forest(model, wording, effects),
    ]


def _effects(results: Results, model: Row, coefficients: list[Row]) -> list[Row]:
    """Rows that can each be read alone, with their `name`. A spline's cannot, nor a term's that has a product."""
    given = results.rows(f"from {results.of('conditional_ratios', model)}")
    in_products = {
        name
        for row in coefficients
        if ":" in row["variable"]
        for name in row["variable"].split(":")
    }
    effects = []
    for variable in dict.fromkeys(
        name for row in coefficients for name in row["variable"].split(":")
    ):
        effects += [
            row | {"name": results.term_name(row) + _where(results, row), "p_value": None}
            for row in given
            if row["variable"] == variable and (row["given_variable"] or row["ratio"] != 1)
        ]
        variable_rows = (
            row for row in coefficients if row["variable"] == variable and row["per"] is not None
        )
        effects += [
            row | {"name": results.term_name(row)}
            for row in variable_rows
            if variable not in in_products
        ]
    return effects


def _where(results: Results, row: Row) -> str:
    if not (partner := row["given_variable"]):
        return ""
    value = row["given_number"] if row["given_level"] is None else row["given_level"]
    shown = words.value(results.settings, partner, value)
    return f", where {results.variable_name(partner)} is {shown}"


def _table(
    results: Results, model: Row, wording: Wording, effects: list[Row], coefficients: list[Row]
) -> Table:
    has_errors = any(row["ci_lower"] is not None for row in coefficients)
    notes = [
        f"{wording.ratio}s of the {model['name']} model, each with its other predictors held fixed.",
        wording.note,
    ]
    if any(row["variable"] in results.settings.sets for row in effects):
        notes.append("A code's is for each time that it was recorded, and a test's for each unit.")
    if products := [
        row for row in coefficients if ":" in row["variable"] and row["per"] is not None
    ]:
        notes.append(
            "Where one predictor changes another's effect, that effect is given at several of its values, with "
            "any third at its average or reference level."
        )
        tested = [
            f"{results.term_name(row, is_ratio=False)}, {p_phrase(row['p_value'])}"
            for row in products
        ]
        notes += [f"Tests of those changes: {'; '.join(tested)}."] * (
            has_errors and len(tested) <= 6
        )
    for test in results.rows(f"from {results.of('term_tests', model)} where test = 'nonlinear'"):
        name = results.variable_name(test["variable"])
        notes.append(
            f"The effect of {name} is a curve, so it has no one ratio; its bend has {p_phrase(test['p_value'])}."
        )
    if model["method"] == "firth":
        notes.append("They are by Firth's correction.")
    if has_errors and coefficients[0]["is_after_selection"]:
        notes.append(
            "The data chose these terms, so p-values are too small and intervals too narrow."
        )
    has_p = any(row["p_value"] is not None for row in effects)
    header = ["Predictor", wording.ratio + " (95% interval)" * has_errors, "p"][: 2 + has_p]
    rows = [
        [
            capital(row["name"]),
            ratio(row),
            "" if "given_variable" in row else p_value(row["p_value"]),
        ]
        for row in effects
    ]
    return Table(" ".join(filter(None, notes)), header, [row[: len(header)] for row in rows])


@picture
def forest(model: Row, wording: Wording, effects: list[Row]) -> tuple[Figure, str] | None:
    drawable = [row for row in effects if all(row[key] and 1e-6 < row[key] < 1e6 for key in RATIO)]
    drawable = [row for row in drawable if row["ratio_lower"] < row["ratio_upper"]]
    clearest = sorted(
        drawable,
        key=lambda row: (
            -abs(np.log(row["ratio"]) / np.log(row["ratio_upper"] / row["ratio_lower"]))
        ),
    )
    shown = [row for row in drawable if row in clearest[:MAX_LINES]]
    if not shown:
        return None
    figure, axes, heights = drawing.by_term([capital(row["name"]) for row in shown])
    estimate, lower, upper = (np.array([row[key] for row in shown]) for key in RATIO)
    axes.hlines(heights, lower, upper, color=COLOURS[0])
    axes.plot(estimate, heights, "o", color=COLOURS[0], markersize=4)
    axes.axvline(1, color=GREY, linewidth=0.8, zorder=1)
    axes.set_xscale("log")
    low, high = min(0.65, lower.min() / 1.1), max(1.6, upper.max() * 1.1)
    axes.set_xlim(low, high)
    steps = next(steps for widest, steps in TICKS.items() if high / low < widest)
    axes.xaxis.set(
        major_locator=LogLocator(subs=steps, numticks=6 if steps == (1,) else None),
        major_formatter=FormatStrFormatter("%g"),
        minor_locator=NullLocator(),
    )
    axes.set_xlabel(f"{wording.ratio} (log scale)")
    caption = (
        f"{wording.ratio}s of the {model['name']} model, with 95% intervals. Right of 1 means "
        "a higher risk; these are associations, not causes."
    )
    return figure, caption + of_many(len(shown), len(drawable), "clearest")
