"""The base of all estimators, and one file for each task."""
