"""Files in and out: tables, matches, point clouds and images."""
