"""`consensac compare`."""

from pathlib import Path
from typing import Annotated

import typer

from consensac.cli.model_table import MODELS
from consensac.cli.options import Columns, Decimal, SecondCamera, Text, option

SWEEP_HELP = "Also vary threshold, inlier-limit or ratio, over these or the usual values. May be repeated."


def compare(
    folders: Annotated[
        list[Path],
        typer.Argument(metavar="FOLDER", help="Match files NAME.npz or NAME.csv; images NAMEA.png and NAMEB.png."),
    ],
    model: Annotated[str, option(f"One of: {', '.join(MODELS)}.", "NAME")],
    methods: Annotated[str, option("Presets; `consensac methods` lists them.", "A,B,...")],
    runs: Annotated[int, option("Runs of each method on each pair (100). Run i has seed i.")] = 100,
    csv: Annotated[Path | None, option("Write every statistic, as .csv, .tsv or .xlsx.", "FILE")] = None,
    latex: Annotated[Path | None, option("Write the tables as a LaTeX document.", "FILE")] = None,
    html: Annotated[Path | None, option("Write one page with the tables, plots and thumbnails.", "FILE")] = None,
    plot: Annotated[Path | None, option("Draw each pair's plots; {name} stands for the pair's.", "PICTURE")] = None,
    probabilities: Annotated[Path | None, option("Write how often each row was an inlier.", "FILE")] = None,
    sweep: Annotated[list[str] | None, option(SWEEP_HELP, "NAME[=A,B,...]")] = None,
    threshold: Annotated[float | None, option("For every pair; else the root of its th, or estimated.")] = None,
    threshold_scale: Annotated[float, option("Multiply each pair's threshold by this (1).")] = 1.0,
    max_ratio: Annotated[float | None, option("Keep matches with a ratio under this (0.8 for images).")] = None,
    confidence: Annotated[float, option("Stop a run when this sure of the best model (0.999).")] = 0.999,
    max_samples: Annotated[int | None, option("Stop a run after this many samples.")] = None,
    sampson: Annotated[bool, option("Measure a homography by Sampson's distance.", None, "--sampson")] = False,
    own_rows: Annotated[
        bool, option("Let a method prune rows though others do not; its samples then differ.", None, "--own-rows")
    ] = False,
    columns: Columns = None,
    decimal: Decimal = None,
    K: Annotated[Text, option("Intrinsics for all pairs, in place of their own.", "FX,FY,CX,CY", "--K")] = None,
    K2: SecondCamera = None,
) -> None:
    """Compare methods over many runs on a folder of pairs.

    Methods with the same sampler see the same minimal samples. A match file may hold held-out matches as gt_x1
    and gt_x2, a squared threshold as th, and Lowe's ratio as ratio. Images without a match file are matched.
    """
    import shutil
    import sys

    from consensac import experiments
    from consensac.api.presets import preset
    from consensac.cli import compare_files
    from consensac.cli.request import Request

    request = Request(model, columns=columns, decimal=decimal, K=K, K2=K2)
    names = [name.strip() for name in methods.split(",") if name.strip()]
    for name in names:
        preset(name)  # A mistyped name should not wait for the images to be matched.
    sweeps = compare_files.parse_sweeps(sweep or [])
    pairs = compare_files.read_folders(folders, request, sampson)
    reports = compare_files.Reports(csv, probabilities, latex, html, plot)
    reports.check(pairs)
    comparison = experiments.compare(
        None, pairs, names, runs=runs, threshold=threshold, threshold_scale=threshold_scale, max_ratio=max_ratio,
        confidence=confidence, max_samples=max_samples, sweeps=sweeps, same_samples=not own_rows,
    )  # fmt: skip
    text = experiments.as_text(comparison, shutil.get_terminal_size((120, 24)).columns)
    encoding = sys.stdout.encoding or "utf-8"
    try:
        reports.save(comparison)  # First, so that a closed pipe costs no file.
    finally:
        print(text.encode(encoding, "replace").decode(encoding))
