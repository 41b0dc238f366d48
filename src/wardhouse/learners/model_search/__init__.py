"""The `model_search` analysis."""
