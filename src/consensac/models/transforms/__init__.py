"""Maps between two sets of points."""
