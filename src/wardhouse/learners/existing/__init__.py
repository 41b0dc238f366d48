"""The `existing` analysis."""
