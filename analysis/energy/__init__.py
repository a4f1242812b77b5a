"""Energy statistics: DISCO and distance correlation."""
