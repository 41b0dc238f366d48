"""The report's account of the patients: flow, missing data, Table 1, and two figures."""

import re
from itertools import groupby
from operator import itemgetter

import numpy as np
from matplotlib.figure import Figure

from wardhouse.report import drawing
from wardhouse.report.disclosure import HIDDEN, count, is_small, to_hide
from wardhouse.report.drawing import COLOURS, GREY, MAX_LINES, picture
from wardhouse.report.results import Results, Row
from wardhouse.report.text import Table, listing, number, p_value, percent

MAX_VARIABLES = 60


def _steps(results: Results) -> tuple[Row, list[Row], set[int]]:
    first, *steps = results.rows(f"from {results.of('attrition')} where is_published order by step")
    steps = [step for step in steps if step["n_removed"]]
    return first, steps, to_hide([step["n_removed"] for step in steps], results.limit)


def flow(results: Results) -> Table:
    first, steps, hidden = _steps(results)
    # Too few hidden counts to cover each other could be had from the first total and the last.
    is_start_hidden = bool(hidden) and (
        len(hidden) < 2 or sum(steps[i]["n_removed"] for i in hidden) < results.limit
    )
    rows = [["Rows in the extract", "", count(first["n_remaining"], is_start_hidden)]]
    for i, step in enumerate(steps):
        is_total_hidden = bool(hidden) and (is_start_hidden or min(hidden) <= i) and i < max(hidden)
        reason = _rule(results, step["reason"])
        rows.append(
            [
                reason,
                count(step["n_removed"], i in hidden),
                count(step["n_remaining"], is_total_hidden),
            ]
        )
    return Table(
        "A row counts under the first rule that removes it.",
        ["Rule", "Removed", "Remaining"],
        rows,
    )


def _rule(results: Results, reason: str) -> str:
    for condition in results.settings.where:
        wordings = {
            f"{condition} is false": "Does not meet",
            f"{condition} is unknown": "Not known to meet",
        }
        if reason in wordings:
            return f"{wordings[reason]}: {without_ids(results, condition)}"
    variable = reason.removesuffix(" missing")
    text = (
        f"{results.variable_name(variable)} missing"
        if variable in results.settings.predictors
        else reason
    )
    return text[0].upper() + text[1:]


def without_ids(results: Results, condition: str) -> str:
    """A condition on the id column may list patients' ids."""
    names = [name for name in (results.settings.id, results.settings.patient) if name]
    is_on_id = any(
        re.search(rf"(?<!\w){re.escape(name.strip())}(?!\w)", condition, re.IGNORECASE)
        for name in names
    )
    return "a condition on the patient's id" if is_on_id else condition


def missing(results: Results) -> Table | None:
    found = results.rows(
        f"from {results.of('missing_values')} where n_missing > 0 order by n_missing desc, variable"
    )
    _, steps, hidden = _steps(results)
    hidden_in_flow = {steps[i]["reason"] for i in hidden}
    rows, few = [], []
    for row in found:
        name = results.variable_name(row["variable"])
        if (
            is_small(results.limit, row["n_missing"], row["n_patients"] - row["n_missing"])
            or f"{row['variable']} missing" in hidden_in_flow
        ):
            few.append(name)
        else:
            rows.append([name, f"{row['n_missing']:,}", percent(row["share_missing"])])
    caption = "Missing values among eligible patients." + drawing.of_many(
        MAX_VARIABLES, len(rows), "most often missing"
    )
    rows = rows[:MAX_VARIABLES] + [[listing(sorted(few), 20), HIDDEN, HIDDEN]] * bool(few)
    return Table(caption, ["Variable", "Patients", "Share"], rows) if rows else None


def filled(results: Results) -> str | None:
    """The blanks, and the results at an assay's limit, that the study block gave a meaning."""
    parts = []
    for row in results.rows(
        f"from {results.of('missing_values')} where n_filled > 0 order by variable"
    ):
        n_filled, n_others = row["n_filled"], row["n_patients"] - row["n_filled"]
        size = f"{n_filled:,} patients ({percent(n_filled / row['n_patients'])})"
        if is_small(results.limit, n_filled, n_others):
            size = "some patients"
        name, value = results.variable_name(row["variable"]), row["filled_with"]
        parts.append(f"{name} was blank for {size}, and was taken as {value}")
    predictors = results.settings.predictors
    if limited := [results.variable_name(name) for name, own in predictors.items() if own.at_limit]:
        parts.append(f"results with < or > were taken as their limit in {listing(limited, 30)}")
    return f"As the study directs, {listing(parts, 30)}." if parts else None


def dropped_differ(results: Results) -> list[str]:
    """Variables in which the patients dropped for missing values plainly differ from those kept."""
    found = results.rows(
        f"""select variable, max(abs(standardised_difference)) as gap from {results.of("dropped_patients")}
        where n_dropped >= {results.limit}
            and abs(standardised_difference) > greatest(0.2, 2.5 * sqrt(1 / n_dropped + 1 / n_kept))
        group by all order by gap desc, variable limit 6"""
    )
    return [results.variable_name(row["variable"]) for row in found]


class Baseline:
    """`baseline_characteristics`, with the cells that must be hidden marked."""

    def __init__(self, results: Results):
        self.results = results
        rare = (
            f"select variable, level from {results.of('terms')} where not is_kept and n_patients < "
            f"{results.limit}"
        )
        cells = results.rows(
            f"""select *, (variable, level) in (select (variable, level) from ({rare})) as is_rare
            from {results.of("baseline_characteristics")} order by position, outcome_group"""
        )
        self.variables = {name: list(own) for name, own in groupby(cells, itemgetter("variable"))}
        n_events = results.study["n_events"]
        self.sizes = {"event": n_events, "no_event": results.study["n_patients"] - n_events}
        self.is_size_hidden = is_small(results.limit, *self.sizes.values())
        for own in self.variables.values():
            for group in self.sizes:
                column = [cell for cell in own if cell["outcome_group"] == group]
                counts = [
                    *(cell["n_patients"] for cell in column),
                    column[0]["n_missing"] if column else 0,
                ]
                hidden = to_hide(counts, results.limit)
                for i, cell in enumerate(column):
                    if cell["level"] is None:
                        cell["is_hidden"] = is_small(results.limit, cell["n_patients"])
                    else:
                        cell["is_hidden"] = i in hidden or self.is_size_hidden
                    # A share would give away its denominator, and so the hidden number missing.
                    cell["is_share_hidden"] = len(column) in hidden
        self.masked = {
            name for name, own in self.variables.items() if any(cell["is_hidden"] for cell in own)
        }

    def table(self) -> Table:
        def strength(name: str) -> float:
            return -max(abs(cell["standardised_difference"] or 0) for cell in self.variables[name])

        shown = set(sorted(self.variables, key=strength)[:MAX_VARIABLES])
        rows = [
            row
            for name, own in self.variables.items()
            if name in shown
            for row in self._rows(name, own)
        ]
        sizes = {group: count(size, self.is_size_hidden) for group, size in self.sizes.items()}
        return Table(
            "The patients, by outcome: mean (SD) or number (share). P-values are from Welch's t, "
            "Pearson's chi-square or, where counts are low, Fisher's test."
            + drawing.of_many(len(shown), len(self.variables), "most different"),
            [
                "Predictor",
                f"Event (n = {sizes['event']})",
                f"No event (n = {sizes['no_event']})",
                "Std. difference",
                "p",
            ],
            rows,
        )

    def _rows(self, name: str, own: list[Row]) -> list[list[str]]:
        title = self.results.variable_name(name) + (f", {own[0]['unit']}" if own[0]["unit"] else "")
        p = HIDDEN if name in self.masked else p_value(own[0]["p_value"])
        rows = [] if own[0]["level"] is None else [[title, "", "", "", p]]
        for level, cells in groupby(
            (cell for cell in own if not cell["is_rare"] or cell["level"] is None),
            itemgetter("level"),
        ):
            by_group = {cell["outcome_group"]: cell for cell in cells}
            is_hidden = any(
                cell["is_hidden"] or (level and cell["is_share_hidden"])
                for cell in by_group.values()
            )
            gap = next(iter(by_group.values()))["standardised_difference"]
            rows.append(
                [
                    title if level is None else f"\N{EM SPACE}{level}",
                    *(_cell(by_group.get(group)) for group in self.sizes),
                    HIDDEN if is_hidden else "" if gap is None else f"{gap:z.2f}",
                    p if level is None else "",
                ]
            )
        if any(cell["is_rare"] and cell["level"] is not None for cell in own):
            rows.append(["\N{EM SPACE}rare levels", HIDDEN, HIDDEN, HIDDEN, ""])
        return rows


def _cell(cell: Row | None) -> str:
    if cell is None or cell["is_hidden"]:
        return HIDDEN if cell else ""
    if cell["level"] is None:
        return f"{number(cell['mean'])} ({number(cell['sd'])})"
    return f"{cell['n_patients']:,}" + (
        "" if cell["is_share_hidden"] or cell["share"] is None else f" ({percent(cell['share'])})"
    )


@picture
def z_scores(baseline: Baseline) -> tuple[Figure, str] | None:
    lines = []
    for own in baseline.variables.values():
        pairs = [list(cells) for _, cells in groupby(own, itemgetter("level"))]
        # Of two levels, each is the mirror of the other.
        lines += [
            pair for pair in pairs[len(pairs) == 2 :]
            if len(pair) == 2 and not any(c["is_hidden"] or c["mean_z_score"] is None for c in pair)
        ]  # fmt: skip
    shown = sorted(lines, key=lambda pair: -abs(pair[0]["mean_z_score"] - pair[1]["mean_z_score"]))[
        :MAX_LINES
    ]
    if not shown:
        return None
    figure, axes = drawing.by_term(
        [baseline.results.term_name(pair[0], with_unit=False) for pair in shown]
    )
    for k, label in enumerate(("Event", "No event")):
        scores = [pair[k]["mean_z_score"] for pair in shown]
        axes.plot(scores, range(len(shown)), drawing.MARKS[k], color=COLOURS[1 - k], label=label)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_xlabel("Mean z-score (SDs from the mean of all patients)")
    figure.legend(loc="outside right upper")
    caption = "How patients with and without the event differ, one predictor at a time."
    return figure, caption + drawing.of_many(len(shown), len(lines), "largest")


@picture
def correlations(results: Results) -> tuple[Figure, str] | None:
    terms = results.rows(
        f"from {results.of('terms')} where is_kept and not contains(variable, ':') and "
        f"n_patients >= {results.limit} order by position"
    )
    scalars = (term for term in terms if term["variable"] not in results.settings.sets)
    names = {term["term"]: results.term_name(term, with_unit=False) for term in scalars}
    pairs = results.frame(f"select term_a, term_b, correlation from {results.of('correlations')}")
    half = pairs.pivot(index="term_a", columns="term_b", values="correlation").reindex(
        index=list(names), columns=list(names)
    )
    square = half.combine_first(half.T).loc[list(names), list(names)]
    strongest = set(square.abs().max().nlargest(MAX_LINES).index)
    shown = [term for term in names if term in strongest]
    if len(shown) < 3:
        return None
    figure, [axes] = drawing.panels(is_wide=True, height=2.4 + 0.16 * len(shown))
    lower = np.where(np.tri(len(shown), k=-1), square.loc[shown, shown], np.nan)[1:, :-1]
    cells = axes.pcolormesh(
        lower, cmap="PuOr_r", vmin=-1, vmax=1, edgecolors="white", linewidth=0.5
    )
    labels, ticks = (
        [drawing.shorten(names[term], 34) for term in shown],
        np.arange(len(shown) - 1) + 0.5,
    )
    axes.set_xticks(ticks, labels[:-1], rotation=45, ha="right", rotation_mode="anchor", fontsize=8)
    axes.set_yticks(ticks, labels[1:], fontsize=8)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    figure.colorbar(cells, label="Correlation (Pearson's r)", shrink=0.8)
    caption = "Correlations between predictors. Strongly related ones tell the same story."
    return figure, caption + drawing.of_many(len(shown), len(names), "most correlated")
