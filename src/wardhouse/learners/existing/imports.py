"""Whether this study's patients mean what an imported model's did, and how the two differ."""

import json
from collections.abc import Iterator

import numpy as np
import pandas as pd

from wardhouse.data.encoder import Feature, Variable
from wardhouse.errors import StudyError
from wardhouse.modelling.learner import Row
from wardhouse.service.exchange import ModelFile, Summary
from wardhouse.spec import edits
from wardhouse.spec.study import Study

MAX_UNKNOWN = 0.05  # of patients, with a level that the model never met
MAX_UNUSUAL, MIN_MEASURED = 0.75, 30  # a share and a number of the patients with a measure
MAX_SPREAD = 5  # times as wide, or as narrow, as the original patients'


def _inputs(file: ModelFile) -> list[Variable]:
    needed = file.model.inputs()
    return [variable for variable in file.model.encoder.scalars if variable.name in needed]


def _features(file: ModelFile) -> list[tuple[Variable, Feature]]:
    used = (file.model.encoder.variables[index] for index in file.model.variables())
    return [(variable, variable.feature) for variable in used if variable.feature]


def _rules(variable: Variable) -> str:
    return f"`{variable.name}: {json.dumps(variable.cleaning, ensure_ascii=False)}`"


def check_block(file: ModelFile, study: Study) -> None:
    if bool(file.model.horizons) != bool(study.outcome.time):
        has = "a time to the event" if file.model.horizons else "a yes/no outcome"
        raise StudyError(
            f"it predicts {has}, and this study does not. Give or remove `outcome.time`."
        )
    if absent := [variable for variable in _inputs(file) if variable.name not in study.predictors]:
        raise StudyError(
            f"it needs {', '.join(f'`{variable.name}`' for variable in absent)} among this study's `predictors`. "
            f"Where it was fitted, the first was {_rules(absent[0])}."
        )
    types = {name: predictor.type for name, predictor in study.predictors.items()}
    for _, feature in _features(file):
        if types.get(feature.predictor) != (kind := "measures" if feature.is_measure else "codes"):
            raise StudyError(
                f"it needs `{feature.predictor}: {kind}` among this study's `predictors`."
            )
    for variable in _inputs(file):
        ours, their_cuts = study.predictors[variable.name], variable.cleaning.get("cuts")
        if ours.type != ("categorical" if variable.levels else "numeric") or (
            ours.cuts and their_cuts and ours.cuts != their_cuts
        ):
            raise StudyError(
                f"`{variable.name}` has another type or other cuts here. Where it was fitted, it was "
                f"{_rules(variable)}."
            )


def check_values(file: ModelFile, clean: pd.DataFrame, same_scale: list[str]) -> None:
    if file.model.encoder.features:
        _check_measures(file, clean, same_scale)
    for variable in _inputs(file):
        values = clean[variable.name].dropna()
        if variable.levels:
            if (share := _share_unknown(variable, values)) > MAX_UNKNOWN + _share_pooled(
                variable, file
            ):
                raise StudyError(
                    f"{share:.0%} of patients have a level of `{variable.name}` that it never met. Map yours to "
                    f"its own with `levels`: {', '.join(variable.levels)}."
                )
        elif values.isin(variable.missing_codes).any():
            raise StudyError(
                f"`{variable.name}` has a value that meant missing where it was fitted: {_rules(variable)}. "
                "List it under `missing` here too."
            )
        elif variable.name not in same_scale and _is_on_another_scale(
            values, summary := file.population[variable.name]
        ):
            raise StudyError(
                f"`{variable.name}` seems to be on another scale: its mean is {values.mean():.3g} "
                f"(SD {values.std():.2g}) here, and was {summary.mean:.3g} (SD {summary.sd:.2g})"
                f"{f' {summary.unit}' * bool(summary.unit)}. Convert it with an `expression` or, if the "
                f"patients really differ so, set `same_scale: [{variable.name}]`."
            )


def _check_measures(file: ModelFile, clean: pd.DataFrame, same_scale: list[str]) -> None:
    encoder = file.model.encoder
    members = encoder.sets.code(clean).tocsc()
    for variable, feature in _features(file):
        column = encoder.sets.keys[feature.predictor][feature.key]
        values = members.data[members.indptr[column] : members.indptr[column + 1]]
        if not feature.is_measure or feature.predictor in same_scale or len(values) < MIN_MEASURED:
            continue
        if ((values < feature.usual[0]) | (values > feature.usual[1])).mean() > MAX_UNUSUAL:
            raise StudyError(
                f"`{variable.name}` seems to be on another scale: its median is {np.median(values):.3g} "
                f"here, and was {variable.mean:.3g}. Convert it or, if the patients really differ so, set "
                f"`same_scale: [{feature.predictor}]`."
            )


def _share_unknown(variable: Variable, values: pd.Series) -> float:
    return float((~values.isin(variable.levels)).mean()) if len(values) else 0


def _share_pooled(variable: Variable, file: ModelFile) -> float:
    """The rare levels behind its `other` are not named in the file, so so many are expected to be unknown."""
    return 0 if variable.other is None else 1 - sum(file.population[variable.name].shares.values())


def _is_on_another_scale(values: pd.Series, summary: Summary) -> bool:
    if summary.usual is None or not summary.sd or len(values) < 10:
        return False
    spread = values.clip(*values.quantile([0.01, 0.99])).std() / summary.sd
    return (
        values.between(*summary.usual).mean() < 0.5 or not 1 / MAX_SPREAD**2 < spread < MAX_SPREAD
    )


def cautions(file: ModelFile, study: Study, clean: pd.DataFrame) -> dict[str, str]:
    messages, inputs = {}, _inputs(file)
    if unknown := [
        variable.name
        for variable in inputs
        if variable.levels
        and variable.other is None
        and _share_unknown(variable, clean[variable.name].dropna())
    ]:
        messages["unknown_levels"] = (
            f"Some patients have a level of {', '.join(unknown)} that it never met, and get no risk."
        )
    compared = ("if_missing", "range", "at_limit")
    cleaned = {
        variable.name: edits.cleaning(variable.name, study.predictors[variable.name])
        for variable in inputs
    }
    if unlike := [
        variable
        for variable in inputs
        if any(variable.cleaning.get(key) != cleaned[variable.name].get(key) for key in compared)
    ]:
        messages["cleaning"] = (
            f"This study cleans {', '.join(variable.name for variable in unlike)} otherwise than the original did, "
            f"so some risks may differ. There, the first was {_rules(unlike[0])}."
        )
    return messages


def differences(file: ModelFile, clean: pd.DataFrame, event: np.ndarray) -> Iterator[Row]:
    """Rows of `population_differences`."""

    def of_share(original: float, share: float) -> Row:
        return _difference(
            original, np.sqrt(original * (1 - original)), share, np.sqrt(share * (1 - share))
        )

    if (share := file.provenance.share_with_event) is not None:
        yield {"variable": "outcome", "level": "event"} | of_share(share, event.mean())
    for variable in _inputs(file):
        summary, values = file.population[variable.name], clean[variable.name].dropna()
        for level, share in summary.shares.items():
            yield {"variable": variable.name, "level": level} | of_share(
                share, (values == level).mean()
            )
        if summary.mean is not None and summary.sd is not None:
            yield {"variable": variable.name} | _difference(
                summary.mean, summary.sd, values.mean(), values.std()
            )


def _difference(original: float, original_sd: float, mean: float, sd: float) -> Row:
    spread = np.sqrt((original_sd**2 + sd**2) / 2)
    return {
        "original_mean": original,
        "original_sd": original_sd,
        "mean": mean,
        "sd": sd,
        "standardised_difference": (mean - original) / spread if spread else np.nan,
    }
