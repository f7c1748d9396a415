"""Where the data of `consensac demo` lie. `demo_data/README.md` says where they come from."""

from pathlib import Path

FOLDER = Path(__file__).with_name("demo_data")
MATCHES = FOLDER / "motorcycle.csv"
IMAGE = FOLDER / "motorcycle_left.jpg"
CREDIT = "Images: Middlebury 2014 stereo data sets (Scharstein et al., GCPR 2014)"
