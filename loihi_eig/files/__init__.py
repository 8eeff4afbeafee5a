"""Reading and writing the users' recordings."""
