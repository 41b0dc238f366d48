{# A table built from a few million values at a time, for a model whose `list` aggregates DuckDB
   cannot spill to disk. The model keeps its rows with `wardhouse.is_in_slice()`. #}
{% materialization table_in_slices, adapter='duckdb' %}
    {% set relation = this.incorporate(type='table') %}
    {% set rows = wardhouse.staged_rows(this) %}
    {% set size = run_query(
        'select coalesce(max(last_row), 0), coalesce(sum(width), 1) from '
        ~ '(select max(source_row) as last_row, max(len(numbers)) as width from ' ~ rows ~ ' group by study)'
    )[0] %}
    {% set step = 1024 * ([1, 2000 // (size[1] | int)] | max) %}

    {% do drop_relation_if_exists(load_cached_relation(this)) %}
    {% call statement('main') %}
        {% for first in range(0, size[0] | int + 1, step) %}
            set variable wardhouse_first_row = {{ first }};
            set variable wardhouse_last_row = {{ first + step - 1 }};
            {{ 'create table ' ~ relation ~ ' as' if loop.first else 'insert into ' ~ relation }} ({{ sql }});
        {% endfor %}
        reset variable wardhouse_first_row;
        reset variable wardhouse_last_row;
    {% endcall %}
    {{ adapter.commit() }}
    {{ return({'relations': [relation]}) }}
{% endmaterialization %}


{# Slices hold whole blocks of 1,024 rows. Outside that materialization, every row is in. #}
{% macro is_in_slice() -%}
    source_row between coalesce(getvariable('wardhouse_first_row'), 0)
    and coalesce(getvariable('wardhouse_last_row'), 9223372036854775807)
{%- endmacro %}
