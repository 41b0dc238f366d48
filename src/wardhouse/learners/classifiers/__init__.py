"""The `classifiers` analysis."""
