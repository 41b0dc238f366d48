-- Each run carries all first scores forward, so that pruning old runs loses none.
with previous as (
    select
        *,
        -- The search may select another model each night.
        if(analysis = 'model_search', analysis, model) as scorer
    from {{ ref('int_previous_scores') }}
),

-- A score foretells nothing once the outcome, or some of the time to it, is known.
already_known as (
    select study, patient_id from {{ ref('int_cohort') }}
    where outcome = 1 or is_competing or (outcome = 0 and coalesce(days > 1, true))
),

with_ids as (
    select study from {{ ref('int_settings') }}
    where has_id
),

tonight as (
    select
        *,
        if(analysis = 'model_search', analysis, model) as scorer
    from {{ ref('scores') }}
    anti join already_known using (study, patient_id)
    semi join with_ids
        using (study)
    where risk is not null
),

together as (
    select * from previous
    union all by name
    select * from tonight
    anti join previous using (study, analysis, scorer, patient_id)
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
