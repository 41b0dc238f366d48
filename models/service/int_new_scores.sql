-- One row per score of tonight's that is the first which its model gives that patient.
with nights as (
    select * from {{ ref('int_serving') }}
    inner join {{ ref('int_studies') }} using (study)
),

service as (
    select study, is_silent, control_share from {{ wardhouse.written_by(ref('serve'), 'service') }}
),

previous as not materialized (
    select scores.*, {{ wardhouse.learner() }} as learner
    from {{ ref('int_earlier_scores') }} as scores
    inner join nights using (study)
),

-- A patient who has waited for some days is known not to have had an early event. Without a time, those are
-- all who wait on the first night, or when an edit of the block brings them in, unless `at` says otherwise.
-- Those of a missed night all count, whatever has become of them, for a version that cannot have seen them.
tonight as (
    select
        scores.*,
        {{ wardhouse.learner() }} as learner,
        scores.run_id as scored_by,
        scores.is_in_service as was_in_service,
        coalesce(patients.predicted_at, nights.as_of) as predicted_at,
        case
            when service.is_silent then 'silent'
            when service.control_share > 0 then if(scores.is_control, 'control', 'listed')
        end as arm,
        patients.is_late and scores.model_version < nights.next_version as is_caught_up,
        (is_caught_up or not patients.was_scored and coalesce(
            patients.days_followed <= 1,
            nights.has_same_rows or patients.predicted_at::date >= nights.as_of::date - 1,
            false
        )) and not exists (
            select 1 from previous
            where previous.study = scores.study and previous.patient_id = scores.patient_id
        ) as is_prospective
    from {{ wardhouse.written_by(ref('predict'), 'scores') }} as scores
    inner join nights using (study)
    inner join service using (study)
    inner join {{ ref('int_rows_to_score') }} as patients using (study, patient_id)
    where
        scores.reason is null and nights.has_id and nights.has_tonights_patients
        and (is_caught_up or not (patients.is_known or patients.is_only_for_the_record))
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
    points,
    predicted_at,
    was_in_service,
    is_flagged,
    arm
from tonight
anti join previous using (study, analysis, learner, patient_id)
