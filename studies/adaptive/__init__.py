"""Runs that choose each round from the results of the last."""
