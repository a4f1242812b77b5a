"""A cross-validated polynomial model of the mean response."""
