"""Time each reader beside the library that it calls, and the command's start-up.

python benchmarks/files.py [--rows 1000000] [FILE ...]
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import common
import laspy
import numpy as np
import openpyxl
import plyfile
import pypcd4

from consensac.io.demo import MATCHES
from consensac.io.reading import read_table
from consensac.io.table import Table
from consensac.io.writing import write_table


def stacked(fields):
    return np.column_stack([fields[axis] for axis in "xyz"])


def read_workbook(path):
    rows = openpyxl.load_workbook(path, read_only=True, data_only=True).active.values
    return np.array(list(rows)[1:])[:, :3]


# The shortest way to an array of points with each library alone.
LIBRARIES = {
    ".csv": ("np.loadtxt", lambda path: np.loadtxt(path, delimiter=",", skiprows=1)[:, :3].copy()),
    ".xyz": ("np.loadtxt", lambda path: np.loadtxt(path)[:, :3].copy()),
    ".npz": ("np.load", lambda path: stacked(dict(np.load(path)))),
    ".bin": ("np.fromfile", lambda path: np.fromfile(path, "<f4").reshape(-1, 4)[:, :3].copy()),
    ".ply": ("plyfile", lambda path: stacked(plyfile.PlyData.read(path)["vertex"])),
    ".pcd": ("pypcd4", lambda path: stacked(pypcd4.PointCloud.from_path(path).pc_data)),
    ".las": ("laspy", lambda path: stacked(laspy.read(path))),
    ".laz": ("laspy", lambda path: stacked(laspy.read(path))),
    ".xlsx": ("openpyxl", read_workbook),
}


def ours(path):
    return read_table(path).numbers(["x", "y", "z"])


def generate(folder, rows):
    points = np.random.default_rng().uniform(0, 100, (rows, 4)).astype(np.float32)
    for suffix in LIBRARIES:
        path = folder / f"cloud{suffix}"
        kept = points[: rows // 100] if suffix == ".xlsx" else points
        if suffix == ".bin":
            kept.tofile(path)
        else:
            columns = dict(zip(["x", "y", "z", "intensity"], kept.T, strict=True))
            write_table(path, Table.of_columns("generated", columns))
        yield path


def time_reader(path):
    name, read = LIBRARIES[path.suffix]
    library, reader = common.best_times([lambda: read(path), lambda: ours(path)], turns=2)
    print(f"{path.name:14}{name:13}{library * 1e3:8.1f} ms   ours {reader * 1e3:8.1f} ms   {reader / library:.2f}x")


def time_command(*arguments):
    command = [sys.executable, "-m", "consensac", *arguments]
    [seconds] = common.best_times([lambda: subprocess.run(command, check=True, capture_output=True)], turns=1)
    print(f"consensac {' '.join(Path(word).name for word in arguments):34}{seconds:6.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="clouds to read in place of generated ones")
    parser.add_argument("--rows", type=int, default=1_000_000, help="a workbook gets a hundredth of them")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for path in options.files or generate(Path(folder), options.rows):
            time_reader(path)
    time_command("--help")
    time_command("fit", "fundamental", str(MATCHES))


if __name__ == "__main__":
    main()
