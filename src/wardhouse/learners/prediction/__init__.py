"""The `prediction` analysis."""
