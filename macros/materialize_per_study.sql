{# Runs each study's share of a model apart, so that a failure becomes a row of `problems` and the
   other studies go on. It also keeps DuckDB's errors, which quote values, out of dbt's log. #}
{% materialization per_study, adapter='duckdb' %}
    {% set relation = this.incorporate(type='table') %}
    {% set request = {'schema': this.schema, 'name': this.identifier, 'sql': sql, 'marker': wardhouse.study_marker()} %}
    {% do adapter.store_relation('wardhouse', relation, [], '', 'per_study', request) %}
    {% call noop_statement('main', 'OK') %}{% endcall %}
    {{ return({'relations': [relation]}) }}
{% endmaterialization %}
