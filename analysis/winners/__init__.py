"""Which method is best where."""
