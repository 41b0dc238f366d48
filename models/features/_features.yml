models:
  - {name: int_levels, description: "One row per level, with the reference and the frequency filter's decision."}
  - {name: int_knots, description: "One row per spline, with its knots."}
  - {name: int_terms, description: "One row per term, with its factors and its SQL. The only definition of a term."}
  - {name: int_design, description: "A view for each study, with a row per training or later patient and a column per kept term."}
