"""`consensac verify`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from consensac.cli import NO_MODEL
from consensac.cli.options import AsJson, Seed, given


def verify(
    database: Annotated[Path, typer.Argument(help="A COLMAP database with matches. It is changed in place.")],
    threshold: Annotated[float | None, typer.Option(metavar="PIXELS", help="Largest inlier residual (4).")] = None,
    min_inliers: Annotated[int | None, typer.Option(metavar="N", help="Reject a pair with fewer (15).")] = None,
    redo: Annotated[bool, typer.Option("--redo", help="Also replace the geometries that exist already.")] = False,
    jobs: Annotated[
        int | None, typer.Option("--jobs", "-j", metavar="N", help="Processes; by default as many as pay off.")
    ] = None,
    seed: Seed = None,
    as_json: AsJson = False,
) -> None:
    """Verify the matched pairs of a COLMAP database, for its mapper. Run it again to resume."""
    from consensac.compat.colmap import verify_database
    from consensac.io.results import to_json

    options = given(threshold=threshold, min_inliers=min_inliers, seed=seed)
    summary = verify_database(database, redo=redo, n_jobs=jobs, progress=sys.stderr.isatty(), **options)
    pairs = sum(summary.configurations.values())
    accepted = pairs - summary.configurations.get("degenerate", 0)
    if as_json:
        print(to_json(summary._asdict()))
    elif not pairs and not summary.kept:
        print(f"{database} has no matches: run one of COLMAP's matchers first")
    else:
        if pairs:
            print(f"verified {pairs} pairs: {accepted} have a geometry, with {summary.inliers} inliers in all")
        for name, count in summary.configurations.items():
            print(f"  {name:<21}{count:>7}")
        if summary.kept:
            print(f"kept {summary.kept} pairs that were verified before; --redo replaces them")
    if not accepted and not summary.kept:
        raise typer.Exit(NO_MODEL)
