"""`retinue run` in a terminal."""
