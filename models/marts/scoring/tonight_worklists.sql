-- Each listed patient's score from the model in service, at the list's horizon.
with served as (
    select scores.* exclude (is_flagged)
    from {{ wardhouse.written_by(ref('predict'), 'scores') }} as scores
    inner join {{ ref('predict') }} as lists
        on scores.study = lists.study and scores.horizon_days is not distinct from lists.horizon_days
    where scores.is_in_service
),

entries as (
    select study, patient_id, is_alert from {{ ref('tonight_list_entries') }}
    where stay is not null
)

select
    study,
    {{ wardhouse.run_id() }},
    case
        when coalesce(risk, points) is not null
            then rank() over (partition by study order by coalesce(risk, points) desc nulls last)::integer
    end as rank,
    patient_id,
    listed.show,
    risk,
    points,
    horizon_days,
    listed.not_scored_because,
    listed.main_reasons,
    model,
    model_version,
    verdict,
    {{ wardhouse.tonight() }} as scored_at,
    -- These change without the list, so the marts fill them in.
    null::boolean as is_stale,
    null::timestamp as checked_at,
    null::timestamp as as_of,
    listed.is_flagged,
    listed.previous_risk,
    entries.is_alert
from {{ wardhouse.written_by(ref('predict'), 'listed_patients') }} as listed
left join served using (study, patient_id)
left join entries using (study, patient_id)
where listed.arm = 'listed'
