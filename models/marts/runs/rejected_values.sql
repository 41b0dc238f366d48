select
    rejected.study,
    {{ wardhouse.run_id() }},
    coalesce(variables.variable, 'id') as variable,
    rejected.source_row,
    rejected.text as value,
    rejected.issue as reason,
    false as is_published
from {{ ref('int_rejected_values') }} as rejected
left join {{ ref('int_variables') }} as variables using (study, position)
qualify
    row_number() over (partition by rejected.study, rejected.position order by rejected.source_row) <= 1000
order by rejected.study, rejected.position, rejected.source_row
