"""Risks for patients without a known outcome, from models stored as data."""
