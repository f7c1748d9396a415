"""`consensac demo`."""

from pathlib import Path
from typing import Annotated

import typer

from consensac.cli import NO_MODEL


def demo(
    output: Annotated[Path, typer.Option("--output", "-o", help="The picture to write.")] = Path("consensac-demo.png"),
    matches: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the matches, to try `consensac fit` on.")
    ] = None,
) -> None:
    """Fit real matches that ship with the package, and draw them."""
    import consensac
    from consensac.cli.outcome import Outcome
    from consensac.io.demo import CREDIT, IMAGE, MATCHES
    from consensac.io.matches import read_matches
    from consensac.io.reading import read_table
    from consensac.io.writing import write_table
    from consensac.plots import check_picture
    from consensac.plots.demo import save_demo_picture

    check_picture(output)
    if matches is not None:
        write_table(matches, read_table(MATCHES), inputs=[MATCHES])
    pairs = read_matches(MATCHES)
    print(f"{len(pairs.x1):,} unfiltered matches between two views of a motorcycle, and no threshold given")
    outcome = Outcome.of_fit(consensac.find_fundamental(pairs.x1, pairs.x2))
    headline = outcome.headline("fundamental")
    print(headline, *outcome.details(), sep="\n")
    save_demo_picture(output, IMAGE, pairs.x1, pairs.x2, outcome.labels > 0, headline, CREDIT)
    print(f"wrote {output}")
    raise typer.Exit(0 if outcome else NO_MODEL)
