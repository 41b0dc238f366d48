anchors:
  - &study {name: study, data_type: varchar, description: "{{ doc('study') }}"}
  - &run_id {name: run_id, data_type: varchar, description: "{{ doc('run_id') }}"}
  - &analysis {name: analysis, data_type: varchar, description: "{{ doc('analysis') }}"}
  - &model {name: model, data_type: varchar, description: "{{ doc('model') }}"}
  - &horizon_days {name: horizon_days, data_type: integer, description: "{{ doc('horizon_days') }}"}
  - &patient_id {name: patient_id, data_type: varchar, description: "{{ doc('patient_id') }}"}
  - &is_selected {name: is_selected, data_type: boolean, description: "{{ doc('is_selected') }}"}

models:
  - name: stored_models
    description: One row per model that scores patients, as data.
    config: {meta: {stored: evaluation, grain: [analysis, model]}}
    columns:
      - *study
      - *run_id
      - *analysis
      - *model
      - *is_selected
      - {name: definition, data_type: varchar, description: "Its levels, imputation equations and coefficients, as JSON."}
      - {name: macro_name, data_type: varchar, description: "The macro in this database that gives its risk. Null for naive Bayes and the SVM."}
      - {name: macro_sql, data_type: varchar, description: "That macro's source."}

  - name: scores
    description: One row per model, patient to score and horizon.
    config: {meta: {stored: data, grain: [analysis, model, patient_id, horizon_days], holds: "coalesce(risk between 0 and 1, reason is not null)"}}
    columns:
      - *study
      - *run_id
      - *analysis
      - *model
      - *is_selected
      - *patient_id
      - *horizon_days
      - {name: risk, data_type: double, description: "The predicted probability of the event. Null if the patient cannot be scored."}
      - {name: scored_at, data_type: timestamp, description: "When the build that scored it began, in UTC."}
      - {name: was_in_training, data_type: boolean, description: "Whether the model was fitted on a row of this id or person."}
      - {name: reason, data_type: varchar, description: "Why there is no risk."}
      - {name: main_terms, data_type: varchar, description: "Up to three terms that move this risk most, against a patient at the mean or reference."}
      - {name: has_missing_value, data_type: boolean, description: "Whether a value that the model uses is missing. If there is a risk, it was imputed."}
      - {name: has_unseen_level, data_type: boolean, description: "Whether a level was not in the training rows. If there is a risk, the level counted as `other`, or its predictor has no term."}
      - {name: has_rare_level, data_type: boolean, description: "Whether a level was too rare to fit. Likewise."}
      - {name: is_out_of_range, data_type: boolean, description: "Whether a number is outside the range of the training rows."}
      - {name: restricted_mean_days, data_type: double, description: "Expected days without the event, up to the last horizon."}
      - {name: median_days, data_type: double, description: "The day on which the risk reaches a half. Null if not by the last horizon."}
      - {name: is_rate_floored, data_type: boolean, description: "Whether a linear rate was held up at its floor."}
