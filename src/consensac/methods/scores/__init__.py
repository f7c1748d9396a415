"""Ways to say how good a model is."""
