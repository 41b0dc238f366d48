select
    study,
    {{ wardhouse.run_id() }},
    variable,
    role,
    sum(summaries.n_patients)::bigint as n_patients,
    sum(if(issue is null, 0, summaries.n_patients))::bigint as n_missing,
    sum(if(issue = 'blank', summaries.n_patients, 0))::bigint as n_blank,
    sum(if(issue = 'missing_code', summaries.n_patients, 0))::bigint as n_missing_code,
    sum(if(issue = 'out_of_range', summaries.n_patients, 0))::bigint as n_out_of_range,
    n_missing / sum(summaries.n_patients) as share_missing
from {{ ref('int_summaries') }} as summaries
where is_due and role in ('predictor', 'outcome', 'time')
group by study, position, variable, role
order by study, position
