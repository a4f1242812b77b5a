"""Reports and exported tables."""
