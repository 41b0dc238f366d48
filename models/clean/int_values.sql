-- A table for each study, with a row per eligible or scored row and a column per variable: the clean
-- number or level, or null. `int_issues` says why a value is null.
{{ config(materialized='per_study') }}
{% set rows, codes = ref('stg_rows'), ref('int_codes') %}

{% call(study) wardhouse.for_each_study(ref('int_studies')) %}
{% set variables = study.recipe.variables %}
{# Only a predictor's, site's or subgroup's text can be a level that the block does not list. #}
{% set open_ended = variables[1:] | rejectattr('has_closed_levels') | map(attribute='position') | list %}
-- What `int_codes` made of each text. These are patients' values, so they stay out of this file.
{% for variable in variables if variable.type == 'categorical' or variable.blank_number is not none -%}
{% call wardhouse.set_variable('codes of ' ~ variable.position) %}
    select map(coalesce(list(text), []), coalesce(list(level), [])) from {{ codes }}
    where study = {{ wardhouse.sql_text(study.study) }} and position = {{ variable.position }}
        and {{ 'level is distinct from text' if variable.position in open_ended else 'issue is null' }}
{% endcall %}
{% endfor %}

create table {{ wardhouse.wide(this, study) }} as
select
    source_row as ":source_row",
{%- for variable in variables %}
    {%- set number, text = wardhouse.number_of(variable), wardhouse.text_of(variable) %}
    {%- set lookup = "getvariable('codes of " ~ variable.position ~ "')" %}
    {%- if variable.blank_number is not none %}
        {%- set number = 'if(map_contains(' ~ lookup ~ ', ' ~ text ~ '), ' ~ wardhouse.sql_number(variable.blank_number) ~ ', ' ~ number ~ ')' %}
    {%- endif %}
    {%- if variable.type == 'numeric' %}
    case when {{ wardhouse.number_issue(variable) }} is null then {{ number }} end
    {%- elif variable.cuts %}
    case
        when {{ wardhouse.number_issue(variable) }} is not null then null
        when {{ number }} is null then {{ lookup }}[{{ text }}]
        -- A cut opens a band.
        {%- for cut in variable.cuts %}
        when {{ number }} < {{ wardhouse.sql_number(cut) }} then {{ wardhouse.sql_text(variable.bands[loop.index0]) }}
        {%- endfor %}
        else {{ wardhouse.sql_text(variable.bands[-1]) }}
    end
    {%- elif variable.position in open_ended %}
    if(map_contains({{ lookup }}, {{ text }}), {{ lookup }}[{{ text }}], {{ text }})
    {%- else %}
    {{ lookup }}[{{ text }}]
    {%- endif %} as {{ wardhouse.value_of(variable) }}{{ ',' if not loop.last }}
{%- endfor %}
from {{ wardhouse.wide(rows, study) }}
where is_needed;
{% endcall %}
