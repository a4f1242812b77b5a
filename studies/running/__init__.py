"""Running a study and storing its results."""
