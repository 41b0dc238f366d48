anchors:
  - &study {name: study, data_type: varchar, description: "{{ doc('study') }}"}
  - &run_id {name: run_id, data_type: varchar, description: "{{ doc('run_id') }}"}
  - &model {name: model, data_type: varchar, description: "{{ doc('model') }}"}
  - &validation {name: validation, data_type: varchar, description: "{{ doc('validation') }}"}
  - &is_headline {name: is_headline, data_type: boolean, description: "{{ doc('is_headline') }}"}
  - &variable {name: variable, data_type: varchar, description: "{{ doc('variable') }}"}
  - &ci_lower {name: ci_lower, data_type: double, description: "{{ doc('ci_lower') }}"}
  - &ci_upper {name: ci_upper, data_type: double, description: "{{ doc('ci_upper') }}"}

models:
  - name: variable_importance
    description: One row per classifier and predictor, in the model with all predictors.
    config: {meta: {stored: fit}}
    data_tests:
      - grain: {name: variable_importance_grain, arguments: {columns: [model, variable]}}
    columns:
      - *study
      - *run_id
      - *model
      - *variable
      - {name: importance, data_type: double, description: "Its share of the change in risk when one predictor moves at a time. They add up to 1."}
      - {name: rank, data_type: integer, description: "From 1, the most important."}

  - name: selected_variables
    description: One row per classifier and predictor, with whether it was kept.
    config: {meta: {stored: fit}}
    data_tests:
      - grain: {name: selected_variables_grain, arguments: {columns: [model, variable]}}
    columns:
      - *study
      - *run_id
      - *model
      - *variable
      - {name: is_kept, data_type: boolean, description: "Whether the published model uses it."}
      - {name: removal_step, data_type: integer, description: "When backward elimination removed it from logistic."}
      - {name: p_value, data_type: double, description: "Its likelihood-ratio p-value at that step."}
      - {name: n_folds, data_type: integer, description: "Times the selection was repeated in cross-validation."}
      - {name: n_folds_kept, data_type: integer, description: "Times it was kept."}

  - name: model_comparisons
    description: One row per validation and pair of classifiers, by DeLong's paired test.
    config: {meta: {stored: fit}}
    data_tests:
      - grain: {name: model_comparisons_grain, arguments: {columns: [validation, model_a, model_b]}}
    columns:
      - *study
      - *run_id
      - *validation
      - {name: model_a, data_type: varchar, description: "One classifier."}
      - {name: model_b, data_type: varchar, description: "The other."}
      - {name: difference, data_type: double, description: "The AUC of model_a less that of model_b."}
      - *ci_lower
      - *ci_upper
      - {name: z, data_type: double, description: "The difference over its standard error."}
      - {name: p_value, data_type: double, description: "Two-sided."}
      - {name: adjusted_p_value, data_type: double, description: "With Holm's correction for the three pairs."}
      - {name: better_model, data_type: varchar, description: "The better one, if adjusted_p_value is under 0.05."}
      - *is_headline
