with cohort as (
    select * from {{ ref('int_cohort') }}
),

fitted as (
    select * from cohort
    where is_training
),

fitted_ids as (
    select distinct study, patient_id from fitted
),

fitted_people as (
    select distinct study, person from fitted
)

select
    scored.study,
    {{ wardhouse.run_id() }},
    scored.scored_by as analysis,
    scored.model,
    scored.is_selected,
    cohort.patient_id,
    scored.horizon_days,
    scored.risk,
    {{ wardhouse.sql_text(run_started_at if execute) }}::timestamp as scored_at,
    fitted_ids.study is not null or fitted_people.study is not null as was_in_training,
    scored.reason,
    scored.main_terms,
    scored.has_missing_value,
    scored.has_unseen_level,
    scored.has_rare_level,
    scored.is_out_of_range,
    scored.restricted_mean_days,
    scored.median_days,
    scored.is_rate_floored
from ({{ wardhouse.unpack(ref('int_scores'), 'scores') }}) as scored
inner join cohort using (study, source_row)
left join fitted_ids using (study, patient_id)
left join fitted_people using (study, person)
order by scored.study, scored.scored_by, scored.model, scored.source_row, scored.horizon_days
