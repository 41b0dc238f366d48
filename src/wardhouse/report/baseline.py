"""The patients: Table 1, and how their predictors go with the outcome and with each other."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.colors import BoundaryNorm
from matplotlib.figure import Figure

from wardhouse.disclosure.counts import HIDDEN, Count
from wardhouse.disclosure.predictors import GROUPS, Described
from wardhouse.report import drawing
from wardhouse.report.blocks import INDENT, Table
from wardhouse.report.drawing import COLOURS, GREY, MAX_LINES, picture
from wardhouse.report.results import Results, Row
from wardhouse.report.text import capital, listing, number, of_many, p_value
from wardhouse.spec import words

MAX_VARIABLES, MAX_CORRELATED = 60, 10


def blocks(results: Results) -> list[Any]:
    """Under censoring, those without the event are not a group that is free of it. So none are compared."""
    is_timed = bool(results.settings.outcome.time)
    sets = listing([results.variable_name(name) for name in results.settings.sets])
    return [
        _table(results, is_timed=is_timed),
        sets and f"The features of {sets} are too many to list. The `terms` mart counts each.",
        not is_timed and z_scores(results),
        correlations(results),
    ]


def _table(results: Results, *, is_timed: bool) -> Table:
    variables, sizes = results.disclosed.predictors.described, results.disclosed.predictors.sizes
    shown = set(sorted(variables, key=lambda name: -variables[name].strength)[:MAX_VARIABLES])
    columns: dict[str, tuple[str, ...]] = {f"All (n = {results.disclosed.patients.n:,})": GROUPS}
    caption, tests = f"The {results.counted}: mean (SD), or number (share).", []
    if is_timed:
        caption += " They are not split by outcome, as some were followed too briefly to have had the event."
    else:
        columns = {
            f"Event (n = {sizes['event']})": GROUPS[:1],
            f"No event (n = {sizes['no_event']})": GROUPS[1:],
        }
        caption, tests = (
            f"The {results.counted}, by outcome: mean (SD), or number (share).",
            ["Standardised difference"],
        )
        if not (results.settings.patient or results.settings.survey):
            tests.append("p")
            caption += " P-values are from Welch's t, Pearson's chi-square or, where counts are low, Fisher's test."
    if results.settings.survey:
        caption += " Numbers of patients are the sample's, and all else is weighted."
    rows = [
        row[: 1 + len(columns) + len(tests)]
        for name, described in variables.items()
        if name in shown
        for row in _rows(results, name, described, list(columns.values()))
    ]
    return Table(
        caption + of_many(len(shown), len(variables), "most different"),
        ["Predictor", *columns, *tests],
        rows,
    )


def _rows(
    results: Results, name: str, described: Described, columns: list[tuple[str, ...]]
) -> list[list[str]]:
    def first(level: str | None) -> Row:
        return next(iter(described.cells[level].values()))

    def gap(level: str | None) -> str:
        difference = None if described.is_masked else first(level)["standardised_difference"]
        return "" if difference is None else f"{difference:z.2f}"

    title = capital(results.variable_name(name)) + (f", {described.unit}" if described.unit else "")
    p = HIDDEN if described.is_masked else p_value(first(next(iter(described.cells)))["p_value"])
    if not described.levels:
        by_group = described.cells.get(None, {})
        moments = (_moments([by_group[g] for g in groups if g in by_group]) for groups in columns)
        return [
            [title, *([HIDDEN] * len(columns) if described.is_masked else moments), gap(None), p]
        ]

    def figures(level: str) -> Iterable[str]:
        counts = described.levels[level].values()
        if not results.settings.survey:
            return map(_count, counts, described.with_a_value)
        if described.is_masked:
            return map(str, counts)
        groups = ([described.cells[level][group] for group in column] for column in columns)
        return (f"{n} ({_mean(rows, 'share'):.0%})" for n, rows in zip(counts, groups, strict=True))

    return [
        [title, *[""] * (len(columns) + 1), p],
        *(
            [INDENT + words.level(level), *figures(level), gap(level), ""]
            for level in described.levels
        ),
    ]


def _count(count: Count, total: Count) -> str:
    has_share = (
        total.low > 1
        and not (count.is_hidden or total.is_hidden)
        and (count.is_exact or count.low > 1)
    )
    return f"{count} ({count.share_of(total)})" if has_share else str(count)


def _moments(rows: list[Row]) -> str:
    """Of these outcome groups together."""
    if not rows:
        return "none has a value"
    mean, n = _mean(rows, "mean"), sum(row["n_patients"] for row in rows)
    spreads = [
        row
        | {
            "spread": (row["sd"] or 0) ** 2 * (1 - 1 / row["n_patients"])
            + (row["mean"] - mean) ** 2
        }
        for row in rows
    ]
    return f"{number(mean)} ({number(np.sqrt(_mean(spreads, 'spread') * n / max(1, n - 1)))})"


def _mean(rows: list[Row], figure: str) -> float:
    sizes = [row["total_weight"] or row["n_patients"] or 1e-9 for row in rows]
    return float(np.average([row[figure] or 0 for row in rows], weights=sizes))


@picture
def z_scores(results: Results) -> tuple[Figure, str] | None:
    lines = []
    for described in results.disclosed.predictors.described.values():
        # Of two levels, each is the mirror of the other.
        pairs = [[pair.get(group) for group in GROUPS] for pair in described.cells.values()][
            len(described.cells) == 2 :
        ]
        lines += [(a, b) for a, b in pairs if a and b and a["mean_z_score"] is not None]
    shown = sorted(lines, key=lambda pair: -abs(pair[0]["mean_z_score"] - pair[1]["mean_z_score"]))[
        :MAX_LINES
    ]
    if not shown:
        return None
    figure, axes, heights = drawing.by_term(
        [results.term_name(pair[0], is_ratio=False) for pair in shown]
    )
    for k, label in enumerate(("Event", "No event")):
        scores = [pair[k]["mean_z_score"] for pair in shown]
        axes.plot(
            scores, heights, drawing.MARKS[k], color=COLOURS[1 - k], label=label, markersize=5
        )
    axes.axvline(0, color=GREY, linewidth=0.8, zorder=1)
    axes.set_xlabel("Mean, in SDs from that of all patients")
    figure.legend(loc="upper center", ncols=2)
    caption = "How patients with and without the event differ, one predictor at a time."
    return figure, caption + of_many(len(shown), len(lines), "largest")


@picture
def correlations(results: Results) -> tuple[Figure, str] | None:
    terms = results.rows(
        f"from {results.of('terms')} where not contains(variable, ':') order by position"
    )
    left_out = results.disclosed.predictors.masked | set(results.settings.sets)
    names = {
        term["term"]: results.term_name(term, is_ratio=False)
        for term in terms
        if term["variable"] not in left_out
    }
    pairs = results.frame(f"select term_a, term_b, correlation from {results.of('correlations')}")
    half = pairs.pivot(index="term_a", columns="term_b", values="correlation")
    half = half.reindex(index=list(names), columns=list(names))
    square = half.combine_first(half.T).loc[list(names), list(names)]
    strongest = set(square.abs().max().nlargest(MAX_CORRELATED).index)
    shown = [term for term in names if term in strongest]
    if len(shown) < 3 or square.abs().max().max() < 0.2:
        return None
    figure, [axes] = drawing.grid(1, 1, 1.5 + 0.33 * len(shown))
    lower = np.where(np.tri(len(shown), k=-1), square.loc[shown, shown], np.nan)
    steps = BoundaryNorm([-1, -0.8, -0.6, -0.4, -0.2, 0.2, 0.4, 0.6, 0.8, 1], 256)
    cells = axes.pcolormesh(lower, cmap="PuOr_r", norm=steps, edgecolors="white", linewidth=0.5)
    ticks = np.arange(len(shown)) + 0.5
    axes.set_xticks(ticks[:-1], [str(k) for k in range(1, len(shown))])
    axes.set_yticks(
        ticks,
        [drawing.wrapped(f"{k}. {names[term_key]}", 24) for k, term_key in enumerate(shown, 1)],
    )
    axes.set(xlim=(0, len(shown) - 1), ylim=(len(shown), 0))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    figure.colorbar(
        cells, label="Correlation (Pearson's r)", location="bottom", ticks=[-1, -0.6, 0, 0.6, 1]
    )
    caption = "Correlations between predictors. Strongly related ones tell the same story."
    return figure, caption + of_many(len(shown), len(names), "most correlated")
