"""The `logit` analysis."""
