"""How a report tells of the rates."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from wardhouse.report import drawing
from wardhouse.report.drawing import COLOURS, GREY, MAX_LINES, picture
from wardhouse.report.presenter import Presenter
from wardhouse.report.ratios import Wording
from wardhouse.report.results import Results, Row
from wardhouse.report.text import capital, listing, of_many, p_phrase

PENALTIES = {
    0: "by maximum likelihood",
    "minimum": "with an L1 penalty at the least loss in 5 inner folds",
    "one_standard_error": "with an L1 penalty chosen in 5 inner folds by the one-standard-error rule",
}


class RatePresenter(Presenter):
    def wording(self, model: Row) -> Wording:
        if model["model"] == "cox":
            return Wording("Hazard ratio")
        is_shrunk = model["method"] == "l1_penalised"
        return Wording(
            "Rate ratio", "They are shrunk by a penalty, so they have no intervals." * is_shrunk
        )

    def beside(self, leader: Row) -> list[Row]:
        return [model for model in self.models if model["model"] == "cox" != leader["model"]]

    def effects(self, leader: Row) -> list[Any]:
        return [*super().effects(leader), weights(self.results, leader)]

    def search(self, leader: Row) -> list[Any]:
        if self.results.settings.outcome.entry:
            return []
        return [histogram(self.results), actual_against_fitted(self.results, leader)]

    def methods(self) -> str:
        results, penalty, outcome = (
            self.results,
            self.settings.penalty,
            self.results.settings.outcome,
        )
        horizons = results.rows(
            f"select distinct horizon_days from {results.of('performance', self.models[0])} where "
            "horizon_days > 0 order by all"
        )
        competing = ", and the competing event had its own rate" if outcome.competing else ""
        sentences = []
        if rates := [model["name"] for model in self.models if model["model"] != "cox"]:
            how = PENALTIES.get(penalty, f"with an L1 penalty of {penalty}")
            sentences.append(
                f"The {listing(rates)} model{'s were' if rates[1:] else ' was'} fitted {how}."
            )
        if "cox" in self.settings.models:
            sentences.append("Cox's model was fitted without a penalty, and with Efron's ties.")
        if len(self.models) > 1:
            sentences.append("They were compared by held-out likelihood.")
        return (
            f"{' '.join(sentences)} Censored patients were kept{competing}. Risks are cumulative incidences "
            f"at {listing([row['horizon_days'] for row in horizons])} days; concordance is "
            "Harrell's, and other measures were weighted for censoring."
        )


@picture
def histogram(results: Results) -> tuple[Figure, str] | None:
    bins = results.disclosed.curves.event_times()
    if bins.empty:
        return None
    starts, width = bins["start_days"].to_numpy(), bins["start_days"][1]
    figure, axes = drawing.panel(3.3)
    axes.stairs(
        bins["observed"],
        [*starts, starts[-1] + width],
        fill=True,
        color=COLOURS[5],
        label="Observed",
    )
    axes.plot(
        starts[:-1] + width / 2,
        bins["expected"][:-1],
        color=COLOURS[1],
        label="Expected at a constant rate",
    )
    axes.set(xlabel="Time to the event (days)", ylabel=f"Events per {width:.3g} days")
    axes.legend()
    tests = {
        row["test"]: p_phrase(row["p_value"])
        for row in results.rows(f"from {results.of('hazard_tests')}")
    }
    return figure, (
        "When events happened, smoothed over several. A small p says that the rate changes over "
        f"time: {tests['piecewise_against_constant']} allowing for censoring, and "
        f"{tests['g_test']} by the G-test, which does not."
    )


@picture
def weights(results: Results, model: Row) -> tuple[Figure, str] | None:
    rows = results.rows(
        f"""from {results.of("factor_weights", model)} join (select term, level from {results.of("terms")}) using (term)
        where cause = 'event' and rank is not null order by rank"""
    )
    if len(rows) < 2:
        return None
    shown = sorted(rows[:MAX_LINES], key=lambda row: -row["weight_per_range"])
    figure, axes, heights = drawing.by_term(
        [capital(results.term_name(row, is_ratio=False)) for row in shown]
    )
    sizes = np.array([row["weight_per_range"] for row in shown])
    axes.barh(heights, sizes, 0.7, color=[COLOURS[int(size > 0)] for size in sizes])
    axes.axvline(0, color=GREY, linewidth=0.8, zorder=1)
    unit = "events a day" if model["model"] == "linear_rate" else "log rate"
    axes.set_xlabel(f"Weight over its range ({unit})")
    caption = (
        f"Each factor's weight in the {model['name']} model. Right of 0 means an earlier event."
    )
    return figure, caption + of_many(len(shown), len(rows), "strongest")


@picture
def actual_against_fitted(results: Results, model: Row) -> tuple[Figure, str] | None:
    figure, axes = drawing.panel(3.3)
    r_squared = {
        row["is_headline"]: row["estimate"]
        for row in results.rows(
            f"from {results.of('performance', model)} where metric = 'r_squared' and "
            "(is_headline or validation = 'apparent')"
        )
    }
    for k, (condition, label) in enumerate(
        [("is_headline", "Held-out"), ("validation = 'apparent'", "Training")]
    ):
        groups = results.disclosed.curves.mean_times(model, condition)
        if len(groups) < 2:
            return None
        fit = "" if r_squared[not k] is None else f", R² {r_squared[not k]:.2f}"
        axes.plot(
            groups["fitted"],
            groups["actual"],
            drawing.MARKS[k],
            color=COLOURS[k],
            fillstyle="none" if k else "full",
            label=label + fit,
        )
    top = 1.05 * max(axes.get_xlim()[1], axes.get_ylim()[1])
    axes.plot([0, top], [0, top], color=GREY, linewidth=0.8)
    axes.set(
        xlim=(0, top),
        ylim=(0, top),
        xlabel="Fitted time, 1 / rate (days)",
        ylabel="Mean actual time (days)",
    )
    axes.legend(loc="upper left")
    return figure, (
        f"Actual against the {model['name']} model's fitted days, in groups of patients who had the event. "
        "Later events are never seen, so under censoring the points fall below the line."
    )
