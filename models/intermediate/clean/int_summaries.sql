-- Counts and moments of each variable, by level or issue and by the patients' part in the study.
-- This is the one pass over all values that the gate, the filter and the descriptive marts share.
with previous as (
    select
        study,
        patient_id,
        bool_or(outcome is not null) as had_outcome
    from {{ ref('int_previous_patients') }}
    where is_eligible or is_scored
    group by all
),

patients as (
    select
        cohort.study,
        cohort.source_row,
        cohort.is_candidate,
        cohort.is_labelled,
        cohort.is_training,
        cohort.outcome,
        previous.patient_id is null as is_new,
        not coalesce(previous.had_outcome, false) as is_outcome_new
    from {{ ref('int_cohort') }} as cohort
    left join previous using (study, patient_id)
),

summaries as (
    select
        cleaned.study,
        cleaned.position,
        cleaned.level,
        cleaned.issue,
        patients.* exclude (study, source_row),
        count(*) as n_patients,
        avg(cleaned.number) as mean,
        var_pop(cleaned.number) * count(*) as squares,
        min(cleaned.number) as low,
        max(cleaned.number) as high
    from {{ ref('int_values') }} as cleaned
    inner join patients using (study, source_row)
    group by all
)

select
    summaries.*,
    variables.variable,
    variables.role
from summaries
inner join {{ ref('int_variables') }} as variables using (study, position)
