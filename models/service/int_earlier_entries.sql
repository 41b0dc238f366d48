-- One row per patient who was due on an earlier list, unless the study's ids have changed since.
{{ config(materialized='view') }}

select entries.*
from {{ wardhouse.written_by(ref('int_plans'), 'carried_list_entries') }} as entries
inner join {{ ref('int_studies') }} as studies using (study)
where studies.has_same_ids or studies.recipe is null
