-- Each run carries all first scores forward, so that pruning old runs loses none.
with previous as (
    select * from {{ ref('int_earlier_scores') }}
),

-- A score foretells nothing once the outcome, or some of the time to it, is known.
already_known as (
    select study, patient_id from {{ ref('int_cohort') }}
    where outcome = 1 or has_competing_event or (outcome = 0 and coalesce(days > 1, true))
),

tonight as (
    select scores.*, {{ wardhouse.learner() }} as learner
    from {{ wardhouse.written_by(ref('predict'), 'scores') }} as scores
    inner join {{ ref('int_studies') }} as studies using (study)
    anti join already_known using (study, patient_id)
    where scores.risk is not null and studies.has_id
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
    scored_at
from together
