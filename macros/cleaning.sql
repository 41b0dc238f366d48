{# In `stg_rows`, a variable's number if one was read, and otherwise its text. #}
{% macro number_of(variable) -%}
    {{ wardhouse.sql_name(variable.column_name ~ ': number') if variable.reads_numbers else 'null::double' }}
{%- endmacro %}

{% macro text_of(variable) -%}
    {{ wardhouse.sql_name(variable.column_name ~ ': text') }}
{%- endmacro %}


{# Those two columns, each with a comma after it, from the SQL that `int_plans` chose for a cell. #}
{% macro read_cell(variable, cell) -%}
    {%- if variable.reads_numbers -%}
        ({{ cell.number }})::double as {{ wardhouse.number_of(variable) }},
    {%- endif %} ({{ cell.text }})::varchar as {{ wardhouse.text_of(variable) }},
{%- endmacro %}


{# Whether a row's outcome may be known: it is not listed as missing, nor blank without a meaning. #}
{% macro has_outcome(outcome) -%}
    {%- set text = wardhouse.text_of(outcome) -%}
    case
    {%- for listed in outcome.codes %}
        {%- set code = wardhouse.sql_text(listed.code) %}
        when {{ 'true' if listed.level is none else 'wardhouse_text.is_blank(' ~ code ~ ')' }}
            and wardhouse_text.code({{ text }}, false) = wardhouse_text.code({{ code }}, false)
            then {{ listed.level is not none }}
    {%- endfor %}
        else {{ outcome.blank_level is not none }} or not wardhouse_text.is_blank(wardhouse_text.tidy({{ text }}))
    end
{%- endmacro %}


{# Why a number that was read counts as missing, or null. The range is inclusive. Statistical
   packages export missing as a number like 1e308, whose square would overflow. #}
{% macro number_issue(variable) -%}
    {%- set number = wardhouse.number_of(variable) -%}
    {%- set low = [-1e20, variable.low] | reject('none') | max -%}
    {%- set high = [1e20, variable.high] | reject('none') | min -%}
    case
        {%- for code in variable.missing_numbers %} when {{ number }} = {{ wardhouse.sql_number(code) }} then 'missing_code'
        {%- endfor %} when {{ number }} not between {{ wardhouse.sql_number(low) }} and {{ wardhouse.sql_number(high) }} then 'out_of_range' end
{%- endmacro %}


{# Turns columns into rows: `column` is the macro that gives each variable's. #}
{% macro stacked(variables, column) -%}
    unnest([
        {%- for variable in variables %}
        {{ column(variable) }}{{ ',' if not loop.last }}
        {%- endfor %}
    ])
{%- endmacro %}

{% macro positions(variables) -%}
    unnest({{ variables | map(attribute='position') | list }})
{%- endmacro %}

{# In `int_values`, a variable's clean number or level. #}
{% macro value_of(variable) -%}
    {{ wardhouse.sql_name(variable.column_name) }}
{%- endmacro %}
