"""Fast robust model fitting."""
