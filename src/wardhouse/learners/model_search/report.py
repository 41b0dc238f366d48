"""How a report tells of the search."""

from typing import Any

from matplotlib.figure import Figure

from wardhouse.report import drawing
from wardhouse.report.blocks import Table
from wardhouse.report.drawing import GREY, picture
from wardhouse.report.presenter import Presenter
from wardhouse.report.results import Results, Row
from wardhouse.report.text import capital, listing, of_many, p_phrase

MAX_CANDIDATES, MAX_STEPS = 16, 60
PRODUCTS = ["", ", with products of two", ", with products of up to three"]


class SearchPresenter(Presenter):
    def kind(self, model: Row) -> str:
        return "the logistic regression that the search selected"

    def search(self, leader: Row) -> list[Any]:
        results = self.results
        if leader["is_hidden"]:
            return []
        return [
            candidates(results),
            removals(results, leader),
            stability(results),
            residuals(results),
        ]

    def methods(self) -> str:
        search = self.settings
        [size] = self.results.rows(f"select count(*) as n from {self.results.of('search_models')}")
        choice = (
            "a vote of eight criteria" if search.criterion == "vote" else search.criterion.upper()
        )
        keeping = ", keeping main effects under their products" if search.hierarchical else ""
        return (
            f"A search covered {size['n']} logistic models of the numeric predictors and their "
            f"{'centred' if search.centre else 'raw'} products. Each lost terms correlated at "
            f"{search.max_correlation:g} or more, then terms with p over {search.alpha:g}{keeping}, "
            f"with Firth's penalty under separation; the best was chosen by {choice}."
        )


def candidates(results: Results) -> Table:
    models = results.rows(
        f"""select model, numerics, interaction_order, n_terms, n_votes, is_selected, model_number,
            any_value(value) filter (criterion = 'aic') as aic, any_value(value) filter (criterion = 'schwarz') as bic
        from {results.of("search_models")} left join {results.of("search_criteria")} using (model)
        group by all order by is_selected desc, aic, model_number"""
    )
    shown, rows = sorted(models[:MAX_CANDIDATES], key=lambda row: row["model_number"]), []
    for row in shown:
        names = [
            results.variable_name(name) for name in (row["numerics"] or "").split(", ") if name
        ]
        order = row["interaction_order"]
        start = capital(listing(names) or "none") + (
            PRODUCTS[order] if order < 3 else ", with all their products"
        )
        figures = ["not estimable", "", "", ""]
        if row["aic"] is not None:
            figures = [
                str(row["n_terms"]),
                f"{row['aic']:.4f}",
                f"{row['bic']:.4f}",
                str(row["n_votes"]),
            ]
        rows.append([start, *figures])
    return Table(
        "The candidates. Each starts with these numbers and every other predictor, and then loses terms. Eight "
        "criteria vote, of which two are shown; lower is better. The selected one is in bold."
        + of_many(len(shown), len(models), "best"),
        ["Starts with", "Terms left", "AIC", "Schwarz", "Votes"],
        rows,
        emphasised=[i for i, row in enumerate(shown) if row["is_selected"]],
    )


def removals(results: Results, model: Row) -> Table:
    terms = {row["term"]: row for row in results.rows(f"from {results.of('terms')}")}
    steps = results.rows(f"from {results.of('search_steps', model)} order by step")

    def name(term: str) -> str:
        return results.term_name(terms[term], is_ratio=False)

    def why(step: Row) -> str:
        if step["phase"] == "elimination":
            return f"It added least of those left ({p_phrase(step['p_value'])})"
        if step["rule"].startswith("case_"):
            return f"It nearly repeats {name(step['rival_term'])}"
        return (
            "It is the same for everyone"
            if step["rule"] == "constant"
            else "Other terms determine it"
        )

    rows = [[capital(name(step["term"])), why(step)] for step in steps[-MAX_STEPS:]]
    caption = "Why each term left the selected candidate, in order." + of_many(
        len(rows), len(steps), "last"
    )
    return Table(caption, ["Term", "Why it left"], rows, 2)


def stability(results: Results) -> Table | None:
    terms = results.rows(
        f"from {results.of('term_stability')} join {results.of('coefficients')} using (term) "
        "where analysis = 'model_search' and is_selected order by n_chosen desc, term"
    )
    rows = [
        [capital(results.term_name(row, is_ratio=False)), f"{row['n_chosen']} of {row['n_folds']}"]
        for row in terms
    ]
    caption = (
        "How often the search chose each of the model's terms when it was repeated in "
        "cross-validation."
    )
    return Table(caption, ["Term", "Folds"], rows) if rows else None


@picture
def residuals(results: Results) -> tuple[Figure, str] | None:
    curves = results.frame(f"from {results.of('residual_curves')} order by point")
    kinds, groups = ("ordinary", "pearson", "deviance"), results.disclosed.curves.mean_residuals()
    if curves["risk"].nunique() < 2 or groups.empty:
        return None
    figure, panels = drawing.grid(3, 1, 6, sharex=True)
    for axes, kind in zip(panels, kinds, strict=True):
        axes.axhline(0, color=GREY, linewidth=0.8)
        for k, (span, curve) in enumerate(curves[curves["residual"] == kind].groupby("span")):
            axes.plot(
                curve["risk"], curve["smoothed"], label=f"LOWESS, span {span}", **drawing.line(k)
            )
        if len(groups) > 1:
            axes.plot(
                groups["risk"],
                groups[kind],
                "o",
                color="black",
                markersize=3,
                label="Group mean",
            )
        axes.set_ylabel(f"{kind.capitalize()} residual")
    panels[-1].set_xlabel("Fitted risk (0 to 1)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    [test] = results.rows(f"from {results.of('goodness_of_fit')} where is_verdict")
    return figure, (
        "Residuals of the selected model. If it fits, the first two lie flat along 0; deviance "
        "residuals slope even then. Le Cessie and van Houwelingen's test of fit gives "
        f"{p_phrase(test['p_value'])}."
    )
