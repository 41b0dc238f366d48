anchors:
  - &study {name: study, data_type: varchar, description: "{{ doc('study') }}"}
  - &run_id {name: run_id, data_type: varchar, description: "{{ doc('run_id') }}"}
  - &model {name: model, data_type: varchar, description: "{{ doc('model') }}"}
  - &model_version {name: model_version, data_type: integer, description: "{{ doc('model_version') }}"}

models:
  - name: predictor_path
    description: >-
      What each further predictor buys. One row per number of predictors, up to four past the limit, and one for all
      of them. The figures are those of an additive model, whose predictors were chosen again inside each fold.
    config: {meta: {stored: evaluation, grain: [n_predictors]}}
    columns:
      - *study
      - *run_id
      - {name: n_predictors, data_type: integer, description: "How many. Each feature of a set counts as one."}
      - {name: variable, data_type: varchar, description: "The one that is added, going by all the training patients. Null in the row for all."}
      - {name: share_of_folds, data_type: double, description: "The share of the folds that also chose it, within the limit or by this row."}
      - {name: metric, data_type: varchar, description: "auc or concordance."}
      - {name: estimate, data_type: double, description: "Its cross-validated value."}
      - {name: ci_lower, data_type: double, description: "{{ doc('ci_lower') }}"}
      - {name: ci_upper, data_type: double, description: "{{ doc('ci_upper') }}"}
      - {name: is_within_limit, data_type: boolean, description: "Whether the short models may use so many."}

  - name: score_cards
    description: The card of the `points` model. One row per predictor and band.
    config: {meta: {stored: evaluation, grain: [model, position]}}
    columns:
      - *study
      - *run_id
      - *model
      - *model_version
      - {name: position, data_type: integer, description: "The order of the card's lines."}
      - {name: variable, data_type: varchar, description: "The predictor, or the feature of a set."}
      - {name: band, data_type: varchar, description: "The level, a range in words, `not known` or `not measured`."}
      - {name: low, data_type: double, description: "The lowest number in the band. Null if it is open, or no range."}
      - {name: high, data_type: double, description: "The number that opens the next band."}
      - {name: points, data_type: integer, description: "What the band adds to the total."}

  - name: score_risks
    description: The risk for each total of the `points` model. One row per total that its card can give, and horizon.
    config: {meta: {stored: evaluation, grain: [model, points, horizon_days]}}
    columns:
      - *study
      - *run_id
      - *model
      - *model_version
      - {name: points, data_type: integer, description: "The total."}
      - {name: horizon_days, data_type: integer, description: "{{ doc('horizon_days') }}"}
      - {name: risk, data_type: double, description: "As in `scores`."}
      - {name: n_patients, data_type: bigint, description: "Training patients with that total. Where there are none, the risk is extrapolated."}
