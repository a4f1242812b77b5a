"""Whether a ratio can stand in for its parts."""
