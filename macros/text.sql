{# Public: read an extract's text in your own models as a study reads it. See docs/inputs.md. #}

{# The text without outer spaces, or null where it is a missing token or one of `missing`. #}
{% macro text(column, missing=[]) -%}
    {%- set tidied = 'wardhouse_text.tidy((' ~ column ~ ')::varchar)' -%}
    (case when wardhouse_text.is_blank({{ tidied }}) then null
        {%- for code in missing %}
        when wardhouse_text.code({{ tidied }}, true) = wardhouse_text.code({{ wardhouse.sql_text(code) }}, true) then null
        {%- endfor %}
        else {{ tidied }} end)
{%- endmacro %}


{# A number, or null where missing. Any other value stops the build. #}
{% macro number(column, missing=[]) -%}
    {%- set value = wardhouse.text(column, missing) -%}
    {%- set point, comma = 'wardhouse_text.point_number(' ~ value ~ ')', 'wardhouse_text.comma_number(' ~ value ~ ')' -%}
    (case
        when {{ value }} is null then null
        when contains({{ value }}, ',') and {{ point }} <> {{ comma }}
            then {{ wardhouse.refuse(column, 'has numbers like 1,234, which can be read in two ways. Set `decimal` under its `extract`.') }}
        else coalesce({{ point }}, {{ comma }},
            {{ wardhouse.refuse(column, 'has a value that is not a number. Pass such codes as missing=[...].') }})
    end)::double
{%- endmacro %}


{# A timestamp, or null where missing. Any other value stops the build. #}
{% macro timestamp(column, missing=[]) -%}
    {%- set value = wardhouse.text(column, missing) -%}
    {%- set day, month = 'wardhouse_text.day_first(' ~ value ~ ')', 'wardhouse_text.month_first(' ~ value ~ ')' -%}
    (case
        when {{ value }} is null then null
        when {{ day }} <> {{ month }}
            then {{ wardhouse.refuse(column, 'has dates that can be read in two ways. Set `dates: day_first` or `dates: month_first` under its `extract`.') }}
        else coalesce({{ day }}, {{ month }},
            {{ wardhouse.refuse(column, 'has a value that is not a date. Set its format as `dates` under its `extract`, or pass codes as missing=[...].') }})
    end)::timestamp
{%- endmacro %}


{# The same without the time of day. #}
{% macro date(column, missing=[]) -%}
    {{ wardhouse.timestamp(column, missing) }}::date
{%- endmacro %}


{# True or false, from yes/no, y/n, true/false, t/f or 1/0. Any other value stops the build. #}
{% macro boolean(column, missing=[]) -%}
    {%- set value = wardhouse.text(column, missing) -%}
    (case when {{ value }} is not null then coalesce(
        try_cast(wardhouse_text.code({{ value }}, true) as boolean),
        {{ wardhouse.refuse(column, 'has a value that is neither yes nor no. Pass such codes as missing=[...].') }}
    ) end)::boolean
{%- endmacro %}


{# DuckDB's own conversion errors quote the value. This one names only the column. #}
{% macro refuse(column, fault) -%}
    error({{ wardhouse.sql_text('wardhouse: the column ' ~ column ~ ' ' ~ fault) }})
{%- endmacro %}
