"""The names that people give to columns of coordinates, most usual first."""

Names = tuple[tuple[str, ...], ...]


def _split(*lists: str) -> Names:
    return tuple(tuple(names.split()) for names in lists)


GRID_AXES = ("easting northing", "eastings northings", "east north")
HEIGHTS = ("elevation", "elev", "height", "altitude", "level", "up", "z", "h")

POINTS_2D = _split("x y", *GRID_AXES)
POINTS_3D = _split("x y z", "x y elevation", *(f"{axes} {height}" for axes in GRID_AXES for height in HEIGHTS))
NORMALS = _split("nx ny nz", "normal_x normal_y normal_z")
COLOURS = _split("red green blue", "r g b", "diffuse_red diffuse_green diffuse_blue")
MATCHES_2D = _split("x1 y1 x2 y2", "x0 y0 x1 y1", "u1 v1 u2 v2", "src_x src_y dst_x dst_y")
MATCHES_3D = _split("x1 y1 z1 x2 y2 z2", "x0 y0 z0 x1 y1 z1", "src_x src_y src_z dst_x dst_y dst_z")
PIXELS_AND_POINTS = _split("u v x y z", "x y X Y Z")
