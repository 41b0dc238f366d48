"""A model as the history keeps it: JSON that scores again, and a macro that needs no Python."""

import json
from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np

from wardhouse.data.dataset import Dataset
from wardhouse.data.encoder import Variable
from wardhouse.modelling import results
from wardhouse.modelling.learner import Row
from wardhouse.modelling.model import Model, from_data
from wardhouse.modelling.refusals import Refusal
from wardhouse.spec.features import FeatureKey
from wardhouse.spec.study import MAX_TERMS, Study
from wardhouse.sql import identifier, literal
from wardhouse.store import older

N_PROBES = 8


def row(name: str, study: Study, learner: str, model: Model) -> Row:
    """Columns of `stored_models`. The macro is named for the learner, so queries outlive a search."""
    macro = _macro(f"{identifier(name)}.{identifier(f'risk_{learner}')}", study, model)
    return {
        "definition": json.dumps(
            model.model_dump(mode="json") | {"probe_risks": probe(model).tolist()}
        ),
        "macro_name": macro and f"{name}.risk_{learner}",
        "macro_sql": macro,
    }


@lru_cache(maxsize=16)  # several nodes of a build need the model in service
def load(definition: str) -> Model:
    return from_data(older.model(json.loads(definition)))


def scores_as_it_did(definition: str) -> bool:
    """Whether this release gives the risks that were stored with it."""
    then = json.loads(definition).get("probe_risks")
    return then is None or np.allclose(probe(load(definition)), then, rtol=0, atol=1e-12)


def probe(model: Model) -> np.ndarray:
    """Its risks for a few made-up patients, who step through each range and level at different speeds."""
    variables = model.encoder.variables
    steps = np.outer(np.arange(1, N_PROBES + 1), np.sqrt(np.arange(len(variables)) + 0.5)) % 1
    low, high, n_levels = np.array([(v.low, v.high, len(v.levels)) for v in variables]).T
    coded = np.where(n_levels > 0, np.floor(steps * n_levels), low + steps * (high - low))
    if model.encoder.imputer:
        coded[steps > 0.8] = np.nan
    shares = np.array([v.feature.share if v.feature else 1 for v in variables])
    coded[7 * steps % 1 > shares] = np.nan
    return model.predict(Dataset.made_up(model.encoder, coded))


def _macro(name: str, study: Study, model: Model) -> str | None:
    """It takes every predictor by name, used or not, so that a call outlives a refit."""
    encoder = model.encoder
    # An imported model's terms have no SQL, since none is taken from its file.
    if any(term.sql is None for term in encoder.terms) or len(model.variables()) > MAX_TERMS:
        return None
    if (risk := model.sql()) is None:
        return None
    used = (encoder.variables[index] for index in model.variables())
    guards = list(dict.fromkeys(guard for variable in used for guard in _guards(variable)))
    for variable in (variable for variable in encoder.idle if variable.unlike):
        is_unlike = f"{identifier(variable.name)}::varchar in {_listed(variable.unlike)}"
        guards.append(_refuse(is_unlike, Refusal("unlike_level", variable.name).words))
    guards += _guards_of_results(model)
    parameters = [f"{identifier(predictor)} := null" for predictor in study.predictors]
    if model.horizons:
        last = model.horizons[-1]
        refusal = f"horizon_days must be from 0 to {last}; risks are not extrapolated."
        guards.append(_refuse(f"horizon_days not between 0 and {last}", refusal))
        parameters.append("horizon_days := null")
    body = f"case {' '.join(guards)} else {risk} end" if guards else risk
    return f"create macro {name}({', '.join(parameters)}) as {body}"


def _guards_of_results(model: Model) -> Iterator[str]:
    for (name, code), lasts in results.tests_in(model.encoder, model.variables()).items():
        test, limits = f"{name}[{code}]", " and ".join(map(literal, results.limits_of(lasts)))
        for key in (FeatureKey.of(feature.key) for feature in lasts):
            statistics = ("lowest", "highest", "last") if key.statistic else (None,)
            values = (
                f"map_extract({identifier(name)}, {literal(str(key._replace(statistic=statistic)))})[1]"
                for statistic in statistics
            )
            is_impossible = " or ".join(f"{value} not between {limits}" for value in values)
            yield _refuse(is_impossible, Refusal("impossible", test).words)
            if key.statistic:
                is_mixed = f"map_contains({identifier(name)}, {literal(key.in_two_units)})"
                yield _refuse(is_mixed, Refusal("two_units", test).words)


def _guards(variable: Variable) -> Iterator[str]:
    """Where `scores` gives a reason in place of a risk, the macro gives it as an error."""
    name, cleaning = variable.name, variable.cleaning
    if variable.feature:
        yield f"when {identifier(variable.predictor)} is null then null"
        return
    if not variable.levels:
        number = f"{identifier(name)}::double"
        if codes := variable.missing_codes:
            yield f"when {number} in {_listed(codes)} then null"
        low, high = cleaning.get("range") or (None, None)
        limits = f"{literal(-1e20 if low is None else low)} and {literal(1e20 if high is None else high)}"
        yield _refuse(f"{number} not between {limits}", Refusal("out_of_range", name).words)
        limits = " and ".join(map(literal, variable.limits()))
        yield _refuse(f"{number} not between {limits}", Refusal("far_out", name).words)
        return
    text = f"{identifier(name)}::varchar"
    known = variable.unpooled_levels
    if variable.merged and variable.other is None:
        yield _refuse(f"{text} in {_listed(variable.merged)}", Refusal("rare_level", name).words)
    is_unknown = f"{text} not in {_listed([*variable.levels, *variable.merged])}"
    if variable.other is not None and not {"levels", "cuts"} & cleaning.keys():
        # An unseen level counts as `other`, unless it is only a known one spelt another way.
        is_unknown += f" and lower(trim({text})) in {_listed([level.lower() for level in known])}"
    yield _refuse(
        is_unknown, f"Unknown level of {name}. It is one of: {', '.join(variable.levels)}."
    )


def _refuse(condition: str, why: str) -> str:
    return f"when {condition} then error({literal(why)})"


def _listed(values: Iterable[str | float]) -> str:
    return f"({', '.join(map(literal, values))})"
