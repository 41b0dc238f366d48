"""The report's account of each model: its equation, and the tables particular to its analysis."""

from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from wardhouse.report import drawing
from wardhouse.report.disclosure import HIDDEN, bins
from wardhouse.report.drawing import COLOURS, GREY, MAX_LINES, picture
from wardhouse.report.results import Results, Row, model_name
from wardhouse.report.text import ABSENT, Table, interval, listing, number, p_value

RATIO = ("ratio", "ratio_lower", "ratio_upper")
MAX_CANDIDATES = 16
# The labelled steps of a log axis, by the ratio of its ends.
TICKS = {
    3: (1, 1.2, 1.4, 1.7, 2, 4, 5, 6, 7, 8, 9),
    8: (1, 1.5, 2, 3, 5, 7),
    300: (1, 2, 5),
    np.inf: (1,),
}


def _coefficients(results: Results, model: Row, masked: set[str]) -> tuple[list[Row], bool]:
    """The rows, and whether to hide them: a model of one variable restates that variable's counts."""
    rows = results.rows(f"from {results.of('coefficients', model)} order by position")
    variables = {row["variable"] for row in rows} - {None}
    return rows, len(variables) == 1 and variables <= masked


def _ratio_name(model: Row) -> str:
    return "Rate ratio" if model["analysis"] == "time_to_event" else "Odds ratio"


def equation(results: Results, model: Row, masked: set[str]) -> Table | None:
    found, is_hidden = _coefficients(results, model, masked)
    if not found:
        return None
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
        columns[_ratio_name(model) + " (95% interval)" * has_errors] = lambda row: interval(
            row, RATIO, None
        )
    if has_errors:
        columns["p"] = lambda row: p_value(row["p_value"])
    rows = [
        [HIDDEN if is_hidden and i else cell(row) for i, cell in enumerate(columns.values())]
        for row in found
    ]
    scale = (
        {"linear_rate": "events a day"}.get(model["model"], "log events a day")
        if model["analysis"] == "time_to_event"
        else "log-odds"
    )
    notes = [f"The {model['name']} model in full. Coefficients are {scale} for a single unit."]
    if has_ratios and any(row["per"] not in (None, 1) for row in found):
        notes.append("Ratios are for the step that each row names.")
    if model["analysis"] == "time_to_event":
        notes += _rate_notes(results, model)
    if any(":" in (row["variable"] or "") for row in found):
        centres = (
            results.rows(f"from {results.of('search_centres')} where centre <> 0")
            if model["analysis"] == "model_search"
            else []
        )
        listed = listing(
            [
                f"{results.variable_name(row['variable'])} less {number(row['centre'], 5)}"
                for row in centres
            ]
        )
        notes.append(
            f"Products use {listed}."
            if centres
            else "A term that is also in a product gives its effect where the other factor is 0 or "
            "at its reference."
        )
    if model["method"] == "firth":
        notes.append("Fitted with Firth's correction; predicted risks use a refitted intercept.")
    if has_errors and found[0]["is_after_selection"]:
        notes.append(
            "The data chose these terms, so p-values are too small and intervals too narrow."
        )
    return Table(" ".join(notes), list(columns), rows)


def _rate_notes(results: Results, model: Row) -> list[str]:
    rates = results.rows(f"from {results.of('baseline_rates', model)} order by start_days")
    notes = []
    if model["model"] == "piecewise_rate":
        later = [
            f"{number(r['intercept'], 4)} after day {r['start_days']}"
            for r in rates
            if r["cause"] == "event" and r["start_days"]
        ]
        notes.append(f"The intercept becomes {listing(later)}.")
    if model["method"] == "l1_penalised":
        notes.append("Estimates are shrunk by a penalty, so they have no intervals.")
    if any(rate["cause"] == "competing" for rate in rates):
        notes.append("Risks also allow for the competing event, whose rate is in the marts.")
    return notes


@picture
def forest(results: Results, model: Row, masked: set[str]) -> tuple[Figure, str] | None:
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
        minor_formatter=NullFormatter(),
    )
    axes.set_xlabel(f"{_ratio_name(model)} (log scale)")
    caption = (
        f"{_ratio_name(model)}s of the {model['name']} model, with 95% intervals. Right of 1 means "
        "a higher risk; these are associations, not causes."
    )
    if any(":" in row["variable"] for row in found):
        caption += " A term that is also in a product cannot be read alone; see the table's note."
    return figure, caption + drawing.of_many(len(shown), len(found), "clearest")


def criteria(results: Results) -> Table:
    names = ["aic", "fpe", "gcv", "hq", "rice", "schwarz", "sgmasq", "shibata"]
    found = results.rows(
        f"""select model, label, n_terms, n_votes, is_selected, model_number,
            map(list(criterion) filter (criterion is not null), list(value) filter (criterion is not null)) as criteria
        from {results.of("search_models")} left join {results.of("search_criteria")} using (model)
        group by all order by is_selected desc, criteria['aic'], model_number"""
    )
    shown = sorted(found[:MAX_CANDIDATES], key=lambda row: row["model_number"])
    rows = []
    for row in shown:
        values = dict(row["criteria"] or [])
        cells = [ABSENT if values.get(name) is None else f"{values[name]:.4f}" for name in names]
        rows.append(
            [
                row["label"] or f"{row['model']} (not estimable)",
                ABSENT if row["n_terms"] is None else str(row["n_terms"]),
                *cells,
                str(row["n_votes"]),
            ]
        )
    return Table(
        "The candidates on the eight criteria; lower is better, and the selected one is in bold. A "
        "label gives the model, its collinearity removals and its eliminations."
        + drawing.of_many(len(shown), len(found), "best"),
        ["Model", "Terms", *(name.upper() for name in names), "Votes"],
        rows,
        emphasised=[i for i, row in enumerate(shown) if row["is_selected"]],
    )


def stability(results: Results) -> Table | None:
    found = results.rows(
        f"from {results.of('term_stability')} join {results.of('coefficients')} using (term) "
        "where analysis = 'model_search' and is_selected order by n_chosen desc, term"
    )
    rows = [
        [results.term_name(row, with_unit=False), f"{row['n_chosen']} of {row['n_folds']}"]
        for row in found
    ]
    caption = (
        "How often the search chose each of the model's terms when it was repeated in "
        "cross-validation."
    )
    return Table(caption, ["Term", "Folds"], rows) if rows else None


@picture
def residuals(results: Results) -> tuple[Figure, str] | None:
    curves = results.frame(f"from {results.of('residual_curves')} order by point")
    if curves["risk"].nunique() < 2:
        return None
    kinds = ("ordinary", "pearson", "deviance")
    slices = results.frame(
        f"""select count(*) as n, sum(outcome)::bigint as n_events, sum(columns({["risk", *kinds]}))
        from (select *, ntile(30) over (order by risk) as slice from {results.of("residuals")})
        group by slice order by slice"""
    )
    groups = slices.groupby(
        bins(results.limit, slices["n_events"], slices["n"] - slices["n_events"])
    ).sum()
    figure, panels = drawing.panels(3, height=2.9)
    for axes, kind in zip(panels, kinds, strict=True):
        axes.axhline(0, color=GREY, linewidth=0.8)
        for k, (span, curve) in enumerate(curves[curves["residual"] == kind].groupby("span")):
            axes.plot(
                curve["risk"], curve["smoothed"], label=f"LOWESS, span {span}", **drawing.line(k)
            )
        if len(groups) > 1:
            axes.plot(
                groups["risk"] / groups["n"],
                groups[kind] / groups["n"],
                "o",
                color="black",
                markersize=3,
                label="Group mean",
            )
        axes.set(xlabel="Fitted risk (0 to 1)", ylabel=f"{kind.capitalize()} residual")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    [test] = results.rows(f"from {results.of('goodness_of_fit')} where is_verdict")
    return figure, (
        "Residuals of the selected model. If it fits, the first two lie flat along 0; deviance "
        "residuals slope even then. Le Cessie and van Houwelingen's test of fit gives p = "
        f"{p_value(test['p_value'])}."
    ).replace("= <", "< ")


def variables_kept(results: Results) -> Table:
    found = results.rows(
        f"""select model, list(variable order by rank) filter (is_kept) as kept from {results.of("selected_variables")}
        join {results.of("variable_importance")} using (model, variable) group by all order by model"""
    )
    rows = [
        [
            model_name(row["model"]),
            listing([results.variable_name(v) for v in row["kept"] or []], 20) or "none",
            str(len(row["kept"] or [])),
        ]
        for row in found
    ]
    return Table(
        "The predictors that each classifier uses, the most important first.",
        ["Model", "Predictors", "Number"],
        rows,
        2,
    )


def comparisons(results: Results) -> Table:
    rows = [
        [
            " less ".join(model_name(row[key]) for key in ("model_a", "model_b")),
            interval(row, ("difference", "ci_lower", "ci_upper"), 3),
            p_value(row["adjusted_p_value"]),
        ]
        for row in results.rows(f"from {results.of('model_comparisons')} where is_headline")
    ]
    caption = (
        "Differences in AUC on the same held-out patients, by DeLong's test with Holm's correction."
    )
    return Table(caption, ["Pair", "Difference (95% interval)", "Corrected p"], rows)
