"""The search for designs whose closest two points are far apart."""
