-- One row per study on the line of training tonight: it has an occasion to be, and nothing has stopped it.
with stops as (
    select study from wardhouse_work.problems
    where stops <> 'scoring'
)

-- depends_on: {{ ref('int_gate') }}
select *, parse_formatted_bytes(current_setting('memory_limit')) as memory_limit
from {{ ref('int_studies') }}
anti join stops using (study)
where recipe is not null and occasion is not null
