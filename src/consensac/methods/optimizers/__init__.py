"""Ways to improve a model during the search."""
