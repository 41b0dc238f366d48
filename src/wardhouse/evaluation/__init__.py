"""Judging predictions, the same for every learner: metrics, checks, a verdict and comparisons."""
