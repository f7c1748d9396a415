"""Time against accuracy beside OpenCV and PoseLib, on generated matches. It draws the README's picture.

pip install opencv-python-headless poselib
python benchmarks/accuracy.py [PICTURE]

Each peer gets its best of four thresholds, and then a range of budgets. A pair has 200 to 2,000 matches, 15% to 60%
of them right, with heavy-tailed noise of 0.3 to 1.2 px. Accuracy falls from 1 to 0 as the error of the true matches
grows to 2 px.
"""

import sys

import common
import cv2
import numpy as np
import poselib
from matplotlib.figure import Figure
from model_cases import BY_NAME, K, epipolar, pixels, sampson

PAIRS, THRESHOLDS, BUDGETS = 60, (0.7, 1.5, 3, 6), (100, 1000, 10_000, 100_000)
CAMERA = {"model": "PINHOLE", "width": 0, "height": 0, "params": K[[0, 1, 0, 1], [0, 1, 2, 2]].tolist()}


def pair(case, rng):
    count = int(200 * 10 ** rng.random())
    exact, sigma = case.exact(rng, int(count * rng.uniform(0.15, 0.6))), rng.uniform(0.3, 1.2)
    order = rng.permutation(count)
    noisy = (x + sigma * rng.standard_t(4, x.shape) for x in exact)
    return [np.r_[x, pixels(rng, count - len(x))][order] for x in noisy], exact


def ours(name, x1, x2, threshold, budget):
    return BY_NAME[name].fit(x1, x2, threshold=threshold, max_samples=budget).model


def with_opencv(flag):
    def estimate(name, x1, x2, threshold, budget):
        if name == "homography":
            return cv2.findHomography(x1, x2, flag, threshold, None, budget, 0.999)[0]
        if name == "fundamental":
            return cv2.findFundamentalMat(x1, x2, flag, threshold, 0.999, budget)[0]
        return cv2.findEssentialMat(x1, x2, K, flag, 0.999, threshold, budget)[0]

    return estimate


def with_poselib(name, x1, x2, threshold, budget):
    options = {"max_reproj_error": threshold, "max_epipolar_error": threshold, "max_iterations": budget}
    options |= {"min_iterations": 20, "success_prob": 0.999}
    if name == "relative-pose":
        pose = poselib.estimate_relative_pose(x1, x2, CAMERA, CAMERA, options)[0]
        return np.cross(pose.t, pose.R.T).T
    return getattr(poselib, f"estimate_{name}")(x1, x2, options)[0]


def accuracy(name, model, exact):
    if model is None or not np.any(getattr(model, "R", model)):
        return 0.0
    if name != "relative-pose":
        errors = BY_NAME[name].twin(model, *exact)
    else:
        errors = (
            epipolar(model, *exact)
            if hasattr(model, "E")
            else sampson(np.linalg.inv(K).T @ model[:3] @ np.linalg.inv(K), *exact)
        )
    return max(0.0, 1 - np.nan_to_num(errors.mean(), nan=2) / 2)


def run(estimate, name, pairs, threshold, budget):
    """The mean milliseconds and accuracy."""
    estimate(name, *pairs[0][0], threshold, budget)
    results = [(*common.timed(estimate, name, *matches, threshold, budget), exact) for matches, exact in pairs]
    return 1e3 * np.mean([seconds for seconds, _, _ in results]), np.mean([accuracy(name, *r[1:]) for r in results])


def main(picture="time-accuracy.png"):
    cv2.setNumThreads(1)
    estimators = {
        "consensac": ours,
        "OpenCV USAC_FAST": with_opencv(cv2.USAC_FAST),
        "OpenCV MAGSAC++": with_opencv(cv2.USAC_MAGSAC),
        "PoseLib": with_poselib,
    }
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    for axes, name in zip(
        figure.subplots(1, 3, sharey=True), ("homography", "fundamental", "relative-pose"), strict=True
    ):
        rng = np.random.default_rng(0)
        pairs = [pair(BY_NAME[name], rng) for _ in range(PAIRS)]
        for label, estimate in estimators.items():
            threshold = max(THRESHOLDS, key=lambda t, estimate=estimate: run(estimate, name, pairs, t, 1000)[1])
            points = np.array([run(estimate, name, pairs, threshold, budget) for budget in BUDGETS])
            axes.semilogx(*points.T, "o-", label=label, linewidth=2.5 if estimate is ours else 1.2, markersize=4)
            print(f"{name}, {label}, {threshold} px:", ", ".join(f"{auc:.3f} in {ms:.2f} ms" for ms, auc in points))
        ms, auc = run(ours, name, pairs, None, None)
        print(f"{name}, consensac, defaults: {auc:.3f} in {ms:.2f} ms", flush=True)
        axes.plot(ms, auc, "C0*", markersize=13, markeredgecolor="black", label="consensac, nothing tuned")
        axes.set(title=name.replace("-", " "), xlabel="milliseconds a pair")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("accuracy")
    figure.axes[0].legend(loc="lower right", fontsize=8)
    figure.savefig(picture, dpi=110)


if __name__ == "__main__":
    main(*sys.argv[1:])
