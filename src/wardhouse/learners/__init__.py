"""The learners, in a folder for each analysis. Nothing outside this package imports it.

A folder has `settings.py` (the analysis's keys, cheap to import), `analysis.py` (its learners and
its rule for `is_selected`), `report.py` and, if it has tables of its own, `tables.yml`.
"""
