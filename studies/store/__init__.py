"""A run's folder: its files, its plans, and the results that they hold."""
