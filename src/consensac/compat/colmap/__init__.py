"""Geometric verification of a COLMAP database."""

from consensac.compat.colmap.database import Summary as Summary
from consensac.compat.colmap.database import verify_database as verify_database
