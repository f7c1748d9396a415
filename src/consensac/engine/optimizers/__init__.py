"""Ways to improve a model: during the search, and at its end."""
