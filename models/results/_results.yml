models:
  - {name: int_quartiles, description: "One row per numeric predictor and outcome, with its quartiles."}
  - {name: int_baseline_levels, description: "One row per level and outcome, with the variable's test."}
  - {name: int_baseline_numbers, description: "One row per numeric predictor and outcome, with Welch's test."}
  - {name: int_missing_cells, description: "One row per cell of `patient_values` that has no value."}
  - {name: int_attempts, description: "One row per listed study, with how this build's attempt ended."}
  - {name: tonight_coefficients, description: "The rows of that mart that this build made, before they are published."}
  - {name: tonight_performance, description: "The rows of that mart that this build made, before they are published."}
  - {name: tonight_fitted_models, description: "The rows of that mart that this build made, before they are published."}
  - {name: int_weighted_baseline, description: "One row per predictor, level and outcome of a survey, with its weighted figures."}
