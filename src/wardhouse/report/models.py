"""The report's account of each model: its equation, and how it compares with others."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullLocator

from wardhouse.report import drawing
from wardhouse.report.disclosure import HIDDEN
from wardhouse.report.drawing import COLOURS, GREY, MAX_LINES, picture
from wardhouse.report.performance import is_too_few, metric_name
from wardhouse.report.results import Results, Row
from wardhouse.report.text import Table, interval, number, p_value

MAX_SET_TERMS = 60  # in the table of a model with sets
RATIO = ("ratio", "ratio_lower", "ratio_upper")
# The labelled steps of a log axis, by the ratio of its ends.
TICKS = {
    3: (1, 1.2, 1.4, 1.7, 2, 4, 5, 6, 7, 8, 9),
    8: (1, 1.5, 2, 3, 5, 7),
    300: (1, 2, 5),
    np.inf: (1,),
}


@dataclass(frozen=True)
class Wording:
    ratio: str = "Odds ratio"
    scale: str = "log-odds"
    notes: tuple[str, ...] = ()
    products: str = (
        "A term that is also in a product gives its effect where the other factor is 0 or at its "
        "reference."
    )


def _coefficients(results: Results, model: Row, masked: set[str]) -> tuple[list[Row], bool]:
    """The rows, and whether to hide them: a model of one variable restates that variable's counts."""
    rows = results.rows(f"from {results.of('coefficients', model)} order by position")
    variables = {row["variable"] for row in rows} - {None}
    return rows, len(variables) == 1 and variables <= masked


def equation(
    results: Results, model: Row, masked: set[str], wording: Wording
) -> Table | str | None:
    found, is_hidden = _coefficients(results, model, masked)
    if not found:
        return None
    if results.settings.sets and len(found) > MAX_SET_TERMS:
        return f"Its {len(found):,} coefficients are in the `coefficients` mart."
    has_errors, has_ratios = (
        any(row[key] is not None for row in found) for key in ("ci_lower", "ratio")
    )
    columns: dict[str, Callable[[Row], str]] = {
        "Term": results.term_name,
        "Coefficient": lambda row: number(row["estimate"], 4),
    }
    if has_errors:
        columns["Std. error"] = lambda row: number(row["std_error"])
    if has_ratios:
        columns[wording.ratio + " (95% interval)" * has_errors] = lambda row: interval(
            row, RATIO, None
        )
    if has_errors:
        columns["p"] = lambda row: p_value(row["p_value"])
    rows = [
        [HIDDEN if is_hidden and i else cell(row) for i, cell in enumerate(columns.values())]
        for row in found
    ]
    notes = [
        f"The {model['name']} model in full. Coefficients are {wording.scale} for a single unit."
    ]
    if has_ratios and any(row["per"] not in (None, 1) for row in found):
        notes.append("Ratios are for the step that each row names.")
    notes += wording.notes
    if any(row["variable"] in results.settings.sets for row in found):
        notes.append("A measure counts from its median, which is `centre` in the `terms` mart.")
    if any(":" in (row["variable"] or "") for row in found):
        notes.append(wording.products)
    for test in results.rows(f"from {results.of('term_tests', model)} where test = 'nonlinear'"):
        name, p = results.variable_name(test["variable"]), p_value(test["p_value"])
        notes.append(
            f"The terms of {name}'s spline cannot be read alone; the test of its bend gives "
            f"p {p if '<' in p else f'= {p}'}."
        )
    if model["method"] == "firth":
        notes.append("Fitted with Firth's correction; predicted risks use a refitted intercept.")
    if has_errors and found[0]["is_after_selection"]:
        notes.append(
            "The data chose these terms, so p-values are too small and intervals too narrow."
        )
    return Table(" ".join(notes), list(columns), rows)


@picture
def forest(
    results: Results, model: Row, masked: set[str], wording: Wording
) -> tuple[Figure, str] | None:
    found, is_hidden = _coefficients(results, model, masked)
    found = [row for row in found if all(row[key] and 1e-6 < row[key] < 1e6 for key in RATIO)]
    clearest = sorted(found, key=lambda row: row["p_value"] or 0)[:MAX_LINES]
    shown = [row for row in found if row in clearest]
    if is_hidden or not shown:
        return None
    figure, axes = drawing.by_term([results.term_name(row) for row in shown])
    ratio, lower, upper = (np.array([row[key] for row in shown]) for key in RATIO)
    axes.hlines(range(len(shown)), lower, upper, color=COLOURS[0])
    axes.plot(ratio, range(len(shown)), "o", color=COLOURS[0], markersize=4)
    axes.axvline(1, color=GREY, linewidth=0.8)
    axes.set_xscale("log")
    low, high = min(0.7, lower.min() / 1.1), max(1.4, upper.max() * 1.1)
    axes.set_xlim(low, high)
    steps = next(steps for widest, steps in TICKS.items() if high / low < widest)
    axes.xaxis.set(
        major_locator=LogLocator(subs=steps),
        major_formatter=FormatStrFormatter("%g"),
        minor_locator=NullLocator(),
    )
    axes.set_xlabel(f"{wording.ratio} (log scale)")
    caption = (
        f"{wording.ratio}s of the {model['name']} model, with 95% intervals. Right of 1 means "
        "a higher risk; these are associations, not causes."
    )
    if any(":" in row["variable"] for row in found):
        caption += " A term that is also in a product cannot be read alone; see the table's note."
    return figure, caption + drawing.of_many(len(shown), len(found), "clearest")


def comparisons(results: Results, models: list[Row]) -> Table | None:
    names = {model["model"]: model["name"] for model in models}
    rows = [
        [
            f"{names[row['model_a']]} less {names[row['model_b']]}",
            interval(row, ("difference", "ci_lower", "ci_upper"), 3),
            p_value(row["adjusted_p_value"]),
        ]
        for row in results.rows(
            f"from {results.of('model_comparisons')} where is_headline and analysis_a = analysis_b"
        )
        if {row["model_a"], row["model_b"]} <= set(names)
    ]
    caption = (
        f"Differences in {metric_name(models[0])} on the same held-out patients, by paired tests with "
        "Holm's correction."
    )
    return (
        Table(caption, ["Pair", "Difference (95% interval)", "Corrected p"], rows) if rows else None
    )


def leaderboard(results: Results) -> Table | None:
    names = {(model["analysis"], model["model"]): model["name"] for model in results.models}
    found = results.rows(f"from {results.of('leaderboard')} order by metric desc, rank")
    if len(found) < 2 or is_too_few(results, found[0]["n_patients"], found[0]["n_events"]):
        return None
    rows = [
        [
            names[row["analysis"], row["model"]] + " (in service)" * row["is_in_service"],
            row["verdict"],
            interval(row, places=3),
            "best"
            if row["rank"] == 1
            else interval(row, ("difference", "difference_lower", "difference_upper"), 3),
        ]
        for row in found
    ]
    measures = " or ".join(dict.fromkeys(metric_name(row) for row in found))
    caption = "Every validated model, on the same held-out patients, with 95% intervals."
    if any(row["selection_allowance"] for row in found):
        caption += " A selected model's figure is lowered to allow for its having been chosen."
    return Table(
        caption, ["Model", "Verdict", measures, "Against the best"], rows, n_text_columns=2
    )
