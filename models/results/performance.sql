-- Python writes this mart. The view gives tests, and the lineage graph, a node for it.
{{ config(materialized='view') }}

select * from {{ wardhouse.written_by(ref('fit'), 'performance') }}
