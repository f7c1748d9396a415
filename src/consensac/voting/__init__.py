"""Hough transforms. Their public names are in `consensac.hough`."""
