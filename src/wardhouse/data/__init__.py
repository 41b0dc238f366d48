"""Patients as arrays, and the frozen coding that turns their values into terms."""
