"""Ways to turn the best model into the one that is returned."""
