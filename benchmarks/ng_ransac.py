"""Guided sampling beside uniform sampling and PROSAC: pose accuracy at a fixed number of samples, and time.

    python benchmarks/ng_ransac.py [FOLDER ...] [--published FOLDER] [--network FILE ...]

A folder holds an `.npz` for each pair, with x1, x2, ratio, size1, size2, K1, K2, R and t.
Without one, scenes are generated.
`--published` names the folder of the authors' E_rs_r1.00.safetensors and F_rs_r1.00.safetensors.
"""

import argparse
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from consensac.learned import generate_pair, guide, load_guide, read_pair
from consensac.learned.guidance import losses
from consensac.learned.guidance.folders import match_files
from consensac.learned.guidance.pools import fit_epipolar

LIMIT = 10.0  # degrees


def guided(network, pair, with_ratio=True):
    ratio = pair.ratio if with_ratio else None
    return {"sampling_weights": guide(pair.x1, pair.x2, ratio, pair.K1, pair.K2, network=network)}


def guided_by_image_size(network, pair):
    """The authors' F networks want points centred and divided by the longer side, which is a calibration."""
    if not Path(pair.name).is_file():
        return guided(network, replace(pair, K1=None, K2=None))
    sizes = (np.load(pair.name)[key] for key in ("size1", "size2"))
    K1, K2 = (np.array([[size.max(), 0, size[0] / 2], [0, size.max(), size[1] / 2], [0, 0, 1]]) for size in sizes)
    return guided(network, replace(pair, K1=K1, K2=K2))


def samplings(arguments, essential):
    """For each way to sample, a function from a pair to the engine's keywords."""
    ways = {"uniform": lambda pair: {}, "PROSAC by ratio": lambda pair: {"quality": -pair.ratio}}
    if arguments.published:
        network = load_guide(arguments.published / f"{'E' if essential else 'F'}_rs_r1.00.safetensors")
        ways["authors' weights"] = partial(guided if essential else guided_by_image_size, network)
    ways |= {"ours": partial(guided, None), "ours, no ratio": partial(guided, None, with_ratio=False)}
    return ways | {path.stem: partial(guided, load_guide(path)) for path in arguments.network}


def measures(F, pair):
    errors = [np.inf] if F is None else losses.epipolar_errors(F, pair)
    accuracy = max(0, 1 - losses.pose_error(F, pair) / LIMIT)  # its mean is the exact area under the curve
    return accuracy, losses.inliers(F, pair).mean(), losses.f_score(F, pair), np.mean(errors), np.median(errors)


def compare(sets, arguments, essential):
    print(f"\n{'E' if essential else 'F'}: pose AUC at {LIMIT:g} degrees; the epipolar errors are medians over runs")
    print("| sampling | all |", *(f"{name} |" for name in sets), "inliers | F-score | mean px | median px | fit ms |")
    settings = {"max_samples": arguments.samples, "confidence": arguments.confidence, "method": arguments.method}
    for name, sampling in samplings(arguments, essential).items():
        by_set, seconds = [], []
        for pairs in sets.values():
            by_set.append([])
            for pair in pairs:
                keywords = sampling(pair) | settings
                for seed in range(arguments.seeds):
                    start = time.process_time()
                    F = fit_epipolar(pair, essential, seed=seed, **keywords)
                    seconds.append(time.process_time() - start)
                    by_set[-1].append(measures(F, pair))
        runs = np.concatenate(by_set)
        areas = [np.mean(rows, axis=0)[0] for rows in (runs, *by_set)]
        cells = [*areas, *runs[:, 1:3].mean(0), *np.median(runs[:, 3:], axis=0), 1e3 * np.median(seconds)]
        print(f"| {name} |", *(f"{cell:.3f} |" for cell in cells), flush=True)


def time_networks(arguments):
    print("\n| network | matches | ms |")
    networks = {"ours": (None, (200, 2000, 20_000, 1_000_000))}
    if arguments.published:
        networks["authors'"] = load_guide(arguments.published / "E_rs_r1.00.safetensors"), (2000,)
    for name, (network, counts) in networks.items():
        for count in counts:
            pair, seconds = generate_pair(np.random.default_rng(1), count, 0.2), []
            for _ in range(min(51, 2 + 100_000 // count)):
                start = time.perf_counter()
                guided(network, pair)
                seconds.append(time.perf_counter() - start)
            print(f"| {name} | {count:,} | {1e3 * np.median(seconds[1:]):.2f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--published", type=Path)
    parser.add_argument("--network", type=Path, action="append", default=[], help="another network to compare")
    parser.add_argument("--only", choices=["E", "F", "time"])
    parser.add_argument("--samples", type=int, default=1000)
    parser.add_argument("--confidence", type=float, default=1.0, help="below 1, a fit may stop early")
    parser.add_argument("--method", default="default")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    sets = {folder.name: [read_pair(file) for file in match_files(folder)] for folder in arguments.folders}
    sets = sets or {"generated": [generate_pair(np.random.default_rng([99, index])) for index in range(60)]}
    for model in "EF":
        if arguments.only in (None, model):
            compare(sets, arguments, essential=model == "E")
    if arguments.only in (None, "time"):
        time_networks(arguments)


if __name__ == "__main__":
    main()
