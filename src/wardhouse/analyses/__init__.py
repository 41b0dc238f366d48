"""One package per analysis.

Each has `settings.py` (its keys in the study block, cheap to import) and `analysis.py`, with
`analyse(cohort) -> Findings` and `TABLES`, the columns of the tables that only it makes.
"""
