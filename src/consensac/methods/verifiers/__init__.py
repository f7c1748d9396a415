"""Ways to find the promising hypotheses without scoring them all in full."""
