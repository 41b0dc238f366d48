{# Seeded draws for the `hospital` example. The same keys give the same number on any machine. #}
{% macro uniform() -%}
    ((md5_number(concat_ws(' ', {{ varargs | join(', ') }})) % 1000003)::double + 0.5) / 1000003
{%- endmacro %}


{% macro normal() -%}
    sqrt(-2 * ln({{ wardhouse.uniform(*varargs) }})) * cos(2 * pi() * {{ wardhouse.uniform(1, *varargs) }})
{%- endmacro %}
