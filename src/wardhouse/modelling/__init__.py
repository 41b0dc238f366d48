"""What every analysis shares: its input, its validation and the shape of its results."""
