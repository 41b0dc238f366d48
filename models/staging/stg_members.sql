-- A table for each study that has `codes` or `measures`, with a row for each feature of each eligible or
-- scored row. `position` says of which set.
{{ config(materialized='per_study') }}
{% set rows = ref('stg_rows') %}

{% call(study) wardhouse.for_each_study(ref('int_plans')) %}
{% if study.recipe.has_sets %}
create table {{ wardhouse.wide(this, study) }} (source_row bigint, position integer, feature varchar, value double);

{% for reading in study.recipe.readings %}
{% for cell in reading.cells if cell.entries %}
{% set source_row = ('-' if reading.is_to_score else '') ~ '"wardhouse row"' %}
insert into {{ wardhouse.wide(this, study) }}
select {{ source_row }}, {{ cell.position }}, unnest({{ cell.entries }}, max_depth := 2)
from {{ reading.typed_rows if cell.expression else reading.numbered_rows }}
where {{ source_row }} in (select source_row from {{ wardhouse.wide(rows, study) }} where is_needed);
{% endfor %}
{% endfor %}
{% endif %}
{% endcall %}
