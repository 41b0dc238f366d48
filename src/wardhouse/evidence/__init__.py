"""The evidence for a model, the same for every analysis: performance, checks and a verdict."""
