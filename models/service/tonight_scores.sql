-- Python writes these rows. The view gives tests, and the lineage graph, a node for them.
{{ config(materialized='view') }}

select * from {{ wardhouse.written_by(ref('predict'), 'scores') }}
where (study, patient_id) not in (
    select (study, patient_id) from {{ ref('int_rows_to_score') }}
    where is_only_for_the_record
)
