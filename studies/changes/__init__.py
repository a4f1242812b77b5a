"""Whether a study's code is still the same."""
