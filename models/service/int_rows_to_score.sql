-- One row per patient to score, or to add to the prospective record after a missed night,
-- with any reason that no model may score them.
with cohort as (
    select * from {{ ref('int_cohort') }}
),

repeats as (
    select study, source_row from {{ ref('int_rejected_values') }}
    where issue = 'repeated_id'
),

of_scored_stays as (
    select
        study,
        stay,
        patient_id,
        predicted_at,
        bool_or(is_scored) as is_scored,
        bool_or(is_eligible) as is_eligible,
        bool_or(is_stay_open) as is_stay_open
    from cohort
    where
        stay in (
            select scored.stay from cohort as scored
            where scored.is_scored and scored.stay is not null
        )
    group by all
),

moments as (
    select
        *,
        dense_rank() over (partition by study, stay order by predicted_at desc) as recency,
        nullif(predicted_at - lag(predicted_at) over in_order, interval 0 days) as gap,
        lag(if(is_eligible, patient_id, null)) over in_order as previous_id
    from of_scored_stays
    window in_order as (partition by study, stay order by predicted_at)
),

-- The list has each open stay at its latest moment. Unless the extract says, a stay is over once it has missed two.
latest as (
    select study, patient_id, previous_id from moments
    inner join {{ ref('int_studies') }} as studies using (study)
    qualify recency = 1 and is_scored and coalesce(
        is_stay_open,
        predicted_at + 2 * coalesce(quantile_disc(gap, 0.9) over (partition by study), interval 1 day) > studies.as_of,
        true
    )
),

-- Of two rows with one id, the one added for scoring is the newer.
chosen as (
    select * replace (coalesce(patient_id, 'row ' || source_row) as patient_id), patient_id is null as lacks_id
    from cohort
    where
        is_scored or is_late
        or (stay is not null and (study, patient_id) in (select (study, previous_id) from latest))
    qualify lacks_id or row_number() over (
        partition by study, cohort.patient_id order by not is_scored, not is_from_score_extract, is_eligible, source_row
    ) = 1
),

people as (
    select study, person, min(first_version) as first_version from cohort
    semi join chosen using (study, person)
    group by all
),

ids as (
    select
        study,
        patient_id,
        min(first_version) as first_version,
        bool_or(is_late) as is_late,
        bool_or(outcome = 1 or has_competing_event or (outcome = 0 and days is null)) as has_ended,
        -- A score foretells nothing once the outcome, or some of the time to it, is known.
        has_ended or bool_or(outcome = 0 and days > 1) as is_known
    from cohort
    semi join chosen using (study, patient_id)
    group by all
)

select
    study,
    source_row,
    patient_id,
    least(ids.first_version, people.first_version) as first_version,
    coalesce(person, if(lacks_id, null, patient_id)) as person,
    ids.has_ended is true as has_ended,
    ids.is_known is true as is_known,
    ids.is_late is true as is_late,
    not is_scored as is_only_for_the_record,
    stay,
    is_scored and (stay is null or latest.study is not null) as may_be_listed,
    latest.previous_id,
    was_scored,
    days_followed,
    predicted_at,
    case
        when lacks_id then 'no_id'
        when (study, source_row) in (select (study, source_row) from repeats) then 'repeated_id'
        when doubt is not null then 'in_doubt'
        when is_from_score_extract and starts_with(rule, 'condition') then 'not_eligible'
    end as refusal,
    doubt
from chosen
left join latest using (study, patient_id)
left join ids using (study, patient_id)
left join people using (study, person)
