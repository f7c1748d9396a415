"""Geometric verification of a COLMAP database, and pycolmap's estimators."""

from consensac.compat.colmap.database import Summary as Summary
from consensac.compat.colmap.database import verify_database as verify_database
from consensac.compat.colmap.estimators import estimate_and_refine_absolute_pose as estimate_and_refine_absolute_pose
from consensac.compat.colmap.estimators import estimate_two_view_geometry as estimate_two_view_geometry
