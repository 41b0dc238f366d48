"""From a user's file or table to the rows and values that the SQL layer cleans."""
