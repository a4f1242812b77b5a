"""Solving for the value of a factor at which a metric reaches a target."""
