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

people as (
    select study, person, min(first_version) as first_version from cohort
    where person is not null
    group by all
),

ids as (
    select study, patient_id, min(first_version) as first_version from cohort
    semi join chosen using (study, patient_id)
    group by all
)

select
    study,
    source_row,
    patient_id,
    {{ wardhouse.tonight() }} as scored_at,
    least(ids.first_version, people.first_version) as first_version,
    was_scored,
    days_followed,
    if(is_from_score_extract and starts_with(rule, 'condition'), 'does not meet the study''s `where`', null)
        as refusal
from chosen
left join ids using (study, patient_id)
left join people using (study, person)
