from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

import brainoutcome
from brainoutcome.cli.running import Out, run

app = typer.Typer(name="perfusion", help="Tmax, rCBV and Ktrans from a raw DSC or DCE series.", no_args_is_help=True)

DSC_SUMMARY = ["te_ms", "frame_s", "motion_max_mm", "tmax_over_6s_ml", "unmeasured_ml"]


def _number(description: str) -> Any:
    return typer.Option(metavar="N", help=description)


def _region(description: str) -> Any:
    return typer.Option(metavar="MASK", help=f"{description} FILE or FILE:SEGMENT.")


Series = Annotated[Path, typer.Argument(help="A 4D NIfTI (with its sidecar), a NRRD sequence or a DICOM folder.")]
FrameS = Annotated[float | None, _number("Seconds from one frame to the next. Overrides the series' own.")]
FrameTimes = Annotated[str | None, typer.Option(metavar="T,T,...", help="Every frame's time in seconds, if uneven.")]
MotionCorrection = Annotated[bool, typer.Option(help="Measure and correct rigid head motion.")]
Curves = Annotated[bool, typer.Option("--curves", help="Also write every voxel's curve and fit, as curves.npz.")]


@app.command()
def dsc(
    series: Series,
    out: Out,
    te_ms: Annotated[float | None, _number("Echo time. Overrides the series' own.")] = None,
    frame_s: FrameS = None,
    frame_times_s: FrameTimes = None,
    mask: Annotated[Path | None, _region("The region to map; by default the brain.")] = None,
    aif: Annotated[Path | None, _region("Arterial voxels; by default they are found.")] = None,
    normal: Annotated[Path | None, _region("Normal white matter, for rCBV; by default it is found.")] = None,
    motion_correction: MotionCorrection = True,
    leakage_correction: Annotated[bool, typer.Option(help="Correct for contrast that leaves the vessels.")] = True,
    smoothing_mm: Annotated[
        float | None, _number("Radius of edge-preserving denoising; 0 for none. [default: 7]")
    ] = None,
    oscillation_index: Annotated[float | None, _number("Lower gives smoother residues. [default: 0.095]")] = None,
    curves: Curves = False,
) -> None:
    """Tmax, CBF, CBV, rCBV, MTT, TTP and the MinIP from a dynamic susceptibility contrast series."""
    run(brainoutcome.perfusion.dsc, _given(locals()), DSC_SUMMARY)


@app.command()
def dce(
    series: Series,
    out: Out,
    concentration: Annotated[bool, typer.Option("--concentration", help="The series is in mM already.")] = False,
    mask: Annotated[Path | None, _region("The region to map; by default the head.")] = None,
    aif: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="A mask of arterial voxels, a table of time_s and plasma_mm with a row a frame, or the word parker. "
            "By default the arteries are found.",
        ),
    ] = None,
    vfa: Annotated[
        list[Path] | None, typer.Option(help="An image at one flip angle (repeat it), or a 4D file.")
    ] = None,
    vfa_flips_deg: Annotated[str | None, typer.Option(metavar="A,A,...", help="The angles of --vfa, in order.")] = None,
    vfa_tr_ms: Annotated[float | None, _number("TR of --vfa. Overrides the images' own.")] = None,
    t1: Annotated[Path | None, typer.Option(help="A T1 map, in ms or s, in place of --vfa.")] = None,
    t1_ms: Annotated[float | None, _number("One T1 for all tissue, in place of --vfa.")] = None,
    blood_t1_ms: Annotated[
        float | None, _number("T1 of blood. By default the map's, or with --t1-ms a usual one.")
    ] = None,
    tr_ms: Annotated[float | None, _number("Time between pulses. Overrides the series' own.")] = None,
    flip_deg: Annotated[float | None, _number("Flip angle. Overrides the series' own.")] = None,
    frame_s: FrameS = None,
    frame_times_s: FrameTimes = None,
    haematocrit: Annotated[float | None, _number("As a fraction. Not applied to a table. [default: 0.42]")] = None,
    relaxivity: Annotated[float | None, _number("The agent's r1, per mM per second. [default: 4.5]")] = None,
    max_delay_s: Annotated[float | None, _number("Largest bolus delay to fit; 0 for none. [default: 10]")] = None,
    motion_correction: MotionCorrection = True,
    curves: Curves = False,
) -> None:
    """Ktrans, ve and vp from a dynamic contrast-enhanced series, by the extended Tofts model."""
    run(brainoutcome.perfusion.dce, _given(locals()), ["motion_max_mm", "enhancing_ml", "ktrans_median"])


@app.command()
def sample_data(out: Out) -> None:
    """Write a phantom's DSC and DCE series, to try the other commands on."""
    run(brainoutcome.perfusion.sample_data, locals())


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that have a value, so that the library's defaults hold for the rest, with lists as numbers."""
    given = {name: value for name, value in options.items() if value is not None}
    for name in given.keys() & {"frame_times_s", "vfa_flips_deg"}:
        try:
            given[name] = [float(word) for word in given[name].replace(",", " ").split()]
        except ValueError:
            raise typer.BadParameter(
                "give numbers with commas between.", param_hint=f"--{name.replace('_', '-')}"
            ) from None
    return given
