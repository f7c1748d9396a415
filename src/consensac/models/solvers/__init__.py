"""Minimal solvers that are too long to stand beside their models."""
