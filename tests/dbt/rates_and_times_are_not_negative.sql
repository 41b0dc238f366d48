select study, model from {{ ref('baseline_rates') }}
where not coalesce(typical_rate > 0, false)
union all
select study, model from {{ ref('return_times') }}
where least(days, restricted_mean_days, median_days, mean_days) < 0
