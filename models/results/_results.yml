models:
  - {name: int_quartiles, description: "One row per numeric predictor and outcome, with its quartiles."}
  - {name: int_baseline_levels, description: "One row per level and outcome, with the variable's test."}
  - {name: int_baseline_numbers, description: "One row per numeric predictor and outcome, with Welch's test."}
  - {name: int_missing_cells, description: "One row per cell of `patient_values` that has no value."}
  - {name: int_earlier_scores, description: "One row per first score kept by each study's last good run."}
  - {name: int_rows_to_score, description: "One row per patient to score."}
  - {name: int_attempts, description: "One row per listed study, with how this build's attempt ended."}
