"""Which model ranks patients better than which."""

from itertools import combinations

from wardhouse.disclosure.counts import HIDDEN
from wardhouse.report.blocks import Bullets, Table
from wardhouse.report.performance import metric_name
from wardhouse.report.results import Results, Row
from wardhouse.report.text import capital, interval
from wardhouse.sql import literal

DIFFERENCE = ("difference", "ci_lower", "ci_upper")


def called(model: Row) -> str:
    return f"the {model['name']} {'score' if model['validation'] == 'external' else 'model'}"


def in_words(results: Results, a: Row, b: Row) -> str:
    """Within an analysis, a difference must also survive Holm's correction."""
    pair = [literal(model["model"]) for model in (a, b)]
    comparisons = results.rows(
        f"""from {results.of("model_comparisons")}
        where (model_a, model_b) in (({", ".join(pair)}), ({", ".join(pair[::-1])}))"""
    )
    if not comparisons:
        return f"{capital(called(a))} was not compared with {called(b)}."
    if (row := comparisons[0])["is_withheld"]:
        return f"Too few patients have each outcome to compare {called(a)} with {called(b)} here."
    if row["model_a"] != a["model"]:
        row |= {
            "difference": -row["difference"],
            "ci_lower": -row["ci_upper"],
            "ci_upper": -row["ci_lower"],
        }
    is_clear = row["ci_lower"] * row["ci_upper"] > 0 and (
        a["analysis"] != b["analysis"] or row["better_model"]
    )
    subject, other = capital(called(a)), called(b)
    finding = f"{subject} and {other} do not clearly differ in how they rank patients"
    if is_clear:
        how = "better" if row["difference"] > 0 else "worse"
        finding = f"{subject} ranks patients {how} than {other}"
    return (
        f"{finding}. On the pairs of patients that both can rank, the difference in {metric_name(row)} is "
        f"{interval(row, DIFFERENCE, 3).replace('(', '(95% interval ')}."
    )


def within(results: Results, models: list[Row]) -> Bullets | None:
    """Every pair of a few models, or each of many against the first."""
    pairs = (
        combinations(models, 2)
        if len(models) <= 3
        else ((models[0], other) for other in models[1:])
    )
    lines = [in_words(results, b, a) for a, b in pairs]
    return Bullets(lines) if lines else None


def leaderboard(results: Results) -> Table | None:
    models = {(model["analysis"], model["model"]): model for model in results.models}
    ranked = results.rows(f"from {results.of('leaderboard')} order by metric desc, rank")
    rows = []
    for row in ranked:
        model = models[row["analysis"], row["model"]]
        gap = interval(row, ("difference", "difference_lower", "difference_upper"), 3)
        gap = HIDDEN if ranked[0]["is_withheld"] else "best" if row["rank"] == 1 else gap
        figures = [HIDDEN] * 2 if row["is_withheld"] else [interval(row, places=3), gap]
        rows.append(
            [
                capital(model["name"]) + (" (in service)" if results.is_served(row) else ""),
                row["verdict"],
                *figures,
            ]
        )
    measures = " or ".join(dict.fromkeys(metric_name(row) for row in ranked))
    caption = (
        "Every validated model, on held-out patients, with 95% intervals. The choice among them also rewards "
        "accurate risks and simplicity, so it need not be the first. A difference is measured on the pairs of "
        "patients that both models share, so it may not be quite the gap between two figures."
    )
    if any(row["is_lowered"] for row in ranked):
        caption += " A selected model's figure is lowered to allow for its having been chosen."
    in_service = [k for k, row in enumerate(ranked) if results.is_served(row)]
    header = ["Model", "Verdict", capital(measures), "Against the best"]
    return Table(caption, header, rows, 2, in_service) if len(rows) > 1 else None
