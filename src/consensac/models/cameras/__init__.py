"""Cameras, their lenses, and their poses among known points."""
