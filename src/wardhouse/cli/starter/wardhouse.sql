{# Hands seeds to Wardhouse, which reads extracts as text and loads other seeds as dbt does. #}
{% materialization seed, adapter='duckdb' %}
{{ return(wardhouse.materialization_seed_duckdb()) }}
{% endmaterialization %}
