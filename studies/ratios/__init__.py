"""Pilots that ask whether a ratio can stand in for its parts."""
