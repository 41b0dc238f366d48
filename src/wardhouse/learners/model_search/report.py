"""How a report tells of the search."""

from typing import Any

from matplotlib.figure import Figure

from wardhouse.report import drawing
from wardhouse.report.disclosure import bins
from wardhouse.report.drawing import GREY, picture
from wardhouse.report.models import Wording
from wardhouse.report.presenter import Presenter
from wardhouse.report.results import Results, Row
from wardhouse.report.text import ABSENT, Table, listing, number, p_value

MAX_CANDIDATES = 16


class SearchPresenter(Presenter):
    def name(self, model: Row) -> str:
        return model["label"]

    def wording(self, model: Row) -> Wording:
        results = self.results
        centred = [
            f"{results.variable_name(row['variable'])} less {number(row['centre'], 5)}"
            for row in results.rows(f"from {results.of('search_centres')} where centre <> 0")
        ]
        return Wording(products=f"Products use {listing(centred)}.") if centred else Wording()

    def model(self, leader: Row, masked: set[str]) -> list[Any]:
        own = [draw(self.results) for draw in (criteria, stability, residuals)]
        return [*self.equation(leader, masked), *own]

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
