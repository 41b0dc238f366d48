{# Stops a build whose project lacks one of the lines that Wardhouse needs, and says which. Then
   settles its clock, and where this target publishes. #}
{% macro check_setup() %}
    {% if execute %}
        {% set missing = [] %}
        {% set registered = "select count(*) from duckdb_schemas() where schema_name = 'wardhouse_text'" %}
        {% if target.type != 'duckdb' or not run_query(registered)[0][0] %}
            {% do missing.append('in profiles.yml, under a duckdb target:\n  plugins:\n    - module: wardhouse') %}
        {% endif %}
        {% if 'materialization_seed_duckdb' not in context.get(project_name, {}) %}
            {% do missing.append(
                'in a file under macros/:\n  {' ~ "% materialization seed, adapter='duckdb' %" ~ '}'
                ~ '{' ~ '{ return(wardhouse.materialization_seed_duckdb()) }' ~ '}'
                ~ '{' ~ '% endmaterialization %' ~ '}'
            ) %}
        {% endif %}
        {% if project_name != 'wardhouse' and not invocation_args_dict.get('require_ref_searches_node_package_before_root') %}
            {% do missing.append('in dbt_project.yml:\n  flags:\n    require_ref_searches_node_package_before_root: true') %}
        {% endif %}
        {% if missing %}
            {{ exceptions.raise_compiler_error('Wardhouse needs these lines ' ~ missing | join('\nand these ')) }}
        {% endif %}

        {% set start = {
            'target': target.name, 'profile': target.profile_name, 'clock': wardhouse.clock_vars(),
            'run_id': invocation_id if 'model.wardhouse.published' in selected_resources else none,
            'metas': {}, 'rebuilt': [], 'lasting': [],
        } %}
        {% for node in wardhouse.study_nodes() if node and flags.WHICH in ('build', 'run', 'retry') %}
            {% do start.metas.update({node.name: toyaml(wardhouse.reading_meta(node))}) %}
        {% endfor %}
        {# `wardhouse prune` and `remove` may drop only what a build makes again. #}
        {% for node in graph.nodes.values() if node.resource_type in ('model', 'seed', 'snapshot') %}
            {% set is_rebuilt = node.config.materialized in ('table', 'view', 'seed', 'replaced', 'per_study') %}
            {% do start['rebuilt' if is_rebuilt else 'lasting'].append(node.schema ~ '.' ~ node.alias) %}
        {% endfor %}
        {% do adapter.store_relation('wardhouse', none, [], '', 'start', tojson(start)) %}

        {% if 'studies' not in invocation_args_dict.get('vars', {}) %}
            {% for node in graph.nodes.values() | list + graph.sources.values() | list %}
                {% set name = (node.source_name ~ '.' if node.resource_type == 'source' else '') ~ node.name %}
                {% if node.resource_type != 'test' and 'study' in wardhouse.reading_meta(node) and name not in wardhouse.study_names() %}
                    {% do log(name ~ ' has a study block but is not in the `studies` var, so it is not refreshed', info=true) %}
                {% endif %}
            {% endfor %}
        {% endif %}
    {% endif %}
{% endmacro %}


{# When dbt stops short of publishing, tells analysts that the results are stale, and why. #}
{% macro record_failed_build(results) %}
    {% if execute %}
        {% set broken = results | selectattr('status', 'in', ['error', 'fail']) | map(attribute='node.name') | list %}
        {% for result in results if result.node.unique_id == 'model.wardhouse.published' and result.status != 'success' %}
            {# dbt's own message may quote patients' values, so only the names are kept. The run's
               own id is left for `dbt retry` to publish under. #}
            {% set build = {
                'run_id': invocation_id ~ '-stopped',
                'started_at': run_started_at.isoformat(),
                'studies': wardhouse.study_nodes() | map(attribute='name') | list,
                'reason': 'The build stopped before publishing, because ' ~ (broken | join(', ') or 'a step') ~ ' failed. See the log of the build.',
            } %}
            {% do adapter.store_relation('wardhouse', none, [], '', 'failed_build', tojson(build)) %}
        {% endfor %}
    {% endif %}
{% endmacro %}
