from pathlib import Path
from typing import Annotated

import typer

import brainoutcome
from brainoutcome.cli.running import Out, run

app = typer.Typer(name="tissue-fate", help="Core, tissue at risk and predicted infarct.", no_args_is_help=True)

SUMMARY = ["side", "lesion_ml", "core_ml", "hypoperfusion_ml", "infarct_ml", "mismatch_ratio", "target_mismatch"]
Corrected = Annotated[
    Path | None, typer.Option(metavar="MASK", help="A corrected mask to use for this region: FILE or FILE:SEGMENT.")
]


@app.command()
def predict(
    dwi: Annotated[Path, typer.Option(help="The b = 1000 image, or a series with b0. A file or a DICOM folder.")],
    out: Out,
    adc: Annotated[Path | None, typer.Option(help="The ADC map, in any usual unit. Else it is computed.")] = None,
    tmax: Annotated[Path | None, typer.Option(help="The Tmax map.")] = None,
    dsc: Annotated[Path | None, typer.Option(help="The raw perfusion series, in place of --tmax.")] = None,
    reperfused: Annotated[bool, typer.Option("--reperfused", help="Reperfusion succeeded (mTICI 2b to 3).")] = False,
    b_value: Annotated[float | None, typer.Option(help="In s/mm2, for a series with no .bval file.")] = None,
    tmax_unit: Annotated[str | None, typer.Option(help="s, ds (tenths) or ms, where the map leaves it open.")] = None,
    te_ms: Annotated[float | None, typer.Option(help="Echo time of --dsc, where its files give none.")] = None,
    frame_s: Annotated[float | None, typer.Option(help="Frame time of --dsc, where its files give none.")] = None,
    lesion: Corrected = None,
    core: Corrected = None,
    hypoperfusion: Corrected = None,
    infarct: Corrected = None,
) -> None:
    """Find the lesion, the core and the hypoperfused tissue of one patient, and predict the infarct."""
    run(brainoutcome.tissue_fate.predict, locals(), SUMMARY)


@app.command()
def sample_data(out: Out) -> None:
    """Write a phantom's DWI, ADC and Tmax, to try the other commands on."""
    run(brainoutcome.tissue_fate.sample_data, locals())
