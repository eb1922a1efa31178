from pathlib import Path
from typing import Annotated

import typer

import brainoutcome
from brainoutcome.cli.running import Out, run

app = typer.Typer()


@app.command()
def radiomics(
    image: Annotated[Path, typer.Argument(metavar="IMAGE", help="A volume or a 4D series. A file or a DICOM folder.")],
    mask: Annotated[Path, typer.Option(help="The region: FILE for each of its segments, or FILE:SEGMENT for one.")],
    out: Out,
    all_filters: Annotated[bool, typer.Option("--all-filters", help="All 18 image types: 1,688 features.")] = False,
    bin_width: Annotated[float | None, typer.Option(help="Default: 25, or 32 bins where that does not fit.")] = None,
    bin_count: Annotated[int | None, typer.Option(help="A fixed number of bins, in place of a width.")] = None,
    params: Annotated[Path | None, typer.Option(metavar="YAML", help="A pyradiomics parameter file.")] = None,
    standard_axes: Annotated[
        bool, typer.Option("--standard-axes", help="Reorder voxels to LPS first, for scans stored in different ways.")
    ] = False,
    engine: Annotated[str, typer.Option(help="brainoutcome, or an installed pyradiomics.")] = "brainoutcome",
) -> None:
    """Compute pyradiomics' features, a row for each segment and frame."""
    run(brainoutcome.radiomics.extract, locals(), ["features", "rows"])
