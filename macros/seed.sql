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
    {% for key in ('extract', 'study') if key in meta %}
        {% do meta.update({key: wardhouse.without_password(meta[key])}) %}
    {% endfor %}
    {{ return(meta) }}
{% endmacro %}


{# A server's password is refused later. Until then it must not reach the SQL that dbt logs. #}
{% macro without_password(block) %}
    {% if block is not mapping %}{{ return(block) }}{% endif %}
    {% set kept = dict(block) %}
    {% for key, value in block.items() if key in ('postgres', 'odbc', 'score', 'deliver') and value is not none %}
        {% if key in ('score', 'deliver') %}
            {% do kept.update({key: wardhouse.without_password(value) if value is mapping else ''}) %}
        {% elif value is not mapping %}
            {% do kept.update({key: ''}) %}
        {% elif 'password' in value or modules.re.search('(?i)(pwd|password|secret|token)\\s*=', value | string) %}
            {% do kept.update({key: {'password': ''}}) %}
        {% endif %}
    {% endfor %}
    {{ return(kept) }}
{% endmacro %}
