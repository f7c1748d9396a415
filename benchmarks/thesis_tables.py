"""Tables 5.1 and 5.2 of Lebeda's thesis (Robust Sampling Consensus, 2013), beside what the presets give.

    python benchmarks/thesis_tables.py FOLDER --model fundamental --runs 1000
    python benchmarks/thesis_tables.py FOLDER --model homography --runs 1000

FOLDER holds the pairs of kusvod2 or homogr (Lebeda, Matas and Chum 2012) as NAME.npz, with the matches x1 and x2,
the validation points gt_x1 and gt_x2, and the first image's size1.

The tables count inliers within 1.5 times the stated error scale theta, and their errors agree best with a search at
that threshold too, so that is the default.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import common  # noqa: F401 (one thread)
import numpy as np

import consensac as cs

# Mean inliers of MSAC, LO, LO' and LO+, and the mean error of LO+ in pixels.
TABLES = {
    "fundamental": {
        "booksh": (28.8, 29.8, 29.1, 29.8, 1.84),
        "box": (195.8, 204.3, 207.9, 203.3, 42.44),
        "castle": (110.0, 122.8, 119.6, 122.6, 0.79),
        "corr": (73.3, 80.5, 77.8, 81.2, 0.38),
        "graff": (94.6, 104.7, 102.8, 102.7, 0.59),
        "head": (72.2, 77.0, 77.0, 77.0, 0.30),
        "kampa": (54.0, 59.2, 57.9, 60.3, 4.29),
        "Kyoto": (322.4, 346.2, 337.3, 346.7, 0.80),
        "leafs": (52.8, 59.0, 58.8, 59.0, 2.34),
        "plant": (19.5, 21.2, 20.6, 21.2, 12.22),
        "rotunda": (72.0, 75.0, 74.2, 75.0, 0.38),
        "shout": (41.0, 42.4, 41.5, 42.4, 0.86),
        "valbonne": (24.8, 26.4, 25.3, 26.4, 26.29),
        "wall": (83.6, 91.0, 91.0, 91.0, 0.54),
        "wash": (49.3, 52.0, 52.0, 52.0, 0.28),
        "zoom": (41.5, 44.9, 43.7, 44.9, 0.71),
    },
    "homography": {
        "adam": (11.9, 17.0, 16.4, 17.0, 0.94),
        "boat": (66.6, 82.0, 82.0, 80.9, 1.63),
        "Boston": (291.1, 305.0, 305.0, 305.0, 0.67),
        "BostonLib": (47.3, 51.0, 51.0, 51.0, 0.49),
        "BruggeSquare": (18.3, 20.9, 20.8, 20.9, 4.43),
        "BruggeTower": (38.0, 45.9, 44.4, 46.3, 4.64),
        "Brussels": (378.9, 441.7, 444.3, 439.9, 2.33),
        "CapitalRegion": (64.4, 75.7, 74.9, 75.9, 4.66),
        "city": (11.6, 14.0, 14.0, 14.0, 0.79),
        "Eiffel": (68.2, 76.0, 75.7, 76.0, 1.07),
        "ExtremeZoom": (12.5, 13.4, 13.2, 13.4, 6.73),
        "graf": (177.8, 201.3, 201.6, 201.5, 1.27),
        "LePoint1": (72.7, 85.0, 82.9, 85.2, 2.55),
        "LePoint2": (46.5, 56.3, 56.7, 55.7, 1.59),
        "LePoint3": (29.3, 35.9, 35.9, 36.5, 2.45),
        "WhiteBoard": (170.8, 177.0, 177.0, 177.3, 1.10),
    },
}
# The thesis's MSAC has the widened score too.
METHODS = {"MSAC": replace(cs.preset("lo"), optimizer=None), "LO": "lo", "LO'": "lo'", "LO+": "lo+"}
MODELS = {"fundamental": cs.models.Fundamental(), "homography": cs.models.Homography(error="sampson")}


def thesis_theta(pair, kind):
    """The stored one, or what gave it: equation 6.1 for a noise of 0.3 px in 768."""
    if "th" in pair:
        return float(np.sqrt(pair["th"].item()))
    return cs.threshold_from_sigma(0.3 * pair["size1"].max() / 768, MODELS[kind].residual_dimension)


def sampson_rms(kind, M, x1, x2):
    a, b = (np.column_stack([x, np.ones(len(x))]) for x in (x1, x2))
    if kind == "fundamental":
        gradients = np.hstack([(a @ M.T)[:, :2], (b @ M)[:, :2]])
        return np.sqrt(np.mean((a @ M.T * b).sum(axis=1) ** 2 / (gradients**2).sum(axis=1)))
    depth = (a @ M[2])[:, None]
    error = a @ M[:2].T - x2 * depth
    J = np.concatenate([M[:2, :2] - x2[:, :, None] * M[2, :2], -depth[:, None] * np.eye(2)], axis=2)
    return np.sqrt(np.mean((error * np.linalg.solve(J @ J.mT, error[..., None])[..., 0]).sum(axis=1)))


def run_pair(pair, kind, method, runs, scale):
    """Mean inliers within 1.5 theta, which is how the tables count, and the mean validation error."""
    theta, inliers, errors = thesis_theta(pair, kind), [], []
    validation = [pair.get(f"gt_raw_{side}", pair[f"gt_{side}"]) for side in ("x1", "x2")]
    method = replace(cs.preset(method) if isinstance(method, str) else method, verdict=False)
    for seed in range(runs):
        fit = cs.find(
            MODELS[kind], pair["x1"], pair["x2"], threshold=scale * theta, method=method, confidence=0.95, seed=seed
        )
        inliers.append(np.count_nonzero(fit.residuals <= 1.5 * theta))
        errors.append(sampson_rms(kind, fit.candidate, *validation))
    return np.mean(inliers), np.mean(errors)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", choices=TABLES, default="fundamental")
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--scale", type=float, default=1.5, help="the threshold of the search, over theta")
    arguments = parser.parse_args()
    runs, scale = arguments.runs, arguments.scale
    table, agreeing = TABLES[arguments.model], np.zeros(len(METHODS) + 1, int)
    print("Ours / the thesis's. A star marks inliers over 5% away, or an error above 1.25 times theirs plus 0.1 px.")
    print(f"{'pair':14}" + "".join(f"{name:>17}" for name in [*METHODS, "LO+ error"]))
    for name, theirs in table.items():
        pair = dict(np.load(arguments.folder / f"{name}.npz"))
        inliers, errors = np.transpose([run_pair(pair, arguments.model, m, runs, scale) for m in METHODS.values()])
        agrees = np.append(abs(inliers / theirs[:-1] - 1) <= 0.05, errors[-1] <= 1.25 * theirs[-1] + 0.1)
        agreeing += agrees
        cells = zip([*inliers, errors[-1]], theirs, agrees, [1, 1, 1, 1, 2], strict=True)
        print(f"{name:14}" + "".join(f"{a:9.{d}f} /{b:5.{d}f}{' ' if ok else '*'}" for a, b, ok, d in cells))
    print(f"{'agreeing':14}" + "".join(f"{f'{count} of {len(table)}':>17}" for count in agreeing))


if __name__ == "__main__":
    main()
