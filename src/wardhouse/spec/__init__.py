"""What a user may write in YAML, and every default."""
