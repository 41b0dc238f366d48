"""From one study's tables in the build database to the arrays that learners take."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd

from wardhouse import environment
from wardhouse.data import coding, trend
from wardhouse.data.cohort import Cohort, Dropped
from wardhouse.data.dataset import Dataset
from wardhouse.data.moments import Moments
from wardhouse.errors import StudyError
from wardhouse.modelling.model import Model
from wardhouse.readers import undeclared
from wardhouse.runtime import gathering, sets
from wardhouse.runtime.nodes import Inputs
from wardhouse.spec import words
from wardhouse.spec.study import Study
from wardhouse.spec.variables import rules_of
from wardhouse.sql import identifier, rows_of
from wardhouse.stats import clusters


def read_cohort(inputs: Inputs) -> Cohort:
    study = inputs.study
    levels = inputs.frame(f"from {inputs.rows('levels')} order by not is_reference, level_order")
    terms = rows_of(inputs.cursor, f"from {inputs.rows('terms')} where is_kept order by term_order")
    rare_levels = coding.rare_levels(levels)
    set_terms, in_two_units = sets.read_terms(inputs), sets.in_two_units(inputs)
    if in_two_units and not (terms or set_terms):
        raise StudyError(f"no predictor is left. {words.two_units(in_two_units[0])}")
    encoder = coding.encoder_of(study, terms, set_terms, levels, rare_levels)
    patients = inputs.frame(
        f"""select source_row, patient_id, person, site, part = 'later' as is_later, outcome,
            has_competing_event, days, epoch(predicted_at) / 86400 as at_days,
            coalesce(trial_weight, 1) as trial_weight, stay, epoch(event_at) as event_seconds,
            least(entry_days, days) as entry, weight
        from {inputs.rows("cohort")} where part in ('train', 'later')"""
    )
    source_rows = patients["source_row"].to_numpy()
    design = _read_design(inputs, source_rows, encoder.sets.first_term)
    members = sets.read_members(inputs, encoder, source_rows) if encoder.features else None
    has_time = study.outcome.time is not None
    unordered = Dataset(
        encoder,
        design,
        event=patients["outcome"].to_numpy() == 1,
        days=patients["days"].to_numpy() if has_time else None,
        competing=patients["has_competing_event"].to_numpy(dtype=bool) if has_time else None,
        entry=patients["entry"].to_numpy()
        if study.outcome.entry and patients["entry"].any()
        else None,
        members=members,
        at=patients["at_days"].to_numpy(dtype=float, na_value=np.nan) if study.at else None,
    )
    gathered = gathering.Gathering(study, inputs.extract, source_rows, unordered)
    sampling_fault, person_like = gathered.sampling_fault(), gathered.person_like
    calendar = None if study.at else gathered.calendar()
    has_people = bool(study.patient or (person_like and study.is_tailored))
    if person_like and has_people:  # so that the figures are honest while the user is asked
        patients["person"] = undeclared.ids(person_like, source_rows).fillna(patients["patient_id"])
    order, person = _order(study, patients, unordered, has_people=has_people)
    patients = patients.iloc[order].reset_index(drop=True)

    def put_in_order(term: int) -> None:  # in place, as a copy may not fit
        np.divide(design[:, term].take(order), encoder.unit_of(term), out=design[:, term])

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(put_in_order, range(design.shape[1])))
    ordered = replace(unordered, design=design[:, :0]).take(order)
    labelled = replace(ordered, design=design, person=person)
    if study.survey:
        labelled = replace(labelled, survey=_read_survey(inputs, patients["source_row"]))
    labelled = gathering.weighted(study, labelled, patients)
    is_later = patients["is_later"].to_numpy(dtype=bool)
    if (start := gathering.start_of_testing(labelled, is_later)) is not None:
        labelled = gathering.as_known_by(labelled, is_later, start)
    at = calendar[1][order] if calendar else labelled.at
    outcome_trend = None if at is None else trend.find(labelled, at, ~is_later)
    if outcome_trend and study.at:
        labelled = outcome_trend.applied_to(labelled)
    [dropped] = inputs.cursor.execute(
        f"""select count(*), coalesce(sum(outcome), 0), coalesce(sum(days - least(coalesce(entry_days, 0), days)), 0)
        from {inputs.rows("cohort")} where starts_with(rule, 'predictor')"""
    ).fetchall()
    source_rows = patients["source_row"].to_numpy()
    labelled_rows = f"(from {inputs.rows('cohort')} where part in ('train', 'later'))"
    return Cohort(
        name=inputs.name,
        study=study,
        labelled=labelled,
        is_later=is_later,
        patient_id=patients["patient_id"],
        site=pd.Categorical(patients["site"]) if study.site else None,
        subgroups=_read_subgroups(inputs, patients["source_row"]),
        rare_levels=rare_levels,
        out_of_range=_read_issues(inputs, "issue = 'out_of_range'"),
        missing=_read_issues(inputs, "true"),
        dropped=Dropped(*dropped),
        in_two_units=in_two_units,
        person_like=person_like.name if person_like else None,
        sampling_fault=sampling_fault,
        trend=outcome_trend,
        dated_by=calendar[0] if calendar else None,
        overlap=gathering.overlap(replace(labelled, at=at), is_later) if calendar else 0,
        is_later_in_time=start is not None,
        moments=_moments(patients) if study.stay else None,
        seems_to_be_moments=not study.stay and gathered.has_moments(patients["person"], at),
        correlations=lambda: inputs.frame(f"from {inputs.rows('correlations')}"),
        clean_values=lambda model: (
            clean_values(inputs, labelled_rows, model)
            .iloc[np.searchsorted(np.sort(source_rows), source_rows)]
            .reset_index(drop=True)
        ),
    )


def _read_survey(inputs: Inputs, source_rows: pd.Series) -> np.ndarray:
    """The rows that `where` leaves out are part of the design too. Without clusters, people were drawn."""
    survey = inputs.study.survey
    assert survey
    unit = "cluster_id" if survey.cluster else "coalesce(person, source_row::varchar)"
    units = inputs.frame(
        f"""select source_row,
            dense_rank() over (order by stratum, hash(unit, {inputs.study.seed}), unit) as cluster,
            dense_rank() over (order by stratum) as stratum,
            count(distinct unit) over (partition by stratum) as n_drawn
        from (select *, {unit} as unit from {inputs.rows("cohort")})
        where unit is not null and not is_from_score_extract"""
    )
    in_order = units.set_index("source_row").loc[source_rows]
    return np.asarray(in_order.to_records(index=False), clusters.UNIT)


def _moments(patients: pd.DataFrame) -> Moments:
    time, event_time = (
        patients[name].to_numpy(float, na_value=np.nan) for name in ("at_days", "event_seconds")
    )
    if np.isnan(time).any():
        raise StudyError(
            f"{np.isnan(time).sum():,} moments have no `at`. Leave them out with `where`."
        )
    stay = pd.factorize(patients["stay"], sort=True)[0]
    return Moments(stay, (86_400 * time).round(), event_time.round())


def clean_values(inputs: Inputs, rows: str, model: Model) -> pd.DataFrame:
    """Of these rows, in the order of the extract, as a model of any night takes them."""
    clean = inputs.frame(
        f'from {inputs.wide("values")} where ":source_row" in (select source_row from {rows}) order by 1'
    )
    clean = as_it_takes(inputs, model, clean)
    return clean.assign(**sets.read_maps(inputs, model, clean))


def as_it_takes(inputs: Inputs, model: Model, clean: pd.DataFrame) -> pd.DataFrame:
    """A level is named by its commonest spelling, which may have changed since the model was fitted."""
    code = "wardhouse_text.answer(wardhouse_text.code({}, false), true)"
    changed: dict[str, object] = {}
    for variable in (*model.encoder.scalars, *model.encoder.idle):
        known = variable.unpooled_levels
        values, spelt = clean.get(variable.name), [*known, *variable.merged]
        if values is None or bool(known) == pd.api.types.is_float_dtype(values):
            changed[variable.name] = np.nan  # the block has lost one that the model does not use
        elif known and (strange := {*values.dropna().unique()} - {*spelt}):
            spellings = inputs.cursor.execute(
                f"""select tonight, known from unnest(?) as a (tonight), unnest(?) as b (known)
                where {code.format("tonight")} = {code.format("known")}""",
                [sorted(strange), spelt],
            ).fetchall()
            changed[variable.name] = values.replace(dict(spellings))
    return clean.assign(**changed)


def _read_issues(inputs: Inputs, kind: str) -> pd.DataFrame:
    """By predictor: the patients with an issue of this kind, and those with a value."""
    return inputs.frame(
        f"""select
            variable,
            sum(if(issue is null, 0, summaries.n_patients))::bigint as n_patients,
            sum(if(issue is null, 0, summaries.n_patients * outcome))::bigint as n_events,
            sum(if(issue is null, summaries.n_patients, 0))::bigint as n_rest,
            sum(if(issue is null, summaries.n_patients * outcome, 0))::bigint as n_rest_events
        from {inputs.rows("summaries")} as summaries
        where role in ('predictor', 'set') and outcome is not null and (issue is null or {kind})
        group by position, variable having count(issue) > 0 order by position"""
    )


def _read_design(inputs: Inputs, source_rows: np.ndarray, n_terms: int) -> np.ndarray:
    """`int_design` for these rows, in their order."""
    environment.require_memory(len(source_rows), n_terms)
    row_of = np.empty(source_rows.max() + 1, dtype=int)
    row_of[source_rows] = np.arange(len(source_rows))
    design = np.empty((len(source_rows), n_terms), order="F")
    query = f'select * exclude (":part", ":outcome") from {inputs.wide("design")}'
    for batch in inputs.cursor.sql(query).to_arrow_reader(max(1, 2_000_000 // max(1, n_terms))):
        source_row, *columns = (array.to_numpy(zero_copy_only=False) for array in batch.columns)
        rows = row_of[source_row]
        for column, values in zip(design.T, columns, strict=True):
            column[rows] = values
    return design


def _order(
    study: Study, patients: pd.DataFrame, data: Dataset, *, has_people: bool
) -> tuple[np.ndarray, np.ndarray | None]:
    """The rows by a hash of seed and id or, without an id, of their contents; and each one's person."""

    def hashed(column: np.ndarray, into: np.ndarray | None = None) -> np.ndarray:
        hashes = pd.util.hash_array(column, categorize=False)
        return pd.util.hash_array(
            hashes + np.uint64(31) * (np.full_like(hashes, study.seed) if into is None else into)
        )

    if study.id:
        key = hashed(patients["patient_id"].to_numpy(dtype=object))
    else:
        key = hashed(patients["site"].fillna("").to_numpy(dtype=object))
        others = patients[["outcome", "days", "has_competing_event", "is_later"]]
        columns = [*data.values.T, *others.to_numpy(dtype=float).T]
        if data.members is not None:
            columns.append(data.members @ np.sqrt(np.arange(data.members.shape[1]) + np.pi))
        for column in columns:
            key = hashed(np.nan_to_num(column, nan=np.inf, posinf=np.inf) + 0.0, key)
    if not has_people:
        return np.argsort(key, kind="stable"), None
    person = hashed(patients["person"].to_numpy(dtype=object))
    order = np.lexsort((key, person))
    return order, person[order]


def _read_subgroups(inputs: Inputs, source_rows: pd.Series) -> dict[str, pd.Categorical]:
    subgroups = {}
    for rules in (rules for rules in rules_of(inputs.study) if rules.is_subgroup):
        query = f'select ":source_row", {identifier(rules.column)} from {inputs.wide("values")}'
        level = inputs.frame(query).set_index(":source_row")[rules.column]
        subgroups[rules.variable] = pd.Categorical(level.reindex(source_rows))
    return subgroups
