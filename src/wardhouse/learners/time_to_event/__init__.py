"""The `time_to_event` analysis."""
