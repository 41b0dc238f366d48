{# Every mart. Publishing waits for these and their tests, and `runs` must come first. #}
{% macro mart_names() %}
    {{ return([
        'runs', 'studies', 'attrition', 'quality_checks', 'rejected_values',
        'patients', 'patient_values', 'baseline_characteristics', 'terms', 'correlations',
        'missing_values', 'missing_patterns', 'dropped_patients', 'imputed_values',
        'fitted_models', 'coefficients', 'performance', 'predictions', 'roc_points',
        'confusion_counts', 'calibration_curves', 'decision_curves', 'group_performance', 'model_checks',
        'search_models', 'search_steps', 'search_criteria', 'search_centres', 'term_stability',
        'goodness_of_fit', 'residuals', 'residual_curves',
        'factor_weights', 'penalty_path', 'baseline_rates', 'return_times', 'return_histogram',
        'hazard_tests', 'cumulative_incidence',
        'variable_importance', 'selected_variables', 'model_comparisons',
        'stored_models', 'scores', 'first_scores', 'drift', 'term_changes',
    ]) }}
{% endmacro %}


{# Each mart's relation, and its contract as the publisher stores it. #}
{% macro mart_nodes() %}
    {% set marts = [] %}
    {% for name in wardhouse.mart_names() %}
        {% set node = graph.nodes['model.wardhouse.' ~ name] %}
        {% set columns = [] %}
        {% for column in node.columns.values() %}
            {% do columns.append({'name': column.name, 'data_type': column.data_type, 'description': column.description}) %}
        {% endfor %}
        {% do marts.append({'relation': node.relation_name, 'contract': {
            'name': name, 'description': node.description, 'columns': columns,
            'stored': node.config.meta.stored, 'history': node.config.meta.get('history'),
        }}) %}
    {% endfor %}
    {{ return(marts) }}
{% endmacro %}


{# The `run_id` column of a mart. #}
{% macro run_id() -%}
    '{{ invocation_id }}' as run_id
{%- endmacro %}


{# The rows of one of the tables that a Python model packed into its relation. #}
{% macro unpack(relation, table) -%}
    select study, analysis, unnest({{ table }}, recursive := true) from {{ relation }}
{%- endmacro %}


{# A mart that is one such table as it stands, with the columns of its contract. A table with a
   `source_row` may take more columns from `patients`. #}
{% macro unpacked_mart(relation, table, patients=none) -%}
    select {{ model.columns | join(', ') if execute else '*' }}
    from (select {{ wardhouse.run_id() }}, * from ({{ wardhouse.unpack(relation, table) }}))
    {%- if patients %}
    inner join (select study, source_row, patient_id, outcome, days from {{ patients }}) using (study, source_row)
    {%- endif %}
{%- endmacro %}
