anchors:
  - &study {name: study, data_type: varchar, description: "{{ doc('study') }}"}
  - &run_id {name: run_id, data_type: varchar, description: "{{ doc('run_id') }}"}
  - &model {name: model, data_type: varchar, description: "{{ doc('model') }}"}
  - &validation {name: validation, data_type: varchar, description: "{{ doc('validation') }}"}
  - &is_headline {name: is_headline, data_type: boolean, description: "{{ doc('is_headline') }}"}
  - &patient_id {name: patient_id, data_type: varchar, description: "{{ doc('patient_id') }}"}
  - &term {name: term, data_type: varchar, description: "{{ doc('term') }}"}
  - &variable {name: variable, data_type: varchar, description: "{{ doc('variable') }}"}

models:
  - name: factor_weights
    description: One row per rate model, cause and candidate term, with 0 for those that the penalty removed.
    config: {meta: {stored: evaluation, grain: [model, cause, term]}}
    columns:
      - *study
      - *run_id
      - *model
      - {name: cause, data_type: varchar, description: "event or competing."}
      - *term
      - *variable
      - {name: estimate, data_type: double, description: "Per unit, in log rate or, for linear_rate, events a day."}
      - {name: weight_per_sd, data_type: double, description: "The estimate for one standard deviation."}
      - {name: weight_per_range, data_type: double, description: "The estimate from the lowest value to the highest, which is the paper's [0, 1] scale."}
      - {name: rank, data_type: integer, description: "By the size of weight_per_sd. Null if it is 0."}

  - name: baseline_rates
    description: One row per rate model, cause and interval between horizons.
    config: {meta: {stored: evaluation, grain: [model, cause, start_days], holds: "typical_rate > 0"}}
    columns:
      - *study
      - *run_id
      - *model
      - {name: cause, data_type: varchar, description: "event or competing."}
      - {name: start_days, data_type: integer, description: "The interval starts after this day."}
      - {name: end_days, data_type: integer, description: "It ends with this day. Null for the last."}
      - {name: intercept, data_type: double, description: "The intercept in this interval."}
      - {name: typical_rate, data_type: double, description: "Events a day for a patient at every mean and reference level."}

  - name: return_times
    description: One row per rate model, validation and patient, with actual and predicted days.
    config: {meta: {stored: evaluation, grain: [model, validation, patient_id], holds: "least(days, restricted_mean_days, median_days, mean_days) >= 0"}}
    columns:
      - *study
      - *run_id
      - *model
      - *validation
      - *patient_id
      - {name: outcome, data_type: integer, description: "1 if the event ended follow-up."}
      - {name: days, data_type: double, description: "The actual days to the event, or of follow-up."}
      - {name: restricted_mean_days, data_type: double, description: "Expected days without the event, up to the last horizon."}
      - {name: median_days, data_type: double, description: "The day on which the risk reaches a half. Null if not by the last horizon."}
      - {name: mean_days, data_type: double, description: "The paper's 1 / rate. Null where that is longer than anyone was followed."}
      - {name: is_past_follow_up, data_type: boolean, description: "Whether mean_days is null for that reason."}
      - {name: is_rate_floored, data_type: boolean, description: "Whether a linear rate was held up at its floor."}
      - *is_headline

  - name: return_histogram
    description: One row per bin of the days to the event, among patients who had it.
    config: {meta: {stored: evaluation, grain: [bin]}}
    columns:
      - *study
      - *run_id
      - {name: bin, data_type: integer, description: "From 1."}
      - {name: start_days, data_type: double, description: "The bin starts after this day."}
      - {name: end_days, data_type: double, description: "It ends with this day. Null for the last."}
      - {name: n_observed, data_type: bigint, description: "Events in it."}
      - {name: expected, data_type: double, description: "Events that a constant rate would put in it."}

  - name: hazard_tests
    description: One row per test of a constant hazard.
    config: {meta: {stored: evaluation, grain: [test]}}
    columns:
      - *study
      - *run_id
      - {name: test, data_type: varchar, description: "piecewise_against_constant, or the paper's g_test, which also rejects when patients differ or are censored."}
      - {name: statistic, data_type: double, description: "A chi-square. Null if there are too few intervals or bins."}
      - {name: df, data_type: integer, description: "Its degrees of freedom."}
      - {name: p_value, data_type: double, description: "A small one says that the hazard is not constant."}
      - {name: is_verdict, data_type: boolean, description: "Whether this is the test to go by."}
      - {name: is_rejected, data_type: boolean, description: "Whether p_value is under 0.05."}
