"""Means, paired differences and performance measures of methods."""
