-- One row per listed study. The later models work on those that still have a `recipe`: they have
-- changed since their last good run, and nothing has stopped them yet.
with plans as (
    select
        plans.*,
        fingerprints.* exclude (study),
        refits.occasion,
        freshness.pulses,
        study not in (select problems.study from wardhouse_work.problems)
        and coalesce(refits.is_unchanged, true) as is_unchanged
    from {{ ref('int_plans') }} as plans
    left join {{ ref('int_fingerprints') }} as fingerprints using (study)
    left join {{ ref('int_refits') }} as refits using (study)
    left join {{ ref('int_freshness') }} as freshness using (study)
)

select
    * exclude (recipe),
    if(is_unchanged or study in (select stopped.study from wardhouse_work.stopped), null, recipe) as recipe,
    (recipe ->> 'needs_non_events')::boolean as needs_non_events,
    (settings -> 'where')::varchar[] as conditions,
    (settings ->> 'min_frequency')::double as min_frequency,
    (settings ->> 'max_rows_lost')::double as max_rows_lost,
    (settings ->> 'missing') = 'impute' as is_imputed,
    json_exists(settings, 'id') as has_id,
    json_exists(settings, 'patient') as has_person,
    json_exists(settings, 'stay') as has_stay,
    (recipe ->> 'quiet_hours')::double as quiet_hours,
    json_exists(settings, 'at') as has_at,
    json_exists(settings, '$.outcome.entry') as has_entry,
    json_exists(settings, '$.sampling.weight') as has_weight,
    json_exists(settings, '$.sampling.strata') as has_strata,
    json_exists(settings, '$.sampling.cluster') as has_cluster,
    json_exists(settings, '$.outcome.time') as has_time
from plans
