-- One row per listed study, with the least work that brings its last good run up to date: `keep`
-- it, `score` with its models, or `fit`. Even then, a fit that nothing can have changed is reused.
with plans as (
    select * from {{ ref('int_plans') }}
),

compared as (
    select
        plans.*,
        fingerprints.* exclude (study),
        (previous ->> 'training_fingerprint') = training_fingerprint
        and (previous ->> 'settings_fingerprint') = settings_fingerprint
        and (previous ->> 'code_fingerprint') = code_fingerprint
        and not is_full_refresh as has_same_results,
        (previous ->> 'data_fingerprint') = data_fingerprint
        and (previous ->> 'checks_fingerprint') = checks_fingerprint as has_same_rows,
        case
            when study in (select study from wardhouse_work.problems) then 'fail'
            when recipe is null or (has_same_results and has_same_rows) then 'keep'
            when has_same_results then 'score'
            else 'fit'
        end as action
    from plans
    left join {{ ref('int_fingerprints') }} as fingerprints using (study)
)

select
    * exclude (recipe, has_same_results, has_same_rows),
    -- The later models work on the studies that have one.
    if(action in ('fit', 'score'), recipe, null) as recipe,
    previous ->> 'fit_fingerprint' as previous_fit_fingerprint,
    (recipe -> 'searches')::varchar[] as searches,
    (recipe ->> 'needs_non_events')::boolean as needs_non_events,
    (settings -> 'where')::varchar[] as conditions,
    (settings ->> 'min_frequency')::double as min_frequency,
    (settings ->> 'max_rows_lost')::double as max_rows_lost,
    (settings ->> 'missing') = 'impute' as is_imputed,
    json_exists(settings, 'id') as has_id,
    has_id and not coalesce((edits ->> 'id')::boolean, false) as has_same_ids,
    -- Of a training row that is not known from earlier nights. Without ids, any version may have seen it.
    if(has_same_ids and (next_version = 1 or previous is not null), next_version, 1) as unseen_version,
    json_exists(settings, 'patient') as has_person,
    json_exists(settings, '$.outcome.time') as has_time
from compared
