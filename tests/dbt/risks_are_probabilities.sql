-- No risk outside [0, 1], and no score that is missing without a reason.
select study, model from {{ ref('int_predictions') }}
where not coalesce(risk between 0 and 1, false)
union all
select study, model from {{ ref('scores') }}
where not coalesce(risk between 0 and 1, reason is not null)
