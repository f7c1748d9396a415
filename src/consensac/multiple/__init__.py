"""Several instances of a model at once."""
