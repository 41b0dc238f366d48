"""The one step between the marts and all that leaves the warehouse: pages, manuscripts and model files.

They are drawn from a `step.Disclosed`, and can reach nothing else. From what it gives, no count of patients
under the study's `min_cell_count` can be worked out.
"""
