{# Studies have different columns, so a model on wide values has SQL of its own for each study:

       {% call(study) wardhouse.for_each_study(ref('int_studies')) %} ... {% endcall %}

   The compiled file shows all of it. `study` is a row of that relation, with its `recipe`. #}
{% macro for_each_study(studies, condition='true') %}
    {%- for study in wardhouse.rows_of(studies, 'recipe is not null and ' ~ condition ~ ' order by study') %}

{{ wardhouse.study_marker() }}{{ study.study }}
{{ caller(study) | trim }}
    {%- endfor %}
{% endmacro %}


{# No text of a user's can hold this by chance. #}
{% macro study_marker() -%}
    -- Run {{ invocation_id }}, study {{ '' }}
{%- endmacro %}


{# A model's rows, for Jinja. None while dbt parses, or compiles a project that was never built. #}
{% macro rows_of(relation, condition) %}
    {% set rows = [] %}
    {% if execute and load_cached_relation(relation) %}
        {% for row in run_query('select to_json(listed) from ' ~ relation ~ ' as listed where ' ~ condition) %}
            {% do rows.append(fromjson(row[0])) %}
        {% endfor %}
    {% endif %}
    {{ return(rows) }}
{% endmacro %}


{# One study's own table of a model. No predictor's name has a colon, so the other columns of a
   table with a column per predictor start with one. #}
{% macro wide(relation, study) -%}
    {{ wardhouse.sql_name(relation.schema) }}.{{ wardhouse.sql_name(relation.identifier ~ ': ' ~ study.study) }}
{%- endmacro %}


{# A mart's columns, for a model that creates its own table. #}
{% macro contract_columns() -%}
    {% for column in model.columns.values() %}{{ column.name }} {{ column.data_type }}{{ ', ' if not loop.last }}{% endfor %}
{%- endmacro %}


{# Keeps a query's one value for `getvariable`, so that it need not be written into the file. #}
{% macro set_variable(name) -%}
    set variable "{{ name }}" = ({{ caller() }});
{%- endmacro %}


{# A table that a Python model wrote beside its own. The ref gives the edge. #}
{% macro written_by(python_model, table) -%}
    wardhouse_work.{{ table }}
{%- endmacro %}


{# When this build began, in UTC. #}
{% macro tonight() -%}
    {{ wardhouse.sql_text(run_started_at if execute) }}::timestamp
{%- endmacro %}


{# What a row's model is known by from night to night: a search may select another model each time. #}
{% macro learner() -%}
    if(list_contains(searches, analysis), analysis, model)
{%- endmacro %}
