-- A patient enters on the first night that they are due on a list, and again if a silent one goes live. After
-- that only `is_ever_flagged` moves, so that their arm, and their place in a trial, follow from nothing later.
with earlier as not materialized (
    select * from {{ ref('int_earlier_entries') }}
    semi join {{ ref('predict') }} using (study)
),

tonight as (
    select
        study,
        patient_id,
        studies.as_of,
        coalesce(patients.predicted_at, studies.as_of) as predicted_at,
        patients.days_followed,
        lists.horizon_days,
        listed.arm,
        coalesce(service.control_share, 0) as control_share,
        service.analysis,
        service.model,
        service.version as model_version,
        listed.not_scored_because is null as has_score,
        listed.is_flagged_alike as is_flagged,
        listed.is_flagged as is_ever_flagged,
        patients.stay,
        case when patients.stay is not null then listed.is_flagged and not exists (
            select 1 from earlier
            where
                earlier.study = listed.study and earlier.stay = patients.stay and earlier.is_alert
                and (earlier.arm = 'silent') = (listed.arm = 'silent') and earlier.patient_id != listed.patient_id
                and epoch(patients.predicted_at - earlier.predicted_at) < 3600 * studies.quiet_hours
        ) end as is_alert
    from {{ wardhouse.written_by(ref('predict'), 'listed_patients') }} as listed
    inner join {{ ref('predict') }} as lists using (study)
    inner join {{ wardhouse.written_by(ref('serve'), 'service') }} as service using (study)
    inner join {{ ref('int_studies') }} as studies using (study)
    inner join {{ ref('int_rows_to_score') }} as patients using (study, patient_id)
    where
        studies.is_acted_on and studies.has_id and service.model is not null and not patients.has_ended
        and patients.refusal is distinct from 'no_id'
),

entering as (
    select tonight.* from tonight
    left join earlier using (study, patient_id)
    where earlier.arm is null or (earlier.arm = 'silent' and tonight.arm != 'silent')
),

staying as (
    select
        earlier.* exclude (run_id) replace (
            greatest(earlier.is_ever_flagged, tonight.is_ever_flagged) as is_ever_flagged,
            greatest(earlier.is_alert, tonight.is_alert) as is_alert
        )
    from earlier
    anti join entering using (study, patient_id)
    left join tonight using (study, patient_id)
),

entries as (
    select * from entering
    union all by name
    select * from staying
)

select study, {{ wardhouse.run_id() }}, * exclude (study) from entries
