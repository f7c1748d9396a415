"""Splitting a scan into its planes, cylinders, spheres and cones. `finding` leads through the steps."""
