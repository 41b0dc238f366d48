{# No two rows agree on the study and all of `columns`. #}
{% test grain(model, columns=[]) %}
    select study from {{ model }}
    group by {{ (['study'] + columns) | join(', ') }}
    having count(*) > 1
{% endtest %}
