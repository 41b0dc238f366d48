"""Whether to rely on a model: a row per check, in plain words.

A caution is for something that should change a decision, so it needs a fault that is both large
enough to matter and beyond chance. Sentences reach the report, and hold no count that could be small.
"""
