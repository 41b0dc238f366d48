{# Loads seeds that have `study` or `extract` in their meta as text, with Wardhouse's reader.
   Other seeds load as dbt always loads them. #}
{% materialization seed, adapter='duckdb' %}
    {% set meta = model.config.meta %}
    {% if 'study' not in meta and not meta.get('extract') %}
        {{ return(dbt.materialization_seed_default()) }}
    {% endif %}

    {% set readers = [] %}
    {% for node in graph.nodes.values() if node.resource_type in ('model', 'snapshot') %}
        {% if model.unique_id in node.depends_on.nodes and node.name != 'stg_studies' %}
            {% do readers.append(node.name) %}
        {% endif %}
    {% endfor %}

    {% set relation = this.incorporate(type='table') %}
    {# An unchanged file is not read again, unless a hook may change its table. #}
    {% set request = {
        'meta': wardhouse.reading_meta(model),
        'feeds_a_model': readers | length > 0,
        'may_stand': not (pre_hooks or post_hooks or should_full_refresh()),
    } %}
    {{ run_hooks(pre_hooks, inside_transaction=false) }}
    {% do adapter.store_relation('wardhouse', relation, [], adapter.get_seed_file_path(model), 'seed', request) %}
    {% set counted = run_query('select count(*) from ' ~ relation) %}
    {% set n_rows = counted[0][0] | int %}
    {% do store_result('agate_table', response='OK', agate_table=counted) %}
    {% call noop_statement('main', 'TEXT ' ~ n_rows, 'TEXT', n_rows) %}{% endcall %}
    {{ run_hooks(post_hooks, inside_transaction=true) }}
    {% if post_hooks | selectattr('transaction') | list %}{{ adapter.commit() }}{% endif %}
    {{ run_hooks(post_hooks, inside_transaction=false) }}
    {{ return({'relations': [relation]}) }}
{% endmaterialization %}


{# A node's meta, with a seed's own `delimiter` config among its `extract` settings. #}
{% macro reading_meta(node) %}
    {% set meta = dict(node.get('source_meta') or {}, **(node.meta or {})) %}
    {% do meta.update(node.config.get('meta') or {}) %}
    {% if node.config.get('delimiter', ',') != ',' and meta.get('extract', true) is sameas true %}
        {% do meta.update(extract={'delimiter': node.config.delimiter}) %}
    {% endif %}
    {# A password is refused later. Until then it must not reach the SQL that dbt logs. #}
    {% set server = meta.extract.get('postgres') if meta.get('extract') is mapping else none %}
    {% if server is string or (server is mapping and 'password' in server) %}
        {% do meta.update(extract=dict(meta.extract, postgres='' if server is string else {'password': ''})) %}
    {% endif %}
    {{ return(meta) }}
{% endmacro %}
