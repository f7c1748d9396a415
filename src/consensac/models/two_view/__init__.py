"""Models of the matches between two images."""
