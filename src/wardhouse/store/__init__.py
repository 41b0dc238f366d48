"""The output folder: the history of runs, and the marts file that is built from it."""
