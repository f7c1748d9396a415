"""Curves and surfaces through points."""
