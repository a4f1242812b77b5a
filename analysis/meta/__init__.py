"""Pooling and meta-analysis."""
