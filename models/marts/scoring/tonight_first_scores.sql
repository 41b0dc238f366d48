-- Each list carries all first scores forward, so that pruning old runs loses none.
with nights as (
    select * from {{ ref('int_serving') }}
    inner join {{ ref('int_studies') }} using (study)
),

-- An edit of the outcome ends them, but only once it has taken effect.
carried as not materialized (
    select * from {{ ref('int_earlier_scores') }}
    union all
    select * from {{ wardhouse.written_by(ref('int_plans'), 'earlier_first_scores') }}
    where study in (
        select nights.study from nights
        where not (nights.has_same_outcome or nights.has_tonights_patients)
    )
),

previous as not materialized (
    select carried.*, {{ wardhouse.learner() }} as learner
    from carried
    inner join nights using (study)
),

-- A score foretells nothing once the outcome, or some of the time to it, is known.
already_known as (
    select study, patient_id from {{ ref('int_cohort') }}
    where outcome = 1 or has_competing_event or (outcome = 0 and coalesce(days > 1, true))
),

-- A patient who has waited for some days is known not to have had an early event. Without a time, those are
-- all who wait on the first night, or when an edit of the block brings them in, unless `at` says otherwise.
tonight as (
    select
        scores.*,
        {{ wardhouse.learner() }} as learner,
        scores.run_id as scored_by,
        not patients.was_scored and coalesce(
            patients.days_followed <= 1,
            nights.has_same_rows or patients.predicted_at::date >= nights.as_of::date - 1,
            false
        ) and (study, patient_id) not in (select (study, patient_id) from previous) as is_prospective
    from {{ wardhouse.written_by(ref('predict'), 'scores') }} as scores
    inner join nights using (study)
    inner join {{ ref('int_rows_to_score') }} as patients using (study, patient_id)
    anti join already_known using (study, patient_id)
    where scores.reason is null and nights.has_id and nights.has_tonights_patients
),

together as (
    select * from previous
    union all by name
    select * from tonight
    anti join previous using (study, analysis, learner, patient_id)
)

select
    study,
    {{ wardhouse.run_id() }},
    analysis,
    model,
    patient_id,
    horizon_days,
    risk,
    scored_at,
    model_version,
    scored_by,
    is_prospective,
    points
from together
