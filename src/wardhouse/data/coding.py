"""From a study's rows of `int_levels`, `int_terms` and `int_set_terms` to its encoder."""

from collections import defaultdict
from math import frexp, ldexp
from typing import Any

import pandas as pd

from wardhouse.data.encoder import GAP, Encoder, Factor, Feature, Term, Variable
from wardhouse.errors import StudyError
from wardhouse.spec import edits
from wardhouse.spec.study import Study
from wardhouse.stats.tables import fisher

MINUTE = 1e-12  # a number that never passes this is held in a smaller unit
UNLIKE_BELOW = 0.01  # the p-value at which a rare level is shown to differ


def rare_levels(levels: pd.DataFrame) -> pd.DataFrame:
    """Each level that was too rare for a term, against the other patients that it is fitted with:
    the rest of `other` or, where there is none, the reference."""
    hosts = levels[levels["is_reference"] | levels["is_pool"]].drop_duplicates(
        "variable", keep="last"
    )
    rare = levels[levels["drop_reason"] == "too few patients"].merge(
        hosts, on="variable", suffixes=("", "_host")
    )
    rare["n_rest"] = rare["n_patients_host"] - rare["n_patients"] * rare["is_pool_host"]
    rare["n_rest_events"] = rare["n_events_host"] - rare["n_events"] * rare["is_pool_host"]
    rare["p_value"] = [
        fisher([row["n_events"], row["n_rest_events"]], [row["n_patients"], row["n_rest"]])[1]
        for row in rare.to_dict("records")
    ]
    return rare


def encoder_of(
    study: Study,
    terms: list[dict[str, Any]],
    set_terms: list[dict[str, Any]],
    levels: pd.DataFrame,
    rare: pd.DataFrame,
) -> Encoder:
    """`levels` has each reference first, and the terms are those that are kept."""
    if not (terms or set_terms) and any(
        settings.needs_predictors for settings in study.chosen.values()
    ):
        raise StudyError(
            "every predictor is constant, or has only rare levels, among the patients to fit. "
            "Add a predictor that varies, or lower `min_frequency`."
        )
    unlike = rare[rare["p_value"] < UNLIKE_BELOW]
    is_dropped = levels["drop_reason"].notna() & ~levels["is_reference"]
    kept, merged, pools, differing = (
        rows.groupby("variable")["level"].agg(tuple).to_dict()
        for rows in (levels[~is_dropped], levels[is_dropped], levels[levels["is_pool"]], unlike)
    )

    def variable(name: str, **coding: Any) -> Variable:
        predictor = study.predictors[name]
        cleaning = edits.cleaning(name, predictor)
        if predictor.type == "categorical":
            coding = {"levels": kept[name], "merged": merged.get(name, ())}
            coding["other"] = kept[name].index(pools[name][0]) if name in pools else None
        return Variable(name=name, cleaning=cleaning, unlike=differing.get(name, ()), **coding)

    singles = {
        term["variable"]: term
        for term in terms
        if len(term["factors"]) == 1 and not (term["knots"] or term["is_gap"])
    }
    knots: dict[str, dict[int, list[float]]] = defaultdict(dict)
    for spline in (spline for term in terms for spline in term["factors"] if spline["bend"]):
        knots[spline["variable"]][spline["n_knots"]] = spline["knots"]
    variables = {
        name: variable(name, **_moments(term, knots[name])) for name, term in singles.items()
    }
    variables |= {term["feature_name"]: _feature(term) for term in set_terms}
    index = {name: number for number, name in enumerate(variables)}

    def factor(
        variable: str, level: str | None, centre: float, n_knots: int, bend: int, **_: Any
    ) -> Factor:
        code = None if level is None else variables[variable].levels.index(level)
        return Factor(index[variable], code, centre / variables[variable].unit, n_knots, bend)

    def of_feature(term: dict[str, Any]) -> list[Factor]:
        position = index[term["feature_name"]]
        return [
            Factor(position, level=1)
            if term["is_indicator"]
            else Factor(position, None, term["centre"])
        ]

    def of_scalars(term: dict[str, Any]) -> list[Factor]:
        if term["is_gap"]:
            return [Factor(index[term["variable"]], GAP)]
        return [factor(**part) for part in term["factors"]]

    factors = list(map(of_scalars, terms))
    factors += map(of_feature, set_terms)
    return Encoder(
        variables=tuple(variables.values()),
        terms=tuple(
            Term(name=term["term"], factors=of_term, sql=term["sql"])
            for term, of_term in zip([*terms, *set_terms], factors, strict=True)
        ),
        idle=tuple(variable(name) for name in kept if name not in variables),
        is_folded=False,
    )


def _feature(term: dict[str, Any]) -> Variable:
    keys = ("variable", "feature", "is_measure", "share", "usual", "label", "unit", "plausible")
    about = (term[key] for key in keys)
    numbers = {"mean": term["median"], "low": term["low"], "high": term["high"]}
    return Variable(name=term["feature_name"], feature=Feature(*about), **numbers)


def _moments(term: dict[str, Any], knots: dict[int, list[float]]) -> dict[str, Any]:
    if term["level"] is not None:
        return {}
    largest = max(abs(term["low"]), abs(term["high"]))
    unit = ldexp(1, frexp(largest)[1]) if largest < MINUTE else 1  # a power of 2 loses no digit
    scaled = {asked: [knot / unit for knot in places] for asked, places in knots.items()}
    return {"unit": unit, "knots": scaled} | {
        key: term[key] / unit for key in ("mean", "low", "high")
    }
