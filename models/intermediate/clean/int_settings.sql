-- One row per study being refreshed, with the settings that the SQL layer uses.
select
    study,
    previous_n_rows,
    previous_n_eligible,
    (settings -> 'where')::varchar[] as conditions,
    (settings ->> 'min_frequency')::double as min_frequency,
    (settings ->> 'max_rows_lost')::double as max_rows_lost,
    (settings ->> '$.analyses.model_search.max_order')::integer as max_order,
    (settings ->> '$.analyses.model_search.centre')::boolean as is_centred,
    (settings ->> 'missing') = 'impute' as is_imputed,
    json_exists(settings, 'id') as has_id,
    json_exists(settings, 'patient') as has_person,
    json_exists(settings, '$.outcome.time') as has_time,
    json_keys(settings, 'analyses') <> ['time_to_event'] as has_binary_analysis
from {{ ref('int_studies') }}
where action in ('fit', 'score')
