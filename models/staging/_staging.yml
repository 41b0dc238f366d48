models:
  - {name: stg_studies, description: "One row per name in the `studies` var, with its node's relation and meta."}
