anchors:
  - &study {name: study, data_type: varchar, description: "{{ doc('study') }}"}
  - &run_id {name: run_id, data_type: varchar, description: "{{ doc('run_id') }}"}
  - &analysis {name: analysis, data_type: varchar, description: "{{ doc('analysis') }}"}
  - &model {name: model, data_type: varchar, description: "{{ doc('model') }}"}
  - &horizon_days {name: horizon_days, data_type: integer, description: "{{ doc('horizon_days') }}"}
  - &patient_id {name: patient_id, data_type: varchar, description: "{{ doc('patient_id') }}"}
  - &variable {name: variable, data_type: varchar, description: "{{ doc('variable') }}"}
  - &level {name: level, data_type: varchar, description: "{{ doc('level') }}"}
  - &term {name: term, data_type: varchar, description: "{{ doc('term') }}"}
  - &is_selected {name: is_selected, data_type: boolean, description: "{{ doc('is_selected') }}"}

models:
  - name: stored_models
    description: One row per model that scores patients, as data.
    config: {meta: {stored: fit}}
    data_tests:
      - grain: {name: stored_models_grain, arguments: {columns: [analysis, model]}}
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
    config: {meta: {stored: data}}
    data_tests:
      - grain: {name: scores_grain, arguments: {columns: [analysis, model, patient_id, horizon_days]}}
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
      - {name: has_unseen_level, data_type: boolean, description: "Whether a level was not in the training rows. It counts as the reference."}
      - {name: has_rare_level, data_type: boolean, description: "Whether a level was too rare to fit. It counts as the reference."}
      - {name: is_out_of_range, data_type: boolean, description: "Whether a number is outside the range of the training rows."}
      - {name: restricted_mean_days, data_type: double, description: "Expected days without the event, up to the last horizon."}
      - {name: median_days, data_type: double, description: "The day on which the risk reaches a half. Null if not by the last horizon."}
      - {name: is_rate_floored, data_type: boolean, description: "Whether a linear rate was held up at its floor."}

  - name: first_scores
    description: >-
      The first risk that each model gave a patient before their outcome was known. The prospective
      validation judges these. Empty for a study without an `id`.
    config: {meta: {stored: data}}
    data_tests:
      - grain: {name: first_scores_grain, arguments: {columns: [analysis, model, patient_id, horizon_days]}}
    columns:
      - *study
      - *run_id
      - *analysis
      - *model
      - *patient_id
      - *horizon_days
      - {name: risk, data_type: double, description: "The risk as it was then."}
      - {name: scored_at, data_type: timestamp, description: "When, in UTC."}

  - name: drift
    description: >-
      Each predictor and the outcome, against the last run whose data differed. One row per comparison,
      variable, statistic and level.
    config: {meta: {stored: data, history: drift_history}}
    data_tests:
      - grain: {name: drift_grain, arguments: {columns: [comparison, variable, statistic, level]}}
    columns:
      - *study
      - *run_id
      - {name: comparison, data_type: varchar, description: "all_patients, or new_patients (ids that the earlier run lacked; for the outcome, those newly known). Either is set against all of the earlier run's patients."}
      - *variable
      - {name: statistic, data_type: varchar, description: "mean, share (of a level) or share_missing."}
      - *level
      - {name: n_patients, data_type: bigint, description: "Patients it is measured on."}
      - {name: value, data_type: double, description: "The statistic now."}
      - {name: sd, data_type: double, description: "The standard deviation of the values behind it."}
      - {name: previous_n_patients, data_type: bigint, description: "Patients in the earlier run. Null in a first run."}
      - {name: previous_value, data_type: double, description: "The statistic then."}
      - {name: standardised_difference, data_type: double, description: "Now less then, in standard deviations."}
      - {name: p_value, data_type: double, description: "Of Student's t or Fisher's test."}
      - {name: is_shifted, data_type: boolean, description: "Whether it moved by 0.1 standard deviations or more, in 10 patients or more, with p under 0.01 after Bonferroni's correction."}

  - name: term_changes
    description: One row per term that entered a model, left it or changed sign at its latest fit.
    config: {meta: {stored: fit}}
    data_tests:
      - grain: {name: term_changes_grain, arguments: {columns: [analysis, model, term]}}
    columns:
      - *study
      - *run_id
      - *analysis
      - *model
      - *term
      - {name: change, data_type: varchar, description: "entered, left or changed_sign."}
      - {name: previous_estimate, data_type: double, description: "Its estimate in the fit before."}
      - {name: estimate, data_type: double, description: "Its estimate now."}
