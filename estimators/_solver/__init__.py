"""The numerical work behind every estimator; docs/solver.md explains the method."""
