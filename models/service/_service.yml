models:
  - {name: int_earlier_scores, description: "One row per first score kept by each study's last list."}
  - {name: int_new_scores, description: "One row per score of tonight's that is the first which its model gives that patient."}
  - {name: int_rows_to_score, description: "One row per patient to score, with any reason that no model may."}
  - {name: int_to_score, description: "A table for each study, with all that a version needs of each patient to score."}
  - {name: int_watched, description: "One row per study that may be served, with whether tonight's outcomes are trusted."}
  - {name: int_serving, description: "One row per study whose list is made tonight, and from which patients."}
  - {name: tonight_scores, description: "The rows of `scores` that this build made, before they are published."}
  - {name: int_earlier_entries, description: "One row per patient who was due on an earlier list."}
  - {name: int_groups, description: "One row per patient who was ever scored, and site or subgroup."}
