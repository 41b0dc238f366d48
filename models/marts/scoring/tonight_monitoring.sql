-- Each month's workload, with tonight's patients. `watch` adds what became of the earlier ones.
with scored as (
    select distinct study, analysis, model, model_version, patient_id, predicted_at, is_flagged
    from {{ ref('tonight_first_scores') }}
    where was_in_service and is_prospective
),

entries as not materialized (
    select * from {{ ref('tonight_list_entries') }}
),

-- A patient who was never due on the list was not flagged, whatever their risk.
patients as not materialized (
    select
        scored.* replace (coalesce(entries.is_ever_flagged, if(scored.is_flagged is null, null, false)) as is_flagged),
        true as has_score
    from scored
    left join entries using (study, patient_id)
    union all
    select study, analysis, model, model_version, patient_id, predicted_at, null, false from entries
    anti join scored using (study, patient_id)
    where not has_score
),

counts as (
    select
        study,
        analysis,
        model,
        model_version,
        date_trunc('month', predicted_at)::date as month,
        variable,
        level,
        count_if(has_score)::double as patients,
        sum(is_flagged::integer)::double as flagged,
        nullif(count_if(not has_score), 0)::double as not_scored
    from (
        select * from patients
        union all by name
        select * from patients
        inner join {{ ref('int_groups') }} using (study, patient_id)
    )
    group by all
)

select * from {{ wardhouse.written_by(ref('watch'), 'monitoring') }}
union all by name
select *, {{ wardhouse.run_id() }}
from (unpivot counts on patients, flagged, not_scored into name metric value estimate)
