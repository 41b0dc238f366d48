-- One row per variable, with its cleaning rules. See extracts/variables.py.
select
    study,
    unnest(variables, max_depth := 2)
from {{ ref('int_studies') }}
