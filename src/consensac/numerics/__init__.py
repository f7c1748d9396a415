"""Compiled building blocks that know neither geometry nor the search."""
