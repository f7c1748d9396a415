"""Ways to draw minimal samples."""
