"""The contract that every learner keeps, and the one routine that validates them all."""
