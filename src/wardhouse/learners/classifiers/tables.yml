anchors:
  - &study {name: study, data_type: varchar, description: "{{ doc('study') }}"}
  - &run_id {name: run_id, data_type: varchar, description: "{{ doc('run_id') }}"}
  - &model {name: model, data_type: varchar, description: "{{ doc('model') }}"}
  - &variable {name: variable, data_type: varchar, description: "{{ doc('variable') }}"}

models:
  - name: variable_importance
    description: One row per classifier and predictor, in the model with all predictors.
    config: {meta: {stored: evaluation, grain: [model, variable]}}
    columns:
      - *study
      - *run_id
      - *model
      - *variable
      - {name: importance, data_type: double, description: "Its share of the change in risk when one predictor moves at a time. They add up to 1."}
      - {name: rank, data_type: integer, description: "From 1, the most important."}

  - name: selected_variables
    description: One row per classifier and predictor, with whether it was kept.
    config: {meta: {stored: evaluation, grain: [model, variable]}}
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
