-- One row per patient to score.
with cohort as (
    select * from {{ ref('int_cohort') }}
),

-- Of two rows with one id, the one added for scoring is the newer.
chosen as (
    select * from cohort
    where is_scored
    qualify row_number() over (partition by study, patient_id order by not is_from_score_extract, is_eligible) = 1
),

fitted as (
    select * from cohort
    where part = 'train'
)

select
    study,
    source_row,
    patient_id,
    {{ wardhouse.sql_text(run_started_at if execute) }}::timestamp as scored_at,
    (study, patient_id) in (select (study, patient_id) from fitted)
    or (person is not null and (study, person) in (select (study, person) from fitted)) as was_in_training,
    if(is_from_score_extract and starts_with(rule, 'condition'), 'does not meet the study''s `where`', null)
        as refusal
from chosen
