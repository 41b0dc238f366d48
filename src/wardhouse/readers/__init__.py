"""Reading files, probing how their columns are written, and checking the SQL in a study block."""
