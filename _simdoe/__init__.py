"""Plumbing that the four public packages share."""
