"""Whether another design would have said the same."""
