-- One row per first score that each study's last list kept, unless its own run was withdrawn, or it is
-- of another outcome.
{{ config(materialized='view') }}

select first_scores.*
from {{ wardhouse.written_by(ref('int_plans'), 'carried_first_scores') }} as first_scores
inner join {{ ref('int_studies') }} as studies using (study)
where studies.has_same_outcome
