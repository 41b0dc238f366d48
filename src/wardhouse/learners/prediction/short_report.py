"""Short models in a report: what each predictor buys, and the card of `points`."""

from itertools import groupby
from math import ceil
from operator import itemgetter
from typing import Any

from matplotlib.figure import Figure

from wardhouse.report import drawing
from wardhouse.report.blocks import Table
from wardhouse.report.drawing import COLOURS, GREY, MAX_LINES, picture
from wardhouse.report.results import Results, Row
from wardhouse.report.text import capital
from wardhouse.spec import words

MAX_ROWS, MAX_COLUMNS = 10, 6  # of totals, before they go on in another column


@picture
def predictor_path(results: Results) -> tuple[Figure, str] | None:
    rows = results.rows(
        f"from {results.of('predictor_path')} where estimate is not null order by n_predictors"
    )
    if not (rows := rows[: MAX_LINES - 1] + rows[MAX_LINES - 1 :][-1:]):
        return None
    figure, axes, heights = drawing.by_term(
        [
            f"{row['n_predictors']}. With {results.variable_name(row['variable'])}"
            if row["variable"]
            else f"All {row['n_predictors']:,}"
            for row in rows
        ]
    )
    for row, height in zip(rows, heights, strict=True):
        colour = COLOURS[0] if row["is_within_limit"] else GREY
        axes.plot([row["ci_lower"], row["ci_upper"]], [height] * 2, color=colour)
        axes.plot(
            row["estimate"],
            height,
            "o" if row["is_within_limit"] else "s",
            color=colour,
            markersize=4,
        )
    axes.set_xlabel(f"Held-out {'AUC' if rows[0]['metric'] == 'auc' else 'concordance'}")
    return figure, (
        "What each further predictor buys in an additive model, with 95% intervals. Grey squares are past the limit."
    )


def card(results: Results, model: Row) -> list[Any]:
    if model["withheld"]:
        return [f"The card is withheld, as {model['withheld']}. The `score_cards` mart has it."]
    bands = results.rows(f"from {results.of('score_cards', model)} order by position")
    if not bands:
        return ["No predictor earned any points."]
    about = (
        f"{capital(results.study['study'].replace('_', ' '))}: the {model['name']} model, version "
        f"{model['model_version']}. Verdict: {model['verdict']}."
    )
    rows = [
        [_title(results, name) * (k == 0), words.level(band["band"]), str(band["points"])]
        for name, its in groupby(bands, itemgetter("variable"))
        for k, band in enumerate(its)
    ]
    how = "Take each predictor's points, and add them up."
    return [
        about,
        Table(how, ["Predictor", "If", "Points"], rows, n_text_columns=2),
        _risks(results, model),
    ]


def _title(results: Results, name: str) -> str:
    unit = results.unit_of(name)
    return capital(results.variable_name(name)) + f" ({unit})" * bool(unit)


def _risks(results: Results, model: Row) -> Table:
    horizon = results.horizon_of(model)
    risks = results.rows(
        f"from {results.of('score_risks', model)} where coalesce(horizon_days, 0) = {horizon or 0} order by points"
    )
    n_columns = min(MAX_COLUMNS, ceil(len(risks) / MAX_ROWS))
    n_rows = ceil(len(risks) / n_columns)
    cells = [[str(row["points"]), f"{row['risk']:.1%}"] for row in risks]
    cells += [["", ""]] * (n_rows * n_columns - len(cells))
    within = f" within {horizon:,} days" if horizon else ""
    return Table(
        f"The risk of {results.event}{within}, for each total.",
        ["Total", "Risk"] * n_columns,
        [[cell for pair in cells[start::n_rows] for cell in pair] for start in range(n_rows)],
        n_text_columns=0,
    )
