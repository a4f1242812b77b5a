"""One task: a point, its random streams, and the methods applied to its data set."""
