"""TissueFate from files to the report: cold from the command line, and warm from Python, with peak memory.

python benchmarks/tissue_fate_speed.py
"""

import json
import multiprocessing
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import brainoutcome

# The DWI's shape, and the DSC series' where there is one in place of the Tmax map.
CASES = [
    ((96, 96, 24), None),
    ((192, 192, 38), None),
    ((448, 448, 70), None),
    ((192, 192, 38), (128, 128, 19)),
    ((192, 192, 38), (256, 256, 48)),
]
Shape = tuple[int, int, int]


def write_inputs(folder: Path, shape: Shape, series_shape: Shape | None) -> dict[str, str]:
    from brainoutcome.phantoms import dsc, head, stroke

    def grid(shape: Shape, height_mm: float) -> Any:
        return head.axial_grid(shape, (230 / shape[0], 230 / shape[1], height_mm / shape[2]))

    motion = head.pose((2, -2, 3), (3, -3, 2))
    phantom = stroke.stroke_phantom(grid(shape, 152), perfusion_motion=motion, seed=7)
    inputs: dict[str, Any] = {"dwi": phantom.dwi, "adc": phantom.adc}
    if series_shape is None:
        inputs["tmax"] = phantom.tmax
    else:
        anatomy = dsc.stroke_anatomy(grid(series_shape, 124), motion @ stroke.TILT)
        series = dsc.simulate(anatomy, poses=dsc.restless(50, 1.5) if series_shape[0] <= 128 else None, seed=7)
        inputs["dsc"] = type(series)(series.array.round().astype("int16"), series.grid)
        (folder / "dsc.json").write_text(json.dumps(series.metadata))
    for name, image in inputs.items():
        image.save(folder / f"{name}.nii.gz")
    return {name: str(folder / f"{name}.nii.gz") for name in inputs}


def warm(files: dict[str, str], out: Path, repeats: int) -> tuple[float, float]:
    """The median seconds after a first call, and this process's peak memory in GB."""
    seconds = []
    for _ in range(1 + repeats):
        start = time.perf_counter()
        brainoutcome.tissue_fate.predict(**files, out=out)
        seconds.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return statistics.median(seconds[1:]), peak / (1e9 if sys.platform == "darwin" else 1e6)


def main() -> None:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh:
        for shape, series_shape in CASES:
            with tempfile.TemporaryDirectory() as scratch:
                out = Path(scratch, "out")
                files = fresh.submit(write_inputs, Path(scratch), shape, series_shape).result()
                is_large = shape[0] > 192 or (series_shape or shape)[0] > 192
                warm_s, peak_gb = fresh.submit(warm, files, out, 1 if is_large else 3).result()
                options = [f"--{name}={path}" for name, path in {**files, "out": out}.items()]
                start = time.perf_counter()
                command = [sys.executable, "-m", "brainoutcome", "tissue-fate", "predict", *options]
                subprocess.run(command, check=True, capture_output=True)
                cold_s = time.perf_counter() - start
                perfusion = "Tmax map" if series_shape is None else f"DSC {series_shape} x 50"
                print(f"DWI {shape}, {perfusion}: warm {warm_s:.1f} s, command {cold_s:.1f} s, peak {peak_gb:.2f} GB")


if __name__ == "__main__":
    main()
